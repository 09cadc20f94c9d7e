"""The real toolkit, from `init` to `pack`."""

import json
import subprocess
import sys
import zipfile

import pytest
import yaml

from vot_integration.scoring import score_workspace
from vot_integration.trajectories import get_code, read_regions


def run_toolkit_process(workspace, *arguments):
    result = subprocess.run(
        [sys.executable, "-m", "vot", *arguments], cwd=workspace, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


def read_toolkit_scores(workspace):
    analysis = json.loads((workspace / "analysis" / "a.json").read_text())
    averages, eao, curve = (entry[0] for entry in analysis["results"]["baseline"]["results"])
    return averages[0], averages[1], averages[2][0], eao[0], curve[0]


def read_manifest(workspace):
    (path,) = workspace.glob("*.zip")
    with zipfile.ZipFile(path) as archive:
        assert any(name.endswith("_001.bin") for name in archive.namelist())
        content = yaml.safe_load(archive.read("manifest.yml"))
    path.unlink()
    return content


def test_toolkit_commands_handle_failure_and_restart(workspace, run_toolkit):
    assert "Test concluded successfuly" in run_toolkit_process(workspace, "test", "tgmcf")
    run_toolkit_process(workspace, "evaluate", "tgmcf")

    runs = sorted((workspace / "results/tgmcf/baseline/jump").glob("*.bin"))
    assert [path.name for path in runs] == [f"jump_00{run}.bin" for run in (1, 2, 3)]
    assert len({path.read_bytes() for path in runs}) == 1
    codes = [get_code(region) for region in read_regions(runs[0])]
    assert codes == [1, *[None] * 11, 2, 0, 0, 0, 0, 1, *[None] * 14]
    confidences = runs[0].with_name("jump_001_confidence.value").read_text().split()
    assert all(0 <= float(value) <= 1 for value in confidences) and len(confidences) == 26

    run_toolkit("analysis", "--workspace", workspace, "tgmcf", "--name", "a")
    accuracy, failures, robustness, _, curve = read_toolkit_scores(workspace)
    scores = score_workspace(workspace).scores["tgmcf"]
    assert (scores.failures, scores.failures_per_sequence) == (1, 0.5)
    assert scores.weighted_accuracy == pytest.approx(accuracy) and accuracy > 0.7
    assert (scores.weighted_failures, scores.robustness) == pytest.approx((failures, robustness))
    assert scores.eao_curve == pytest.approx(curve, abs=1e-6)
    assert scores.fps > 0

    run_toolkit_process(workspace, "report", "tgmcf", "--name", "r")
    assert "TGMCF" in (workspace / "reports/r/report.html").read_text()
    run_toolkit("pack", "--workspace", workspace, "tgmcf")
    assert read_manifest(workspace)["stack"] == "stack.yaml"


@pytest.mark.usefixtures("reuse_servers")
def test_scores_match_toolkit_on_real_sequences(real_data, tmp_path, run_tgmcf_vot, run_toolkit):
    root = tmp_path / "workspace"
    assert run_tgmcf_vot("init", root, "--sequences", real_data / "sample/vot2015").exit_code == 0
    run_toolkit("evaluate", "--workspace", root, "tgmcf")
    run_toolkit("analysis", "--workspace", root, "tgmcf", "--name", "a")
    run_toolkit("pack", "--workspace", root, "tgmcf")

    accuracy, failures, _, eao, _ = read_toolkit_scores(root)
    scores = score_workspace(root).scores["tgmcf"]
    assert {name: score.runs for name, score in scores.sequences.items()} == {"bag": 3, "ball2": 3}
    assert (scores.weighted_accuracy, scores.weighted_failures) == pytest.approx(
        (accuracy, failures)
    )
    assert scores.eao == pytest.approx(eao, abs=1e-6, nan_ok=True)
    assert read_manifest(root)["identifier"] == "tgmcf"


@pytest.mark.usefixtures("reuse_servers")
def test_report_covers_every_experiment(tmp_path, source, run_tgmcf_vot, run_toolkit):
    root = tmp_path / "workspace"
    run_tgmcf_vot("init", root, "--sequences", source, "--only", "jump", "--stack", "vot2018")
    run_toolkit("evaluate", "--workspace", root, "kcf")
    run_toolkit("pack", "--workspace", root, "kcf")

    assert read_manifest(root)["identifier"] == "kcf"
    realtime = score_workspace(root, experiment="realtime")
    assert realtime.eao_range == (100, 356)
    assert realtime.scores["kcf"].failures == 1
    result = run_tgmcf_vot("report", root, "--out", tmp_path / "report")
    assert result.exit_code == 0 and "Average overlap" in result.output
    pages = (tmp_path / "report").rglob("index.html")
    assert {page.parent.name for page in pages} == {"report", "realtime", "unsupervised"}
    assert "Choose baseline, real" in run_tgmcf_vot("report", root, "--experiment=other").output


@pytest.mark.usefixtures("reuse_servers")
def test_toolkit_workspace_runs_after_init(tmp_path, source, run_tgmcf_vot, run_toolkit):
    root = tmp_path / "workspace"
    run_toolkit("initialize", "vot2015/rgb", "--workspace", root, "--nodownload")
    config = root / "config.yaml"
    before = "# comment\n" + config.read_text()
    config.write_text(before)

    assert run_tgmcf_vot("init", root, "--sequences", source, "--only", "jump").exit_code == 0
    run_toolkit("evaluate", "--workspace", root, "tgmcf")

    assert config.read_text() == before.replace("vot2015/rgb", "stack.yaml")
    assert score_workspace(root).scores["tgmcf"].failures == 1


@pytest.mark.usefixtures("reuse_servers")
def test_runs_with_different_settings_are_not_scored_together(
    workspace, run_tgmcf_vot, run_toolkit
):
    listed = workspace / "sequences/list.txt"
    listed.write_text("glide\n")
    run_toolkit("evaluate", "--workspace", workspace, "kcf")
    ini = workspace / "trackers.ini"
    ini.write_text(ini.read_text().replace("--tracker kcf", "--tracker kcf --set padding=1.1"))

    assert "do not match its current settings" in run_tgmcf_vot("report", workspace).output
    checked = run_tgmcf_vot("check", workspace, "kcf")
    assert checked.exit_code == 1 and "not 1.1" in checked.output

    listed.write_text("glide\njump\n")
    run_toolkit("evaluate", "--workspace", workspace, "kcf")
    reported = run_tgmcf_vot("report", workspace)
    assert reported.exit_code == 1 and "different settings: padding" in reported.output


def test_crash_on_first_sequence_fails_report(workspace, run_tgmcf_vot, run_toolkit):
    (workspace / "sequences/glide/color/00000003.jpg").write_bytes(b"")
    assert run_toolkit("evaluate", "--workspace", workspace, "kcf").exit_code == 0

    reported = run_tgmcf_vot("report", workspace)

    assert reported.exit_code == 1
    assert "kcf is not scored" in reported.output and "glide, jump" in reported.output
    assert "00000003.jpg" in next((workspace / "logs").glob("kcf_*.log")).read_text()


@pytest.mark.usefixtures("reuse_servers")
def test_custom_components_are_evaluated(
    guide_module, workspace, run_tgmcf_vot, run_toolkit, monkeypatch
):
    options = ["--tracker", "mine:mosse_tree", "--set", "max_nodes=3", "--id", "mosse"]
    assert run_tgmcf_vot("init", workspace, *options).exit_code == 0
    monkeypatch.chdir(workspace)
    run_toolkit("evaluate", "mosse")
    scored = score_workspace(workspace)
    assert scored.scores["mosse"].sequences["glide"].accuracy > 0.8
    assert (scored.settings["mosse"], scored.notes) == ({"max_nodes": 3}, [])


def test_toolkit_report_runs_without_supervised_experiment(
    tmp_path, source, run_tgmcf_vot, write_lines
):
    run_tgmcf_vot("init", tmp_path, "--sequences", source / "glide", "--stack", "otb100")
    write_lines(tmp_path / "results/kcf/baseline/glide/glide_001.txt", [1, *["9,9,9,9"] * 19])
    run_toolkit_process(tmp_path, "report", "kcf", "--name", "r")
    assert "KCFbase" in (tmp_path / "reports/r/report.html").read_text()
