"""Arrays in and out, and what a job is told about its files."""

import json
from pathlib import Path

import grpc
import nibabel as nib
import numpy as np
import pytest
from api import job_services, jobs
from harness import QUICK, read, refusal, tomoseg, write
from phantoms import image_of, moving_balls, run, slices_of, two_balls

pytestmark = pytest.mark.usefixtures("server")

TRUTH = two_balls()
SEEDS = slices_of(TRUTH, 15, 25)
WALKS = {"method": "METHOD_WALKS", "walks": 1, "steps": 30}
LEGEND = [
    {"label": 1, "name": "Großhirn", "colour": "#0000ff"},
    {"label": 2, "name": "two"},
    {"label": 9, "name": "unused", "colour": "#102030"},
]


def run_on_arrays(server, spec, readings=None, **arrays):
    """The last snapshot, and each output's bytes by role and number. Arrays have x first."""
    spec = {"format": "FORMAT_RAW", "readings": [], **spec}
    chunks = []
    for role, array in arrays.items():
        layout = {"size": array.shape, "voxel_type": array.dtype.name}
        spec["readings"].append({"role": role, "raw": layout, **(readings or {}).get(role, {})})
        chunks.append(jobs.RunRequest(chunk={"role": role, "data": array.T.tobytes()}))
    outputs = {}
    stub = job_services.JobsStub(server.channel)
    for response in stub.Run(iter([jobs.RunRequest(spec=spec), *chunks])):
        if response.HasField("job"):
            job = response.job
        else:
            key = (response.chunk.role, response.chunk.file_number)
            outputs[key] = outputs.get(key, b"") + response.chunk.data
    return job, outputs


def array_of(job, outputs, role, number=0):
    facts = job.report.arrays[role]
    shape = [int(size) for size in reversed(facts.size)]
    return np.frombuffer(outputs[role, number], facts.voxel_type).reshape(shape).T


def test_arrays_give_what_files_give_and_keep_their_legend(server):
    image, affine = image_of(TRUTH), np.diag([-0.5, -0.5, 2, 1])
    files = [write("image.nii", image, affine), write("seeds.nii", SEEDS, affine)]
    expected, _ = run("seeded", *files, "--method", "walks", *QUICK, "--uncertainty", "u.nii")
    readings = {"image": {"placement": {"spacing_mm": [0.5, 0.5, 2]}}, "seeds": {"legend": LEGEND}}
    spec = {"seeded": {**WALKS, "uncertainty": True}}
    job, outputs = run_on_arrays(server, spec, readings, image=image, seeds=SEEDS)
    assert np.array_equal(array_of(job, outputs, "labels"), expected)
    assert np.array_equal(array_of(job, outputs, "uncertainty"), read("u.nii"))
    assert [(s.label, s.name, s.colour) for s in job.report.legend] == [
        (style["label"], style["name"], style.get("colour", "")) for style in LEGEND
    ]
    one, two = job.report.labels
    assert (one.name, one.colour, two.name) == ("Großhirn", "#0000ff", "two")
    assert one.volume_mm3 == 0.5 * np.count_nonzero(expected == 1)

    tomoseg("jobs", "fetch", job.id, "-o", "fetched.nii")
    assert np.array_equal(read("fetched.nii"), expected)
    assert nib.load("fetched.nii").header.get_zooms() == (0.5, 0.5, 2)

    # The correction reads the image as the first job did.
    more = slices_of(TRUTH, 15, 20, 25)
    job, outputs = run_on_arrays(server, {"correct": {"job": job.id}}, seeds=more)
    files[1] = write("seeds.nii", more, affine)
    expected, _ = run("seeded", *files, "--method", "walks", *QUICK)
    assert np.array_equal(array_of(job, outputs, "labels"), expected)


