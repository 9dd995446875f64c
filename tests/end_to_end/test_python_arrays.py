"""The Python client's arrays: their axes, types and geometry, against nibabel and SimpleITK."""

import tracemalloc
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from harness import dice, read, tomoseg, write
from phantoms import image_of, moving_balls, slices_of, two_balls
from tomoseg import File, Refused, Volume

# As nibabel has them: x first.
TRUTH = two_balls()
IMAGE = image_of(TRUTH)
SEEDS = slices_of(TRUTH, 14, 20, 26)
AFFINE = np.array([[0, -0.6, 0, 11], [0.8, 0, 0, -7], [0, 0, 1.5, 3], [0, 0, 0, 1]])
WALKS = {"method": "walks", "walks": 2, "steps": 60}
TYPES = ["?", "u1", "i1", "<u2", ">i2", ">u4", "i8", ">u8", "f2", ">f2", "f4", ">f4", "f8"]


@pytest.fixture
def files():
    return write("image.nii", IMAGE, AFFINE), write("seeds.nii", SEEDS, AFFINE)


def test_arrays_files_and_their_mixtures_give_the_commands_labels(client, files):
    options = ["--server", client.address, "--method=walks", "--walks=2", "--steps=60"]
    tomoseg("seeded", *files, "-o", "labels.nii", *options)
    expected = read("labels.nii")
    assert dice(expected == 1, TRUTH == 1) > 0.7
    placed = Volume(IMAGE.T, affine=AFFINE[:, [2, 1, 0, 3]])
    for image, seeds, labels in [
        (*files, expected.T),
        (placed, np.ascontiguousarray(SEEDS.T, np.int64), expected.T),
        (files[0], SEEDS.T, expected.T),
        (placed, Path(files[1]), expected.T),
        (files[0], Volume(SEEDS, "xyz"), expected),
        (nib.load(files[0]), nib.load(files[1]).get_fdata(), expected),
        (nib.load(files[0]), Volume(SEEDS.T, "zyx"), expected),
        (sitk.ReadImage(files[0]), sitk.ReadImage(files[1]), expected.T),
    ]:
        result = client.seeded(image, seeds, **WALKS)
        np.testing.assert_array_equal(result, labels)
        assert list(result.report.parameters.seeded_slices) == ["z:14", "z:20", "z:26"]
        volume_mm3 = result.report.labels[0].volume_mm3
        assert volume_mm3 == pytest.approx((expected == 1).sum() * 0.6 * 0.8 * 1.5)
    result.save("saved.nii.gz")
    np.testing.assert_array_equal(read("saved.nii.gz"), expected)
    np.testing.assert_allclose(nib.load("saved.nii.gz").affine, AFFINE, atol=1e-5)


@pytest.mark.parametrize("seed", range(len(TYPES)))
def test_any_type_order_and_view_arrives_as_it_is_indexed(client, seed):
    random = np.random.default_rng(seed)
    axes = "".join(random.permutation(list("xyzt"[: 2 + seed % 3])))
    shape = random.permutation([11, 13, 15, 17])[: len(axes)]
    whole = np.asarray(
        random.integers(0, 100, shape) * (seed > 0 or random.random(shape) > 0.5), TYPES[seed]
    )
    steps = random.choice([1, 1, -1, 2], len(axes))
    array = whole.transpose(random.permutation(len(axes)))[tuple(np.s_[::step] for step in steps)]
    spacing = {axis: 1.0 + "xyz".index(axis) for axis in axes if axis != "t"}

    client.convert(Volume(array, axes, spacing=list(spacing.values())), "array.nrrd")
    image = sitk.ReadImage("array.nrrd")
    expected = array.transpose([axes.index(axis) for axis in "tzyx" if axis in axes])
    np.testing.assert_array_equal(sitk.GetArrayFromImage(image), expected)
    assert image.GetSpacing()[: len(spacing)] == (1, 2, 3)[: len(spacing)]

    back = client.read("array.nrrd", axes)
    np.testing.assert_array_equal(back, array)
    assert (back.axes, back.spacing) == (axes, tuple(spacing.values()))


def test_an_affine_comes_back_for_the_axes_that_were_asked_for(client, files):
    np.testing.assert_allclose(client.read(files[0], "xyz").affine, AFFINE, atol=1e-5)
    np.testing.assert_allclose(client.read(files[0]).affine, AFFINE[:, [2, 1, 0, 3]], atol=1e-5)


def test_a_memmap_is_not_copied_and_a_transposed_array_only_once(client):
    mapped = np.lib.format.open_memmap("array.npy", "w+", np.uint16, (100, 300, 400))
    for array, copies in (mapped, 0), (mapped.T, 1):
        tracemalloc.start()
        report = client.inspect(array)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert list(report.image.size) == list(array.shape[::-1])
        assert peak < (copies + 0.3) * array.nbytes


