"""Files as nibabel and SimpleITK write them go in, and those read what comes out."""

import gzip
import itertools
import json
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from harness import DATA, QUICK, dice, needs_data, read, refusal, tomoseg, write

pytestmark = pytest.mark.usefixtures("server")

OBLIQUE = np.array([[0, -0.64, 0.9, 10], [0.8, 0, 0, -20], [0, 0.48, 1.2, 30], [0, 0, 0, 1]])


def ball(shape, radius=8):
    """A noisy image of a bright ball, and the ball."""
    grid = np.indices(shape[:3]).T - np.array(shape[:3]) / 2
    truth = (np.linalg.norm(grid, axis=-1) < radius).T.astype(np.uint8)
    if len(shape) == 4:
        truth = np.repeat(truth[..., None], shape[3], axis=3)
    return 20 + 70 * truth + np.random.default_rng(0).integers(0, 20, shape).astype(np.uint8), truth


IMAGE, TRUTH = ball((30, 26, 22))
SEEDS = TRUTH * (np.arange(22) % 5 == 1).astype(np.uint8)


def segment(image, seeds, *options):
    tomoseg("seeded", image, seeds, "-o", "labels.nii", "--report", "report.json", *options)
    return read("labels.nii")


def parameters():
    return json.loads(Path("report.json").read_text())["parameters"]


@pytest.mark.parametrize("source", ["nii", "nii.gz", "nrrd", "nhdr", "mha", "mhd"])
def test_formats_keep_geometry_and_give_the_same_labels(source):
    expected = segment(write("i.nii", IMAGE, OBLIQUE), write("s.nii", SEEDS, OBLIQUE), *QUICK)
    image = sitk.ReadImage("i.nii")
    sitk.WriteImage(image, f"my image.{source}", useCompression=source in ("nrrd", "mhd"))
    for ending in ("nii.gz", "nrrd", "mha"):
        tomoseg("seeded", f"my image.{source}", "s.nii", "-o", f"out.{ending}", *QUICK)
        result = sitk.ReadImage(f"out.{ending}")
        assert np.array_equal(sitk.GetArrayFromImage(result).T, expected)
        for read_part in (sitk.Image.GetOrigin, sitk.Image.GetSpacing, sitk.Image.GetDirection):
            assert read_part(result) == pytest.approx(read_part(image), abs=1e-4)


@pytest.mark.parametrize("shape", [(9, 7), (9, 7, 1), (9, 7, 5), (9, 7, 5, 3)])
def test_conversion_keeps_every_axis(shape):
    array = np.random.default_rng(1).normal(size=shape).astype(np.float32)
    image = sitk.GetImageFromArray(array.T, isVector=False)
    image.SetSpacing([0.5, 2, 3, 1.5][: len(shape)])
    sitk.WriteImage(image, "0.nrrd")
    names = ["0.nrrd", "1.mha", "2.nii", "3.nrrd"]
    for source, target in itertools.pairwise(names):
        tomoseg("convert", source, target)
    assert np.array_equal(read("2.nii"), array)
    for name in ("1.mha", "3.nrrd"):
        result = sitk.ReadImage(name)
        assert np.array_equal(sitk.GetArrayFromImage(result).T, array)
        assert result.GetSpacing() == pytest.approx(image.GetSpacing())


def test_nifti_keeps_its_unit_its_shear_and_a_differing_qform():
    sheared = OBLIQUE.copy()
    sheared[0, 0] = 0.2
    image = nib.Nifti1Image(IMAGE, None)
    image.set_sform(sheared, code=4)
    image.set_qform(OBLIQUE, code=1)
    image.header.set_xyzt_units("micron")
    image.to_filename("i.nii")
    # Seeds that a tool saved by the other form, and without the unit.
    assert dice(segment("i.nii", write("s.nii", SEEDS, OBLIQUE)) > 0, TRUTH > 0) > 0.9
    header = nib.load("labels.nii").header
    assert np.allclose(header.get_sform(), sheared) and header["sform_code"] == 4
    assert np.allclose(header.get_qform(), OBLIQUE, atol=1e-5)
    assert header.get_xyzt_units()[0] == "micron"


