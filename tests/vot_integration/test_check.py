import shlex
import sys

import pytest

from vot_integration.workspaces import check

PYTHON = shlex.quote(sys.executable)


def append_entry(workspace, command, extra=""):
    with (workspace / "trackers.ini").open("a") as ini:
        ini.write(f"\n[custom]\nprotocol = trax\ncommand = {command}\n{extra}\n")


def test_check_passes_valid_tracker_without_modifying_workspace(
    workspace, run_tgmcf_vot, read_files
):
    before = read_files(workspace)
    assert run_tgmcf_vot("check", workspace, "tgmcf") == (0, "tgmcf: ok\n")
    assert read_files(workspace) == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{PYTHON} -m vot_integration.server --set padding=wide", "wide"),
        (f"{PYTHON} -c \"print('ü'); import absent_library\"", "No module named 'absent_library'"),
        ("/no/such/python -m vot_integration.server", "No such file or directory"),
    ],
)
def test_check_shows_underlying_error(workspace, run_tgmcf_vot, command, message):
    append_entry(workspace, command)
    result = run_tgmcf_vot("check", workspace, "custom")
    assert result.exit_code == 1
    assert message in result.output.split("\n", 2)[2]
    assert "Unable to connect" not in result.output


def test_check_times_out_without_handshake(workspace, run_tgmcf_vot, monkeypatch):
    monkeypatch.setattr(check, "_STARTUP_TIMEOUT_SECONDS", 0)
    append_entry(workspace, f'{PYTHON} -c "input()"', "timeout = 1")
    result = run_tgmcf_vot("check", workspace, "custom")
    assert result.exit_code == 1 and "No reply within 1 s" in result.output


def test_check_reports_workspace_errors(workspace, run_tgmcf_vot, tmp_path):
    assert "tgmcf vot init" in run_tgmcf_vot("check", tmp_path / "missing").output
    assert "no tracker unknown" in run_tgmcf_vot("check", workspace, "unknown").output
    append_entry(workspace, "run 100%")
    assert "cannot read the trackers" in run_tgmcf_vot("check", workspace).output
    (workspace / "sequences/jump/color/00000004.jpg").unlink()
    assert "jump has 31 images for 32" in run_tgmcf_vot("check", workspace).output
