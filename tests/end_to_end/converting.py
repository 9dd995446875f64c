"""What `tomoseg convert` makes of a file, for the tests of formats."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from harness import refusal, tomoseg


def noise(shape, dtype="uint8"):
    """Every bit of an integer is random."""
    random, dtype = np.random.default_rng(len(shape)), np.dtype(dtype)
    if dtype.kind == "f":
        return random.normal(size=shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def as_read(path, *options):
    """The voxels in NumPy's order, and what the report says of them."""
    tomoseg("convert", path, "read.raw", "--report", "read.json", *options)
    report = json.loads(Path("read.json").read_text())
    image = report["image"]
    shape = [int(size) for size in reversed(image["size"])]
    return SimpleNamespace(
        voxels=np.fromfile("read.raw", image["voxel_type"]).reshape(shape),
        spacing_mm=image["spacing_mm"],
        time_step_s=image.get("placement", {}).get("time_step_s"),
        colours={style["label"]: style["colour"] for style in report["legend"]},
        names={style["label"]: style["name"] for style in report["legend"]},
        notes=" ".join(report["notes"]),
    )


def assert_reads_as(path, expected, *options):
    read = as_read(path, *options)
    np.testing.assert_array_equal(read.voxels, expected, strict=True)
    return read


def why_unread(path):
    return refusal("convert", path, "read.raw")