def test_bare_parts_make_up_the_result(server):
    truth = moving_balls(3)
    spec = {"track": {"start": 0}}
    job, outputs = run_on_arrays(server, spec, image=image_of(truth), start=truth[..., 0])
    parts = [array_of(job, outputs, "time_point", time) for time in range(3)]
    assert np.array_equal(np.stack(parts, -1), array_of(job, outputs, "labels"))
    assert np.count_nonzero(parts[2] != truth[..., 2]) < 200


@pytest.mark.parametrize(
    ("reading", "cause"),
    [
        ({"raw": {"size": [4], "voxel_type": "uint8"}}, "2 to 4 sizes"),
        ({"raw": {"size": [2, 2], "voxel_type": "bool"}}, "voxel type"),
        ({"raw": {"size": [2**62, 4], "voxel_type": "uint8"}}, "larger than any file"),
        ({"raw": {"size": [2, 3], "voxel_type": "uint8"}}, "has 4 bytes"),
        ({"placement": {"spacing_mm": [1, float("nan")]}}, "lengths above 0"),
        ({"placement": {"spacing_mm": [1, 1], "directions": [1, 0, 0] * 3}}, "span space"),
        ({"legend": [{"label": 1, "colour": "red"}]}, "#rrggbb"),
        ({"legend": [{"label": 1}, {"label": 1}]}, "at most once"),
        ({"role": "seeds"}, "role"),
    ],
)
def test_a_reading_that_cannot_be_right_is_refused(server, reading, cause):
    with pytest.raises(grpc.RpcError) as failure:
        image = np.zeros((2, 2), np.uint8)
        run_on_arrays(server, {"convert": {}}, {"image": reading}, image=image)
    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert cause in failure.value.details()


def test_an_array_with_nan_is_refused(server):
    image = np.where(TRUTH == 2, np.nan, TRUTH).astype(np.float32)
    with pytest.raises(grpc.RpcError, match="NaN"):
        run_on_arrays(server, {"seeded": WALKS}, image=image, seeds=SEEDS)


def test_raw_files_on_the_command_line():
    image = image_of(TRUTH).astype(np.int16) * 100
    expected, _ = run("seeded", write("i.nii", image), write("s.nii", SEEDS), *QUICK)
    Path("i.raw").write_bytes(b"header" + image.T.astype(">i2").tobytes())
    SEEDS.T.tofile("s.raw")
    job = ["seeded", "i.raw", "s.raw", "-o", "l.raw", *QUICK, "--report", "r.json"]
    job += ["--shape", "48,32,40", "--voxel-type", "int16", "--big-endian"]
    job += ["--labels-shape", "48x32x40", "--labels-voxel-type", "uint8"]
    assert "i.raw: the file has" in refusal(*job)
    said = tomoseg(*job, "--header-bytes", 6, "--spacing", "2,2,2um").stderr
    assert "raw labels: 48x32x40 voxels of 0.002 x 0.002 x 0.002 mm, uint8" in said
    assert Path("l.raw").read_bytes() == expected.T.tobytes()


def test_labels_move_with_an_image_whose_spacing_is_replaced():
    """The labels are cropped and mirrored, so only their position can place them."""
    affine = nib.affines.from_matvec(np.diag([1.0, -1, 1]), [10, 20, 30])
    image = write("image.nii", image_of(TRUTH), affine)
    crop = nib.Nifti1Image(TRUTH, affine).slicer[46:1:-1, 3:30, 8:32]
    crop.to_filename("crop.nii")
    labels, report = run("refine", image, "crop.nii", "--spacing", "2,2,2")
    assert np.count_nonzero(labels != TRUTH) < 50
    assert report["labels"][0]["volume_mm3"] == 8 * report["labels"][0]["voxels"]
    assert np.allclose(nib.load("labels.nii.gz").affine, affine @ np.diag([2, 2, 2, 1]))

    tomoseg("convert", "crop.nii", "whole.nii", "--reference", image, "--report", "r.json")
    assert np.array_equal(read("whole.nii"), TRUTH)
    assert len(json.loads(Path("r.json").read_text())["labels"]) == 2
