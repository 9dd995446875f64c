"""Labels from Amira, Slicer, Fiji and napari go in as saved, and the result opens there intact."""

import json
import re
import zipfile
from pathlib import Path

import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import slicerio
import tifffile
from dicom_peers import make_series, save
from harness import DATA, QUICK, dice, needs_data, read, refusal, tomoseg, write
from highdicom.color import CIELabColor
from phantoms import image_of, moving_balls, slices_of, two_balls
from PIL import Image

pytestmark = pytest.mark.usefixtures("server")

# By slice, row and column. Cut so that no flip or turn maps the balls on themselves.
TRUTH = np.ascontiguousarray(two_balls(2).T[4:])
IMAGE = image_of(TRUTH)
SEEDS = slices_of(TRUTH.T, 2, 10, 16, 22, 30).T
LEGEND = {1: ("Herz", "#0000ff"), 2: ("Leber", "#ff3300"), 3: ("Unused", "#33cc00")}
FORMATS = DATA / "formats"


def is_right(labels, truth=TRUTH):
    return min(dice(labels == label, truth == label) for label in (1, 2)) > 0.95


def fractions(colour):
    return " ".join(f"{part / 255:g}" for part in bytes.fromhex(colour[1:]))


def to_hex(fractions):
    return "#" + bytes(round(255 * float(part)) for part in fractions).hex()


def report_of(*command):
    said = tomoseg(*command, "--report", "report.json").stderr
    return {**json.loads(Path("report.json").read_text()), "stderr": said}


def legend_in(report):
    return {s["label"]: (s["name"], s["colour"]) for s in report["legend"] if s["label"]}


def save_amira(path, voxels, box, legend=LEGEND):
    materials = "".join(
        f"        {name} {{\n            Color {fractions(colour)}\n        }}\n"
        for name, colour in legend.values()
    )
    if legend:
        materials = f"    Materials {{\n        Exterior {{\n        }}\n{materials}    }}\n"
    header = (
        "# Avizo BINARY-LITTLE-ENDIAN 2.1\n\n"
        f"define Lattice {' '.join(map(str, voxels.shape[::-1]))}\n\nParameters {{\n{materials}"
        f'    BoundingBox {" ".join(map(str, box))},\n    CoordType "uniform"\n}}\n\n'
        f"Lattice {{ byte {'Labels' if legend else 'Data'} }} @1\n\n# Data section follows\n@1\n"
    )
    Path(path).write_bytes(header.encode() + voxels.tobytes() + b"\n")
    return path


def open_amira(path):
    """Its voxels, its bounding box and its materials."""
    header = Path(path).read_bytes().split(b"\n@1\n")[0].decode()
    box = [float(n) for n in re.search(r"BoundingBox ([^,\n]*)", header)[1].split()]
    materials = re.findall(r"(\w+) \{[^{}]*Color ([-\d. e]+)", header)
    materials = [(name, to_hex(rgb.split())) for name, rgb in materials if name != "Exterior"]
    tomoseg("convert", path, "voxels.nii")
    return read("voxels.nii").T, box, dict(enumerate(materials, 1))


def save_slicer(path, voxels, steps=None, origin=(0, 0, 0), legend=LEGEND):
    """Cropped to what is labelled, as Slicer does."""
    steps = np.eye(3) if steps is None else np.array(steps, float)
    first, last = (end(np.argwhere(voxels.T), axis=0) for end in (np.min, np.max))
    to_ras = np.diag([-1, -1, 1, 1]) @ np.block([[steps.T, np.c_[list(origin)]], [0, 0, 0, 1]])
    reference = [*to_ras.flat, *(end for size in voxels.T.shape for end in (0, size - 1))]
    header = {
        "space": "left-posterior-superior",
        "space directions": steps,
        "space origin": origin + first @ steps,
        "kinds": ["domain"] * 3,
        "Segmentation_ReferenceImageExtentOffset": " ".join(map(str, first)),
        "Segmentation_ConversionParameters": "Reference image geometry|"
        + "".join(f"{number:g};" for number in reference)
        + "|Image geometry description string.&",
    }
    for number, (label, (name, colour)) in enumerate(legend.items()):
        fields = {"ID": f"Segment_{label}", "Name": name, "Color": fractions(colour)}
        fields |= {"LabelValue": str(label), "Layer": "0"}
        header |= {f"Segment{number}_{key}": value for key, value in fields.items()}
    nrrd.write(path, voxels.T[tuple(map(slice, first, last + 1))], header)
    return path


def open_slicer(path, on):
    """Its voxels where they lie on the SimpleITK image `on`, and its segments."""
    placed = sitk.Resample(sitk.ReadImage(path), on, sitk.Transform(), sitk.sitkNearestNeighbor)
    segments = slicerio.read_segmentation(str(path))["segments"]
    legend = {s["labelValue"]: (s["name"], to_hex(s["color"])) for s in segments}
    return sitk.GetArrayFromImage(placed), legend


