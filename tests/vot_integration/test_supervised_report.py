import csv
import json
import math
import shutil

import numpy as np
import pytest
from vot.analysis.supervised import compute_eao_curve
from vot.region import Rectangle, Special
from vot.region.io import write_trajectory

from vot_integration import scoring
from vot_integration.measures import supervised
from vot_integration.scoring import score_workspace

EXACT, HALF, QUARTER = "0,0,20,20", "0,0,20,10", "0,0,10,10"
# Long: 10 frames of burn-in, 4 at 1, a failure, 4 skipped, 10 of burn-in, 11 at 1/2.
LONG = ["1", *[EXACT] * 13, "2", *["0"] * 4, "1", *[HALF] * 20]
SHORT = ["1", *[QUARTER] * 19]


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def get_run_path(root, sequence, tracker="good", run=1):
    return root / "results" / tracker / "baseline" / sequence / f"{sequence}_{run:03d}.txt"


def read_table(root, name):
    report = json.loads((root / "reports/tgmcf-baseline/report.json").read_text())
    columns, rows = (report["tables"][name][key] for key in ("columns", "rows"))
    return {row[0]: dict(zip(columns[1:], row[1:], strict=True)) for row in rows}


@pytest.fixture
def root(tmp_path):
    """Annotations and one tracker's results, with no configuration and no images."""
    write_lines(tmp_path / "sequences/long/groundtruth.txt", [EXACT] * 40)
    write_lines(tmp_path / "sequences/long/occlusion.label", [1] * 15)
    write_lines(tmp_path / "sequences/short/groundtruth.txt", [EXACT] * 20)
    write_lines(get_run_path(tmp_path, "long"), LONG)
    write_lines(get_run_path(tmp_path, "short"), SHORT)
    return tmp_path


def test_averaging_rules_match_closed_form_values(root, run_tgmcf_vot):
    write_lines(
        get_run_path(root, "short").with_name("short_001_time.value"), [0.02, "", 0.005, 0.005]
    )
    long, pooled, untagged = 9.5 / 15, 12 / 25, 8 / 21

    assert run_tgmcf_vot("report", root).exit_code == 0

    assert read_table(root, "summary")["good"] == pytest.approx(
        {"Accuracy": (long + 0.25) / 2, "Mean failures": 0.5, "Failures": 1}
        | {"EAO": None, "Speed (fps)": 100}
    )
    assert list(read_table(root, "averages")["good"].values()) == pytest.approx(
        [(40 * long + 20 * 0.25) / 60, pooled, 40 / 60]
    )
    assert read_table(root, "accuracy_per_tag")["good"] == pytest.approx(
        {"empty": untagged, "occlusion": 1, "Mean": (untagged + 1) / 2}
        | {"Weighted mean": (45 * untagged + 15) / 60, "Pooled": pooled}
    )
    assert list(read_table(root, "failures_per_tag")["good"].values()) == [0, 1, 0.5, 0.25, 1]


def test_runs_are_averaged_and_scores_are_not_cached(root, run_tgmcf_vot):
    run_tgmcf_vot("report", root)
    second = [Special(1), *[Rectangle(0, 0, 20, 20)] * 18, Special(2)]
    write_trajectory(str(get_run_path(root, "short", run=2).with_suffix(".bin")), second)

    assert run_tgmcf_vot("report", root, "--only", "short").exit_code == 0

    summary = read_table(root, "summary")["good"]
    assert (summary["Accuracy"], summary["Failures"]) == (0.625, 0.5)


@pytest.mark.parametrize(
    ("frames", "eao", "note"),
    [
        (20, None, "blank (longest run: 19) for good"),
        (200, 0.25, "over only 108 to 199 for good"),
        (400, 0.25, "over runs of 108 to 371 frames."),
    ],
)
def test_report_states_effective_eao_range(root, run_tgmcf_vot, frames, eao, note):
    write_lines(root / "sequences/short/groundtruth.txt", [EXACT] * frames)
    write_lines(get_run_path(root, "short"), ["1", *[QUARTER] * (frames - 1)])
    assert note in run_tgmcf_vot("report", root, "--only", "short").output
    assert read_table(root, "summary")["good"]["EAO"] == eao


