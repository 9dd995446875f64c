from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from api import is_segmenting, list_jobs
from harness import ENDLESS, QUICK, eventually, read, refusal, tomoseg, write


def truncated(path, example):
    path.write_bytes(example.image.read_bytes()[:-1000])


def unknown(path, _):
    path.write_text("PatientName = Doe^Jane\n")


def empty_seeds(path, example):
    write(path, np.zeros_like(read(example.seeds)))


def shifted_seeds(path, example):
    affine = nib.load(example.seeds).affine
    affine[0, 3] += 500
    write(path, read(example.seeds), affine)


def with_nan(path, example):
    image = read(example.image).astype(np.float32)
    image[3, 4, 5] = np.nan
    write(path, image)


def header_claiming(*size):
    def make(path, _):
        sizes = " ".join(map(str, size))
        path.write_text(f"NRRD0004\ntype: uint8\ndimension: 3\nsizes: {sizes}\nencoding: raw\n\n")

    return make


@pytest.mark.parametrize(
    ("role", "make", "cause"),
    [
        ("image", truncated, "truncated"),
        ("seeds", unknown, "format is unknown"),
        ("image", lambda *_: None, "No such file"),
        ("seeds", empty_seeds, "empty"),
        ("seeds", shifted_seeds, "outside the image"),
        ("image", with_nan, "NaN voxels, the first at (3, 4, 5)"),
        ("image", header_claiming(5000, 5000, 5000), "too large at 5000x5000x5000"),
        ("image", header_claiming(4000, 4000, 50), "GB of memory, and the server allows 1 GB"),
    ],
)
def test_refused_in_one_line_with_no_output(example, start_server, tmp_path, role, make, cause):
    server = start_server("--max-memory", "1GB")
    bad = tmp_path / "Doe^Jane.nii.gz"
    make(bad, example)
    inputs = {"image": example.image, "seeds": example.seeds, role: bad}
    Path("out.nii").write_text("an earlier result")
    outputs = ["-o", "out.nii", "--preview", "p.png", "--report", "r.json"]

    line = refusal("seeded", *inputs.values(), *outputs)
    assert line.startswith(f"tomoseg: {bad}: ") and cause in line
    assert {path.name for path in tmp_path.iterdir()} <= {bad.name, "out.nii"}
    assert Path("out.nii").read_text() == "an earlier result"
    assert "Doe" not in server.log.read_text()

    tomoseg("seeded", *example.inputs, *QUICK, *outputs)
    assert server.metrics()["tomoseg_worker_restarts_total"] == 0


def test_no_refusal_waits_behind_a_long_job(example, server, tmp_path):
    for _ in range(12):
        tomoseg("seeded", *example.inputs, *ENDLESS, "--detach")
    eventually(lambda: any(map(is_segmenting, list_jobs(server))))
    empty_seeds(tmp_path / "s.nii", example)
    assert "empty" in refusal("seeded", example.image, "s.nii", "-o", "l.nii")


def test_cuda_never_falls_back(example, server):
    assert "no GPU" in refusal("seeded", *example.inputs, "-o", "l.nii", "--device", "cuda")


def test_a_file_past_the_upload_limit_is_refused(example, start_server):
    start_server("--max-file-size", "100kB")
    line = refusal("seeded", *example.inputs, "-o", "l.nii")
    assert str(example.image) in line and "limit is 100000" in line


def test_a_header_cannot_send_away_a_file_from_another_folder(example):
    Path("i.mhd").write_text(
        f"NDims = 2\nDimSize = 4 4\nElementType = MET_UCHAR\nElementDataFile = {example.truth}\n"
    )
    assert "same folder" in refusal("convert", "i.mhd", "o.nii")