def save_imagej(path, voxels, axes="ZYX"):
    metadata = {"axes": axes, "unit": "um", "spacing": 2.5}
    tifffile.imwrite(path, voxels, imagej=True, resolution=(0.5, 0.5), metadata=metadata)
    return path


@pytest.mark.parametrize("image", ["image.am", "image.tif", "image.nii"])
def test_amira(image):
    """The box is what the user typed in Amira, and only an .am has it too."""
    box = [10, 10 + 47 * 0.5, -3, -3 + 31 * 0.5, 7, 7 + 35 * 0.5]
    save_amira("image.am", IMAGE, box, legend={})
    save_imagej("image.tif", IMAGE)
    write("image.nii", IMAGE.T, np.diag([0.5, 0.5, 0.5, 1]) + np.eye(4, k=3))
    report = report_of("seeded", image, save_amira("seeds.am", SEEDS, box), "-o", "result.am")
    labels, its_box, materials = open_amira("result.am")
    assert is_right(labels) and np.allclose(its_box, box)
    assert materials == legend_in(report) == LEGEND
    assert ("geometry of the labels" in report["stderr"]) == (image != "image.am")
    assert re.search(r"estimated Dice: .*Herz \d", report["stderr"])


def test_a_cropped_label_field_is_placed_by_its_box():
    image = save_amira("image.am", IMAGE, [0, 94, 0, 62, 0, 70], legend={})
    crop = save_amira("crop.am", TRUTH[3:, 5:, 2:], [4, 94, 10, 62, 6, 70])
    tomoseg("refine", image, crop, "-o", "result.am")
    labels, box, materials = open_amira("result.am")
    assert is_right(labels) and box == [0, 94, 0, 62, 0, 70] and materials == LEGEND


@pytest.mark.parametrize("image", ["image.nrrd", "image.tif"])
def test_slicer(image):
    """Slicer shows a TIFF with the geometry that ITK gives it, which lacks ImageJ's spacing."""
    placed = sitk.GetImageFromArray(IMAGE)
    placed.SetOrigin((5, -70, 3))
    placed.SetDirection((0, 1, 0, -1, 0, 0, 0, 0, 1))
    sitk.WriteImage(placed, "image.nrrd")
    save_imagej("image.tif", IMAGE)
    shown = sitk.ReadImage(image)
    steps = np.reshape(shown.GetDirection(), (3, 3)).T * np.c_[list(shown.GetSpacing())]
    seeds = save_slicer("seeds.seg.nrrd", SEEDS, steps, shown.GetOrigin())
    tomoseg("seeded", image, seeds, "-o", "result.seg.nrrd", "--preview", "preview.png")
    labels, segments = open_slicer("result.seg.nrrd", shown)
    assert is_right(labels) and segments == LEGEND
    assert nrrd.read_header("result.seg.nrrd")["Segment2_ID"] == "Segment_3"
    pixels = np.asarray(Image.open("preview.png").convert("RGB"))
    assert (pixels == (0, 0, 255)).all(axis=-1).sum() > 500


def test_fiji_with_a_hyperstack():
    channels = np.stack([image_of(TRUTH == 1), image_of((TRUTH == 2)[::-1])[::-1]], axis=1)
    image = save_imagej("image.tif", channels, "ZCYX")
    report = report_of("seeded", image, save_imagej("seeds.tif", SEEDS), "-o", "result.tif")
    with tifffile.TiffFile("result.tif") as file:
        assert is_right(file.asarray())
        assert file.imagej_metadata["spacing"] == 2.5
        assert file.pages[0].resolution == (0.5, 0.5)
    one = report["labels"][0]
    assert one["volume_mm3"] == pytest.approx(one["voxels"] * 2 * 2 * 2.5e-9)


