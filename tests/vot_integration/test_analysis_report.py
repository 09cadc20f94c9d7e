"""Multistart, long-term and VOTS reports, against values that follow from the definitions."""

import json
import math
import re

import pytest

from vot_integration.scoring import score_workspace

EXACT, HALF, DISJOINT = "10,10,20,20", "10,10,20,10", "60,60,20,20"
EMPTY, EMPTY_MASK, MASK = "0,0,0,0", "m0,0,0,0,0", "m10,10,20,20,0,400"


@pytest.fixture
def create_workspace(tmp_path, write_lines):
    """Write a workspace without images. Keys of `files` are relative to its root."""

    def write_workspace(stack_name, files):
        write_lines(tmp_path / "config.yaml", [f"stack: {stack_name}"])
        for name, lines in files.items():
            write_lines(tmp_path / name, lines)
        return tmp_path

    return write_workspace


@pytest.fixture
def long_term_workspace(create_workspace):
    """The target is absent in 10 of 40 frames. The tracker drifts, at a low confidence, in 22."""
    return create_workspace(
        "vot2022/longterm",
        {
            "sequences/s/groundtruth.txt": [EXACT] * 18 + ["nan,nan,nan,nan"] * 10 + [EXACT] * 12,
            "results/t/longterm/s/s_001.txt": ["1"] + [HALF] * 17 + [DISJOINT] * 22,
            "results/t/longterm/s/s_001_confidence.value": [""] + [0.9] * 17 + [0.1] * 22,
        },
    )


def read_tables(root, experiment):
    report = json.loads((root / f"reports/tgmcf-{experiment}/report.json").read_text())
    return {
        name: [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]
        for name, table in report["tables"].items()
    }


def test_long_term_report_uses_best_confidence_threshold(long_term_workspace, run_tgmcf_vot):
    assert run_tgmcf_vot("report", long_term_workspace).exit_code == 0
    tables = read_tables(long_term_workspace, "longterm")
    precision, recall = 0.5, 17 * 0.5 / 30
    f_score = 2 * precision * recall / (precision + recall)
    assert tables["summary"][0] == pytest.approx(
        {"Tracker": "t", "F-score": f_score, "Precision": precision, "Recall": recall}
        | {"Speed (fps)": None}
    )
    assert tables["worst"] == [
        {"Sequence": "s", "F-score": pytest.approx(f_score), "Lost at": "29"}
    ]
    plots = (long_term_workspace / "reports/tgmcf-longterm").glob("*.png")
    assert {path.stem for path in plots} == {"precision_recall", "f_score"}


@pytest.mark.parametrize(
    ("lines", "message"),
    [([0.5] * 39, "expected 40 lines, found 39"), (["0,5"] * 40, "line 1: expected a number")],
)
def test_invalid_confidence_file_is_reported(long_term_workspace, write_lines, lines, message):
    write_lines(long_term_workspace / "results/t/longterm/s/s_001_confidence.value", lines)
    assert message in score_workspace(long_term_workspace).problems["t"][0]


def test_multistart_scores_and_backward_failure_frame(create_workspace):
    root = create_workspace(
        "vot2022/shorttermbox",
        {
            "sequences/s/groundtruth.txt": [EXACT] * 30,
            "sequences/s/anchor.value": [0] * 20 + [1] + [0] * 8 + [-1],
            "results/t/baseline/s/s_00000020.txt": ["1"] + [EXACT] * 9,
            "results/t/baseline/s/s_00000029.txt": ["1"] + [HALF] * 11 + [DISJOINT] * 18,
        },
    )
    scored = score_workspace(root)
    measures, trace = scored.scores["t"].measures, scored.traces["t"]["s"]
    assert measures["robustness"] == pytest.approx((10 + 12) / 40)
    assert measures["accuracy"] == pytest.approx((9 + 5.5) / 22)
    assert trace.failure_indices == [29 - 12]
    assert trace.overlaps[16:20].tolist() == [0, 0, 0.5, 0.5]

    (root / "results/t/baseline/s/s_00000020.txt").unlink()
    assert "No results for 1 sequence" in score_workspace(root).problems["t"][0]


def test_multistart_tracker_that_fails_immediately_scores_zero(create_workspace):
    files = {
        "sequences/s/groundtruth.txt": [EXACT] * 30,
        "sequences/s/anchor.value": [1],
        "results/t/baseline/s/s_00000000.txt": ["1"] + [DISJOINT] * 29,
    }
    measures = score_workspace(create_workspace("vot2022/rgbd", files)).scores["t"].measures
    assert measures == {"eao": 0, "accuracy": 0, "robustness": 0}


