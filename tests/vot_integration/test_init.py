import shlex
import shutil
import sys

import pytest
import yaml
from vot.workspace import Workspace as ToolkitWorkspace

from tgmcf.presets import build_settings
from vot_integration.adapter import SupervisedExperiment
from vot_integration.workspaces.registry import load_trackers, parse_server_command
from vot_integration.workspaces.workspace import Workspace


def get_settings_by_id(root):
    specs = {
        name: parse_server_command(entry)
        for name, entry in load_trackers(Workspace.open(root)).items()
    }
    return {name: spec and spec.create().settings for name, spec in specs.items()}


def test_new_workspace_loads_in_toolkit(workspace, source, presets):
    shutil.rmtree(source)
    loaded = ToolkitWorkspace.load(str(workspace))
    assert {sequence.name: len(sequence) for sequence in loaded.dataset} == {
        "glide": 20,
        "jump": 32,
    }
    assert loaded.registry["kcf"].label == "KCFbase"
    assert int(loaded.registry["kcf"].describe()["timeout"]) > 30
    assert get_settings_by_id(workspace) == presets


@pytest.mark.parametrize("year", range(2015, 2020))
def test_short_stack_names_resolve(tmp_path, source, run_tgmcf_vot, year):
    root = tmp_path / "workspace"
    assert (
        run_tgmcf_vot("init", root, "--sequences", source / "glide", f"--stack=vot{year}").exit_code
        == 0
    )
    stack = ToolkitWorkspace.load(str(root)).stack
    assert str(year) in stack.title
    assert isinstance(stack["baseline"], SupervisedExperiment)
    assert ("realtime" in stack.experiments) == (year >= 2017)


def test_init_is_idempotent(workspace, source, run_tgmcf_vot, read_files):
    before = read_files(workspace)
    assert run_tgmcf_vot("init", workspace, "--sequences", source).exit_code == 0
    assert run_tgmcf_vot("init", workspace).exit_code == 0
    assert read_files(workspace) == before


def test_init_adds_sequences_to_subset(tmp_path, source, run_tgmcf_vot):
    root = tmp_path / "workspace"
    run_tgmcf_vot("init", root, "--sequences", source, "--only", "jump")
    assert (root / "sequences/list.txt").read_text() == "jump\n"
    (source / "list.txt").write_text("glide\njump\nelsewhere\n")
    assert "not found: elsewhere" in run_tgmcf_vot("init", root, "--sequences", source).output
    assert (root / "sequences/list.txt").read_text() == "jump\nglide\n"


def test_init_preserves_existing_workspace(tmp_path, source, run_tgmcf_vot, read_files, presets):
    root = tmp_path / "workspace"
    files = {
        "config.yaml": "# notes\nregistry:\n- ./others.ini\n# more\nstack: my.yaml\n"
        "sequences: ../data\n",
        "my.yaml": "title: Custom\nexperiments:\n  baseline:\n    type: unsupervised\n",
        "others.ini": "[tgmcf-plus]\ncommand = theirs\n",
        "trackers.ini": "; my own KCF\r\n[kcf]\nprotocol = trax\ncommand = my-kcf --rate 5%%",
        "results/tgmcf/baseline/glide/glide_001.txt": "1\n",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, newline="")
    data = read_files(source)

    result = run_tgmcf_vot("init", root)

    assert result.exit_code == 0 and "The id kcf is in use" in result.output
    after = {name: content.decode() for name, content in read_files(root).items()}
    assert after.pop("trackers.ini").startswith(files.pop("trackers.ini") + "\n")
    assert after.pop("config.yaml") == files.pop("config.yaml").replace(
        "# more\n", "# more\n- ./trackers.ini\n"
    )
    assert after == files and read_files(source) == data
    our_settings = {name: found for name, found in get_settings_by_id(root).items() if found}
    assert our_settings.keys() & presets.keys() <= {"tgmcf-net"}  # The one id that was available.
    assert set(our_settings.values()) == set(presets.values())


def test_suffixed_id_of_earlier_release_is_reused(workspace, run_tgmcf_vot):
    path = workspace / "trackers.ini"
    text = path.read_text().replace("[kcf]", "[kcf]\ncommand = other\n[kcf-0123ab]")
    path.write_text(text)
    assert "ours is kcf-0123ab" in run_tgmcf_vot("init", workspace).output
    assert path.read_text() == text


