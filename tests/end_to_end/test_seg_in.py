"""SEGs that other programs wrote, as labels and as seeds."""

import json
from pathlib import Path

import nibabel as nib
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from dicom_peers import HU, foreign_seg, labels_at, load, make_series, planes_of, save
from harness import DATA, QUICK, needs_data, read, refusal, tomoseg, write
from pydicom import uid

pytestmark = pytest.mark.usefixtures("server")

# By slice, row and column. Slices 0, 1, 4 and 7 are empty.
LABELS = np.random.default_rng(2).integers(0, 4, HU.shape).astype(np.uint8)
LABELS[[0, 1, 4, 7]] = 0
MASKS = np.stack([number == LABELS for number in (1, 2, 3)], axis=-1)


def on_slices(path, instances):
    volume = nib.load(path)
    return np.array([labels_at(volume, pixels)[0] for *_, pixels in planes_of(instances)])


@pytest.mark.parametrize(
    ("kind", "syntax"),
    [
        ("BINARY", uid.ExplicitVRLittleEndian),
        ("BINARY", uid.ImplicitVRLittleEndian),
        ("FRACTIONAL", uid.RLELossless),
        ("LABELMAP", uid.ExplicitVRLittleEndian),
        ("LABELMAP", uid.JPEGLSLossless),
    ],
)
def test_a_seg_reaches_from_its_first_frame_to_its_last(kind, syntax):
    instances = make_series()
    foreign_seg("seg.dcm", instances, LABELS, kind, transfer_syntax_uid=syntax)
    tomoseg("convert", "seg.dcm", "l.nii")
    assert read("l.nii").shape == (11, 13, 5)
    assert np.array_equal(on_slices("l.nii", instances[2:7]), LABELS[2:7])


@pytest.mark.parametrize(
    "geometry",
    [
        {"orientation": (1, 0, 0, 0, -1, 0)},
        {"orientation": (1, 0, 0, 0, 0.9483237, -0.3173047)},
        {"heights": [0, 1, 2, 3, 4.7, 6.4, 8.1, 9.8]},
    ],
    ids=["flipped", "tilted", "uneven"],
)
def test_a_seg_takes_the_grid_of_its_series(geometry):
    instances = make_series(**geometry)
    foreign_seg("seg.dcm", instances, LABELS)
    tomoseg("convert", save(instances), "ct.nii")
    tomoseg("convert", "seg.dcm", "l.nii", "--reference", "ct")
    assert np.allclose(nib.load("l.nii").affine, nib.load("ct.nii").affine)
    assert np.array_equal(on_slices("l.nii", instances), LABELS)

    if "heights" in geometry:
        assert "--reference" in refusal("convert", "seg.dcm", "l.nii")
    else:
        tomoseg("convert", "seg.dcm", "l.nii")
        assert np.array_equal(on_slices("l.nii", instances[2:7]), LABELS[2:7])


def test_a_seg_in_the_folder_of_its_series():
    instances = make_series()
    seg = foreign_seg(Path(save(instances), "seg"), instances, LABELS)
    printed = tomoseg("inspect", "ct").stdout
    assert 'CT "": 8 frames' in printed and "SEG" in printed and "skipped" not in printed
    assert "segment 3 (label 3): part 3" in printed

    tomoseg("convert", "ct", "ct.nii")
    assert np.array_equal(read("ct.nii").T, HU)
    tomoseg("convert", "ct", "l.nii", "--series", seg.SeriesInstanceUID)
    assert np.array_equal(read("l.nii").T, LABELS)

    options = ["--axes", "z", *QUICK]
    tomoseg("seeded", "ct", "ct", "-o", "a.nii", *options)
    tomoseg("seeded", "ct.nii", "ct/seg", "-o", "b.nii", *options)
    tomoseg("seeded", "ct.nii", "l.nii", "-o", "c.nii", *options)
    assert np.array_equal(read("a.nii"), read("c.nii"))
    assert np.array_equal(read("b.nii"), read("c.nii"))

    foreign_seg("ct/another", instances, LABELS)
    assert "2 SEGs" in refusal("seeded", "ct", "ct", "-o", "a.nii")


@pytest.mark.parametrize(
    ("attributes", "names"),
    [
        ({}, ["Läsion", "肝", "c"]),
        ({"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Zoë"}, ["Läsion", "?", "c"]),
    ],
)
def test_names_codes_and_colours_pass_from_the_seeds_to_the_result(attributes, names):
    instances = load(save(make_series(**attributes)))
    instances.sort(key=lambda instance: instance.ImagePositionPatient[2])
    given = foreign_seg("seeds.dcm", instances, LABELS, names=["Läsion", "肝", "c"])
    options = ["--axes", "z", *QUICK, "--report", "r.json"]
    tomoseg("seeded", "ct", "seeds.dcm", "-o", "l.dcm", *options)
    result = pydicom.dcmread("l.dcm")
    assert result.PatientName == instances[0].PatientName
    assert [segment.SegmentLabel for segment in result.SegmentSequence] == names
    for ours, theirs in zip(result.SegmentSequence, given.SegmentSequence, strict=True):
        assert ours.RecommendedDisplayCIELabValue == list(theirs.RecommendedDisplayCIELabValue)
        assert ours.SegmentedPropertyTypeCodeSequence[0].CodeMeaning == "Liver"
    assert json.loads(Path("r.json").read_text())["labels"][1]["name"] == "肝"