def test_vots_scores_absence_and_ignore_masks_per_object(create_workspace, run_tgmcf_vot):
    root = create_workspace(
        "vots2023",
        {
            "sequences/s/groundtruth_a.txt": [MASK] * 8 + [EMPTY_MASK] * 12,
            "sequences/s/groundtruth_b.txt": [MASK] * 20,
            "sequences/s/groundtruth__ignore.txt": [EMPTY_MASK] * 19 + ["m10,20,20,10,0,200"],
            "results/t/baseline/s/s_a_001.txt": ["1"] + [EXACT] * 10 + [EMPTY] * 9,
            "results/t/baseline/s/s_b_001.txt": ["1"] + [EMPTY] * 4 + [DISJOINT] * 5 + [HALF] * 10,
        },
    )
    assert run_tgmcf_vot("report", root).exit_code == 0
    tables = read_tables(root, "baseline")
    # The initial frame counts as IoU 0 and as a reported absence. The last ignores half of b.
    quality_a, quality_b = (7 + 9) / 20, (9 * 0.5 + 1) / 20
    expected = {"Quality": (quality_a + quality_b) / 2, "Robustness": (7 / 8 + 10 / 20) / 2}
    expected |= {"NRE": (1 / 8 + 5 / 20) / 2, "DRE": 5 / 20 / 2, "ADQ": 9 / 12}
    assert {key: tables["summary"][0][key] for key in expected} == pytest.approx(expected)
    assert [(row["Sequence"], row["Quality"]) for row in tables["worst"]] == [
        ("s/b", pytest.approx(quality_b)),
        ("s/a", pytest.approx(quality_a)),
    ]


@pytest.mark.parametrize("stack_name", ["vot2015/rgb", "otb100"])
def test_summary_bolds_best_score_but_no_speed(create_workspace, run_tgmcf_vot, stack_name):
    """VOT results do not record their machine, so their speeds are not comparable."""
    files = {"sequences/s/groundtruth.txt": [EXACT] * 20}
    for name, region, seconds in (("exact", EXACT, 0.04), ("fast", HALF, 0.004)):
        files[f"results/{name}/baseline/s/s_001.txt"] = ["1"] + [region] * 19
        files[f"results/{name}/baseline/s/s_001_time.value"] = [seconds] * 20
    root = create_workspace(stack_name, files)
    assert run_tgmcf_vot("report", root).exit_code == 0
    latex = (root / "reports/tgmcf-baseline/summary.tex").read_text()
    exact, fast = (line.split(" & ") for line in re.findall(r"^(?:exact|fast) .*", latex, re.M))
    assert exact[1].startswith(r"\textbf{")
    assert (exact[-1], fast[-1]) == (r"25 \\", r"250 \\")


def test_withheld_ground_truth_is_not_scored(create_workspace, run_tgmcf_vot, write_lines):
    root = create_workspace(
        "vots2023",
        {
            "sequences/s/sequence": ["length=11"],
            "sequences/s/groundtruth_1.txt": [MASK],
            "results/t/baseline/s/s_001.txt": ["1"] + [EXACT] * 7 + [EMPTY] * 3,
        },
    )
    result = run_tgmcf_vot("report", root)
    assert result.exit_code == 0 and "only the initial regions" in result.output
    assert read_tables(root, "baseline")["summary"] == [
        {"Tracker": "t", "Reported absent": 0.3, "Speed (fps)": None}
    ]
    assert all(map(math.isnan, score_workspace(root).traces["t"]["s"].overlaps))
    page = (root / "reports/tgmcf-baseline/index.html").read_text()
    assert "Confidence over time" in page and "Reported absent: the fraction" in page
    assert not re.search('IoU|worst sequence|class="overlap"|computed by', page)

    write_lines(root / "sequences/u/groundtruth_1.txt", [MASK] * 4)
    write_lines(root / "results/t/baseline/u/u_001.txt", ["1"] + [EXACT] * 3)
    assert run_tgmcf_vot("report", root).exit_code == 0
    tables = read_tables(root, "baseline")
    assert tables["summary"][0]["Quality"] == 0.75
    assert [row["Sequence"] for row in tables["worst"]] == ["u", "s"]


@pytest.mark.parametrize(
    ("stack_name", "names"),
    [
        ("vot2015", ["s_001", "s_002", "s_003"]),
        ("vot2022/rgbd", ["s_00000000"]),
        ("vots2023", ["s_001"]),
    ],
)
def test_pack_rejects_truncated_run(
    tmp_path, source, run_tgmcf_vot, write_lines, stack_name, names
):
    write_lines((source / "glide").rename(source / "s") / "anchor.value", [1])
    run_tgmcf_vot("init", tmp_path, "--sequences", source / "s", "--stack", stack_name)
    for row_count, exit_code in [(5, 1), (19, 0)]:
        for name in names:
            write_lines(tmp_path / f"results/kcf/baseline/s/{name}.txt", [1, *[EXACT] * row_count])
        result = run_tgmcf_vot("pack", tmp_path, "kcf")
        assert result.exit_code == exit_code
        assert ("expected 20 frames, found 6" in result.output) == bool(exit_code)
