"""Amira, Slicer, MRC and HDF5 files, against ahds, slicerio, mrcfile, h5py and SimpleITK."""

import io
import json
import subprocess
from pathlib import Path

import h5py
import mrcfile
import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import slicerio
import tifffile
from harness import DATA, QUICK, ROOT, needs_data, read, refusal, tomoseg, write

pytestmark = pytest.mark.usefixtures("on_shared_server")

AHDS_PYTHON = ROOT / "build/venv-ahds/bin/python"

# Arrays here are z, y, x.
VOXELS = np.random.default_rng(0).integers(0, 100, (5, 6, 7))
LABELS = np.choose(VOXELS % 3, [0, 1, 10]).astype(np.uint8)
SEGMENTS = [
    {"id": "b", "name": "left rib", "labelValue": 10, "color": [1, 0, 0.2], "status": "flagged"},
    {"id": "a", "name": 'the "cord" {x}', "labelValue": 1, "color": [0, 0.4, 0]},
    {"id": "c", "name": "empty", "labelValue": 3, "color": [0.6, 0.6, 1], "tags": {"by": "me"}},
]
TO_LPS = np.array([[0.5, 0, 0, 10], [0, 0.25, 0, -20], [0, 0, 2, 30], [0, 0, 0, 1]])


def converted(path, *options):
    """Its voxels as we read them, and their spacing or None."""
    tomoseg("convert", path, "read.nrrd", *options)
    voxels, header = nrrd.read("read.nrrd", index_order="C")
    if "space directions" in header:
        return voxels, np.linalg.norm(header["space directions"], axis=1)
    return voxels, header.get("spacings")


def write_slicer(path, labels=LABELS, to_lps=TO_LPS, **more):
    segmentation = {"voxels": labels.T, "ijkToLPS": to_lps, "encoding": "gzip", **more}
    slicerio.write_segmentation(path, {**segmentation, "segments": SEGMENTS})
    return path


def styles(segmentation):
    return {s["labelValue"]: (s["name"], s["color"]) for s in segmentation["segments"]}


@pytest.mark.parametrize("ending", ["seg.nrrd", "am", "mrc", "h5", "nii.gz", "nrrd", "mha"])
def test_a_segmentation_comes_back_whole_through_any_format(ending):
    tomoseg("convert", write_slicer("in.seg.nrrd"), f"between.{ending}")
    tomoseg("convert", f"between.{ending}", "out.seg.nrrd")
    before, after = map(slicerio.read_segmentation, ("in.seg.nrrd", "out.seg.nrrd"))
    assert np.array_equal(after["voxels"].T, LABELS)
    assert np.allclose(after["ijkToLPS"], TO_LPS)
    assert styles(after) == styles(before)
    if ending != "am":
        for key in ("id", "status", "tags"):
            assert [s.get(key) for s in after["segments"]] == [s.get(key) for s in SEGMENTS]
    if ending not in ("am", "h5"):
        # The legend is in no other reader's way.
        assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(f"between.{ending}")), LABELS)


@pytest.mark.skipif(not AHDS_PYTHON.exists(), reason="scripts/setup-tests installs ahds")
def test_ahds_reads_our_amira_files():
    wide = np.where(LABELS == 1, 300, LABELS.astype(np.uint16))
    grey = VOXELS.astype(np.uint8)
    grey[-1, -1, -1] = ord("\n")
    to_ras = np.diag([-1, -1, 1, 1]) @ TO_LPS
    sources = [
        write_slicer("bytes.seg.nrrd"),
        write_slicer("wide.seg.nrrd", wide),
        write("grey.nii", grey.T, to_ras),
        write("turned.nii", VOXELS.T.astype(np.float32), TO_LPS),
    ]
    for source in sources:
        tomoseg("convert", source, f"{source}.am", "--spacing", "0.5,0.25,2")
    command = [AHDS_PYTHON, Path(__file__).with_name("ahds_peer.py"), *(f"{s}.am" for s in sources)]
    files = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    for file, expected in zip(files, (LABELS, wide, grey, VOXELS), strict=True):
        assert np.array_equal(file["voxels"], expected)
        assert np.allclose(np.diff(file["box"])[::2], [3, 1.25, 8])
        assert file["unit"] == "mm"
    assert [file["stream"] for file in files] == ["Labels", "Labels", "Data", "Data"]
    assert files[0]["box"][::2] == [10, -20, 30]
    assert files[0]["materials"]["left_rib"] == [10, [1, 0, 0.2]]
    assert [number for number, _ in files[1]["materials"].values()] == list(range(301))