def test_regions_are_clipped_to_known_image_size(root):
    write_lines(root / "sequences/short/sequence", ["width=10", "height=20"])
    assert score_workspace(root).scores["good"].sequences["short"].accuracy == 0.5


@pytest.mark.parametrize("seed", range(5))
def test_eao_curve_matches_toolkit(seed):
    random = np.random.default_rng(seed)
    results, segments, successes = [], [], []
    for _ in range(4):
        codes, overlaps = [], []
        for has_failed in [True] * random.integers(3) + [random.random() < 0.3]:
            segments.append([0.0, *random.random(random.integers(60))])
            successes.append(not has_failed)
            codes += [1] + [-1] * (len(segments[-1]) - 1) + [2, 0] * has_failed
            overlaps += [math.nan, *segments[-1][1:]] + [math.nan] * 2 * has_failed
        results.append(supervised.SequenceResult(None, np.array([codes]), np.array([overlaps]), []))

    expected = compute_eao_curve(segments, [1] * len(segments), successes)
    np.testing.assert_allclose(supervised.compute_eao_curve(results), expected, atol=1e-6)


@pytest.mark.parametrize(
    "reformat",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", "; "),
        lambda text: text.replace(",", "  "),
        lambda text: "Run 1 of 3\n\nx,y,w,h\n" + text.replace("\n", "\n\n"),
        lambda text: text.replace("1\n", "1,,,\n").replace("2\n", "2,,,\n"),
        lambda text: text.replace("\n2\n0\n", "\nNaN,NaN,NaN,-2\nNaN,NaN,NaN,0\n"),
    ],
)
def test_file_format_variants_give_equal_scores(root, reformat):
    expected = score_workspace(root).scores["good"]
    for path in (get_run_path(root, "long"), root / "sequences/long/groundtruth.txt"):
        path.write_bytes(reformat(path.read_text()).encode())
    actual = score_workspace(root).scores["good"]
    assert (actual.sequences, actual.tags) == (expected.sequences, expected.tags)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (None, "No results for 1 sequence(s): short"),
        ([], "expected 20 frames, found 0"),
        (SHORT[:-1], "expected 20 frames, found 19"),
        ([*SHORT, QUARTER], "expected 20 frames, found 21"),
        ([*SHORT[:-1], "0,0,10"], "line 20"),
        ([*SHORT[:-1], "0,0,ten,10"], "line 20"),
        ([*SHORT[:-1], "0,5;0,5;10,5;10,5"], "decimal commas"),
        ([*SHORT[:-1], "#N/A,0,10,10"], "line 20"),
        ([*SHORT[:-1], "0,0,inf,10"], "line 20"),
        ([*SHORT[:-1], "m0,0,2,2,1,900"], "line 20"),
        ([*SHORT[:-1], "nan,nan,nan,nan"], "line 20"),
        ([*SHORT[:10], *["0"] * 10], "line 11"),
        ([QUARTER] * 20, "A run starts with 1"),
    ],
)
def test_invalid_results_are_reported_and_other_trackers_scored(
    root, run_tgmcf_vot, lines, message
):
    shutil.copytree(root / "results/good", root / "results/bad")
    get_run_path(root, "short", "bad").unlink()
    if lines is not None:
        write_lines(get_run_path(root, "short", "bad"), lines)

    result = run_tgmcf_vot("report", root)

    assert result.exit_code == 1
    assert "vot evaluate" not in result.output  # It is not registered, so that cannot help.
    assert "bad is not scored" in result.output and message in result.output
    assert list(read_table(root, "summary")) == ["good"]


@pytest.mark.parametrize("byte_count", [0, 3, 40])
def test_truncated_binary_run_is_not_scored(root, byte_count):
    path = get_run_path(root, "short", run=2).with_suffix(".bin")
    write_trajectory(str(path), [Special(1), *[Rectangle(0, 0, 20, 20)] * 19])
    path.write_bytes(path.read_bytes()[:byte_count])
    scored = score_workspace(root)
    assert not scored.scores and "short_002.bin" in scored.problems["good"][0]


