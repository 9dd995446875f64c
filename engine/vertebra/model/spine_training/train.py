"""Trains the network on a folder of scans in VerSe's layout.

Running it again with the same --output resumes from the last checkpoint. --steps may then differ:
the learning rate falls linearly from where it was to zero at the last step.
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from spine_training.network import Network
from spine_training.optimiser import Optimiser
from spine_training.patches import Patch, draw_patch
from spine_training.scans import Scan, find_scans, prepare_scan, read_volume

_BATCH = 2
_WARM_UP_STEPS = 60
_CHECKPOINT_STEPS = 100


class Patches(Dataset[Patch]):
    """Each patch depends only on the seed and its number, so a resumed run sees the same ones."""

    def __init__(self, scans: list[Scan], seed: int) -> None:
        self._scans, self._seed = scans, seed

    def __getitem__(self, index: int) -> Patch:
        return draw_patch(self._scans, np.random.default_rng((self._seed, index)))


def losses(output: Tensor, batch: Patch) -> Tensor:
    """Cross-entropy, one minus soft Dice, and the offsets' mean error."""
    logits, offset = output[:, :8], output[:, 8:]
    entropy = functional.binary_cross_entropy_with_logits(logits, batch.vertebra, batch.known)
    found, truth = logits.sigmoid() * batch.known, batch.vertebra * batch.known
    # The constants keep a batch with hardly any vertebra from dominating.
    dice = (found - truth).square().sum() / (found.square().sum() + truth.square().sum() + 2000)
    error = functional.smooth_l1_loss(offset, batch.offset, reduction="none", beta=0.05)
    error = error.mean(1, keepdim=True) * batch.offset_weight
    return torch.stack([2 * entropy, dice, error.sum() / (batch.offset_weight.sum() + 300)])


def train(scans: list[Scan], options: argparse.Namespace) -> None:
    torch.manual_seed(options.seed)
    network = Network()
    if options.start_from:
        network.load(options.start_from)
    network.to(options.device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    optimiser = Optimiser(network)
    step, rate = 0, options.rate
    checkpoint = options.output / "checkpoint.pt"
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=options.device)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        step, rate = state["step"], state["rate"]

    numbers = range(step * _BATCH, options.steps * _BATCH)
    patches = Patches(scans, options.seed)
    recent = []
    for patch in DataLoader(patches, _BATCH, sampler=numbers, num_workers=options.workers):
        batch = Patch(*(part.to(options.device) for part in patch))
        terms = losses(network(batch.hu), batch)
        network.zero_grad()
        torch.autograd.backward(terms.sum())
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2, error_if_nonfinite=True)
        optimiser.step(rate * min(1, (step + 1) / _WARM_UP_STEPS))
        rate -= rate / (options.steps - step)
        step += 1
        recent.append(terms.detach())
        if step % _CHECKPOINT_STEPS == 0 or step == options.steps:
            means = torch.stack(recent).mean(0).tolist()
            logging.info("step %d: entropy %.4f, Dice loss %.4f, offset %.4f", step, *means)
            recent.clear()
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save({**state, "step": step, "rate": rate}, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            network.save(options.output / "weights.safetensors")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, help="folder in VerSe's layout")
    parser.add_argument("--output", type=Path, required=True, help="folder for the results")
    parser.add_argument("--steps", type=int, default=16700, help=f"of {_BATCH} patches each")
    parser.add_argument("--start-from", type=Path, help="weights to go on from")
    parser.add_argument("--rate", type=float, default=1, help="scales the first learning rate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--workers", type=int, default=0, help="processes that cut patches")
    options = parser.parse_args(arguments)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_flush_denormal(True)  # Denormal gradients slow a CPU severalfold.

    scans = []
    for image, mask in find_scans(options.scans):
        hu, to_patient = read_volume(image)
        scans.append(prepare_scan(hu, read_volume(mask)[0], to_patient))
    options.output.mkdir(parents=True, exist_ok=True)
    train(scans, options)


if __name__ == "__main__":
    main()
