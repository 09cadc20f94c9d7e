"""The programs in the user docs of release 0.2.0 still run, as they were printed."""

import pkgutil
import re
import shlex
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import typer

from tgmcf.cli.main import build_app
from tgmcf.data import DEMO_BOX, DEMO_CLIP
from tgmcf.synthetic import generate_frames

STORED = Path(__file__).with_name("format2")
_, *SECTIONS = re.split(r"^## (\S+\.md)$", (STORED / "programs.md").read_text("utf-8"), flags=re.M)
PAGES = dict(zip(SECTIONS[::2], SECTIONS[1::2], strict=True))
BOXES = np.array([(40 + 2 * index, 40, 30, 30) for index in range(24)])
FRAMES = generate_frames(BOXES, (160, 120))
DOCUMENTED_NAMES = """
tgmcf.filters.kernel:ridge_coefficients,kernel_responses,gaussian_kernel,blend
tgmcf.fusion:response_peaks,node_weights,fuse,locate_peak,frame_scores
tgmcf.tree:edge_scores,child_reliabilities,choose_parent,choose_eviction
tgmcf.evaluation.metrics:center_error,overlap
tgmcf:Tracker,Settings,PRESETS,Estimate,Filter,Features,Window,InputError
otb_wrapper.dataset:Dataset,Target,Target.frames
otb_wrapper.protocols:plan_runs
otb_wrapper.tracking:track_target
otb_wrapper.metrics:center_error,overlap,score
otb_wrapper.comparison:compare
otb_wrapper.boxes:to_otb,from_otb
"""


def list_programs(page):
    return re.findall(r"```python\n(.*?)```", PAGES[page], re.S)


def list_commands(text):
    return [shlex.split(line, comments=True) for line in re.findall(r"^tgmcf (.*)", text, re.M)]


@pytest.fixture
def user_directory(tmp_path, monkeypatch):
    """Change to a directory with the files that the docs name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in "Coke", "Deer", "Soccer":
        Path(f"otb/{name}/img").mkdir(parents=True)
        for number, frame in enumerate(FRAMES, 1):
            cv2.imwrite(f"otb/{name}/img/{number:04}.jpg", frame)
        for path in "otb/{}/groundtruth_rect", "downloads/ECO-HC/{}", "downloads/default/{}":
            Path(path.format(name)).parent.mkdir(parents=True, exist_ok=True)
            np.savetxt(path.format(name) + ".txt", BOXES + np.array([1, 1, 0, 0]), "%d", ",")
    Path("mine.py").write_text(list_programs("extending.md")[0], "utf-8")
    Path("still.py").write_text(list_programs("otb.md")[0], "utf-8")
    yield
    for module in "mine", "still":
        sys.modules.pop(module, None)


def test_readme_program_runs():
    namespace = dict(zip(("x", "y", "width", "height"), BOXES[0], strict=True))
    namespace |= {"first_frame": FRAMES[0], "next_frame": FRAMES[1]}
    exec(*list_programs("README.md"), namespace)
    assert namespace["box"] == pytest.approx(BOXES[1], abs=1) and not namespace["lost"]


def test_api_programs_run():
    exec("".join(list_programs("api.md")), namespace := {})
    assert namespace["ok"] and abs(namespace["x"] - DEMO_BOX.x) < 9
    *_, last = namespace["follow"](iter(FRAMES), BOXES[0], lambda frame: None)
    assert last.box == pytest.approx(BOXES[-1], abs=2)


def test_extension_programs_run():
    exec("".join(list_programs("extending.md")), namespace := {})
    assert min(namespace["scores"].values()) > 0.85


def test_otb_programs_run(user_directory):
    exec("".join(list_programs("otb.md")), namespace := {})
    assert namespace["scores"][0].auc > 0.6


def test_vot_program_runs(tmp_path, monkeypatch):
    pytest.importorskip("vot", reason="needs the vot extra")
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))
    exec("".join(list_programs("vot.md")), namespace := {})
    assert namespace["scored"].scores.keys() == {"mine", "tgmcf-plus"}


@pytest.mark.parametrize("line", DOCUMENTED_NAMES.split())
def test_documented_names_exist(line):
    module, names = line.split(":")
    assert all(pkgutil.resolve_name(f"{module}:{name}") for name in names.split(","))


def test_every_command_line_is_parsed():
    command_lines = list_commands("".join(PAGES.values()))
    assert len(command_lines) > 30
    for arguments in command_lines:
        command = typer.main.get_command(build_app())
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        assert not command.make_context(command.name, arguments).args


@pytest.mark.parametrize(
    ("page", "excluded", "output"),
    [
        # The excluded lines need a download, a screen, opencv-contrib or the VOT toolkit.
        ("otb.md", r"otb download|cv2:", "soccer.mp4"),
        ("extending.md", r"^demo|^vot", "results/Coke_mosse_tree.mat"),
        ("track.md", r"^demo|mp4$|--show", "walk-tgmcf-plus.csv"),
    ],
)
def test_commands_run_in_order(user_directory, command, page, excluded, output):
    shutil.copy(DEMO_CLIP, "walk.mp4")
    for arguments in list_commands(PAGES[page]):
        if not re.search(excluded, " ".join(arguments)):
            # Worker processes would take most of this test's time.
            command(*(re.sub("^4$", "1", argument) for argument in arguments))
    assert Path(output).stat().st_size > 0