def test_tracker_without_results_is_not_an_error(root, run_tgmcf_vot):
    (root / "results/idle/baseline").mkdir(parents=True)
    write_lines(root / "trackers.ini", ["[unused]", "command = nothing"])
    assert run_tgmcf_vot("report", root).exit_code == 0
    assert run_tgmcf_vot("report", root, "unknown").exit_code == 1


def test_tracker_names_are_escaped_in_every_format(root, run_tgmcf_vot):
    name = "=a_b [red]<i>$x^$ & 5%"
    (root / "results/good").rename(root / "results" / name)

    result = run_tgmcf_vot("report", root, "--out", root / "out")

    assert result.exit_code == 0 and name in result.output
    page = (root / "out/index.html").read_text()
    assert "&lt;i&gt;" in page and "[red]<i>" not in page
    assert r"=a\_b" in (root / "out/summary.tex").read_text()
    assert list(csv.reader((root / "out/summary.csv").read_text().splitlines()))[1][0] == f"'{name}"
    assert (root / "out/accuracy_robustness.png").stat().st_size > 0


def test_export_converts_binary_results_to_text(root, run_tgmcf_vot):
    path = get_run_path(root, "short")
    path.unlink()
    write_trajectory(str(path.with_suffix(".bin")), [Special(1), *[Rectangle(0, 0, 10, 10)] * 19])

    assert run_tgmcf_vot("export", root, "--out", root / "results/text").exit_code == 1
    assert run_tgmcf_vot("export", root, "--out", root / "text").exit_code == 0

    first, *rest = (root / "text/good/baseline/short/short_001.txt").read_text().split()
    assert first == "1"
    assert np.loadtxt(rest, delimiter=",").tolist() == [[0, 0, 10, 10]] * 19


def test_published_staple_results_match_reference_scores(real_data, tmp_path, run_tgmcf_vot):
    assert (
        run_tgmcf_vot("init", tmp_path, "--sequences", real_data / "annotations/vot2015").exit_code
        == 0
    )
    (tmp_path / "results/Staple").symlink_to(real_data / "published/vot2015/Staple")

    assert run_tgmcf_vot("report", tmp_path).exit_code == 0

    def read_row(name):
        return list(read_table(tmp_path, name)["Staple"].values())

    assert read_row("summary")[:4] == pytest.approx([0.557, 1.333, 80, 0.290], abs=0.003)
    assert read_row("averages") == pytest.approx([0.571, 0.575, 1.385], abs=0.003)
    assert read_row("accuracy_per_tag") == pytest.approx(
        [0.567, 0.618, 0.715, 0.526, 0.518, 0.522, 0.578, 0.566, 0.575], abs=0.003
    )
    assert read_row("failures_per_tag") == pytest.approx(
        [37, 14, 5, 36, 20, 16, 21.33, 24.95, 80], abs=6e-3
    )


def test_parallel_scoring_matches_expected_scores(root, monkeypatch):
    for tracker, rows in {"half": [HALF] * 19, "short": [HALF], "whole": [EXACT] * 19}.items():
        write_lines(get_run_path(root, "long", tracker), LONG)
        write_lines(get_run_path(root, "short", tracker), ["1", *rows])
    monkeypatch.setattr(scoring, "_FRAMES_PER_PROCESS", 1)
    monkeypatch.setattr(scoring.joblib, "cpu_count", lambda: 3)

    scored = score_workspace(root)

    accuracies = {name: each.sequences["short"].accuracy for name, each in scored.scores.items()}
    assert accuracies == pytest.approx({"good": 0.25, "half": 0.5, "whole": 1})
    assert list(scored.traces) == list(accuracies)
    assert "expected 20 frames, found 2" in scored.problems["short"][0]


def test_out_of_range_rectangle_error_has_line_number(root):
    write_lines(get_run_path(root, "short"), [*SHORT[:-1], "0,0,1e9,10"])
    [problem] = score_workspace(root).problems["good"]
    assert "line 20" in problem and "within 10,000,000" in problem
