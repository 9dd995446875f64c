"""The SEGs that we write, as other programs read them."""

import json
import shutil
from pathlib import Path

import highdicom as hd
import nibabel as nib
import numpy as np
import pydicom
import pytest
from dicom_peers import (
    HU,
    check_seg,
    foreign_seg,
    load,
    make_series,
    needs_dciodvfy,
    save,
    validated,
)
from harness import DATA, QUICK, dice, needs_data, read, refusal, tomoseg, write
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag

pytestmark = [pytest.mark.usefixtures("server"), needs_dciodvfy]

VALUES = [2, 7, 300]
TILTED = (1, 0, 0, 0, 0.9483237, -0.3173047)


def draw_labels(series, name="labels.nii"):
    """Random labels on the series' grid, with empty slices at both ends if there is room."""
    tomoseg("convert", series, "ct.nii")
    ct = nib.load("ct.nii")
    labels = np.random.default_rng(1).choice([0, 0, *VALUES], ct.shape).astype(np.uint16)
    if ct.shape[2] > 4:
        labels[:, :, [0, 1, -1]] = 0
    return nib.load(write(name, labels, ct.affine))


def write_and_check(series):
    labels = draw_labels(series)
    tomoseg("convert", "labels.nii", "seg.dcm", "--reference", series)
    return labels, check_seg("seg.dcm", labels, load(series), VALUES)


@pytest.mark.parametrize(
    "geometry",
    [
        {},
        {"hu": HU[:, :8, :4].copy()},
        {"orientation": (1, 0, 0, 0, -1, 0)},
        {"orientation": (0, -1, 0, -1, 0, 0)},
        {"orientation": (0.6, 0.8, 0, -0.8, 0.6, 0)},
    ],
    ids=["odd frames", "whole bytes", "flipped rows", "transposed", "turned"],
)
def test_labels_lie_on_the_source_and_come_back_whole(geometry):
    labels, _ = write_and_check(save(make_series(**geometry)))
    tomoseg("convert", "seg.dcm", "back.nii")
    assert np.array_equal(read("back.nii"), labels.dataobj)
    assert np.allclose(nib.load("back.nii").affine, labels.affine)

    # highdicom places its volume from the SEG alone.
    volume = hd.seg.segread("seg.dcm").get_volume(combine_segments=True)
    to_labels = np.linalg.inv(labels.affine) @ np.diag([-1, -1, 1, 1]) @ volume.affine
    voxels = np.argwhere(volume.array)
    at = np.rint(nib.affines.apply_affine(to_labels, voxels)).astype(int)
    assert len(voxels) == np.count_nonzero(read("labels.nii"))
    assert np.array_equal(
        read("labels.nii")[tuple(at.T)], np.array([0, *VALUES])[volume.array[tuple(voxels.T)]]
    )


@pytest.mark.parametrize("heights", [None, [0, 1, 2, 3, 4, 6, 8, 10]], ids=["even", "uneven"])
def test_a_tilted_series_gets_labels_on_its_own_slices(heights):
    series = save(make_series(orientation=TILTED, heights=heights))
    _, seg = write_and_check(series)
    measures = seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    assert ("SpacingBetweenSlices" in measures) == (heights is None)
    # Going to the volume and back loses nothing more.
    tomoseg("convert", "seg.dcm", "back.nii")
    tomoseg("convert", "back.nii", "again.dcm", "--reference", series)
    assert pydicom.dcmread("again.dcm").PixelData == seg.PixelData


def test_a_lossy_source_is_declared():
    _, seg = write_and_check(save(make_series(LossyImageCompression="01")))
    assert seg.LossyImageCompression == "01"


def test_a_multiframe_source_is_referred_to_by_frame():
    classic = make_series(PositionReferenceIndicator="", Manufacturer="", ReferringPhysicianName="")
    enhanced = hd.legacy.LegacyConvertedEnhancedCTImage(classic[::-1], hd.UID(), 4, hd.UID(), 1)
    write_and_check(save([enhanced]))


@needs_data
@pytest.mark.parametrize(
    "case",
    [
        "dcmqi_23x38x3",
        "dcmqi_multiframe",
        "enhanced_ct",
        "ge_tilt_uneven",
        "philips_tilt_neg",
        "d_flipped_rows",
        "d_latin1_name",
        "d_nonsquare_pixels",
        "d_shuffled_negative_spacing",
    ],
)
def test_public_series(case):
    write_and_check(DATA / "dicom" / case / "in")