@pytest.mark.parametrize("dtype", ["i1", ">i2", "u2", "f2", ">f4"])
def test_mrc_modes_and_byte_orders(dtype):
    voxels = (VOXELS if "u" in dtype else (VOXELS - 50) / (8 if "f" in dtype else 1)).astype(dtype)
    with mrcfile.new("in.map.gz", voxels, compression="gzip") as file:
        file.voxel_size = (2, 3, 4)
    tomoseg("convert", "in.map.gz", "out.mrc")
    assert mrcfile.validate("out.mrc", io.StringIO())
    with mrcfile.open("out.mrc") as file:
        assert np.array_equal(file.data, voxels)
        assert file.voxel_size.item() == (2, 3, 4)


def test_mrc_with_permuted_axes_and_a_skewed_cell():
    with mrcfile.new("in.mrc", VOXELS.astype(np.float32)) as file:
        header = file.header
        header.mapc, header.mapr, header.maps = 3, 1, 2
        header.mx, header.my, header.mz = 10, 20, 40
        header.cella, header.cellb = (20, 60, 160), (90, 120, 90)
        header.nxstart, header.nystart, header.nzstart = 1, 2, 3
    tomoseg("convert", "in.mrc", "out.nrrd")
    header = nrrd.read_header("out.nrrd")
    steps = np.array([[-2, 0, 12**0.5], [2, 0, 0], [0, 3, 0]])
    assert np.allclose(header["space directions"] * 1e7, steps)
    assert np.allclose(header["space origin"] * 1e7, [1, 2, 3] @ steps)

    tomoseg("convert", "out.nrrd", "out.mrc")
    assert mrcfile.validate("out.mrc", io.StringIO())
    with mrcfile.open("out.mrc") as file:
        assert np.array_equal(file.data, VOXELS)
        assert (file.header.mapc, file.header.mapr, file.header.maps) == (3, 1, 2)
        assert np.allclose(file.header.cellb.item(), (90, 120, 90))
        assert np.allclose(file.voxel_size.item(), (2, 3, 4))


def test_mrc_time_points_labels_and_unknown_spacing():
    series = np.stack([VOXELS, VOXELS + 1]).astype(np.int16)
    mrcfile.new("in.mrc", series).close()
    voxels, spacing = converted("in.mrc")
    assert np.array_equal(voxels, series) and spacing is None
    tomoseg("convert", "read.nrrd", "out.mrc")
    tomoseg("convert", write_slicer("in.seg.nrrd"), "labels.mrc")
    assert np.array_equal(mrcfile.read("out.mrc"), series)
    assert np.array_equal(mrcfile.read("labels.mrc"), LABELS)
    assert mrcfile.validate("out.mrc", io.StringIO())
    assert mrcfile.validate("labels.mrc", io.StringIO())


def test_hdf5_arrays_axes_and_spacing():
    colours = np.stack([VOXELS, VOXELS + 1], axis=-1)
    with h5py.File("in.h5", "w") as file:
        options = {"dtype": ">u2", "chunks": (2, 4, 3), "compression": "gzip", "shuffle": True}
        file.create_dataset("scan/grey", data=VOXELS, **options)
        file["scan/grey"].attrs["element_size_um"] = [4, 3, 2]
        file["ilastik"] = colours.transpose(3, 2, 1, 0)
        file["ilastik"].attrs["axistags"] = json.dumps({"axes": [{"key": k} for k in "cxyz"]})
        file["mask"] = VOXELS > 50
        file["mask"].attrs.update(resolution=[40, 4, 4], units="nm")
        file["nexus"] = h5py.SoftLink("/scan/grey")
    assert '"/ilastik", "/mask", "/scan/grey"' in refusal("convert", "in.h5", "out.nrrd")
    voxels, spacing = converted("in.h5", "--dataset", "nexus")
    assert np.array_equal(voxels, VOXELS) and np.allclose(spacing, [2e-3, 3e-3, 4e-3])
    voxels, spacing = converted("in.h5", "--dataset", "/ilastik", "--channel", "1")
    assert np.array_equal(voxels, VOXELS + 1) and spacing is None
    voxels, spacing = converted("in.h5", "--dataset", "mask")
    assert np.array_equal(voxels, VOXELS > 50) and np.allclose(spacing * 1e6, [4, 4, 40])

    tomoseg("convert", "in.h5", "out.h5", "--dataset", "scan/grey")
    with h5py.File("out.h5") as file:
        assert np.array_equal(file["data"], VOXELS)
        assert np.allclose(file["data"].attrs["element_size_um"], [4, 3, 2])
        assert [axis.label for axis in file["data"].dims] == ["z", "y", "x"]


