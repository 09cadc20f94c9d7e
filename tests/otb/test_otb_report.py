import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.io

from otb_wrapper import matfiles
from otb_wrapper.comparison import compare
from otb_wrapper.dataset import Dataset
from otb_wrapper.metrics import score
from otb_wrapper.tracking import evaluate
from tgmcf import create
from tgmcf.errors import InputError

pytestmark = pytest.mark.usefixtures("custom_trackers")
PERFECT = pytest.approx(20 / 21)


def save_text(path, rows, separator=","):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, "%g", separator)


def save_mat(path, rows, compressed=False, **fields):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    cell = np.array([{"type": "rect", "res": rows, "len": len(rows), **fields}], dtype=object)
    scipy.io.savemat(path, {"results": cell}, do_compression=compressed)


def save_mat_7_3(path, rows):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path, "w", userblock_size=512) as file:
        run = file.create_group("#refs#/a")
        run["res"], run["len"] = rows.T, [[float(len(rows))]]
        run["type"] = np.array([[ord(letter)] for letter in "rect"], np.uint16)
        run["type"].attrs["MATLAB_class"] = np.bytes_("char")
        file["results"] = np.array([[run.ref]], dtype=h5py.ref_dtype)
    with Path(path).open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def read_tables(directory):
    tables = json.loads(Path(directory, "report.json").read_text())["tables"]
    return {name: table["rows"] for name, table in tables.items()}


def test_report_contains_every_table_and_plot(otb, make_sequence):
    # Both show out-of-plane rotation, and only Skiing illumination variation.
    for name, frames in (("Skiing", 81), ("Bird2", 99)):
        truth = make_sequence(Path("data", name), range(1, frames + 1))
        save_mat(f"runs/{name}_Half.mat", truth * [1, 1, 1, 0.5], fps=frames)
        save_mat(f"runs/{name.lower()}_Exact_2.mat", truth.astype(np.uint8))
    result = otb("report", "data", "runs", "--out", "report")
    assert result.code == 0
    assert "OPE on 2 targets" in result.text
    assert "AUC: mean success at 21 overlap thresholds" in result.text

    tables, first_rows = read_tables("report"), (1 / 81 + 1 / 99) / 2
    auc = (10 + 10 * first_rows) / 21
    assert tables["summary"][0] == ["Exact_2", PERFECT, 1, 1, pytest.approx(10 / 11), 0, 1, None]
    assert tables["summary"][1][1:] == pytest.approx(
        [
            auc,
            1,
            first_rows,
            (5 + 5 * first_rows) / 11,
            4 - 4 * first_rows,
            (1 + first_rows) / 2,
            90,
        ]
    )
    _, difference, low, high, *_ = tables["differences"][0]
    assert difference == pytest.approx(20 / 21 - auc)
    assert (low, high) == (None, None) and "Too few targets for an interval: 2" in result.text
    assert tables["speed_by_sequence"] == [["Bird2", None, 99], ["Skiing", None, 81]]
    assert ["out-of-plane rotation", 2, PERFECT, pytest.approx(auc)] in tables["auc_by_attribute"]

    files = {path.name for path in Path("report").iterdir()}
    assert files > {
        "success.png",
        "radar.pdf",
        "precision_OPR.png",
        "frames_Skiing.jpg",
        "summary.tex",
    }
    assert "success_IV.png" not in files
    assert otb("report", "data", "runs", "--out", "report").code == 0


def test_all_result_formats_and_aliases_are_read_without_images(tmp_path):
    truth = np.tile([10.0, 20, 30, 40], (307, 1))
    save_text("anno/jogging-1.txt", truth)
    save_text("runs/got/Jogging.1.txt", truth)
    save_text("runs/got/times/Jogging.1_time.txt", truth[:, 0])
    save_text("runs/py/default/Jogging_1.txt", truth, "\t")
    save_text("runs/py/default/Jogging_1_scores.txt", truth[:, 0])
    save_text("runs/other/default/Jogging_1.txt", truth, ";")
    save_mat("runs/jogging-1_Five.mat", np.vstack([truth, truth]), len=307)
    save_mat_7_3("runs/Jogging_1_Seven_3.mat", truth)
    comparison = compare(Dataset("anno"), ["runs", "Renamed=runs/got"])
    assert comparison.errors == []
    labels = [
        "Five",
        "Seven_3",
        "got",
        "Renamed",
        "default (py/default)",
        "default (other/default)",
    ]
    assert {k: s.auc for k, s in comparison.scores().items()} == dict.fromkeys(labels, PERFECT)


