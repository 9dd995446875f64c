"""Segments a phantom from a few labelled slices, and labels one more where tomoseg asks for it.

    python segment.py [OUTPUT]

It uses the server in TOMOSEG_SERVER, or else starts a private one.
"""

import sys

import numpy as np
import tomoseg

output = sys.argv[1] if len(sys.argv) > 1 else "labels.nii.gz"

with tomoseg.Client() as client:
    # Your own arrays, indexed [z, y, x], or the paths of your files go in place of these.
    image, seeds, truth = client.example()
    drawn = seeds.array

    result = client.seeded(image, drawn)
    print(f"estimated Dice: {result.report.estimated_dice:.2f}")

    # The truth stands in for someone who labels the suggested slice.
    z = result.report.suggested_slices[0].index
    drawn[z] = truth.array[z]
    result = client.correct(result, drawn)

    for facts in result.report.labels:
        found, true = result.labels == facts.label, truth.array == facts.label
        dice = 2 * np.sum(found & true) / (found.sum() + true.sum())
        print(f"label {facts.label}: {facts.volume_mm3:.0f} mm3, Dice {dice:.2f}")
    result.save(output)
