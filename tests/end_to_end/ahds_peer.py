"""Prints, as JSON, what ahds reads in each Amira file. It runs in a Python of its own."""

import json
import sys

import ahds


def read(path):
    file = ahds.AmiraFile(path)
    parameters = file.header.Parameters
    (stream,) = file.data_streams.attrs()
    materials = {}
    if hasattr(parameters, "Materials"):
        for material in parameters.Materials:
            materials[material.name] = [material.Id, getattr(material, "Color", None)]
    return {
        "stream": stream,
        "voxels": getattr(file.data_streams, stream).data.tolist(),
        "box": parameters.BoundingBox,
        "unit": parameters.Units.Coordinates,
        "materials": materials,
    }


if __name__ == "__main__":
    json.dump([read(path) for path in sys.argv[1:]], sys.stdout)