def test_seeded_writes_a_seg_that_says_what_made_it():
    instances = make_series(IssuerOfPatientID="Clinic", StudyDescription="Back")
    draw_labels(save(instances))
    seeds = np.zeros(HU.T.shape, np.uint8)
    seeds[1:5, 2:9, 3], seeds[6:9, 2:9, 3] = 4, 9
    inputs = [shutil.make_archive("ct", "zip", "ct"), "s.nii", "--axes", "z", *QUICK]
    write("s.nii", seeds, nib.load("ct.nii").affine)
    tomoseg("seeded", *inputs, "-o", "l.nii")
    tomoseg("seeded", *inputs, "-o", "l.dcm", "--uncertainty", "u.nrrd", "--report", "r.json")
    seg = check_seg("l.dcm", nib.load("l.nii"), instances, [4, 9])
    assert Path("u.nrrd").read_bytes().startswith(b"NRRD")

    kept = ["PatientBirthDate", "PatientSex", "IssuerOfPatientID", "StudyID", "StudyDate"]
    for keyword in [*kept, "StudyTime", "StudyDescription", "AccessionNumber"]:
        assert seg[keyword].value == instances[0][keyword].value
    assert seg.FrameOfReferenceUID == instances[0].FrameOfReferenceUID
    assert [segment.SegmentLabel for segment in seg.SegmentSequence] == ["label 4", "label 9"]
    (algorithm,) = seg.SegmentSequence[0].SegmentationAlgorithmIdentificationSequence
    assert algorithm.AlgorithmVersion == tomoseg("--version").stdout.strip()
    assert seg.SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"
    (listed,) = json.loads(Path("r.json").read_text())["dicom_objects"]
    assert listed == {
        "role": "labels",
        "sop_class_uid": seg.SOPClassUID,
        "sop_instance_uid": seg.SOPInstanceUID,
        "series_uid": seg.SeriesInstanceUID,
        "study_uid": seg.StudyInstanceUID,
        "series_number": 3001,
    }


def test_colours_are_those_of_the_preview():
    draw_labels(save(make_series()))
    write("one.nii", np.ones(HU.T.shape, np.uint8), nib.load("ct.nii").affine)
    tomoseg("convert", "one.nii", "seg.dcm", "--reference", "ct")
    (segment,) = pydicom.dcmread("seg.dcm").SegmentSequence
    colour = hd.color.CIELabColor.from_dicom_value(segment.RecommendedDisplayCIELabValue)
    assert colour.to_rgb() == pytest.approx((255, 38, 38), abs=1)


def test_each_frame_of_a_4d_series_refers_to_its_time_point():
    instances = make_series(np.concatenate([HU[:4], HU[4:]]), heights=[0, 2, 4, 6] * 2)
    for index, instance in enumerate(instances):
        instance.TemporalPositionIdentifier = index // 4 + 1
    labels = draw_labels(save(instances))
    tomoseg("convert", "labels.nii", "seg.dcm", "--reference", "ct")
    validated("seg.dcm")
    numbers = hd.seg.segread("seg.dcm").get_pixels_by_source_instance(
        [instance.SOPInstanceUID for instance in instances], combine_segments=True
    )
    assert np.array_equal(np.array([0, *VALUES])[numbers], read("labels.nii").T.reshape(HU.shape))
    for options in ([], ["--reference", "ct"]):
        tomoseg("convert", "seg.dcm", "back.nii", *options)
        assert np.array_equal(read("back.nii"), labels.dataobj)


def ball(centre_x):
    """By slice, row and column."""
    z, y, x = np.indices((8, 21, 23))
    return (x - centre_x) ** 2 + (y - 10) ** 2 + (2 * z - 7) ** 2 < 30


def scan_of(mask):
    return (300 * mask + np.random.default_rng(0).normal(0, 10, mask.shape)).astype(np.int16)


def test_refine_and_correct_take_and_give_a_seg():
    instances = make_series(scan_of(ball(11)), spacing=(1, 1))
    series = save(instances)
    foreign_seg("given.dcm", instances, ball(12).astype(np.uint8), names=["cyst"])
    seeds = ball(11).astype(np.uint8)
    seeds[[0, 1, 2, 4, 5, 6, 7]] = 0
    foreign_seg("seeds.dcm", instances, seeds, names=["cyst"])
    tomoseg("seeded", series, "seeds.dcm", "-o", "first.dcm", "--report", "r.json")
    job = json.loads(Path("r.json").read_text())["job"]

    for command in (["refine", series, "given.dcm"], ["correct", job, "seeds.dcm"]):
        tomoseg(*command, "-o", "l.nii")
        tomoseg(*command, "-o", "l.dcm")
        seg = check_seg("l.dcm", nib.load("l.nii"), instances, [1])
        assert seg.SegmentSequence[0].SegmentLabel == "cyst"
        assert dice(read("l.nii").T == 1, ball(11)) > 0.9


def test_tracking_takes_a_seg_of_one_time_point_and_gives_one_of_all():
    balls = np.concatenate([ball(10), ball(11), ball(12)])
    instances = make_series(scan_of(balls), spacing=(1, 1), heights=[*range(0, 16, 2)] * 3)
    for index, instance in enumerate(instances):
        instance.TemporalPositionIdentifier = index // 8 + 1
    foreign_seg("start.dcm", instances[8:16], ball(11).astype(np.uint8))
    inputs = [save(instances), "start.dcm", "--from", 1]
    tomoseg("track", *inputs, "-o", "l.dcm", "--time-points", "parts")
    validated("l.dcm")
    tracked = hd.seg.segread("l.dcm").get_pixels_by_source_instance(
        [instance.SOPInstanceUID for instance in instances],
        combine_segments=True,
        assert_missing_frames_are_empty=True,
    )
    assert dice(tracked == 1, balls) > 0.9
    assert np.array_equal(read("parts/t0002.nii.gz").T, tracked[16:])


