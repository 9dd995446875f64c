"""Series that pydicom writes, and what dciodvfy, pydicom and highdicom make of our objects."""

import shutil
import subprocess
from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
import pytest
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import CTImageStorage, generate_uid

needs_dciodvfy = pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dciodvfy is absent")

AXIAL = (1, 0, 0, 0, 1, 0)
# Slices, rows and columns. 13 x 11 is no multiple of 8.
HU = np.random.default_rng(0).integers(-1000, 1000, (8, 13, 11), np.int16)


def make_series(hu=HU, orientation=AXIAL, heights=None, spacing=(0.75, 0.5), **attributes):
    """One instance for each slice of `hu`, moving along z whatever the orientation."""
    shared = {
        "PatientName": "Doe^Jane",
        "PatientID": "P-1",
        "PatientBirthDate": "19500102",
        "PatientSex": "F",
        "StudyInstanceUID": generate_uid(),
        "StudyID": "7",
        "StudyDate": "20240229",
        "StudyTime": "101112",
        "AccessionNumber": "A-1",
        "SeriesInstanceUID": generate_uid(),
        "SeriesNumber": 3,
        "FrameOfReferenceUID": generate_uid(),
        "Modality": "CT",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "ImageOrientationPatient": list(orientation),
        "PixelSpacing": list(spacing),
        "SliceThickness": 2,
        "RescaleSlope": 1,
        "RescaleIntercept": 0,
        **attributes,
    }
    instances = []
    for plane, height in zip(hu, heights or range(0, 2 * len(hu), 2), strict=True):
        instance = Dataset()
        instance.SOPClassUID = CTImageStorage
        instance.set_pixel_data(plane, "MONOCHROME2", 16)
        instance.ImagePositionPatient = [-10, 20, 100 + height]
        instance.update(shared)
        instances.append(instance)
    return instances


def save(instances, folder="ct"):
    Path(folder).mkdir(exist_ok=True)
    for instance in instances:
        instance.save_as(Path(folder, generate_uid()), enforce_file_format=True)
    return folder


def load(folder):
    return [pydicom.dcmread(path) for path in sorted(Path(folder).rglob("*")) if path.is_file()]


def validated(path):
    """The dataset, in which dciodvfy finds no error."""
    verdict = subprocess.run(["dciodvfy", path], capture_output=True, text=True, errors="replace")
    assert verdict.returncode == 0 and "Error" not in verdict.stderr, verdict.stderr
    return pydicom.dcmread(path)


def pixel_positions(orientation, spacing, position, shape):
    """In LPS, by row and column."""
    rows, columns = np.indices(shape)[..., None]
    along_row, along_column = np.reshape(np.array(orientation, float), (2, 3))
    return position + columns * along_row * spacing[1] + rows * along_column * spacing[0]


def planes_of(instances):
    """Each frame's UID, its number or None, its position, and where its pixels lie."""
    for instance in instances:
        for number, own in enumerate(instance.get("PerFrameFunctionalGroupsSequence", [None]), 1):

            def value(group, keyword, own=own, instance=instance):
                if own is None:
                    return np.array(instance[keyword].value, float)
                groups = own if group in own else instance.SharedFunctionalGroupsSequence[0]
                return np.array(groups[group][0][keyword].value, float)

            position = value("PlanePositionSequence", "ImagePositionPatient")
            pixels = pixel_positions(
                value("PlaneOrientationSequence", "ImageOrientationPatient"),
                value("PixelMeasuresSequence", "PixelSpacing"),
                position,
                (instance.Rows, instance.Columns),
            )
            yield instance.SOPInstanceUID, own and number, position, pixels


def labels_at(volume, positions):
    """The labels of a NIfTI image at points in LPS, and where two voxels are all but as near."""
    to_index = np.linalg.inv(volume.affine)
    index = (positions * [-1, -1, 1]) @ to_index[:3, :3].T + to_index[:3, 3]
    nearest = np.rint(index).astype(int)
    labels = np.asanyarray(volume.dataobj)[tuple(np.moveaxis(nearest, -1, 0))]
    return labels, (abs(index - nearest) > 0.499).any(axis=-1)


def check_seg(path, volume, instances, label_values):
    """Holds a SEG to the labels in a NIfTI image, at each pixel of the source's own frames."""
    dataset = validated(path)
    seg = hd.seg.segread(path)
    source = {(uid, number): pixels for uid, number, _, pixels in planes_of(instances)}
    for keyword in ("PatientName", "PatientID", "StudyInstanceUID"):
        assert dataset[keyword].value == instances[0][keyword].value
    (series,) = dataset.ReferencedSeriesSequence
    assert series.SeriesInstanceUID == instances[0].SeriesInstanceUID
    listed = [item.ReferencedSOPInstanceUID for item in series.ReferencedInstanceSequence]
    assert sorted(listed) == sorted(instance.SOPInstanceUID for instance in instances)
    assert list(seg.segment_numbers) == list(range(1, len(label_values) + 1))

    # pydicom: each frame lies on the one that it refers to, and they are in order and not empty.
    frames = dataset.pixel_array.reshape(-1, dataset.Rows, dataset.Columns)
    by_pydicom = {key: np.zeros(frames.shape[1:], int) for key in source}
    order = []
    for frame, groups, (_, _, position, pixels) in zip(
        frames, dataset.PerFrameFunctionalGroupsSequence, planes_of([dataset]), strict=True
    ):
        image = groups.DerivationImageSequence[0].SourceImageSequence[0]
        key = image.ReferencedSOPInstanceUID, image.get("ReferencedFrameNumber")
        assert np.allclose(pixels[::5, ::5], source[key][::5, ::5], atol=1e-3)
        assert frame.any()
        number = groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber
        by_pydicom[key] += frame * np.int64(label_values[number - 1])
        normal = np.cross(pixels[0, 1] - pixels[0, 0], pixels[1, 0] - pixels[0, 0])
        order.append((number, position @ normal))
    assert order == sorted(order)

    options = {"combine_segments": True, "assert_missing_frames_are_empty": True}
    for (uid, number), pixels in source.items():
        expected, is_tie = labels_at(volume, pixels)
        assert (is_tie | (by_pydicom[uid, number] == expected)).all()
        if not expected.any():
            continue
        if number is None:
            numbers = seg.get_pixels_by_source_instance([uid], **options)
        else:
            numbers = seg.get_pixels_by_source_frame(uid, [number], **options)
        assert np.array_equal(np.array([0, *label_values])[numbers[0]], by_pydicom[uid, number])
    return dataset


def foreign_seg(path, instances, masks, kind="BINARY", names=None, **options):
    """A SEG by highdicom. `masks` is by slice, row and column, and then perhaps by segment."""
    count = masks.shape[3] if masks.ndim == 4 else int(masks.max())
    descriptions = [
        hd.seg.SegmentDescription(
            number,
            names[number - 1] if names else f"part {number}",
            codes.SCT.AnatomicalStructure,
            codes.SCT.Liver,
            "MANUAL",
            display_color=hd.color.CIELabColor(50, 10 * number, -20),
        )
        for number in range(1, count + 1)
    ]
    seg = hd.seg.Segmentation(
        instances,
        masks,
        kind,
        descriptions,
        hd.UID(),
        9,
        hd.UID(),
        1,
        "a",
        "b",
        "1",
        "2",
        **options,
    )
    if names:
        seg.SpecificCharacterSet = "ISO_IR 192"
    seg.save_as(path)
    return seg