def test_overlapping_segments_have_to_be_chosen_between():
    instances = make_series()
    masks = MASKS.copy()
    masks[5, ..., 2] |= masks[5, ..., 0]
    foreign_seg("seg.dcm", instances, masks)
    for command in (["convert", "seg.dcm"], ["seeded", save(instances), "seg.dcm", "-o"]):
        assert "seg.dcm: segments 1 and 3 of the SEG overlap" in refusal(*command, "l.nii")
    assert "overlap" in tomoseg("inspect", "seg.dcm").stdout

    tomoseg("convert", "seg.dcm", "l.nii", "--reference", "ct", "--segments", "1,2")
    assert np.array_equal(read("l.nii").T, np.where(LABELS == 3, 0, LABELS))
    assert "no segment 4" in refusal("convert", "seg.dcm", "m.nii", "--segments", "4")
    for other in ("l.nii", "ct"):
        assert "--segments does not apply" in refusal("convert", other, "m.nii", "--segments", "1")


def test_fractions_count_from_one_half():
    instances = make_series()
    fractions = np.random.default_rng(3).choice([0, 0.2, 0.49, 0.51, 1], (*HU.shape, 1))
    foreign_seg("seg.dcm", instances, fractions, "FRACTIONAL")
    assert "fractional" in tomoseg("convert", "seg.dcm", "l.nii").stderr
    assert np.array_equal(read("l.nii").T, fractions[..., 0] > 0.5)


def test_a_missing_spacing_is_noted():
    instances = make_series()
    seg = foreign_seg("seg.dcm", instances, LABELS)
    del seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SpacingBetweenSlices
    seg.save_as("seg.dcm")
    assert "2 mm is assumed" in tomoseg("convert", "seg.dcm", "l.nii").stderr
    assert np.array_equal(on_slices("l.nii", instances[2:7]), LABELS[2:7])


def test_our_seg_survives_an_archive_that_rewrites_it():
    tomoseg("convert", save(make_series()), "ct.nii")
    write("l.nii", LABELS.T * 20, nib.load("ct.nii").affine)
    tomoseg("convert", "l.nii", "seg.dcm", "--reference", "ct")
    seg = pydicom.dcmread("seg.dcm")
    seg.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    seg.save_as("implicit.dcm")
    tomoseg("convert", "implicit.dcm", "back.nii")
    assert np.array_equal(read("back.nii"), read("l.nii"))
    seg.remove_private_tags()
    seg.save_as("bare.dcm")
    tomoseg("convert", "bare.dcm", "back.nii")
    assert np.array_equal(read("back.nii"), read("l.nii")[..., 2:7])


def test_wrong_and_damaged_segs_are_refused():
    instances = make_series()
    seg = foreign_seg("seg.dcm", instances, LABELS)
    other = save(make_series(), "other")
    assert "another series" in refusal("seeded", other, "seg.dcm", "-o", "l.nii")
    assert "holds none" in refusal("seeded", other, other, "-o", "l.nii")
    assert "no CT or MR volume" in refusal("vertebrae", "seg.dcm", "-o", "l.nii")

    Path("cut.dcm").write_bytes(Path("seg.dcm").read_bytes()[:-20])
    assert "cut short" in refusal("convert", "cut.dcm", "l.nii")
    frames = seg.pixel_array.reshape(seg.NumberOfFrames, -1)
    seg.PixelData = np.packbits(frames, axis=1, bitorder="little").tobytes()
    seg.save_as("padded.dcm")
    assert "padded" in refusal("convert", "padded.dcm", "l.nii")


@needs_data
@pytest.mark.parametrize(
    ("seg", "nrrd", "segments"),
    [
        ("dcmqi_23x38x3/ref/label.seg", "label.nrrd", []),
        ("dcmqi_24x38x3/ref/label.seg", "label.nrrd", []),
        ("dcmqi_ct3/ref/liver.dcm", "liver_seg.nrrd", []),
        ("dcmqi_ct3/ref/partial_overlaps.dcm", "partial_overlaps-2.nrrd", ["--segments", "2"]),
    ],
)
def test_public_segs_equal_their_volumes(seg, nrrd, segments):
    seg = DATA / "dicom" / seg
    tomoseg("convert", seg, "l.nrrd", *segments)
    ours, theirs = sitk.ReadImage("l.nrrd"), sitk.ReadImage(seg.with_name(nrrd))
    assert np.allclose(ours.GetOrigin(), theirs.GetOrigin(), atol=0.01)
    assert np.allclose(ours.GetSpacing(), theirs.GetSpacing(), atol=1e-4)
    assert np.array_equal(sitk.GetArrayFromImage(ours) > 0, sitk.GetArrayFromImage(theirs) > 0)


@needs_data
def test_the_public_seg_with_frames_of_no_whole_bytes():
    tomoseg("convert", DATA / "dicom/seg_nonbyte_aligned", "l.nii")
    assert read("l.nii").sum(axis=(0, 1)).tolist() == [36233, 35645, 35220]
