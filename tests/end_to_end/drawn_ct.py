"""A drawn CT of a lumbar spine, as the DICOM instances that a scanner would send."""

import functools

import numpy as np
from pydicom import Dataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

PATIENT_NAME = "Zimmerfrau^Quirina"
PATIENT_ID = "MRN-7734-XQ"
SPACING_MM = 2
PERIOD_MM = 34


@functools.cache
def spine(slices):
    """HU by slice, row and column: a trunk with a vertebra every PERIOD_MM."""
    z, y, x = SPACING_MM * np.indices((slices, 64, 64), float)
    x, y, z = x - 63, y - 50, z % PERIOD_MM - PERIOD_MM / 2
    hu = np.where(np.hypot(x / 62, (y - 12) / 62) < 1, -90.0, -1000)
    hu[np.hypot(x / 54, (y - 16) / 50) < 1] = 45
    body = np.hypot(x / 22, y / 17) / (0.9 + 0.1 * (z / 12) ** 2)
    hu[np.hypot(x / 22, y / 17) < 1] = 85
    hu[(body < 1) & (abs(z) < 13)] = 520
    hu[(body < 0.88) & (abs(z) < 11)] = 170
    canal = np.hypot(x / 11, (y - 24) / 9)
    hu[(canal < 1.65) & (abs(z - 3) < 8) & (y > 13)] = 480
    hu[(abs(x) < 3.5) & (y > 34) & (y < 62) & (abs(z + (y - 40) / 4) < 8)] = 450
    hu[(abs(x) > 14) & (abs(x) < 40) & (abs(y - 22 - abs(x) / 6) < 3.5) & (abs(z - 4) < 5)] = 420
    hu[canal < 1] = 20
    return (hu + np.random.default_rng(0).normal(0, 15, hu.shape)).astype(np.int16)


def series(slices=24, **attributes):
    """A new series, in a new study unless the attributes say otherwise."""
    shared = {
        "PatientName": PATIENT_NAME,
        "PatientID": PATIENT_ID,
        "StudyInstanceUID": generate_uid(),
        "SeriesInstanceUID": generate_uid(),
        "FrameOfReferenceUID": generate_uid(),
        "AccessionNumber": "A-1",
        "Modality": "CT",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "SeriesNumber": 2,
        "SeriesDescription": "L-Spine [bone]",
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": [SPACING_MM] * 2,
        "SliceThickness": SPACING_MM,
        "RescaleSlope": 1,
        "RescaleIntercept": 0,
        **attributes,
    }
    instances = []
    for index, plane in enumerate(spine(slices)):
        instance = Dataset()
        instance.SOPClassUID = CTImageStorage
        instance.set_pixel_data(plane, "MONOCHROME2", 16)
        instance.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        instance.InstanceNumber = index + 1
        instance.ImagePositionPatient = [-63, -50, SPACING_MM * index]
        instance.update(shared)
        instances.append(instance)
    return instances


def save(instances, folder):
    folder.mkdir()
    for index, instance in enumerate(instances):
        instance.save_as(folder / f"{index:03}.dcm", enforce_file_format=True)
    return folder