def test_variants_get_distinct_ids(workspace, run_tgmcf_vot, presets):
    run_tgmcf_vot("init", workspace, "--set", "max_nodes=5")
    run_tgmcf_vot("init", workspace, "--tracker", "kcf", "--set", "padding=1.25")
    run_tgmcf_vot("init", workspace, "--set", "max_nodes=3", "--id", "small")
    run_tgmcf_vot("init", workspace, "--set", f"max_nodes={presets['tgmcf'].max_nodes}")

    assert get_settings_by_id(workspace) == presets | {
        "tgmcf-max_nodes-5": build_settings("tgmcf", max_nodes=5),
        "kcf-padding-1_25": build_settings("kcf", padding=1.25),
        "small": build_settings("tgmcf", max_nodes=3),
    }
    for used_id in ("small", "SMALL", "tgmcf"):
        assert (
            run_tgmcf_vot("init", workspace, "--set", "max_nodes=4", "--id", used_id).exit_code == 1
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--id", "a]\ncommand = other"], "not a valid tracker id"),
        (["--id", "DEFAULT"], "not a valid tracker id"),
        (["--set", "max_nodes=-1"], "max_nodes"),
        (["--tracker", "mosse"], "mosse"),
        (["--stack", "vot1999"], "no stack 'vot1999'"),
        (["--stack", "vot2018"], "another stack"),
        (["--only", "glide"], "--only needs --sequences"),
        (["--sequences", "missing"], "missing does not exist"),
    ],
)
def test_invalid_options_leave_workspace_unmodified(
    workspace, run_tgmcf_vot, read_files, options, message
):
    before = read_files(workspace)
    result = run_tgmcf_vot("init", workspace, *options)
    assert result.exit_code == 1 and message in result.output
    assert read_files(workspace) == before


def test_interpreter_path_is_escaped_and_replaced_if_missing(
    tmp_path, source, run_tgmcf_vot, monkeypatch, presets
):
    root, interpreter = tmp_path / "workspace", str(tmp_path / "100% ü; $HOME's #1" / "python")
    with monkeypatch.context() as patched:
        patched.setattr(sys, "executable", interpreter)
        run_tgmcf_vot("init", root, "--sequences", source)

    def get_interpreters():
        trackers = load_trackers(Workspace.open(root)).values()
        return {shlex.split(tracker.describe()["command"])[0] for tracker in trackers}

    assert get_interpreters() == {interpreter}
    run_tgmcf_vot("init", root)
    assert get_interpreters() == {sys.executable}
    assert get_settings_by_id(root) == presets


def test_init_normalizes_file_format_variants(
    workspace, source, tmp_path, run_tgmcf_vot, read_files
):
    glide = source / "glide"
    for number, image in enumerate(sorted(glide.glob("*.jpg")), start=1):
        image.rename(glide / f"frame{number}.JPG")
    for hidden_name in ("._frame1.JPG", "Thumbs.db", "._occlusion.label"):
        (glide / hidden_name).write_bytes(b"\xff\x00")
    ground_truth = glide / "groundtruth.txt"
    rows = ground_truth.read_text().replace(",", "\t").replace("\n", "\r\n")
    ground_truth.write_bytes(f"\ufeffGround truth 2015\r\n\r\n{rows}\r\n".encode())
    (source / "jump").rename(source / "inner")
    (source / "jump").mkdir()
    (source / "inner").rename(source / "jump/jump")
    (tmp_path / "zip").mkdir()
    source.rename(tmp_path / "zip/vot2015")

    assert run_tgmcf_vot("init", tmp_path / "other", "--sequences", tmp_path / "zip").exit_code == 0
    assert read_files(tmp_path / "other") == read_files(workspace)


def test_missing_frame_creates_no_workspace(tmp_path, source, run_tgmcf_vot):
    (source / "jump/00000009.jpg").unlink()
    result = run_tgmcf_vot("init", tmp_path / "workspace", "--sequences", source)
    assert result.exit_code == 1 and "jump has 31 images for 32 annotated frames" in result.output
    assert not (tmp_path / "workspace").exists()


def test_init_rejects_different_sequence_with_same_name(
    workspace, source, run_tgmcf_vot, read_files
):
    before = read_files(workspace)
    (source / "glide/groundtruth.txt").write_text("1,2,30,40\n" * 20)
    assert "annotations differ" in run_tgmcf_vot("init", workspace, "--sequences", source).output
    assert read_files(workspace) == before


def test_existing_stack_file_is_not_overwritten(tmp_path, source, run_tgmcf_vot):
    (tmp_path / "stack.yaml").write_text("title: Custom\n")
    assert run_tgmcf_vot("init", tmp_path, "--sequences", source).exit_code == 0
    assert (tmp_path / "stack.yaml").read_text() == "title: Custom\n"
    assert yaml.safe_load((tmp_path / "config.yaml").read_text())["stack"] == "tgmcf-stack.yaml"


def test_toolkit_import_error_shows_install_command(tmp_path, run_tgmcf_vot, monkeypatch):
    monkeypatch.setitem(sys.modules, "trax.server", None)
    result = run_tgmcf_vot("report", tmp_path)
    assert (
        result.exit_code == 1
        and "vot-trax" in result.output
        and 'pip install ".[vot]"' in result.output
    )