def test_voxel_types_byte_order_and_scaling_give_the_same_labels():
    seeds = write("s.nii", SEEDS.astype(np.float32))
    expected = segment(write("i.nii", IMAGE), seeds, *QUICK)
    for dtype in ("i1", "<u2", ">i2", "<u4", ">i4", "<i8", "<u8", ">f4", "<f8"):
        header = nib.Nifti1Header(endianness=">" if dtype[0] == ">" else "<")
        header.set_data_dtype(dtype)
        image = nib.Nifti1Image(IMAGE.astype(dtype), np.eye(4), header)
        image.header.set_slope_inter(*((2, -1024) if dtype == ">i2" else (1, 0)))
        image.to_filename("typed.nii")
        assert np.array_equal(segment("typed.nii", seeds, *QUICK), expected), dtype


def test_gzip_in_several_members_is_read_whole():
    data = Path(write("i.nii", IMAGE)).read_bytes()
    parts = (gzip.compress(data[at : at + 5000]) for at in range(0, len(data), 5000))
    Path("i.nii.gz").write_bytes(b"".join(parts))
    tomoseg("convert", "i.nii.gz", "o.nii")
    assert np.array_equal(read("o.nii"), IMAGE)


def test_cropped_reoriented_and_bare_seeds_give_the_same_labels():
    image = write("i.nii", IMAGE, OBLIQUE)
    expected = segment(image, write("s.nii", SEEDS, OBLIQUE), *QUICK)
    cropped = nib.load("s.nii").slicer[4:26, 3:24, 5:18]
    cropped.as_reoriented(np.array([[2, -1], [0, 1], [1, -1]])).to_filename("moved.nii")
    assert np.array_equal(segment(image, "moved.nii", *QUICK), expected)
    sitk.WriteImage(sitk.GetImageFromArray(SEEDS.T), "bare.mha")
    assert np.array_equal(segment(image, "bare.mha", *QUICK), expected)


def test_slices_on_several_axes_with_a_16_bit_label():
    seeds = np.zeros(TRUTH.shape, np.uint16)
    seeds[15], seeds[:, 13] = TRUTH[15], TRUTH[:, 13]
    labels = segment(write("i.nii", IMAGE), write("s.nii", seeds * 65535))
    assert parameters()["seeded_slices"] == ["x:15", "y:13"]
    assert dice(labels == 65535, TRUTH > 0) > 0.9


def test_options_name_the_axis_and_background_slices():
    options = ["--axes", "z", "--background-slices", "z:0,z:021", "--walks", "3", "--steps", "50"]
    segment(write("i.nii", IMAGE), write("s.nii", SEEDS), *options)
    used = parameters()
    assert used["seeded_slices"] == ["z:0", "z:6", "z:11", "z:16", "z:21"]
    assert (used["walks"], used["steps"], used["seeds"]) == (3, 50, 5 * 30 * 26)


@pytest.mark.parametrize("shape", [(60, 50), (40, 36, 30)])
def test_scribbles(shape):
    image, truth = ball(shape, radius=10)
    seeds = np.zeros_like(truth)
    x, y, *z = (size // 2 for size in shape)
    seeds[(slice(x - 5, x + 5), y, *z)] = 1
    seeds[(slice(2, -2), 3, *z)] = 2
    labels = segment(write("i.nii", image), write("s.nii", seeds), "--preview", "p.png")
    assert parameters()["seeds_as"] == "scribbles"
    assert dice(labels == 1, truth > 0) > 0.9


def test_walks_carry_seeds_through_time():
    image, truth = ball((30, 26, 22, 4))
    write("i.nii", image)
    assert "--from" in refusal("seeded", "i.nii", write("s.nii", SEEDS), "-o", "l.nii")
    labels = segment("i.nii", "s.nii", "--from", 1, "--preview", "p.png")
    assert min(dice(labels[..., t] > 0, truth[..., t] > 0) for t in range(4)) > 0.9
    seeds = np.zeros_like(truth)
    seeds[..., 1] = SEEDS
    assert np.array_equal(segment("i.nii", write("s4.nii", seeds)), labels)


@needs_data
def test_a_real_scan_scores_above_biomedisa():
    case = DATA / "seeded/brain_structures_mr"
    labels = segment(case / "image.nii.gz", case / "seeds.nii.gz")
    truth, free = read(case / "truth.nii.gz"), ~read(case / "seeds.nii.gz").any(axis=(0, 1))
    scores = [dice(labels[..., free] == v, truth[..., free] == v) for v in np.unique(truth)[1:]]
    assert np.mean(scores) > 0.83