@pytest.mark.parametrize("dtype", ["<u2", ">u2"])
def test_hdf5_with_a_chunk_for_each_plane_and_some_never_written(dtype):
    voxels = np.repeat(VOXELS, 20, axis=1)
    with h5py.File("in.h5", "w") as file:
        options = {"chunks": (1, *voxels.shape[1:]), "compression": "gzip", "fillvalue": 9}
        file.create_dataset("data", voxels.shape, dtype, **options)[1:] = voxels[1:]
        last = file["data"].id.get_chunk_info(3)
    voxels[0] = 9
    assert np.array_equal(converted("in.h5")[0], voxels)
    with Path("in.h5").open("r+b") as file:
        file.seek(last.byte_offset + last.size - 4)
        file.write(bytes(4))  # Its checksum.
    assert "damaged" in refusal("convert", "in.h5", "out.nrrd")


def test_h5py_reads_labels_whose_planes_take_several_chunks():
    labels = np.zeros((2, 2101, 2000), np.uint16)
    labels[:, ::7, 5::3] = [[[300]], [[2]]]
    tomoseg("convert", write("in.nii", labels.T), "out.h5", "--as-labels")
    with h5py.File("out.h5") as file:
        assert (file["data"].compression, file["data"].chunks) == ("gzip", (1, 1051, 2000))
        assert np.array_equal(file["data"], labels)


def test_hdf5_as_itk_writes_it():
    image = sitk.GetImageFromArray(VOXELS.astype(np.int16))
    image.SetSpacing((2, 3, 4))
    image.SetOrigin((5, 6, 7))
    image.SetDirection((0, 0, 1, -1, 0, 0, 0, 1, 0))
    sitk.WriteImage(image, "in.h5")
    tomoseg("convert", "in.h5", "out.mha")
    result = sitk.ReadImage("out.mha")
    assert np.array_equal(sitk.GetArrayFromImage(result), VOXELS)
    at = (1, 2, 3)
    assert result.TransformIndexToPhysicalPoint(at) == image.TransformIndexToPhysicalPoint(at)


def test_hdf5_never_reaches_into_another_file(tmp_path):
    other = str(tmp_path / "other.h5")
    with h5py.File(other, "w") as file:
        file["data"] = VOXELS
    layout = h5py.VirtualLayout(VOXELS.shape, VOXELS.dtype)
    layout[:] = h5py.VirtualSource(other, "data", VOXELS.shape)
    with h5py.File("in.h5", "w") as file:
        file["link"] = h5py.ExternalLink(other, "data")
        file["group"] = h5py.ExternalLink(other, "/")
        file["soft"] = h5py.SoftLink("/link")
        file.create_dataset("stored", (4, 4), "u1", external=[(other, 0, 16)])
        file.create_virtual_dataset("virtual", layout)
        file.create_dataset("lzf", data=VOXELS, compression="lzf")
    for path, cause in {
        "link": "holds no array",
        "group/data": "holds no array",
        "soft": "holds no array",
        "stored": "other files",
        "virtual": "other files",
        "lzf": "plug-in",
    }.items():
        assert cause in refusal("convert", "in.h5", "out.nrrd", "--dataset", path)


