"""Operates the annotator in Chromium, for the tests and for benchmarks/annotation.py."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class AnnotatorDriver:
    """The annotator on a Playwright page. Positions are in frame pixels."""

    def __init__(self, page, frame_width):
        self.page, self._frame_width = page, frame_width
        self.root = page.locator(".tgmcf-annotator")
        self.canvas = self.root.get_by_label("video")
        self.wait_until_idle()

    def wait_until_idle(self):
        self.page.locator(".tgmcf-annotator[aria-busy=false]").wait_for()

    def get_frame_index(self):
        return int(self.canvas.get_attribute("data-frame"))

    def get_status(self):
        return self.root.get_by_role("status").inner_text()

    def press_keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.wait_until_idle()

    def fill_field(self, label, value):
        self.root.get_by_label(label, exact=True).fill(str(value))
        self.press_keys("Enter")

    def move_pointer(self, x, y):
        bounds = self.canvas.bounding_box()
        left, top, width, _ = map(float, self.canvas.get_attribute("data-rect").split(","))
        scale = width / self._frame_width
        self.page.mouse.move(bounds["x"] + left + x * scale, bounds["y"] + top + y * scale, steps=2)

    def drag_pointer(self, start, end, wait=True):
        for point, change_button in ((start, self.page.mouse.down), (end, self.page.mouse.up)):
            self.move_pointer(*point)
            change_button()
        if wait:
            self.wait_until_idle()

    def draw_box(self, box, wait=True):
        """Hold Alt, so that a drag that starts on the selected box does not move it."""
        x, y, width, height = box
        self.page.keyboard.down("Alt")
        self.drag_pointer((x, y), (x + width, y + height), wait)
        self.page.keyboard.up("Alt")


@contextmanager
def start_annotate_command(*arguments):
    """Yield the process and its URL, and kill it on exit."""
    command = [sys.executable, "-m", "tgmcf", "annotate", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[1]
        finally:
            process.kill()
