"""Series that pydicom writes go through the service. tests/engine/dicom has the many variants."""

import json
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from harness import QUICK, read, refusal, tomoseg, write
from pydicom import Dataset
from pydicom.uid import CTImageStorage, generate_uid

pytestmark = pytest.mark.usefixtures("server")

HU = np.random.default_rng(0).integers(-1000, 1000, (12, 10, 8), np.int16)
# Of the series below, in NIfTI's RAS.
AFFINE = np.array([[-0.5, 0, 0, 10], [0, -0.75, 0, -20], [0, 0, 2, 100], [0, 0, 0, 1]])


def write_series(folder, uid="1.2.3", modality="CT", slices=range(8)):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for z in slices:
        instance = Dataset()
        instance.SOPClassUID = CTImageStorage
        instance.set_pixel_data((HU[..., z].T + 1024).astype(np.uint16), "MONOCHROME2", 12)
        instance.PatientName = "Doe^Jane"
        instance.Modality = modality
        instance.SeriesInstanceUID = uid
        instance.SeriesDescription = "Spine"
        instance.FrameOfReferenceUID = "1.2.9"
        instance.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        instance.ImagePositionPatient = [-10, 20, 100 + 2 * z]
        instance.PixelSpacing = [0.75, 0.5]
        instance.RescaleSlope, instance.RescaleIntercept = 1, -1024
        instance.save_as(Path(folder, generate_uid()), enforce_file_format=True)
    return folder


def test_a_nested_folder_and_its_zip_give_the_volume(server):
    write_series("study/Doe Jane/1")
    Path("study/read me.txt").write_text("Doe")
    for source in ("study", shutil.make_archive("study", "zip", "study")):
        assert "not DICOM (1)" in tomoseg("convert", source, "ct.nii").stderr
        assert np.array_equal(read("ct.nii"), HU)
        assert np.allclose(nib.load("ct.nii").affine, AFFINE)
    assert "Doe" not in server.log.read_text()


def test_seeded_takes_a_series():
    seeds = np.zeros(HU.shape, np.uint8)
    seeds[2:8, 2:8, 3] = 1
    options = [write("s.nii", seeds, AFFINE), "--axes", "z", *QUICK]
    tomoseg("seeded", write_series("ct"), *options, "-o", "a.nii")
    tomoseg("seeded", write("ct.nii", HU, AFFINE), *options, "-o", "b.nii")
    assert np.array_equal(read("a.nii"), read("b.nii"))


def test_several_series_are_listed_and_one_is_chosen():
    write_series("study", uid="1.2.3")
    write_series("study", uid="1.2.4", slices=range(4))
    Path("study/notes.txt").write_text("no image")
    printed = tomoseg("inspect", "study", "--report", "r.json").stdout
    assert 'series 1.2.4\n  CT "Spine": 4 frames, 12x10x4 voxels of 0.5 x 0.75 x 2 mm' in printed
    assert "skipped study/notes.txt: not DICOM" in printed
    assert [s["uid"] for s in json.loads(Path("r.json").read_text())["series"]] == [
        "1.2.3",
        "1.2.4",
    ]

    assert "(1.2.3, 1.2.4): choose one with --series" in refusal("convert", "study", "ct.nii")
    tomoseg("convert", "study", "ct.nii", "--series", "1.2.4")
    assert np.array_equal(read("ct.nii"), HU[..., :4])


def test_a_gap_is_filled_only_on_request():
    write_series("ct", slices=[0, 1, 2, 4, 5, 6, 7])
    assert "--fill-gaps" in refusal("convert", "ct", "ct.nii")
    assert "unusable" in tomoseg("inspect", "ct").stdout
    tomoseg("convert", "ct", "ct.nii", "--fill-gaps")
    assert np.allclose(read("ct.nii")[..., 3], HU[..., [2, 4]].mean(axis=2), atol=0.51)


def test_what_holds_no_ct_is_refused():
    assert "is MR" in refusal("vertebrae", write_series("mr", modality="MR"), "-o", "l.nii")
    Path("texts").mkdir()
    assert "no files" in refusal("convert", "texts", "ct.nii")
    for name in "abc":
        Path("texts", name).write_text(name)
    assert "none of the 3 files is DICOM" in refusal("convert", "texts", "ct.nii")


def test_inspecting_a_volume_file():
    printed = tomoseg("inspect", write("ct.nii", HU, AFFINE)).stdout
    assert printed == "12x10x8 voxels of 0.5 x 0.75 x 2 mm, int16\n"