def test_an_empty_result_is_a_valid_seg():
    draw_labels(save(make_series()))
    write("none.nii", np.zeros(HU.T.shape, np.uint8), nib.load("ct.nii").affine)
    tomoseg("convert", "none.nii", "seg.dcm", "--reference", "ct")
    assert validated("seg.dcm").SegmentSequence[0].SegmentLabel == "Nothing is labelled"
    assert not hd.seg.segread("seg.dcm").pixel_array.any()
    tomoseg("convert", "seg.dcm", "back.nii")
    assert np.array_equal(read("back.nii"), read("none.nii"))


def set_raw(instances, keyword, value):
    tag = Tag(keyword)
    value += b" " * (len(value) % 2)
    raw = RawDataElement(
        tag, pydicom.datadict.dictionary_VR(tag), len(value), value, 0, False, True
    )
    for instance in instances:
        instance[tag] = raw


def with_raw_values(values):
    """A series on disk that holds these very bytes."""
    instances = load(save(make_series(), "sound"))
    for keyword, value in values.items():
        set_raw(instances, keyword, value)
    for instance in instances:
        instance.set_original_encoding(False, True, instance._character_set)
    return save(instances)


def check_name_survives(character_set, name):
    series = with_raw_values({"SpecificCharacterSet": character_set, "PatientName": name})
    draw_labels(series)
    tomoseg("convert", "labels.nii", "seg.dcm", "--reference", series)
    assert name.rstrip() in Path("seg.dcm").read_bytes()
    seg, source = pydicom.dcmread("seg.dcm"), load(series)[0]
    assert seg.SpecificCharacterSet == source.SpecificCharacterSet
    assert seg.PatientName == source.PatientName
    # dciodvfy takes a backslash's byte within a character for the end of a value.
    if b"\\" not in name:
        validated("seg.dcm")
    return str(seg.PatientName)


@pytest.mark.parametrize(
    ("character_set", "codec", "name"),
    [(b"ISO_IR 100", "latin1", "Müller^Zoë"), (b"GB18030", "gb18030", "王^乗 东")],
)
def test_a_name_keeps_its_bytes(character_set, codec, name):
    assert check_name_survives(character_set, name.encode(codec)) == name


@needs_data
@pytest.mark.parametrize(
    "case", ["Arab", "Fren", "Germ", "Greek", "H31", "H32", "I2", "Russ", "X1", "X2"]
)
def test_public_names(case):
    sample = pydicom.dcmread(DATA / f"dicom/charsets/chr{case}.dcm")
    name = sample.get_item("PatientName").value
    character_set = "\\".join(np.atleast_1d(sample.SpecificCharacterSet)).encode()
    assert check_name_survives(character_set, name) == str(sample.PatientName)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_malformed_optional_values_are_left_out():
    faults = {
        "PatientBirthDate": b"1950-01-02",
        "PatientSex": b"Female",
        "PatientAge": b"74",
        "PatientWeight": b"heavy",
        "StudyTime": b"10:11",
        "StudyID": b"much longer than sixteen",
        "StudyDescription": b"caf\xe9 without a character set",
        "ReferringPhysicianName": b"a^b^c^d^e^f^g",
    }
    _, seg = write_and_check(with_raw_values({**faults, "SeriesNumber": b"two"}))
    assert not any(seg.get(keyword) for keyword in faults)
    assert seg.StudyDate == "20240229"


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"StudyInstanceUID": ""}, "StudyInstanceUID is empty"),
        ({"SeriesInstanceUID": ""}, "SeriesInstanceUID is empty"),
        ({"FrameOfReferenceUID": ""}, "FrameOfReferenceUID is empty"),
        ({"SOPInstanceUID": "1.2.3"}, "share a SOPInstanceUID"),
    ],
)
def test_a_series_that_cannot_be_referred_to_is_refused_before_segmenting(
    attributes, cause, server
):
    line = refusal("vertebrae", save(make_series(**attributes)), "-o", "l.dcm")
    assert line.startswith("tomoseg: ct: ") and cause in line
    assert not any("segment" in name and value for name, value in server.metrics().items())


@needs_data
def test_the_public_series_without_uids_is_refused():
    assert "UID is empty" in refusal("vertebrae", DATA / "dicom/spine_j2k/in", "-o", "l.dcm")


def test_what_cannot_be_a_seg_is_refused(example):
    assert "not a DICOM series" in refusal("seeded", *example.inputs, "-o", "l.dcm")
    assert "--reference" in refusal("convert", example.truth, "l.dcm")
    series = save(make_series())
    assert "outside" in refusal("convert", example.truth, "l.dcm", "--reference", series)
    line = refusal("seeded", series, example.seeds, "-o", "l.nii", "--uncertainty", "u.dcm")
    assert "u.dcm: only labels" in line
    assert not Path("l.dcm").exists()
