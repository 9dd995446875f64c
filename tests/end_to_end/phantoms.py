"""Small generated scans with known labels, and what the commands make of them."""

import json
from pathlib import Path

import numpy as np
from harness import read, tomoseg


def ball(shape, centre, radius):
    grid = np.moveaxis(np.indices(shape), 0, -1)
    return np.linalg.norm(grid - centre, axis=-1) < radius


def image_of(labels):
    """Each label has its own grey value, with noise."""
    noise = np.random.default_rng(0).integers(0, 20, labels.shape)
    return (20 + 70 * labels + noise).astype(np.uint8)


def two_balls(shift=0.0):
    """Labels 1 and 2 in 48x32x40 voxels, moved along y."""
    one, two = (ball((48, 32, 40), (x, 15 + shift, 20), r) for x, r in ((13, 10), (35, 9)))
    return (one + 2 * two).astype(np.uint8)


def moving_balls(times):
    """The two balls swing to and fro, by under one voxel in each step."""
    return np.stack([two_balls(4 * np.sin(t / 5)) for t in range(times)], axis=-1)


def slices_of(labels, *slices):
    seeds = np.zeros_like(labels)
    seeds[:, :, slices] = labels[:, :, slices]
    return seeds


def run(*arguments):
    """The labels and the report of a command, and in the report what it printed."""
    result = tomoseg(*arguments, "-o", "labels.nii.gz", "--report", "report.json")
    report = json.loads(Path("report.json").read_text())
    return read("labels.nii.gz"), {**report, "stderr": result.stderr}
