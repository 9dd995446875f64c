"""Trains the network that finds and separates vertebrae. README.md is the model card."""
