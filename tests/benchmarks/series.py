"""A case's image as the DICOM series that a scanner would send."""

from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from pydicom import Dataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid
from pydicom.valuerep import format_number_as_ds


def write_series(image: Path, folder: Path) -> tuple[str, str]:
    """Returns the UIDs of the series and the study. Floats are rescaled to 16 bits."""
    nifti = nib.Nifti1Image.from_filename(image)
    voxels = np.asanyarray(nifti.dataobj)
    voxels = voxels.reshape(*voxels.shape[:3], -1)
    slope = (
        max(-float(voxels.min()), float(voxels.max())) / 32000 if voxels.dtype.kind == "f" else 1
    )
    stored = np.uint16 if voxels.dtype.kind == "u" else np.int16
    to_patient = (np.diag([-1, -1, 1, 1]) @ np.asarray(nifti.affine))[:3]
    spacing = np.linalg.norm(to_patient[:, :3], axis=0)

    def decimals(*values: float) -> list[str]:
        return [format_number_as_ds(float(value)) for value in values]

    series, study = generate_uid(), generate_uid()
    shared: dict[Any, Any] = {
        "SOPClassUID": CTImageStorage,
        "Modality": "CT",
        "PatientID": "benchmark",
        "StudyInstanceUID": study,
        "SeriesInstanceUID": series,
        "FrameOfReferenceUID": generate_uid(),
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "ImageOrientationPatient": decimals(*(to_patient[:, :2] / spacing[:2]).T.ravel()),
        "PixelSpacing": decimals(spacing[1], spacing[0]),
        "SliceThickness": decimals(spacing[2]),
        "RescaleSlope": decimals(slope),
        "RescaleIntercept": 0,
    }
    folder.mkdir()
    for number, (z, time) in enumerate(np.ndindex(voxels.shape[2:])):
        instance = Dataset()
        instance.update(shared)
        plane = np.rint(voxels[:, :, z, time].T / slope).astype(stored)
        instance.set_pixel_data(plane, "MONOCHROME2", 16)
        instance.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        instance.InstanceNumber = number + 1
        instance.TemporalPositionIdentifier = time + 1
        instance.ImagePositionPatient = decimals(*to_patient @ [0, 0, z, 1])
        instance.save_as(folder / f"{number:05}.dcm", enforce_file_format=True)
    return series, study
