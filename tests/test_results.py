"""The docs match the measurements, and the measuring code reproduces known values."""

import importlib
import re

import cv2
import numpy as np
import pytest

import tgmcf
from benchmarks import publish, tables
from otb_wrapper.dataset import load_targets
from tgmcf.data import measurements
from tgmcf.evaluation.metrics import compute_bootstrap_interval

RECORDS = measurements()


@pytest.mark.parametrize("page", publish.PAGES, ids=lambda page: page.name)
def test_page_tables_match_the_measurements(page):
    text = page.read_text(encoding="utf-8")
    assert publish.regenerate_tables(text, RECORDS) == text


def test_stale_table_is_replaced_and_nothing_else():
    page = "Before\n<!-- measured: machine -->\nstale\n<!-- end -->\nAfter"
    records = {"run": {"part": "speed", "version": "1.0", "machine": "one core"}}
    table = "\n| Parts | Version | Machine |\n|---|---|---|\n| speed | 1.0 | one core |\n\n"
    assert publish.regenerate_tables(page, records) == page.replace("stale\n", table)


def test_parts_of_one_version_were_measured_with_the_same_code():
    runs = [record for record in RECORDS.values() if "code" in record]
    assert {run["part"] for run in runs} == {record["part"] for record in RECORDS.values()}
    versions = {run["version"] for run in runs}
    assert len({(run["version"], run["code"]) for run in runs}) == len(versions), runs
    assert "dev" in tgmcf.__version__ or versions == {tgmcf.__version__}


def compute_lead_sign(name, baseline_name, set_name):
    """1 or -1 if the interval supports a difference, and else 0."""
    differences = tables.get_aucs(RECORDS[name], set_name) - tables.get_aucs(
        RECORDS[baseline_name], set_name
    )
    return int(np.sign(compute_bootstrap_interval(differences)).mean())


def test_intervals_support_the_documented_claims():
    for name, expected in ("tgmcf-plus", [0, 0]), ("tgmcf-net", [1, 1]):
        assert [compute_lead_sign(name, tables.NANO, each) for each in tables.SET_NAMES] == expected
        assert compute_lead_sign(f"Crowd, {name}", f"Crowd, {tables.NANO}", "crowd") == 1
    assert compute_lead_sign("tgmcf", "kcf", "otb") == 0


def test_gain_pairs_targets_by_name_and_is_bold_only_if_significant():
    baseline = {"otb": {"a": 0.1, "b": 0.5}}
    assert (
        tables.format_gain({"otb": {"b": 0.6, "a": 0.4}}, baseline, "otb")
        == "**+0.200** (+0.100 to +0.300)"
    )
    assert (
        tables.format_gain({"otb": {"a": 0.4, "b": 0.4}}, baseline, "otb")
        == "+0.100 (−0.100 to +0.300)"
    )


@pytest.mark.parametrize(
    ("target", "end"),
    [
        ({}, "2 s"),
        ({"most": 2}, "(at most 2)"),
        ({"most": 1}, "(at most 1: MISSED)"),
        ({"least": 1}, "(at least 1)"),
        ({"least": 3}, "(at least 3: MISSED)"),
    ],
)
def test_missed_target_is_marked(target, end):
    assert tables.format_with_target({"name": "Start", "value": 2, "unit": "s", **target}).endswith(
        end
    )


class Still:
    def init(self, frame, box):
        self.box, self.updates = box, 0

    def update(self, frame):
        self.updates += 1
        return None if self.updates == 2 else self.box


def test_one_pass_scores_match_a_manual_calculation(tmp_path):
    pytest.importorskip("vot")
    from benchmarks.accuracy import run_one_pass, summarize_flags

    (tmp_path / "Walk/img").mkdir(parents=True)
    for number in range(1, 6):
        cv2.imwrite(str(tmp_path / f"Walk/img/{number:04}.jpg"), np.zeros((99, 99), np.uint8))
    # Found, found, gone away, a third of overlap, and out of view.
    truth = "1,1,20,20\n1,1,20,20\n61,1,20,20\n11,1,20,20\n0,0,0,0\n"
    (tmp_path / "Walk/groundtruth_rect.txt").write_text(truth)

    [tracked] = run_one_pass(load_targets(tmp_path)[0], {"still": Still}, start_count=1)["still"]

    assert (tracked.auc, tracked.precision) == pytest.approx(((20 + 20 + 0 + 7) / 21 / 4, 0.75))
    assert tracked.ious == pytest.approx([1, 1, 0, 1 / 3, 0])
    assert summarize_flags(tracked.ious, tracked.lost) == {
        "flagged_off": 0.5,
        "flagged_on": 0,
        "unflagged_misses": 0.2,
    }
    assert len(tracked.seconds) == 4


@pytest.fixture
def calibration():
    pytest.importorskip("vot")
    return importlib.import_module("benchmarks.calibration")


def test_logistic_regression_recovers_known_weights(calibration):
    rng = np.random.default_rng(0)
    inputs = rng.normal((3, -1, 0), (1, 5, 0.5), (50_000, 3))
    labels = rng.logistic(size=len(inputs)) < inputs @ (1, -0.2, 0) - 2
    weights, bias = calibration.fit_logistic_regression(inputs, labels, np.array([1, 0, 0]))
    assert [*weights, bias] == pytest.approx([1, -0.2, 0, -2], abs=0.08)
    constrained, _ = calibration.fit_logistic_regression(inputs, labels, np.array([1, 1, 0]))
    assert constrained[1] == 0 and constrained[0] > 0.5
    signs, minimums = np.array([1, 0, -1]), np.array([0, 0, 0.5])
    assert calibration.fit_logistic_regression(inputs, labels, signs, minimums)[0][
        2
    ] == pytest.approx(-0.5)


def test_held_out_confidence_does_not_use_its_own_fold(calibration):
    """The cue has opposite meanings in the two folds, so each is predicted the wrong way round."""
    cues, folds = np.tile([0.0, 1], 50), np.repeat([0, 1], 50)
    inputs = np.column_stack([cues, 0 * cues, 0 * cues])[..., np.newaxis].repeat(3, axis=2)
    samples = calibration.Samples(
        ["size", "cut", "contrast"], inputs, abs(cues - folds), folds, None
    )
    assert ((calibration.predict_held_out(samples, [[0], [1]]) > 0.5) != samples.ious).all()


def test_calibration_error_matches_a_manual_calculation(calibration):
    summary = calibration.summarize_calibration(
        np.array([0.1, 0.1, 0.9, 1]), np.array([0, 0.2, 1, 1])
    )
    assert summary["calibration_error"] == pytest.approx(0.5 * 0.4 + 0.5 * 0.05)
    assert summary["reliability"] == [[0.1, 0.5, 2], [0.95, 1, 2]]


def test_release_has_one_version():
    citation, changelog = (
        (publish.ROOT / name).read_text("utf-8") for name in ("CITATION.cff", "CHANGELOG.md")
    )
    released = re.search(r"^## (\d\S*)", changelog, re.MULTILINE)[1]
    assert f"\nversion: {released}\n" in citation
    assert tgmcf.__version__ == released or "dev" in tgmcf.__version__
