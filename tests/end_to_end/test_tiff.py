"""TIFFs as tifffile, Pillow and ImageJ save them, and ours as those read them."""

import struct
import uuid
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from converting import as_read, assert_reads_as, noise, why_unread
from harness import DATA, needs_data, refusal, tomoseg
from PIL import Image

pytestmark = pytest.mark.usefixtures("on_shared_server")

STACK = noise((5, 20, 37))
HYPERSTACK = noise((2, 3, 2, 6, 7), "uint16")  # TZCYX
LABELS = np.array([0, 1, 7], "uint8")[STACK % 3]
LUT = np.random.default_rng(0).integers(0, 256, (3, 256), "uint8")
COLOURS = {label: "#" + bytes(LUT[:, label]).hex() for label in (1, 7)}


def saved(array, name="in.tif", **options):
    tifffile.imwrite(name, array, **options)
    return name


def from_imagej(array, *lines, **options):
    description = "\n".join(["ImageJ=1.54f", f"images={len(array)}", *lines])
    return saved(array, description=description, metadata=None, **options)


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("uint8", {"compression": "lzw", "rowsperstrip": 3}),
        ("int8", {"compression": "packbits"}),
        ("uint16", {"byteorder": ">", "rowsperstrip": 1}),
        ("int16", {"byteorder": ">", "compression": "zlib", "predictor": True}),
        ("uint32", {"compression": "zstd", "tile": (16, 16)}),
        ("int32", {"compression": "lzma", "bigtiff": True}),
        ("uint64", {"tile": (16, 32), "byteorder": ">", "bigtiff": True}),
        ("int64", {"truncate": True}),
        ("float32", {"compression": "zlib", "predictor": True}),
        ("float64", {"byteorder": ">", "metadata": None}),
    ],
)
def test_any_type_and_storage(dtype, options):
    stack = noise(STACK.shape, dtype)
    assert assert_reads_as(saved(stack, **options), stack).spacing_mm == []


def test_samples_that_are_not_whole_bytes_or_are_half_floats():
    for bits, dtype in ((1, "uint8"), (4, "uint8"), (12, "uint16")):
        stack = noise(STACK.shape, dtype) % 2**bits
        assert_reads_as(saved(stack > 0 if bits == 1 else stack, bitspersample=bits), stack)
    halves = noise(STACK.shape, "float16") * np.float16(1e-3)
    assert_reads_as(saved(halves, byteorder=">"), halves.astype("float32"))
    first, *rest = (Image.fromarray(plane > 99) for plane in STACK)
    first.save("fax.tif", save_all=True, append_images=rest, compression="group4")
    assert_reads_as("fax.tif", (STACK > 99).astype("uint8"))


def test_colours_are_channels_and_alpha_is_none():
    rgba = noise((5, 20, 37, 4))
    assert "3 channels" in why_unread(saved(rgba, photometric="rgb"))
    assert_reads_as("in.tif", rgba[..., 2], "--channel", 2)
    planar = np.moveaxis(rgba[..., :3], 3, 1)
    for options in ({}, {"tile": (16, 16)}):
        saved(planar, photometric="rgb", planarconfig="separate", **options)
        assert_reads_as("in.tif", rgba[..., 1], "--channel", 1)
    rgba[..., :3] = STACK[..., None]
    assert_reads_as(saved(rgba, photometric="rgb", compression="lzw"), STACK)
    jpeg = tifffile.imread(saved(rgba[..., :3], photometric="rgb", compression="jpeg"))
    assert np.abs(as_read("in.tif").voxels.astype(int) - jpeg[..., 0]).max() <= 2


def test_a_palette_colours_the_labels_in_use():
    colour_map = LUT.astype("uint16") << 8
    assert assert_reads_as(saved(LABELS, colormap=colour_map), LABELS).colours == COLOURS
    saved(LABELS, imagej=True, metadata={"axes": "ZYX", "LUTs": [LUT]})
    assert as_read("in.tif").colours == COLOURS
    wide = LABELS.astype("uint16")
    tag = (320, "H", 768, colour_map.ravel(), True)
    from_imagej(wide, "slices=5", "min=0.0", "max=255.0", extratags=[(65000, *tag[1:])])
    raw = Path("in.tif").read_bytes()  # tifffile would not write ImageJ's short map.
    Path("in.tif").write_bytes(
        raw.replace(struct.pack("<HH", 65000, 3), struct.pack("<HH", 320, 3))
    )
    assert assert_reads_as("in.tif", wide).colours == COLOURS
    green = np.outer([0, 257, 0], np.arange(256)).astype("uint16")
    assert assert_reads_as(saved(STACK, colormap=green), STACK).colours == {}


