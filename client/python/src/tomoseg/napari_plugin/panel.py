"""The dock widget."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from napari import Viewer
from napari.layers import Image, Labels
from qtpy import QtWidgets as qt
from qtpy.QtCore import Qt

from ..client import Client
from ..errors import Error, Refused
from ..options import in_our_words
from ..progress import Progress
from ..result import Result
from .layers import Pair, usual_axes
from .runner import Runner


@dataclass
class _Segmentation:
    pair: Pair
    settings: tuple[str, str]
    """The server and the method, which a correction cannot change."""
    result: Result
    layer: Labels
    is_painted: bool = False

    def note_painting(self) -> None:
        self.is_painted = True


def _summary(result: Result) -> str:
    report = result.report
    lines = [f"Labels in the result: {len(report.labels)}"]
    if report.HasField("estimated_dice"):
        lines.append(f"Estimated Dice: {report.estimated_dice:.2f}")
    lines += [f"Warning: {text}" for text in report.warnings]
    lines += [f"Note: {text}" for text in report.notes]
    return in_our_words("\n".join(lines), "seeded")


def _choices(*names: str) -> qt.QComboBox:
    box = qt.QComboBox()
    box.addItems(names)
    return box


def _button(text: str, action: Callable[[], None]) -> qt.QPushButton:
    button = qt.QPushButton(text)
    button.clicked.connect(lambda: action())
    return button


class Panel(qt.QWidget):
    """Segments the selected labels layer over an image layer."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self._viewer = napari_viewer
        self._images: list[Image] = []
        self._seeds: Labels | None = None
        self._done: dict[Labels, _Segmentation] = {}
        self._running: tuple[Pair, tuple[str, str], _Segmentation | None] | None = None
        self._runner = Runner()

        self.server = qt.QLineEdit(os.environ.get("TOMOSEG_SERVER", ""))
        self.server.setPlaceholderText("this computer")
        self.image = qt.QComboBox()
        self.seeds = qt.QLabel()
        self.axes = qt.QLineEdit()
        self.axes.setToolTip("A letter for each axis of the image: x, y, z, or t for time")
        self.method = _choices("auto", "walks")
        self.seeds_as = _choices("auto", "slices", "scribbles")
        self.segment_button = _button("Segment", lambda: self._start(is_correction=False))
        self.correct_button = _button("Correct", lambda: self._start(is_correction=True))
        self.correct_button.setToolTip("Recomputes what your edits to the seeds affect")
        self.jump_button = _button("", self._jump)
        self.cancel_button = _button("Cancel", self._cancel)
        self.bar = qt.QProgressBar()
        self.status = qt.QLabel()
        self._lay_out()

        self._runner.progressed.connect(self._show_progress)
        self._runner.ended.connect(self._finish)
        self.destroyed.connect(self._runner.cancel)
        self.image.activated.connect(self._choose_image)
        layers = napari_viewer.layers
        for event in (
            layers.events.inserted,
            layers.events.removed,
            layers.selection.events.active,
        ):
            event.connect(self._follow_layers)
        self._follow_layers()

    def _lay_out(self) -> None:
        for label in (self.seeds, self.status):
            label.setTextFormat(Qt.TextFormat.PlainText)
            label.setWordWrap(True)
        self.status.setAlignment(Qt.AlignmentFlag.AlignTop)
        form = qt.QFormLayout()
        form.addRow("Server", self.server)
        form.addRow("Image", self.image)
        form.addRow("Seeds", self.seeds)
        form.addRow("Axes", self.axes)
        form.addRow("Method", self.method)
        form.addRow("Seeds as", self.seeds_as)
        column = qt.QVBoxLayout(self)
        column.addLayout(form)
        for row in (
            [self.segment_button, self.correct_button],
            [self.jump_button],
            [self.bar, self.cancel_button],
        ):
            line = qt.QHBoxLayout()
            column.addLayout(line)
            for widget in row:
                line.addWidget(widget)
        column.addWidget(self.status, stretch=1)

    def _follow_layers(self, _: object = None) -> None:
        layers = self._viewer.layers
        self._done = {seeds: done for seeds, done in self._done.items() if seeds in layers}
        # Selecting an image, or a result to look at, leaves the seeds as they were.
        active = layers.selection.active
        if isinstance(active, Labels) and all(active is not d.layer for d in self._done.values()):
            self._seeds = active
        if self._seeds not in list(layers):
            self._seeds = None

        chosen = self._image_layer()
        self._images = [layer for layer in reversed(layers) if isinstance(layer, Image)]
        self.image.clear()
        self.image.addItems([layer.name for layer in self._images])
        if chosen in self._images:
            self.image.setCurrentIndex(self._images.index(chosen))
        else:
            self._choose_image()
        self._refresh()

    def _image_layer(self) -> Image | None:
        return self._images[self.image.currentIndex()] if self._images else None

    def _choose_image(self, _: object = None) -> None:
        image = self._image_layer()
        self.axes.setText(usual_axes(image) if image else "")

    def _earlier(self) -> _Segmentation | None:
        return self._done.get(self._seeds) if self._seeds else None

    def _refresh(self) -> None:
        is_idle, earlier = self._running is None, self._earlier()
        self.seeds.setText(self._seeds.name if self._seeds else "Select a labels layer")
        can_start = is_idle and bool(self._seeds and self._images)
        self.segment_button.setEnabled(can_start)
        self.correct_button.setEnabled(can_start and earlier is not None)
        suggestions = earlier.result.report.suggested_slices if earlier else []
        where = "".join(f": {each.axis} = {each.index}" for each in suggestions[:1])
        self.jump_button.setText(f"Go to the slice worth labelling{where}")
        self.jump_button.setEnabled(bool(suggestions))
        self.bar.setVisible(not is_idle)
        self.cancel_button.setVisible(not is_idle)

    def _start(self, *, is_correction: bool) -> None:
        image = self._image_layer()
        assert image and self._seeds
        try:
            pair = Pair(image, self._seeds, self.axes.text().strip())
        except Refused as error:
            self.status.setText(f"Refused: {error}")
            return
        address, method = settings = self.server.text().strip(), self.method.currentText()
        options: dict[str, Any] = {"seeds_as": self.seeds_as.currentText()}
        earlier = self._earlier() if is_correction else None

        def call(client: Client) -> Result:
            if earlier and earlier.settings == settings and pair.has_image_of(earlier.pair):
                return client.correct(earlier.result, pair.take_seeds(), **options)
            options["method"] = method
            return client.seeded(pair.image_volume(), pair.take_seeds(), **options)

        self._running = (pair, settings, earlier)
        self._show_progress(Progress("connecting", 0))
        self._refresh()
        self._runner.start(address, call)

    def _show_progress(self, now: Progress) -> None:
        self.bar.setValue(int(100 * now.fraction))
        left = "" if now.seconds_left is None else f", {now.seconds_left:.0f} s left"
        self.status.setText(now.activity.capitalize() + left)

    def _cancel(self) -> None:
        self.status.setText("Cancelling")
        self._runner.cancel()

    def _finish(self, outcome: Result | Exception) -> None:
        assert self._running
        (pair, settings, earlier), self._running = self._running, None
        if isinstance(outcome, Exception):
            self.status.setText(f"Not segmented: {outcome}")
            self._refresh()
            if not isinstance(outcome, Error):
                raise outcome
            return
        # What the user has painted on a result is kept, in its layer.
        is_replaced = earlier and not earlier.is_painted and earlier.layer in self._viewer.layers
        if earlier and is_replaced and pair.has_image_of(earlier.pair):
            earlier.layer.data = outcome.labels
            earlier.layer.colormap = pair.seeds.colormap
            earlier.pair, earlier.settings, earlier.result = pair, settings, outcome
        else:
            done = _Segmentation(
                pair, settings, outcome, pair.add_result(self._viewer, outcome.labels)
            )
            done.layer.events.paint.connect(done.note_painting)
            self._done[pair.seeds] = done
        self.status.setText(_summary(outcome))
        self._follow_layers()

    def _jump(self) -> None:
        earlier = self._earlier()
        assert earlier
        earlier.pair.show_slice(self._viewer, earlier.result.report.suggested_slices[0])
        self._viewer.layers.selection.active = earlier.pair.seeds
