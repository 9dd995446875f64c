"""The napari plug-in's real widget, on a viewer without a canvas."""

import importlib.util
import os

import numpy as np
import pytest
from harness import dice, eventually
from phantoms import image_of, two_balls

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("napari"), reason="napari is absent")

TRUTH = two_balls().T
PLACE = {"scale": (2, 1, 1), "translate": (100, -5, 7)}


@pytest.fixture(scope="module")
def application():
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from qtpy.QtWidgets import QApplication

    return QApplication.instance() or QApplication([])


@pytest.fixture
def viewer(application, monkeypatch, tmp_path):
    for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    from napari.components import ViewerModel

    viewer = ViewerModel()
    viewer.add_image(image_of(TRUTH), name="scan", **PLACE)
    # Along y, so that showing a slice has to turn the view.
    seeds = np.zeros_like(TRUTH)
    seeds[:, [8, 12, 22]] = TRUTH[:, [8, 12, 22]]
    colours = {None: "transparent", 1: "red", 2: "blue"}
    viewer.add_labels(seeds, name="seeds", colormap=colours, **PLACE)
    return viewer


@pytest.fixture
def panel(viewer, shared_server):
    import npe2

    manifest = npe2.PluginManifest.from_distribution("tomoseg")
    (command,) = manifest.contributions.commands
    panel = npe2.manifest.utils.import_python_name(command.python_name)(viewer)
    panel.server.setText(shared_server.address)
    return panel


@pytest.fixture
def press(application, panel):
    def press(*buttons):
        for button in buttons:
            button.click()
        eventually(lambda: application.processEvents() or panel.segment_button.isEnabled())
        return panel.status.text()

    return press


def test_segments_jumps_and_corrects(viewer, panel, press, client):
    assert not panel.correct_button.isEnabled()
    assert "Estimated Dice" in press(panel.segment_button)
    scan, result, seeds = viewer.layers
    assert dice(result.data == 1, TRUTH == 1) > 0.9
    assert result.data_to_world((1, 2, 3)) == scan.data_to_world((1, 2, 3))
    assert list(result.get_color(2)) == [0, 0, 1, 1]
    report = client.jobs()[0].wait().report
    assert list(report.image.spacing_mm) == [1, 1, 2]

    press(panel.jump_button)
    y = report.suggested_slices[0].index
    assert (viewer.dims.displayed, viewer.dims.point[1]) == ((0, 2), y - 5)
    assert viewer.layers.selection.active is seeds

    seeds.data[:, y] = TRUTH[:, y]
    press(panel.correct_button)
    assert client.jobs()[0].snapshot.kind == "correct"
    assert len(viewer.layers) == 3
    np.testing.assert_array_equal(result.data[:, y], TRUTH[:, y])

    result.paint((0, 0, 0), 7)
    press(panel.correct_button)
    assert (len(viewer.layers), result.data[0, 0, 0]) == (4, 7)


def test_cancels_and_refuses(viewer, panel, press):
    assert "cancelled" in press(panel.segment_button, panel.cancel_button)
    seeds = viewer.layers["seeds"]
    seeds.data = np.zeros_like(TRUTH)
    assert "empty" in press(panel.segment_button)
    seeds.translate = (100, -4, 7)
    assert "moved against the image" in press(panel.segment_button)
    assert len(viewer.layers) == 2
