"""Checks the training code on a stack of balls, whose right targets follow from geometry."""

from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

import nibabel  # noqa: E402
import numpy as np  # noqa: E402
from spine_training import patches, train  # noqa: E402
from spine_training.network import OFFSET_UNIT_MM, VOXEL_MM, to_voxels  # noqa: E402
from spine_training.reference import WEIGHTS, reference_outputs  # noqa: E402
from spine_training.scans import UNKNOWN, Array, find_scans, prepare_scan  # noqa: E402

TO_PATIENT = np.diag([2.0, -2, 2, 1])


def balls(levels: list[int]) -> tuple[Array, Array]:
    """HU and labels of balls 30 mm apart, the first on top."""
    x, y, z = np.indices((40, 40, 70))
    mask = np.zeros(x.shape, np.uint8)
    for i, level in enumerate(levels):
        mask[(x - 20) ** 2 + (y - 20) ** 2 + (z - 50 + 15 * i) ** 2 < 30] = level
    return np.where(mask > 0, 500, 0).astype(np.int16), mask


def test_targets_follow_the_image_through_turns_and_warps(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(patches, "vary_appearance", lambda hu, vertebra, _: (hu, vertebra))
    scan = prepare_scan(*balls([20]), TO_PATIENT)
    for seed in range(5):
        patch = patches.draw_patch([scan], np.random.default_rng(seed))
        inside = to_voxels(patch.vertebra) > 0.5
        assert ((patch.hu[0] > 250) != inside).sum() < 0.01 * inside.sum()

        centroid_mm = (inside.nonzero().float().mean(0).flip(0) + 0.5) * VOXEL_MM
        voting = patch.offset_weight[0] > 0.9
        cells_mm = (voting.nonzero().flip(1) + 0.5) * 2 * VOXEL_MM
        votes_mm = cells_mm + patch.offset[:, voting].T * OFFSET_UNIT_MM
        assert (votes_mm - centroid_mm).norm(dim=1).max() < 2


def test_what_lies_beyond_the_labels_is_unknown_but_the_sacrum_is_background() -> None:
    above, below = (60, 20, 20), (10, 20, 20)
    thoracic = prepare_scan(*balls([10, 11, 12]), TO_PATIENT).owner
    lumbar = prepare_scan(*balls([22, 23, 24]), TO_PATIENT).owner
    assert thoracic[above] == thoracic[below] == lumbar[above] == UNKNOWN
    assert lumbar[below] == 24


def test_a_mask_without_an_image_is_an_error(tmp_path: Path) -> None:
    (tmp_path / "a_seg-vert_msk.nii.gz").touch()
    with pytest.raises(FileNotFoundError, match="a_ct"):
        find_scans(tmp_path)


def test_an_interrupted_run_resumes_to_the_same_weights(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    hu, mask = balls([22, 23, 24])
    for name, voxels in (("rawdata/a_ct", hu), ("derivatives/a_seg-vert_msk", mask)):
        (tmp_path / name).parent.mkdir()
        image = nibabel.Nifti1Image(voxels, TO_PATIENT)
        image.to_filename(tmp_path / f"{name}.nii.gz")

    def run(output: str) -> bytes:
        options = f"--steps 3 --device cpu --start-from {WEIGHTS} --output {tmp_path / output}"
        train.main([str(tmp_path), *options.split()])
        return (tmp_path / output / "weights.safetensors").read_bytes()

    def interrupt_last_step(self: train.Patches, index: int) -> patches.Patch:
        if index == 4:
            raise KeyboardInterrupt
        return draw(self, index)

    draw = train.Patches.__getitem__
    monkeypatch.setattr(train, "_CHECKPOINT_STEPS", 2)
    with monkeypatch.context() as interrupted, pytest.raises(KeyboardInterrupt):
        interrupted.setattr(train.Patches, "__getitem__", interrupt_last_step)
        run("resumed")
    assert run("resumed") == run("whole") != WEIGHTS.read_bytes()


def test_the_engines_reference_is_of_the_shipped_weights() -> None:
    stored = np.loadtxt(Path(__file__).parents[1] / "engine/vertebra/network_reference.txt")
    assert reference_outputs() == pytest.approx(stored, rel=1e-4, abs=1e-3)