@pytest.mark.parametrize("truncate", [False, True])
def test_a_hyperstack_with_all_directories_or_only_the_first(truncate):
    metadata = {"axes": "TZCYX", "unit": "\\u00B5m", "spacing": 3, "finterval": 2, "tunit": "min"}
    options = {"resolution": (1 / 0.3, 2), "byteorder": ">", "truncate": truncate}
    saved(HYPERSTACK, imagej=True, metadata=metadata, **options)
    read = assert_reads_as("in.tif", HYPERSTACK[:, :, 1], "--channel", 1)
    assert read.spacing_mm == pytest.approx([0.3e-3, 0.5e-3, 3e-3])
    assert read.time_step_s == 120
    Path("cut.tif").write_bytes(Path("in.tif").read_bytes()[:-200])
    assert "truncated" in why_unread("cut.tif")


def test_slices_that_were_saved_as_something_else():
    assert "taken for slices" in assert_reads_as(from_imagej(STACK, "frames=5"), STACK).notes
    assert_reads_as(from_imagej(STACK, "frames=5", "finterval=0.04"), STACK[:, None])
    assert_reads_as(saved(STACK, imagej=True), STACK)
    assert_reads_as(saved(STACK, ome=True), STACK)
    assert "5 channels" in why_unread(from_imagej(STACK, "channels=5", "mode=composite"))
    assert_reads_as(saved(STACK[:4], photometric="rgb", planarconfig="separate"), STACK[:4])


def test_imagej_keeps_a_ct_unsigned():
    hu = noise(STACK.shape, "int16")
    stored = (hu.astype(int) + 32768).astype("uint16")
    assert_reads_as(from_imagej(stored, "slices=5", "cf=0", "c0=-32768.0", "c1=1.0"), hu)
    from_imagej(stored, "slices=5", "cf=0", "c0=-33792.0", "c1=1.0")
    assert_reads_as("in.tif", hu.astype("float32") - 1024)


def test_only_a_measured_spacing_counts():
    def spacing(path):
        return pytest.approx(as_read(path).spacing_mm)

    assert spacing(saved(STACK[0], resolution=(72, 72), resolutionunit="inch")) == []
    assert spacing(saved(STACK[0], resolution=(500, 250), resolutionunit=3)) == [0.02, 0.04]
    assert spacing(saved(STACK, resolution=(500, 250), resolutionunit=3)) == []
    assert spacing(from_imagej(STACK, "unit=inch", resolution=(72, 72))) == []
    assert spacing(from_imagej(STACK, "unit=pixel", "spacing=2")) == []
    assert spacing(from_imagej(STACK, "unit=mm", resolution=(2, 2))) == [0.5, 0.5, 1]
    assert spacing(from_imagej(STACK, "unit=nm", "zunit=micron", "spacing=2")) == [1e-6, 1e-6, 2e-3]


def test_arrays_as_napari_saves_them():
    series = noise((2, 5, 6, 7), "int64")
    assert_reads_as(saved(series, compression="zlib"), series)
    assert_reads_as(saved(series, metadata={"axes": "ZTYX"}), series.swapaxes(0, 1))
    assert_reads_as(saved(series, metadata={"axes": "CZYX"}), series[1], "--channel", 1)
    assert "does not name" in why_unread(saved(noise((2, 2, 2, 6, 7))))
    with tifffile.TiffWriter("loop.tif") as writer:
        for plane in STACK:
            writer.write(plane)
    assert_reads_as("loop.tif", STACK)
    saved(STACK, "two.tif")
    assert "more than one series" in why_unread(saved(STACK, "two.tif", append=True))


@pytest.mark.parametrize("axes", ["TZCYX", "CTZYX", "ZCTYX"])
def test_ome_in_any_order(axes):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 70, "TimeIncrement": 40}
    metadata = {"axes": axes, "PhysicalSizeZUnit": "nm", "TimeIncrementUnit": "ms", **sizes}
    saved(HYPERSTACK.transpose(["TZCYX".index(a) for a in axes]), ome=True, metadata=metadata)
    read = assert_reads_as("in.tif", HYPERSTACK[:, :, 1], "--channel", 1)
    assert read.spacing_mm == pytest.approx([0.5e-3, 0.25e-3, 70e-6])
    assert read.time_step_s == pytest.approx(0.04)


