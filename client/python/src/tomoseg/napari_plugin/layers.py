"""From napari's layers to volumes, and from results back to the viewer."""

from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels
from numpy.typing import NDArray

from ..errors import Refused
from ..v1.report_pb2 import SuggestedSlice
from ..volume import Volume, checked_axes

_PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")


def usual_axes(image: Image) -> str:
    """By the names of the layer's axes if they tell, and else in napari's usual order."""
    words = {"time": "t", "channel": "c"}
    letters = [words.get(name.lower(), name.lower()) for name in image.axis_labels]
    return "".join(letters) if set(letters) <= set("xyztc") else "tzyx"[-image.ndim :]


def _finest(layer: Image | Labels) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def _steps(layer: Image | Labels) -> NDArray[np.float64]:
    """In the world: the first voxel, and then the step along each axis."""
    corners = np.vstack([np.zeros(layer.ndim), np.eye(layer.ndim)])
    points = np.array([layer.data_to_world(corner) for corner in corners])
    return np.vstack([points[0], points[1:] - points[0]])


def _spacing(image: Image, axes: str) -> list[float]:
    """In millimetres if the layer has units of length. Otherwise only the ratios count."""
    factors = [(1 * u).m_as("mm") if u.is_compatible_with("mm") else 1 for u in image.units]
    lengths = np.linalg.norm(_steps(image)[1:] * factors, axis=1)
    return [length for length, axis in zip(lengths, axes, strict=True) if axis in "xyz"]


class Pair:
    """An image layer and the labels layer that is drawn on it, checked and held as they are now."""

    def __init__(self, image: Image, seeds: Labels, axes: str) -> None:
        self.image, self.seeds = image, seeds
        self.axes = checked_axes(axes)
        if len(axes) != image.ndim:
            raise Refused(f"the image has {image.ndim} axes, and {len(axes)} are named")
        if "c" in self.axes:
            raise Refused("split the image's channels into layers, and choose one")
        self.image_data = _finest(image)
        shape = tuple(self.image_data.shape[: image.ndim])
        if (theirs := tuple(_finest(seeds).shape)) != shape:
            raise Refused(f"the labels layer has the shape {theirs}, and the image {shape}")
        ours = _steps(image)
        drift = np.linalg.solve(ours[1:].T, (_steps(seeds) - ours).T) * [1, *shape]
        if np.abs(drift).sum(axis=1).max() >= 0.5:
            raise Refused("the labels layer is scaled or moved against the image")
        self.spacing = _spacing(image, self.axes)
        # The user may paint on while the job runs.
        self._drawn = np.array(_finest(seeds))

    def has_image_of(self, other: "Pair") -> bool:
        same_grid = (self.axes, self.spacing) == (other.axes, other.spacing)
        return same_grid and self.image_data is other.image_data

    def image_volume(self) -> Volume:
        """It reads a lazy array, which may take long."""
        return Volume(self.image_data, self.axes + "c" * self.image.rgb, spacing=self.spacing)

    def take_seeds(self) -> Volume:
        drawn, self._drawn = self._drawn, np.empty(0)
        return Volume(drawn, self.axes)

    def add_result(self, viewer: ViewerModel, labels: NDArray[Any]) -> Labels:
        """Adds a layer under the seeds, in their colours. They stay selected, for painting on."""
        placement = {name: getattr(self.image, name) for name in _PLACEMENT}
        name = f"{self.seeds.name} segmented"
        layer = Labels(labels, name=name, colormap=self.seeds.colormap, opacity=0.4, **placement)
        layer.features = self.seeds.features
        if self.seeds in viewer.layers:
            viewer.layers.insert(viewer.layers.index(self.seeds), layer)
            viewer.layers.selection.active = self.seeds
        else:
            viewer.layers.append(layer)
        return layer

    def show_slice(self, viewer: ViewerModel, suggestion: SuggestedSlice) -> None:
        """Turns the view if need be, so that it shows the slice."""
        index = {"t": suggestion.time_point, suggestion.axis: suggestion.index}
        middle = np.array(self.image_data.shape[: self.image.ndim]) // 2
        point = self.image.data_to_world(
            [index.get(a, m) for a, m in zip(self.axes, middle, strict=True)]
        )
        dims = viewer.dims
        first = dims.ndim - len(self.axes)
        shown = [first + at for at, axis in enumerate(self.axes) if axis not in index]
        dims.ndisplay = 2
        if set(dims.displayed) != set(shown):
            dims.order = (*(axis for axis in range(dims.ndim) if axis not in shown), *shown)
        for at, axis in enumerate(self.axes):
            if axis in index:
                dims.set_point(first + at, point[at])
