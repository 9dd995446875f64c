"""Surfaces, as trimesh reads them."""

import zipfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
import trimesh
from harness import QUICK, read, refusal, tomoseg, write
from phantoms import image_of, moving_balls, slices_of, two_balls

pytestmark = pytest.mark.usefixtures("on_shared_server")

TRUTH = two_balls()
TURNED = np.array([[0, -0.5, 0, 40], [0.48, 0, 0.9, -7], [-0.36, 0, 1.2, 300], [0, 0, 0, 1]])


def assert_encloses(path, mask, affine):
    """`affine` is a NIfTI's, into RAS."""
    mesh = trimesh.load_mesh(path)
    assert mesh.is_watertight and mesh.is_winding_consistent
    assert mesh.volume == pytest.approx(mask.sum() * abs(np.linalg.det(affine)), rel=0.03)
    centre = (affine @ [*np.argwhere(mask).mean(axis=0), 1])[:3] * [-1, -1, 1]
    assert mesh.center_mass == pytest.approx(centre, abs=0.05)


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.mark.parametrize(("ending", "mirror"), [("stl", 1), ("stl", -1), ("ply", -1)])
def test_a_mesh_as_the_output(ending, mirror):
    affine = TURNED @ np.diag([mirror, 1, 1, 1])
    tomoseg("convert", write("two.nii", TRUTH, affine), f"two.{ending}")
    for label in (1, 2):
        assert_encloses(f"two_{label}.{ending}", label == TRUTH, affine)
    whole = np.ones((20, 33, 16), "uint8")
    tomoseg("convert", write("one.nii", whole, affine), f"one.{ending}")
    assert_encloses(f"one.{ending}", whole, affine)


def test_a_segmentation_with_surfaces_now_and_later():
    files = (
        write("i.nii", image_of(TRUTH), TURNED),
        write("s.nii", slices_of(TRUTH, 15, 25), TURNED),
    )
    tomoseg("seeded", *files, "-o", "labels.nii", "--surfaces", ".")
    assert_encloses("2.stl", read("labels.nii") == 2, TURNED)
    # A TIFF has no orientation, but the job's surfaces have.
    job = tomoseg("seeded", *files, "-o", "labels.tif", "--detach").stdout.strip()
    tomoseg("jobs", "fetch", job, "--surfaces", "later.zip", "--surface-format", "ply")
    zipfile.ZipFile("later.zip").extractall("later")
    assert names_in("later") == ["1.ply", "2.ply"]
    assert_encloses("later/2.ply", read("labels.nii") == 2, TURNED)


def test_names_are_harmless_and_colours_are_kept():
    image = sitk.GetImageFromArray(TRUTH)
    for key, value in {"Name": "../Schädel: $(1)", "LabelValue": "2", "Color": "1 0 0.2"}.items():
        image.SetMetaData(f"Segment0_{key}", value)
    sitk.WriteImage(image, "in.seg.nrrd")
    tomoseg("convert", "in.seg.nrrd", "--surfaces", "out", "--surface-format", "ply")
    assert names_in("out") == ["1.ply", "2_Schädel_1.ply"]
    colours = trimesh.load_mesh("out/2_Schädel_1.ply").visual.vertex_colors
    assert np.all(colours == [255, 0, 51, 255])


def test_each_time_point_has_its_own():
    truth = moving_balls(2)
    files = write("image.nii", image_of(truth)), write("start.nii", truth[..., 0])
    tomoseg("track", *files, "--from", 0, "-o", "out.nii", "--surfaces", "tracked")
    tomoseg("convert", "out.nii", "--surfaces", "converted")
    assert names_in("tracked") == names_in("converted")
    for folder in ("tracked", "converted"):
        assert_encloses(f"{folder}/t0001_1.stl", read("out.nii")[..., 1] == 1, np.eye(4))


def test_no_spacing_no_labels_and_no_volume():
    tifffile.imwrite("bare.tif", TRUTH == 1, photometric="minisblack")
    assert "measured in voxels" in tomoseg("convert", "bare.tif", "bare.stl").stderr
    assert "no voxel has a label" in refusal("convert", write("none.nii", 0 * TRUTH), "none.stl")
    tomoseg("convert", "none.nii", "--surfaces", "none.zip")
    assert zipfile.ZipFile("none.zip").namelist() == []
    flat = write("flat.nii", TRUTH[..., 20])
    assert "only one slice" in refusal("convert", flat, "flat.stl")
    assert "only one slice" in refusal("seeded", flat, flat, "-o", "flat.stl", *QUICK)
    assert "whole numbers" in refusal("convert", write("grey.nii", TRUTH / 3), "grey.stl")


def test_from_python(client):
    image, seeds = (nib.Nifti1Image(a, TURNED) for a in (image_of(TRUTH), slices_of(TRUTH, 15, 25)))
    result = client.seeded(image, seeds, surfaces="ply")
    result.save("own", "surfaces")
    assert_encloses("own/2.ply", result.labels == 2, TURNED)
    with pytest.raises(ValueError, match="made its surfaces as"):
        result.save("own.stl", "surfaces")

    assert [path.name for path in client.surfaces(result, "two.stl")] == ["two_1.stl", "two_2.stl"]
    assert_encloses("two_1.stl", result.labels == 1, TURNED)
    result.labels[result.labels == 2] = 0
    assert client.surfaces(result, "edited.ply") == [Path("edited.ply").resolve()]
    client.surfaces(write("two.nii", TRUTH), "two.zip", "ply")
    assert zipfile.ZipFile("two.zip").namelist() == ["1.ply", "2.ply"]
    with pytest.raises(ValueError, match="not that of the format"):
        client.surfaces(result, "two.stl", "ply")