def test_an_ome_set_needs_all_its_files():
    series = HYPERSTACK[:, :, 0]
    ids = [uuid.UUID(int=time).urn for time in range(2)]
    runs = "".join(
        f'<TiffData FirstT="{time}"><UUID FileName="t{time}.ome.tif">{ids[time]}</UUID></TiffData>'
        for time in range(2)
    )
    pixels = (
        'DimensionOrder="XYZCT" Type="uint16" SizeX="7" SizeY="6" SizeZ="3" SizeC="1" SizeT="2"'
    )
    bodies = [
        f"<Image><Pixels {pixels}>{runs}</Pixels></Image>",
        f'<BinaryOnly MetadataFile="t0.ome.tif" UUID="{ids[0]}"/>',
    ]
    Path("set").mkdir()
    for time, body in enumerate(bodies):
        space = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
        xml = f'<?xml version="1.0"?><OME xmlns="{space}" UUID="{ids[time]}">{body}</OME>'
        options = {"description": xml, "metadata": None, "ome": False, "photometric": "minisblack"}
        saved(series[time], f"set/t{time}.ome.tif", **options)
    assert_reads_as("set", series)
    assert "not sent" in why_unread("set/t0.ome.tif")
    Path("set/t1.ome.tif").rename("set/renamed.tif")
    assert_reads_as("set", series)


def test_thumbnails_and_pyramids_are_skipped_and_other_images_refused():
    def with_second(second, ome=False, first=None, **options):
        with tifffile.TiffWriter("in.tif", ome=ome) as writer:
            writer.write(STACK, metadata={"axes": "ZYX"}, **(first or {}))
            writer.write(second, **options)
        return "in.tif"

    assert_reads_as(with_second(STACK[0, :5], subfiletype=1), STACK)
    assert_reads_as(with_second(STACK[:, ::2, ::2]), STACK)
    assert_reads_as(with_second(STACK[:, ::2, ::2], True, {"subifds": 1}, subfiletype=1), STACK)
    assert_reads_as(with_second(STACK[0, ::4, ::4], ome=True), STACK)
    assert "2 series" in why_unread(with_second(STACK, ome=True))
    assert "more than one series" in why_unread(with_second(STACK[0, :19]))


@needs_data
def test_public_files():
    for name in ("tumor", "labels.tumor", "4D-series.ome", "xyz_8bit__mitotic_plate_calibrated"):
        path = DATA / f"formats/{name}.tif"
        assert_reads_as(path, tifffile.imread(path))
    path = DATA / "formats/xyzc_16bit__spots.tif"
    assert_reads_as(path, tifffile.imread(path)[:, 1], "--channel", 1)


@pytest.mark.parametrize("name", ["out.tif", "out.btf", "out.ome.tif"])
def test_others_read_what_we_write(name):
    series = noise((2, 3, 6, 7), "int16")
    metadata = {"axes": "TZYX", "unit": "um", "spacing": 3, "finterval": 0.5}
    tomoseg("convert", saved(series, imagej=True, metadata=metadata, resolution=(2, 4)), name)
    with tifffile.TiffFile(name) as file:
        assert (file.series[0].axes, file.is_bigtiff) == ("TZYX", name == "out.btf")
        np.testing.assert_array_equal(file.asarray(), series, strict=True)
        if file.is_ome:
            pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
            assert [pixels[f"PhysicalSize{axis}"] for axis in "XYZ"] == [0.5, 0.25, 3]
            assert (pixels["PhysicalSizeXUnit"], pixels["TimeIncrement"]) == ("µm", 0.5)
        else:
            del metadata["axes"]
            assert metadata.items() <= file.imagej_metadata.items()
            assert file.pages[0].resolution == (2, 4)
            # ImageJ looks at the first directory only.
            assert file.series[0].dataoffset is not None
        assert len(file.pages) == 6

    tomoseg("convert", saved(LABELS, colormap=LUT.astype("uint16") << 8), name)
    assert np.array_equal(tifffile.imread(name), LABELS)
    assert np.array_equal(
        sitk.GetArrayFromImage(sitk.ReadImage(name, imageIO="TIFFImageIO")), LABELS
    )
    with tifffile.TiffFile(name) as file, Image.open(name) as image:
        assert np.array_equal(file.pages[0].colormap[:, [1, 7]] >> 8, LUT[:, [1, 7]])
        image.seek(4)
        assert np.array_equal(image, LABELS[4])
    assert as_read(name).colours == COLOURS


def test_types_that_imagej_lacks_keep_their_values():
    tomoseg("convert", saved(STACK.view("int8")), "out.tif")
    np.testing.assert_array_equal(
        tifffile.imread("out.tif"), STACK.view("int8").astype("int16"), strict=True
    )
    assert "cannot hold the value" in refusal("convert", saved(noise((6, 7), "int64")), "out.tif")
