import functools
import importlib.util
import os
import re
import shutil
import signal
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tgmcf import PRESETS
from tgmcf.cli.main import main

# A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# For each test directory: the extra that it needs, and that extra's modules.
EXTRAS = {
    "vot_integration": ("vot", ["vot"]),
    "teaching": ("notebooks", ["anywidget", "ipywidgets", "jupyterlab"]),
}

HAS_NETWORK = bool(os.environ.get("TGMCF_MODELS") and importlib.util.find_spec("onnxruntime"))
if not HAS_NETWORK:  # Nothing is downloaded into a named directory.
    os.environ["TGMCF_MODELS"] = str(Path(__file__).parent / "no-models")


def pytest_runtest_setup(item):
    if ("tgmcf-net" in item.name or "test_nanotrack.py" in item.nodeid) and not HAS_NETWORK:
        pytest.skip("needs the extra net, and TGMCF_MODELS")


@pytest.fixture(scope="session")
def presets():
    """The presets that can run here."""
    return {name: each for name, each in PRESETS.items() if HAS_NETWORK or not each.matcher}


class SkippedModule(pytest.Module):
    def collect(self):
        directory = self.path.parent.name
        pytest.skip(f"{directory}/{self.path.name} needs the extra {EXTRAS[directory][0]}")


def pytest_pycollect_makemodule(module_path, parent):
    """Report a module that cannot be imported without its extra as skipped."""
    _, modules = EXTRAS.get(module_path.parent.name, ("", []))
    if all(map(importlib.util.find_spec, modules)):
        return None
    return SkippedModule.from_parent(parent, path=module_path)


@pytest.fixture(scope="session")
def real_data():
    """The directory of real sequences, annotations and published results; see CONTRIBUTING.md."""
    if not os.environ.get("TGMCF_DATA"):
        pytest.skip("TGMCF_DATA is not set")
    return Path(os.environ["TGMCF_DATA"]).resolve()


@pytest.fixture(scope="session")
def python_blocks():
    """Return the Python blocks of a page under docs/."""
    docs = Path(__file__).parents[1] / "docs"
    return lambda page: re.findall(r"```python\n(.*?)```", (docs / page).read_text("utf-8"), re.S)


@pytest.fixture
def guide_module(python_blocks, tmp_path, monkeypatch):
    """Work in a directory in which the first block of docs/extending.md is the module `mine`."""
    (tmp_path / "mine.py").write_text(python_blocks("extending.md")[0], "utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


@pytest.fixture
def serve(request):
    """Serve a directory on loopback. Return its URL and the list of requested paths."""

    def start_server(directory):
        requested_paths = []

        class Handler(SimpleHTTPRequestHandler):
            def log_request(self, *arguments):
                requested_paths.append(self.path)

        server = ThreadingHTTPServer(
            ("127.0.0.1", 0), functools.partial(Handler, directory=directory)
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        request.addfinalizer(server.server_close)
        request.addfinalizer(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}/", requested_paths

    return start_server


@pytest.fixture
def browser_page():
    """Open a file in Chromium, at 1366×768."""
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium")
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1366, "height": 768}, offline=True)
        yield lambda path: page.goto(Path(path).resolve().as_uri()) and page


@pytest.fixture
def command(capfd):
    """Run `tgmcf ...` in this process, assert success, and return what it printed."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main(list(map(str, arguments)))
        printed = "".join(capfd.readouterr())
        assert not exit_info.value.code, printed
        return printed

    return run_command
