"""Small VOT datasets, and both command lines run inside the test's process."""

import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import cv2
import pytest

from tgmcf.cli.main import main
from tgmcf.synthetic import generate_frames


class CommandResult(NamedTuple):
    exit_code: int
    output: str


@pytest.fixture(autouse=True)
def disable_network(monkeypatch):
    """Make the toolkit's update check, and any download beyond loopback, fail without a socket."""
    for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, "off://")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1")
    monkeypatch.setenv("VOT_REGISTRY", "")
    monkeypatch.setenv("COLUMNS", "200")


def _run_main(function, capfd) -> CommandResult:
    capfd.readouterr()
    with pytest.raises(SystemExit) as raised:
        function()
    return CommandResult(raised.value.code, "".join(capfd.readouterr()))


@pytest.fixture
def run_tgmcf_vot(capfd):
    """Run `tgmcf vot ...`."""
    return lambda *arguments: _run_main(lambda: main(["vot", *map(str, arguments)]), capfd)


@pytest.fixture
def run_toolkit(capfd, monkeypatch):
    """Run `vot ...`."""
    from vot.utilities import cli

    monkeypatch.setattr(cli, "check_updates", lambda: (False, None))

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["vot", *map(str, arguments)])
        return _run_main(cli.main, capfd)

    return run_command


@pytest.fixture(scope="session")
def server_runtimes():
    """The running servers of `reuse_servers`, by command."""
    runtimes = {}
    yield runtimes
    for runtime in runtimes.values():
        runtime.stop()


@pytest.fixture
def reuse_servers(server_runtimes, monkeypatch):
    """Start one server for each command, instead of one for each sequence of each experiment.

    Only for tests in which no server fails, and no tracker's source file changes.
    """
    from vot.tracker import Tracker
    from vot.tracker.trax import TraxTrackerRuntime

    create_runtime = Tracker.runtime

    def get_runtime(tracker):
        if (command := tracker.describe()["command"]) not in server_runtimes:
            server_runtimes[command] = create_runtime(tracker)
        return server_runtimes[command]

    monkeypatch.setattr(Tracker, "runtime", get_runtime)
    monkeypatch.setattr(TraxTrackerRuntime, "stop", lambda _: None)


def _write_sequence(directory: Path, boxes) -> Path:
    directory.mkdir(parents=True)
    for number, frame in enumerate(generate_frames(boxes), start=1):
        (directory / f"{number:08d}.jpg").write_bytes(cv2.imencode(".jpg", frame)[1].tobytes())
    corners = [(x, y, x + w - 1, y, x + w - 1, y + h - 1, x, y + h - 1) for x, y, w, h in boxes]
    (directory / "groundtruth.txt").write_text(
        "".join(",".join(map(str, row)) + "\n" for row in corners)
    )
    return directory


@pytest.fixture
def source(source_template, tmp_path) -> Path:
    """Two sequences. In `jump` the target leaves every search window in frame 13."""
    return shutil.copytree(source_template, tmp_path / "data")


@pytest.fixture(scope="session")
def source_template(tmp_path_factory) -> Path:
    dataset = tmp_path_factory.mktemp("source")
    _write_sequence(dataset / "glide", [(100 + 2 * i, 90 + i, 40, 40) for i in range(20)])
    boxes = [(10 + i, 10, 24, 24) if i < 12 else (290 - i, 205, 24, 24) for i in range(32)]
    _write_sequence(dataset / "jump", boxes)
    (dataset / "jump" / "occlusion.label").write_text("0\n" * 11 + "1\n" * 3)
    (dataset / "list.txt").write_text("glide\njump\n")
    return dataset


@pytest.fixture
def workspace(tmp_path, source, run_tgmcf_vot) -> Path:
    """A workspace with those sequences, in a path with characters that TraX must escape."""
    root = tmp_path / "Jörg's [VOT] 实验"
    result = run_tgmcf_vot("init", root, "--sequences", source)
    assert result.exit_code == 0, result.output
    return root


@pytest.fixture
def read_files():
    """Return the content of every file below a directory."""
    return lambda root: {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in root.rglob("*")
        if path.is_file()
    }


@pytest.fixture(scope="session")
def write_lines():
    """Write one line for each item, creating the parent directories."""

    def write_file(path, lines):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines))

    return write_file
