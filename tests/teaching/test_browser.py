import json
import runpy
from pathlib import Path

import nbformat
import pytest

from tests.annotation.annotator_driver import AnnotatorDriver
from tgmcf.annotation.box_files import read_box_file
from tgmcf.annotation.keyframes import group_by_target

expect = pytest.importorskip("playwright.sync_api").expect
driver = runpy.run_path(Path(__file__).with_name("jupyterlab_driver.py"))
pytestmark = pytest.mark.skipif(not driver["CHROMIUM"], reason="needs chromium")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with driver["open_lab"](tmp_path_factory.mktemp("jupyter")) as opened:
        yield opened
        assert opened.outside == []


def test_dragging_a_box_tracks_it_and_scrubbing_redraws(lab):
    lab.run("0-track-something.ipynb")
    assert_animations_fit_viewport(lab)
    canvas, slider = lab.get_animation()
    fields = lab.page.locator("input[type=number]:visible")

    lab.drag(canvas, (100, 100), (100, 100))
    expect(fields.first).to_have_value("254")

    # The 768-pixel frame is drawn 370 wide, below a heading of 24.
    lab.drag(canvas, (252, 91), (233, 131))
    expect(fields.first).not_to_have_value("254", timeout=30_000)
    box = [float(field.input_value()) for field in fields.all()]
    assert box == pytest.approx([483, 139, 39, 84], abs=5)

    with lab.expect_change(canvas):
        slider.fill("40")
    expect(canvas).to_have_attribute("data-frame", "40")
    with lab.expect_change(canvas):
        fields.first.fill("190")
        fields.first.press("Enter")
    expect(canvas).to_have_attribute("data-frame", "40")


def test_a_slider_redraws_its_figure_and_the_chooser_switches_the_clip(lab, save_sequence):
    save_sequence(lab.directory / "videos" / "Walk", "img", {"groundtruth_rect.txt": "61,81,40,40"})
    lab.run("2-kernel-and-response.ipynb")
    with lab.expect_change(lab.page.locator("img.widget-image")):
        lab.page.locator(".widget-slider:has-text('padding') .noUi-base").click(
            position={"x": 5, "y": 2}
        )

    lab.page.get_by_text("Click to change it").click()
    video = lab.page.get_by_placeholder("a sequence such as Coke")
    video.fill("Walk")
    video.press("Enter")
    lab.page.get_by_text("no video or sequence Walk").wait_for()
    lab.page.get_by_label("data directory").fill("videos")
    lab.page.get_by_role("button", name="Use this clip").click()
    lab.page.get_by_text("Saved for all lessons").wait_for()
    lab.run_all()
    expect(lab.page.get_by_text("Your clip: Walk, 24 frames. Click")).to_be_visible()
    choice = lab.directory / "lesson-clip.json"
    assert json.loads(choice.read_text())["box"] == [60, 80, 40, 40]
    choice.unlink()


@pytest.mark.parametrize("name", ["4-the-tree", "6-fusion"])
def test_tallest_widgets_fit_a_laptop_viewport(lab, name):
    lab.run(f"{name}.ipynb")
    assert_animations_fit_viewport(lab)


def assert_animations_fit_viewport(lab):
    lab.get_animation()
    # The browser's own bars take about 110 of a laptop's 768 pixels.
    pane = lab.page.locator(".jp-WindowedPanel-outer").bounding_box()["height"] - 110
    widgets = lab.page.locator(".tgmcf-live:has(.tgmcf-animation input:visible)").all()
    assert widgets
    for widget in widgets:
        assert widget.locator("> .widget-label").bounding_box()["height"] > 10
        assert 400 < widget.bounding_box()["height"] <= pane


def test_annotator_widget_draws_and_steps(lab, save_sequence, build):
    source = save_sequence("walk").resolve()
    cell = nbformat.v4.new_code_cell(f"import tgmcf\ntgmcf.annotate({str(source)!r})")
    notebook = nbformat.v4.new_notebook(cells=[cell], metadata={"kernelspec": build.KERNEL})
    nbformat.write(notebook, lab.directory / "annotate.ipynb")
    lab.errors.clear()
    lab.run("annotate.ipynb")
    annotator = AnnotatorDriver(lab.page, 320)
    annotator.root.scroll_into_view_if_needed()
    annotator.draw_box((60, 80, 40, 40))
    annotator.press_keys("Shift+ArrowRight", "k", "ArrowRight", "a")
    keyframes = group_by_target(read_box_file(Path("walk-keyframes.csv")).keyframes)[0]
    assert keyframes[10] == pytest.approx((70, 80, 40, 40), abs=2)
    assert keyframes[11] is None
    assert lab.page.locator(".jp-Cell").count() == 1  # JupyterLab's own A inserts a cell.
    assert not lab.errors


def test_reopened_lesson_shows_static_figures(lab):
    path = lab.directory / "1-ridge-regression.ipynb"
    notebook = nbformat.read(path, 4)
    is_widget = ["widgets.explore_row_filter" in cell.source for cell in notebook.cells]
    del notebook.cells[is_widget.index(True) + 1 :]
    nbformat.write(notebook, path)
    lab.run(path.name)
    cell = lab.page.locator(".jp-CodeCell:has-text('widgets.explore_row_filter')")
    expect(cell.locator("img.widget-image")).to_be_visible()
    expect(cell.locator("img:visible")).to_have_count(1)
    expect(cell.locator(".tgmcf-note")).to_be_hidden()

    lab.save_and_shut_down()
    lab.load(path.name)
    expect(cell.locator(".jp-RenderedImage img")).to_be_visible()
    expect(cell.get_by_text("Run All Cells")).to_be_visible()
    cell.get_by_text("model not found").wait_for(state="attached")
    expect(cell.get_by_text("model not found")).to_be_hidden()