def test_what_the_shapes_cannot_settle_is_refused(client, files):
    cube = write("cube.nii", IMAGE[:40])
    series = moving_balls(3)
    for call, cause in [
        (lambda: client.seeded(files[0], SEEDS), r"seeds \(an array indexed \[z, y, x\]\): the "),
        (lambda: client.seeded(cube, SEEDS[:40]), "seeds: .* name its axes"),
        (lambda: client.seeded(IMAGE[:40], cube), "image: .* name its axes"),
        (lambda: client.track(image_of(series), TRUTH, start=0), "image: .* name its axes"),
        (lambda: client.refine(image_of(series), series), "image: .* name its axes"),
        (lambda: client.seeded(IMAGE, SEEDS.astype(np.int64) << 16), "value 65536"),
        (lambda: client.seeded(IMAGE, SEEDS - 1.0), "value -1"),
        (lambda: client.seeded(IMAGE, SEEDS / 2), "value 0.5"),
        (lambda: client.seeded(IMAGE * 1j, SEEDS), "image: an array of complex128 is no volume"),
        (lambda: client.seeded(IMAGE, None), "seeds: a NoneType is no volume"),
        (lambda: client.seeded(np.ma.masked_less(IMAGE, 30), SEEDS), "masked"),
        (lambda: Volume(IMAGE, "zyy"), "at most once"),
        (lambda: Volume(IMAGE, spacing=(1, 0, 1)), "positive"),
    ]:
        with pytest.raises(Refused, match=cause):
            call()


def test_tracking_and_refining_keep_the_images_axes(client):
    truth = moving_balls(3)
    tracked = client.track(image_of(truth).T, truth[..., 0].T == 1, start=0)
    assert tracked.volume.axes == "tzyx"
    assert dice(tracked.labels[2] == 1, truth[..., 2].T == 1) > 0.9

    sideways = client.track(Volume(IMAGE, "xyz"), TRUTH[13], start=13, along="x", end=16)
    np.testing.assert_array_equal(sideways.labels[13], TRUTH[13])
    assert dice(sideways.labels[16] == 1, TRUTH[16] == 1) > 0.9

    refined = client.refine(IMAGE, two_balls(2), only=[2], roi={"z": (24, None)})
    assert dice(refined.labels == 2, TRUTH == 2) > 0.95
    assert not refined.labels[:24].any()


def test_channels_are_found_wherever_they_lie(client):
    noise = np.random.default_rng(1).integers(0, 200, IMAGE.shape, np.uint8)
    expected = client.seeded(IMAGE, SEEDS, **WALKS)
    for at, axes in (0, "czyx"), (1, "zcyx"), (3, "zyxc"):
        image = Volume(np.stack([noise, IMAGE], at), axes, channel=1)
        np.testing.assert_array_equal(client.seeded(image, SEEDS, **WALKS), expected)


def test_a_saved_result_has_its_names_and_its_edits(client):
    names, colours = {1: "Leber links", 2: "Milz"}, {2: "#ff0080"}
    seeds = Volume(SEEDS.T, names=names, colours=colours)
    result = client.seeded(Volume(IMAGE.T, spacing=(3, 2, 1)), seeds, uncertainty=True, **WALKS)
    assert (result.volume.names, result.volume.spacing) == (names, (3, 2, 1))
    assert result.volume.colours[2] == "#ff0080"
    assert result.uncertainty.shape == IMAGE.T.shape
    assert not result.uncertainty[20].any()

    result.labels[0, 0, 0] = 2
    result.save("labels.seg.nrrd")
    saved = sitk.ReadImage("labels.seg.nrrd")
    np.testing.assert_array_equal(sitk.GetArrayFromImage(saved), result.labels)
    assert [saved.GetMetaData(f"Segment{n}_Name") for n in (0, 1)] == list(names.values())
    result.save("uncertainty.nii", "uncertainty")
    np.testing.assert_array_equal(read("uncertainty.nii").T, result.uncertainty)


def test_a_saved_result_has_the_unit_of_its_file(client):
    image = nib.Nifti1Image(IMAGE, AFFINE)
    image.header.set_xyzt_units("micron")
    image.to_filename("image.nii")
    for pair in ("image.nii", Volume(SEEDS, "xyz")), (image, nib.Nifti1Image(SEEDS, AFFINE)):
        result = client.seeded(*pair, **WALKS)
        assert result.volume.spacing == pytest.approx((0.0008, 0.0006, 0.0015))
    client.seeded("image.nii", SEEDS.T, **WALKS).save("labels.nii")
    assert nib.load("labels.nii").header.get_xyzt_units()[0] == "micron"
    np.testing.assert_allclose(nib.load("labels.nii").affine, AFFINE, atol=1e-5)


def test_detached_headers_and_bare_voxels(client):
    sitk.WriteImage(sitk.GetImageFromArray(IMAGE.T), "image.mhd")
    np.testing.assert_array_equal(client.read("image.mhd"), IMAGE.T)
    Path("bare.bin").write_bytes(b"head" + IMAGE.T.astype(">u2").tobytes())
    bare = File(
        "bare.bin", size_xyz=IMAGE.shape, dtype=">u2", header_bytes=4, spacing_xyz=(1, 2, 3)
    )
    volume = client.read(bare)
    np.testing.assert_array_equal(volume, IMAGE.T)
    assert volume.spacing == (3, 2, 1)

    Path("sub").mkdir()
    Path("sub/image.mhd").write_text(
        Path("image.mhd").read_text().replace("image.raw", "../image.raw")
    )
    with pytest.raises(Refused, match="must be in the same folder"):
        client.read("sub/image.mhd")
