"""Take a screenshot of lesson 4's widget in JupyterLab. Needs Chromium and Playwright."""

import runpy
import tempfile
from pathlib import Path

from PIL import Image

IMAGE_DIRECTORY = Path(__file__).parent
driver = runpy.run_path(
    str(IMAGE_DIRECTORY.parents[1] / "tests" / "teaching" / "jupyterlab_driver.py")
)

with tempfile.TemporaryDirectory() as home, driver["open_lab"](Path(home)) as lab:
    lab.run("4-the-tree.ipynb")
    canvas, slider = lab.get_animation()
    with lab.expect_change(canvas):
        slider.fill("60")
    lab.page.locator(".tgmcf-live").last.screenshot(path=Path(home, "widget.png"))
    Image.open(Path(home, "widget.png")).save(IMAGE_DIRECTORY / "widget.webp", quality=90)