def test_napari_whose_labels_are_wide_and_have_no_spacing():
    tifffile.imwrite("image.tif", np.stack([IMAGE] * 3, axis=-1), photometric="rgb")
    tifffile.imwrite("seeds.tif", SEEDS.astype(np.int64) * 300, compression="zlib")
    report = report_of("seeded", "image.tif", "seeds.tif", "-o", "result.tif")
    assert is_right(tifffile.imread("result.tif") // 300)
    assert "volume_mm3" not in report["labels"][0] and "channels" not in report["image"]


def test_folders_and_zips_of_slices():
    Path("image").mkdir()
    Path("image/notes.txt").write_text("scanned on Monday")
    with zipfile.ZipFile("seeds.zip", "w") as seeds:
        for z in range(len(IMAGE)):
            tifffile.imwrite(f"image/scan{z}.tif", IMAGE[z])
            with seeds.open(f"seeds/{z}.png", "w") as file:
                Image.fromarray(SEEDS[z]).save(file, "PNG")
    job = ["seeded", "image", "seeds.zip", "--method", "walks", *QUICK]
    tomoseg(*job, "-o", "result.nii")
    expected = read("result.nii").T
    assert np.array_equal(expected[10], TRUTH[10])

    Path("result").mkdir()
    for earlier in ("slice_0099.tif", "mine.txt"):
        Path("result", earlier).write_text("earlier")
    tomoseg(*job, "-o", "result/", "--slices", "png", "--uncertainty", "doubt.tif")
    mine, *slices = sorted(Path("result").iterdir())
    assert mine.name == "mine.txt"
    assert np.array_equal([np.asarray(Image.open(path)) for path in slices], expected)
    assert tifffile.imread("doubt.tif").dtype == np.float32
    tomoseg("convert", "result", "result.zip")
    with zipfile.ZipFile("result.zip") as result:
        slices = [tifffile.imread(result.open(name)) for name in result.namelist()]
    assert np.array_equal(slices, expected)
    assert "holds an input" in refusal(*job, "-o", "image/")


def test_names_and_colours_go_through_every_kind_of_job():
    image = write("image.nii", IMAGE.T, np.diag([-1, -1, 1, 1]))
    shown = sitk.ReadImage(image)
    seeds, whole = save_slicer("s.seg.nrrd", SEEDS), save_slicer("w.seg.nrrd", TRUTH)
    first = report_of("seeded", image, seeds, "-o", "first.mrc", *QUICK)
    for command in (
        ["correct", first["job"], seeds, "-o"],
        ["refine", image, whole, "-o"],
        ["track", image, whole, "--from", 16, "--to", 18, "--along", "z", "-o"],
        ["jobs", "fetch", first["job"], "-o"],
        ["convert", whole],
    ):
        report = report_of(*command, "result.seg.nrrd")
        labels, segments = open_slicer("result.seg.nrrd", shown)
        assert segments == legend_in(report) == LEGEND, command
        assert np.array_equal(labels[16], TRUTH[16]) or command[0] == "refine"
    assert "label 3: Unused (#33cc00)" in tomoseg("inspect", whole).stdout
    only = report_of("convert", whole, "only.am", "--segments", "Leber")
    assert legend_in(only) == {2: LEGEND[2]}


def test_time_points_are_saved_in_a_lab_format():
    truth = moving_balls(3).T
    image = save_imagej("image.tif", image_of(truth), "TZYX")
    start = save_amira("start.am", np.ascontiguousarray(truth[0]), [0, 47, 0, 31, 0, 39])
    tomoseg("track", image, start, "--from", 0, "-o", "result.ome.tif", "--time-points", "parts")
    labels = tifffile.imread("result.ome.tif")
    assert is_right(labels, truth)
    assert np.array_equal(tifffile.imread("parts/t0002.ome.tif"), labels[2])
    assert "Unused" in tomoseg("inspect", "parts/t0002.ome.tif").stdout


def test_names_and_colours_go_into_a_seg_and_come_back():
    series = save(make_series(IMAGE.astype(np.int16)))
    labels = save_amira("labels.am", TRUTH, [0, 47, 0, 31, 0, 35])
    tomoseg("convert", labels, "seg.dcm", "--reference", series)
    for segment, (name, colour) in zip(
        pydicom.dcmread("seg.dcm").SegmentSequence, LEGEND.values(), strict=True
    ):
        shown = CIELabColor.from_dicom_value(segment.RecommendedDisplayCIELabValue).to_rgb()
        assert segment.SegmentLabel == name
        assert np.allclose(shown, list(bytes.fromhex(colour[1:])), atol=3)
    tomoseg("convert", "seg.dcm", "back.am")
    voxels, _, materials = open_amira("back.am")
    assert np.array_equal(voxels, TRUTH) and materials == LEGEND


@needs_data
def test_biomedisas_demo():
    seeds = FORMATS / "labels.tumor.tif"
    tomoseg("seeded", FORMATS / "tumor.tif", seeds, "-o", "result.tif", *QUICK)
    drawn, labels = tifffile.imread(seeds), tifffile.imread("result.tif")
    (seeded,) = np.flatnonzero(drawn.any(axis=(1, 2)))
    assert labels.shape == drawn.shape and np.array_equal(labels[seeded], drawn[seeded])
    assert set(np.unique(labels)) == {0, 100}
    assert dice(labels[seeded + 1] > 0, drawn[seeded] > 0) > 0.8


@needs_data
def test_slicers_own_segmentation():
    image, given = FORMATS / "CTChest4.nrrd", FORMATS / "Segmentation.seg.nrrd"
    shown = sitk.ReadImage(image)
    drawn, legend = open_slicer(given, shown)
    job = ["track", image, given, "--along", "z", "--from", 17, "--to", 18]
    tomoseg(*job, "-o", "result.seg.nrrd")
    labels, segments = open_slicer("result.seg.nrrd", shown)
    assert segments == legend and len(legend) == 7
    assert np.array_equal(np.delete(labels, 18, 0), np.delete(drawn, 18, 0))
    assert dice(labels[18] == 5, drawn[18] == 5) > 0.8
    before, after = (slicerio.read_segmentation(str(p)) for p in (given, "result.seg.nrrd"))
    for key in ("id", "terminology"):
        assert [s[key] for s in after["segments"]] == [s[key] for s in before["segments"]]

    job[2] = FORMATS / "SegmentationOverlapping.seg.nrrd"
    line = refusal(*job, "-o", "result.seg.nrrd")
    assert "overlap" in line and "--segments" in line
