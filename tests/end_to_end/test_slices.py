"""Folders and zips of TIFF and PNG slices."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
from converting import as_read, assert_reads_as, noise, why_unread
from harness import refusal, tomoseg
from PIL import Image

pytestmark = pytest.mark.usefixtures("on_shared_server")

STACK = noise((11, 6, 7), "uint16")
LABELS = (STACK % 3).astype("uint8")
PALETTE = [0, 0, 0, 255, 0, 0, 0, 128, 255]


def folder_of(slices, pattern, **options):
    for number, each in enumerate(slices, 1):
        path = Path("scan", pattern.format(number))
        path.parent.mkdir(exist_ok=True, parents=True)
        (each if isinstance(each, Image.Image) else Image.fromarray(each)).save(path, **options)
    return "scan"


def with_palette(indices, palette):
    image = Image.fromarray(indices)
    image.putpalette(palette)
    return image


def optimised(greys):
    used, indices = np.unique(greys, return_inverse=True)
    return with_palette(indices.astype("uint8"), used.repeat(3).tobytes())


@pytest.mark.parametrize("ending", ["tif", "png"])
def test_slices_among_stray_files(ending):
    folder_of(STACK, f"rec/m3_slice{{}}.{ending}", dpi=(72, 72))
    folder_of(LABELS[:3], "thumbnails/{}.png")
    folder_of(LABELS[:1], "rec/m3_spr.tif")
    Path("scan/__MACOSX/rec").mkdir(parents=True)
    for name in (".DS_Store", "Thumbs.db", "rec/m3.log", f"__MACOSX/rec/._m3_slice1.{ending}"):
        Path("scan", name).write_bytes(b"\0\5\x16\7 stray")
    assert assert_reads_as("scan", STACK).spacing_mm == []
    assert_reads_as(shutil.make_archive("scan", "zip", ".", "scan"), STACK)


def test_a_zip_of_one_stack_as_fiji_saves_it():
    tifffile.imwrite("stack.tif", STACK, imagej=True, metadata={"axes": "ZYX"})
    with zipfile.ZipFile("stack.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("stack.tif")
    assert_reads_as("stack.zip", STACK)


def test_what_is_not_one_whole_volume_is_refused():
    folder_of(STACK, "s{}.png")
    last = Path("scan/s11.png")
    last.write_bytes(last.read_bytes()[:-20])
    assert "damaged" in why_unread("scan")
    last.write_bytes(b"")
    assert "empty or damaged" in why_unread("scan")
    Image.fromarray(STACK[0, :5]).save(last)
    assert "slice 0 is 7x6 uint16 and slice 10 is 7x5 uint16" in why_unread("scan")
    last.unlink()
    Path("scan/s4.png").unlink()
    assert "number 4 is missing" in why_unread("scan")
    assert "two series" in why_unread(folder_of(LABELS, "mask{}.png"))


def test_one_png_of_each_kind():
    rgba = noise((6, 7, 4))
    Image.fromarray(rgba).save("in.png")
    assert_reads_as("in.png", rgba[..., 1], "--channel", 1)
    Image.fromarray(rgba[..., :2]).save("in.png")
    assert_reads_as("in.png", rgba[..., 0])
    Image.fromarray(LABELS[0] > 0).save("in.png")
    assert_reads_as("in.png", (LABELS[0] > 0).astype("uint8"))


def test_palettes():
    folder_of((with_palette(each, PALETTE) for each in LABELS), "{}.png")
    assert assert_reads_as("scan", LABELS).colours == {1: "#ff0000", 2: "#0080ff"}
    with_palette(LABELS[0], PALETTE[::-1]).save("scan/1.png")
    assert "different palettes" in why_unread("scan")

    # An optimiser gives each slice of a grey image the fewest bits that will do.
    greys = (STACK >> 8).astype("uint8")
    greys[0] = 255
    folder_of(map(optimised, greys), "{}.png")
    Image.fromarray(greys[0] > 0).save("scan/1.png")
    assert_reads_as("scan", greys)


@pytest.mark.parametrize("kind", ["tiff", "png"])
def test_pillow_reads_the_slices_that_we_write(kind):
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 3}
    for stack in (STACK, LABELS):
        tifffile.imwrite("in.tif", stack, imagej=True, metadata=metadata, resolution=(2, 4))
        as_labels = ["--as-labels"] * (stack is LABELS)
        tomoseg("convert", "in.tif", "out.zip", "--slices", kind, *as_labels)
        with zipfile.ZipFile("out.zip") as archive:
            slices = [np.array(Image.open(archive.open(name))) for name in archive.namelist()]
        np.testing.assert_array_equal(slices, stack, strict=True)
        assert as_read("out.zip").spacing_mm == pytest.approx([0.5e-3, 0.25e-3, 3e-3])
    tifffile.imwrite("in.tif", noise((2, 5, 6, 7)))
    assert "time points" in refusal("convert", "in.tif", "out.zip", "--slices", kind)
