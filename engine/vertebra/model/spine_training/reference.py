"""Writes the outputs that the engine's tests expect of the shipped weights."""

import argparse
from pathlib import Path

import torch

from spine_training.network import Network

WEIGHTS = Path(__file__).parents[1] / "weights.safetensors"


def reference_outputs(weights: Path = WEIGHTS) -> list[float]:
    """Every 29th output, channels side by side, for the input that network_test.cc also makes."""
    network = Network()
    network.load(weights)
    index = torch.arange(32 * 16 * 24)
    hu = (index * index % 3001 - 1000).float().view(1, 1, 32, 16, 24)
    with torch.no_grad():
        outputs: list[float] = network(hu).movedim(1, -1).flatten()[::29].tolist()
    return outputs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.parse_args().output.write_text("".join(f"{v:.5f}\n" for v in reference_outputs()))