@pytest.mark.parametrize("ending", ["nii.gz", "nrrd", "mha", "h5"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_channels_as_simpleitk_writes_them(ending, dtype):
    def save(*channels):
        voxels = np.stack(channels, axis=-1).astype(dtype)
        sitk.WriteImage(sitk.GetImageFromArray(voxels, isVector=True), f"in.{ending}")
        return f"in.{ending}"

    assert np.array_equal(converted(save(VOXELS, VOXELS, VOXELS))[0], VOXELS)
    assert np.array_equal(converted(save(VOXELS, LABELS, VOXELS), "--channel", "1")[0], LABELS)


def test_nifti_of_rgb_voxels():
    rgb = np.stack([VOXELS.T, LABELS.T, VOXELS.T], axis=-1).astype(np.uint8, order="C")
    voxels = rgb.view([(name, "u1") for name in "RGB"])[..., 0]
    nib.Nifti1Image(voxels, np.eye(4)).to_filename("in.nii")
    assert np.array_equal(converted("in.nii", "--channel", "1")[0], LABELS)


class TestSeedsFromAnotherProgram:
    """They must give the labels that the same seeds give as an array beside the image's."""

    image = np.pad(np.full((6, 6, 6), 100, np.int16), [(2, 4), (3, 3), (5, 1)])
    seeds = ((image > 0) * (np.arange(12) % 3 == 0)[:, None, None]).astype(np.uint8)
    crop = seeds[2:8, 3:10, 4:12]

    def segment(self, image, seeds):
        tomoseg("seeded", image, seeds, "-o", "labels.nii", "--method", "walks", *QUICK)
        return read("labels.nii").T

    def check(self, image, seeds):
        plain = write("plain.nii", self.image.T), write("plain_seeds.nii", self.seeds.T)
        assert np.array_equal(self.segment(image, seeds), self.segment(*plain))

    @staticmethod
    def write_amira(path, voxels, corner):
        """With voxels of 2 units."""
        size = voxels.shape[::-1]
        box = " ".join(f"{low} {low + 2 * (n - 1)}" for low, n in zip(corner, size, strict=True))
        header = f"""# Avizo BINARY-LITTLE-ENDIAN 3.0
            define Lattice {" ".join(map(str, size))}
            Parameters {{ BoundingBox {box}, CoordType "uniform" }}
            Lattice {{ {"byte" if voxels.itemsize == 1 else "short"} Data }} @1\n@1\n"""
        Path(path).write_bytes(header.encode() + voxels.tobytes())
        return path

    def test_amira_on_a_nifti_that_it_shows_mirrored(self):
        affine = nib.affines.from_matvec(2 * np.eye(3), [-11, -11, -11])
        image = write("image.nii", self.image.T, affine)
        self.check(image, self.write_amira("seeds.am", self.seeds, (-11, -11, -11)))

    def test_amira_cropped(self):
        image = self.write_amira("image.am", self.image, (-8, -6, -4))
        self.check(image, self.write_amira("seeds.am", self.crop, (0, 0, 0)))

    def test_slicer_cropped_on_an_image_with_no_geometry(self):
        mrcfile.new("image.mrc", self.image).close()
        to_lps = nib.affines.from_matvec(np.eye(3), [4, 3, 2])
        offset = {"referenceImageExtentOffset": [4, 3, 2]}
        self.check("image.mrc", write_slicer("seeds.seg.nrrd", self.crop, to_lps, **offset))

    def test_mrc_with_other_axes_than_its_image(self):
        with mrcfile.new("image.mrc", self.image) as file:
            file.voxel_size = 3
        with mrcfile.new("seeds.mrc", self.seeds.transpose(0, 2, 1)) as file:
            file.voxel_size = 3
            file.header.mapc, file.header.mapr = 2, 1
        self.check("image.mrc", "seeds.mrc")


def test_wide_labels_become_bytes_if_they_fit_so_that_fiji_colours_them():
    tomoseg("convert", write_slicer("in.seg.nrrd", LABELS.astype(np.int16)), "out.tif")
    with tifffile.TiffFile("out.tif") as file:
        np.testing.assert_array_equal(file.asarray(), LABELS, strict=True)
        assert list(file.pages[0].colormap[:, 10] >> 8) == [255, 0, 51]
    for unfit in (LABELS.astype(np.uint16) * 30, LABELS.astype(np.float32) / 4):
        tomoseg("convert", write("in.nii", unfit.T), "out.tif", "--as-labels")
        np.testing.assert_array_equal(tifffile.imread("out.tif"), unfit, strict=True)


@needs_data
def test_an_amira_file_with_no_unit_is_not_taken_for_millimetres_in_silence():
    mask = DATA / "formats/LHMask.am"
    assert "no unit" in tomoseg("convert", mask, "out.tif").stderr
    assert "no unit" not in tomoseg("convert", mask, "out.am", "--spacing", "1,2,3").stderr
    assert "no unit" not in tomoseg("convert", "out.am", "out.tif").stderr


@needs_data
def test_slicers_own_files():
    source = str(DATA / "formats/SegmentationOverlapping.seg.nrrd")
    before = slicerio.read_segmentation(source)
    shared = np.count_nonzero(before["voxels"].all(axis=0))
    assert f"overlap in {shared} voxels" in refusal("convert", source, "out.seg.nrrd")

    names = [segment["name"] for segment in before["segments"][:7]]
    tomoseg("convert", source, "out.seg.nrrd", "--segments", ",".join(names))
    after = slicerio.read_segmentation("out.seg.nrrd")
    assert np.array_equal(after["voxels"], before["voxels"][0])
    for ours, theirs in zip(after["segments"], before["segments"][:7], strict=True):
        assert {**ours, "extent": None} == {**theirs, "extent": None}