def test_trackers_are_compared_on_common_targets_only(otb, dataset):
    command = ("run", dataset, "--out", "runs", "--tracker")
    otb(*command, "lab:Still")
    otb(*command, "lab:Bright", "--sequences", "Two")
    result = otb("report", dataset, "runs", "--out", "report")
    assert result.code == 0
    assert "on 1 target" in result.text
    assert "Bright lacks 2: One, Three." in result.text
    truth = Dataset(dataset)["Two"]
    assert read_tables("report")["summary"][1][1] == score(truth, [truth.truth[[0] * 30]]).auc


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda path, rows: save_mat(path, rows[:-1]), "29 boxes, but needs 30"),
        (lambda path, rows: save_mat(path, rows[[0] * 31]), "31 boxes, but needs 30"),
        (lambda path, rows: save_mat(path, rows[:0]), "Two_T.mat"),
        (lambda path, rows: save_mat(path, rows.T), "shape"),
        (lambda path, rows: save_mat(path, rows, type="Rect"), "'Rect' is unknown"),
        (lambda path, rows: save_mat(path, rows, shiftType="left"), "--protocol sre"),
        (lambda path, rows: scipy.io.savemat(path, {"boxes": rows}), "lacks 'results'"),
        (lambda path, rows: path.write_bytes(path.read_bytes()[:-9]), "truncated"),
        (lambda path, rows: save_text("runs/two_T.txt", rows), "the same result"),
    ],
)
def test_invalid_result_is_reported_and_not_scored(dataset, corrupt, message):
    data = Dataset(dataset)
    for name in data.names:
        save_mat(f"runs/{name}_T.mat", data[name].truth)
    corrupt(Path("runs/Two_T.mat"), data["Two"].truth)
    comparison = compare(data, ["runs"])
    assert comparison.common_names == ["One", "Three"]
    assert message in comparison.errors[0]


def test_truncated_mat_file_raises():
    path, rows = Path("cut.mat"), np.ones((5, 4))
    for save in (save_mat, lambda *given: save_mat(*given, compressed=True), save_mat_7_3):
        save(path, rows)
        complete = path.read_bytes()
        for length in range(0, len(complete), len(complete) // 40):
            path.write_bytes(complete[:length])
            with pytest.raises(InputError, match=r"cut\.mat"):
                matfiles.read_result(path)


@pytest.mark.parametrize("save", [lambda *given: save_mat(*given, compressed=True), save_mat_7_3])
def test_uncompressed_size_limit_is_enforced(monkeypatch, save):
    monkeypatch.setattr(matfiles, "MAX_FILE_BYTES", 10_000)
    save("large.mat", np.ones((1000, 4)))
    with pytest.raises(InputError, match="limit"):
        matfiles.read_result(Path("large.mat"))


def test_wrong_protocol_and_mixed_settings_fail_the_report(otb, dataset):
    command = ("run", dataset, "--tracker", "lab:Still", "--out")
    otb(*command, "a")
    otb(*command, "b", "--set", "step=1")
    result = otb("report", dataset, "a", "--out", "report", "--protocol", "tre")
    assert result.code == 1
    assert "20 run(s), not 1" in result.text
    shutil.copy("b/Two_Still.mat", "a")
    result = otb("report", dataset, "a", "--out", "report")
    assert result.code == 1
    assert "Two_Still.mat was made with step 1, not unset" in result.text


def test_names_are_escaped_in_every_output(otb, make_sequence):
    name, label = "a$^$ & b's_1", "_<b>$\\x{$"
    save_text(f"runs/{name}.txt", make_sequence(Path("data", name)))
    shutil.copytree("runs", "=cmd")
    assert otb("report", "data", f"{label}=runs", "./=cmd", "--out", "report").code == 0
    assert "<b>" not in Path("report/index.html").read_text(encoding="utf-8")
    assert r"a\$\textasciicircum{}\$ \& b's\_1" in Path("report/auc_by_sequence.tex").read_text()
    header, _ = csv.reader(Path("report/auc_by_sequence.csv").read_text().splitlines())
    assert header == ["Sequence", label, "'=cmd"]


def test_sweep_equals_separate_runs_and_excludes_an_invalid_sequence(otb, dataset):
    (dataset / "Two/img/0003.png").write_text("")
    varied = ("--vary", "padding=1.0,1.8", "--vary", "max_nodes=2", "--set", "frames_per_node=2")
    result = otb("sweep", dataset, "--out", "sweep", *varied)
    assert result.code == 1
    assert "0003.png" in result.text

    rows, data = read_tables("sweep")["sweep"], Dataset(dataset)
    for row, change in zip(
        rows, [{"padding": 1.0}, {"padding": 1.8}, {"max_nodes": 2}], strict=True
    ):
        tracker = create("tgmcf", frames_per_node=2, **change)
        scores = [evaluate(data[name], lambda t=tracker: t) for name in ("One", "Three")]
        assert row[2:4] == pytest.approx(np.mean([(s.acle, s.aor) for s in scores], axis=0))
    assert "--force" in otb("sweep", dataset, "--out", "sweep", "--vary", "padding=2").text


def test_default_sweep_varies_the_papers_settings(otb, dataset, make_sequence):
    make_sequence(dataset / "Tiger2", range(1, 366))
    assert "TGMCF on Tiger2" in otb("sweep", dataset, "--out", "sweep").text
    settings = {row[0] for row in read_tables("sweep")["sweep"]}
    assert settings == {"padding", "kernel_sigma", "max_nodes", "threshold", "frames_per_node"}
    assert Path("sweep/sweep.png").exists()
