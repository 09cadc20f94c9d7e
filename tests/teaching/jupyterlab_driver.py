"""Drive a real JupyterLab in headless Chromium, for the tests and for benchmarks/lessons.py."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
TIMEOUT_MS = 120_000
_SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false"},
    # Otherwise cells that are scrolled out of sight are not in the page.
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}
_IS_KERNEL_IDLE = """() =>
  window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === "idle"
"""
_REPLACE_NOTEBOOK = """async (path) => {
  const previous = jupyterapp.shell.currentWidget;
  await previous.sessionContext.shutdown();
  previous.dispose();
  const opened = await jupyterapp.commands.execute("docmanager:open", { path });
  await opened.sessionContext.ready;
}"""


class Lab:
    """One browser tab. `outside` lists its requests to other hosts, which are aborted."""

    def __init__(self, page, server, directory):
        self.page, self.directory, self._server = page, directory, server
        self.errors, self.outside = [], []
        page.set_default_timeout(TIMEOUT_MS)
        page.on("pageerror", lambda error: self.errors.append(error.stack or ""))
        page.route(lambda url: not url.startswith(server["url"]), self._abort_request)

    def _abort_request(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def load(self, name):
        """Load the page with a lesson, and wait for its kernel."""
        self.page.goto(f"{self._server['url']}lab/tree/{name}?reset&token={self._server['token']}")
        self._wait_for_kernel()

    def _wait_for_kernel(self):
        self.page.wait_for_function(_IS_KERNEL_IDLE, polling=200)

    def save_and_shut_down(self):
        """Save the lesson and shut down its kernel."""
        self._select_menu_item("File", "docmanager:save")
        status_bar = self.page.locator("#jp-main-statusbar")
        status_bar.get_by_text("Saving completed").wait_for()
        self._select_menu_item("Kernel", "kernelmenu:shutdown")
        status_bar.get_by_text("No Kernel").first.wait_for()

    def run(self, name):
        """Open a lesson and run it. Only the first call loads the page, which is slow."""
        if self.page.url == "about:blank":
            self.load(name)
        else:
            self.page.evaluate(_REPLACE_NOTEBOOK, name)
            self._wait_for_kernel()
        # Saved prompts would look like those of a finished run.
        self._select_menu_item("Edit", "editmenu:clear-all")
        self._run_count = 0
        self.run_all()

    def run_all(self):
        """Choose Run All Cells, and wait until the last has run."""
        last = self.page.locator(".jp-CodeCell .jp-InputPrompt").last
        cell_count = self.page.locator(".jp-CodeCell").count()
        self._run_count += 1
        self._select_menu_item("Run", "runmenu:run-all")
        expect(last).to_have_text(f"[{self._run_count * cell_count}]:", timeout=TIMEOUT_MS)

    def _select_menu_item(self, menu_name, command):
        self.page.locator("#jp-MainMenu").get_by_text(menu_name, exact=True).click()
        self.page.locator(f".lm-Menu-item[data-command='{command}']").click()

    def get_animation(self):
        """Return the canvas and the slider of the lesson's first animation, once it is drawn."""
        animation = self.page.locator(".tgmcf-animation:has(input:visible)").first
        canvas = animation.locator("canvas[data-frame]")
        canvas.scroll_into_view_if_needed()
        return canvas, animation.locator("input")

    def drag(self, canvas, start, end):
        """Drag between two points, given in animation coordinates."""
        canvas.evaluate("canvas => canvas.scrollIntoView({block: 'center'})")
        canvas.hover()  # Waits until the page has stopped moving.
        area = canvas.bounding_box()
        scale = area["width"] / 900
        for (x, y), button in ((start, self.page.mouse.down), (end, self.page.mouse.up)):
            self.page.mouse.move(area["x"] + x * scale, area["y"] + y * scale, steps=3)
            button()

    @contextmanager
    def expect_change(self, image):
        """Wait, after the block, until a canvas or an image shows something else."""
        get_content = "(element => element.src ?? element.toDataURL())"
        element = image.element_handle()
        before = element.evaluate(get_content)
        yield
        changed = f"([element, before]) => {get_content}(element) !== before"
        self.page.wait_for_function(changed, arg=[element, before], polling=50, timeout=30_000)


@contextmanager
def open_lab(home: Path):
    """Start `tgmcf notebooks` as a user would, with all of Jupyter's files under `home`."""
    for name, values in _SETTINGS.items():
        path = home / "settings" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    server = {"open_browser": False, "allow_root": True, "ip": "127.0.0.1"}
    lab = {"open_browser": False, "extension_manager": "readonly", "news_url": None}
    lab["expose_app_in_browser"] = True
    (home / "jupyter_server_config.json").write_text(json.dumps({"ServerApp": server}))
    (home / "jupyter_lab_config.json").write_text(json.dumps({"LabApp": lab}))
    environment = os.environ | {
        "TGMCF_DATA": "",
        "JUPYTER_CONFIG_DIR": str(home),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
    }
    directory = home / "my lessons"
    command = [sys.executable, "-m", "tgmcf", "notebooks", str(directory)]
    with (home / "log.txt").open("w") as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
    details = _read_server_details(home, process)
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=CHROMIUM)
            yield Lab(browser.new_page(viewport={"width": 1366, "height": 768}), details, directory)
    finally:
        os.kill(details["pid"], signal.SIGTERM)
        process.wait(60)


def _read_server_details(home, process):
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while process.poll() is None and time.monotonic() < deadline:
        # The server writes this page after its details, when it is about to listen.
        for page in home.glob("runtime/jpserver-[0-9]*-open.html"):
            return json.loads(page.with_name(page.name.replace("-open.html", ".json")).read_text())
        time.sleep(0.2)
    process.kill()
    raise RuntimeError(f"JupyterLab did not start:\n{(home / 'log.txt').read_text()}")
