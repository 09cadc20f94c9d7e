"""The annotator in Chromium, with a real pointer and keyboard."""

from pathlib import Path

import pytest

from tests.annotation.annotator_driver import CHROMIUM, AnnotatorDriver, start_annotate_command
from tgmcf.annotation.box_files import read_box_file
from tgmcf.annotation.keyframes import group_by_target
from tgmcf.synthetic import generate_frames

sync_api = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")


@pytest.fixture
def page():
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, errors = browser.new_page(viewport={"width": 1366, "height": 768}), []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: errors.append(error.stack))
        yield page
        assert not errors


def read_keyframes(path="walk-keyframes.csv"):
    return group_by_target(read_box_file(Path(path)).keyframes)


def test_drawing_adjusting_absence_undo_review_and_reopening(page, save_frames):
    boxes = [(60 + index, 80, 40, 40) for index in range(40)]
    save_frames("walk", generate_frames(boxes, hidden=range(25, 33)))
    with start_annotate_command("walk") as (_, url):
        page.goto(url)
        driver = AnnotatorDriver(page, 320)
        driver.press_keys("Shift+ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft")
        driver.drag_pointer((111, 120), (71, 80))
        assert read_keyframes() == {0: {11: pytest.approx(boxes[11], abs=0.5)}}
        driver.fill_field("label", "a <b>red</b> card")

        driver.press_keys("Home", "k")  # The backward pass has reached frame 0.
        assert read_keyframes()[0][0] == pytest.approx(boxes[0], abs=2)
        driver.press_keys("Delete", "]", "+", "+")
        driver.drag_pointer((90, 100), (95, 98))
        driver.drag_pointer((116, 118), (120, 121))
        assert read_keyframes() == {0: {11: pytest.approx((76, 78, 44, 43), abs=0.7)}}
        driver.press_keys("z", "z", "Control+Shift+z", "Control+z", "0")
        assert read_keyframes() == {0: {11: pytest.approx(boxes[11], abs=0.5)}}

        driver.press_keys("r")
        assert 25 <= driver.get_frame_index() < 33 and "was lost" in driver.get_status()
        driver.fill_field("frame", 25)
        driver.press_keys("a")
        assert read_keyframes()[0][25] is None and "is absent" in driver.get_status()
        driver.fill_field("frame", 33)
        driver.draw_box(boxes[33])
        assert driver.root.get_by_role("button", name="Review (0)").is_disabled()

        driver.press_keys("n")
        driver.draw_box((200, 30, 50, 60))
        driver.press_keys("e")
        saved = read_keyframes()
        assert saved[1] == {0: None, 33: pytest.approx((200, 30, 50, 60), abs=0.5)}

    driver.page.keyboard.press("a")  # The server has been killed.
    sync_api.expect(driver.root.get_by_role("status")).to_contain_text("does not answer")
    with start_annotate_command("walk") as (process, url):
        page.goto(url.partition("#")[0])
        sync_api.expect(page.get_by_role("status")).to_contain_text("whole URL")
        page.goto(url)
        driver = AnnotatorDriver(page, 320)
        assert driver.root.get_by_label("label").input_value() == "a <b>red</b> card"
        timeline = driver.root.get_by_label("timeline")
        lane_width = timeline.bounding_box()["width"] - 120
        timeline.click(position={"x": 110 + lane_width * 20.5 / 40, "y": 48})
        driver.wait_until_idle()
        assert driver.get_status().startswith("Frame 20. Target 1 is absent")
        driver.drag_pointer((100, 100), (100, 100))
        assert driver.get_status().startswith("Frame 20. Target 0 has confidence")
        assert read_keyframes() == saved
        process.terminate()
        assert "tgmcf track walk --boxes" in process.communicate()[0] and process.returncode == 0
