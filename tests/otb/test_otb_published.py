"""Checks against OTB's own annotations and against files that MATLAB wrote."""

import csv
import json
import shutil

import numpy as np
import pytest
import scipy.io

from otb_wrapper.catalogue import get_matlab_name
from otb_wrapper.comparison import compare
from otb_wrapper.dataset import Dataset
from otb_wrapper.matfiles import encode_result, read_result
from otb_wrapper.protocols import SHIFT_TYPES, Run, get_protocol, perturb_box


@pytest.fixture
def annotations(real_data):
    return Dataset(real_data / "annotations/otb")


def read_tsv(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def test_tre_starts_of_all_targets(real_data, annotations):
    rows = read_tsv(real_data / "annotations/otb/tre_start_frames.tsv")
    assert len(rows) == 100
    for row in rows:
        target = annotations[row["name"]]
        starts = [
            str(target.first_frame + start) for start in target.get_start_rows(get_protocol("tre"))
        ]
        assert ",".join(starts) == row["start_frames"], target.name


def test_names_in_the_stock_toolkit(real_data):
    for row in read_tsv(real_data / "annotations/otb/sequences.tsv"):
        assert get_matlab_name(row["name"]) == (row["toolkit_v1_name"] or row["name"])


def test_published_results_give_the_published_scores_and_matlabs_curves(real_data, annotations):
    pytest.importorskip("h5py")  # For ECO-HC's files.
    comparison = compare(annotations, [real_data / "published/otb"])
    assert (len(comparison.common_names), comparison.errors) == (100, [])
    scores = {k: f"{s.auc:.3f} / {s.precision:.3f}" for k, s in comparison.scores().items()}
    assert scores["KCF"] == "0.477 / 0.696"
    assert scores["ECO-HC"] == "0.643 / 0.856"
    assert scores["MDNet"] == "0.678 / 0.909"

    samples = real_data / "published/otb_format_samples"
    stored = scipy.io.loadmat(samples / "perfplot_curves_OPE_OTB100.mat", squeeze_me=True)
    order = (samples / "perfplot_curves_sequence_order.txt").read_text().split()
    trackers = {tracker.label: tracker for tracker in comparison.trackers}
    for label in ("MDNet", "SRDCFdecon", "Staple", "LCT", "KCF"):
        row = list(stored["nameTrkAll"]).index(label)
        for column, name in enumerate(order):
            actual = trackers[label].results[annotations.find_name(name)].score
            for curve in ("success_curve", "precision_curve"):
                expected = stored[curve][row, column]
                assert getattr(actual, curve) == pytest.approx(expected, abs=1e-12), (label, name)


@pytest.mark.parametrize("protocol", ["sre", "tre"])
def test_mat_files_match_matlabs_in_octave(real_data, annotations, tmp_path, octave, protocol):
    sample = real_data / f"published/otb_format_samples/{protocol.upper()}/Tiger1_C-COT.mat"
    target, tracks = annotations["Tiger1"], read_result(sample).tracks
    runs = [Run(row, target.truth[row]) for row in target.get_start_rows(get_protocol(protocol))]
    if protocol == "sre":
        runs = [Run(5, perturb_box(target.truth[5], s, (640, 480)), s) for s in SHIFT_TYPES]
    assert np.array_equal([run.box for run in runs], [track.boxes[0] for track in tracks])

    (tmp_path / "theirs.mat").write_bytes(sample.read_bytes())
    (tmp_path / "ours.mat").write_bytes(encode_result(target, runs, tracks, {"format": 1}))
    code = """
        ours = load('ours.mat'); theirs = load('theirs.mat');
        assert(fieldnames(ours), {'results'});
        assert(class(ours.results), 'cell'); assert(size(ours.results), size(theirs.results));
        for k = 1:numel(theirs.results)
            for name = fieldnames(theirs.results{k})'
                mine = ours.results{k}.(name{1}); other = theirs.results{k}.(name{1});
                assert(class(mine), class(other)); assert(mine, other);
            end
        end
        disp(k)
    """
    assert int(octave(code, tmp_path)) == len(runs)


def test_tre_file_also_serves_as_ope(real_data, annotations):
    directory = real_data / "published/otb_format_samples/TRE"
    for protocol, runs in (("tre", 20), ("ope", 1)):
        comparison = compare(annotations, [directory], protocol)
        assert comparison.common_names == ["Football1", "Tiger1"]
        assert len(comparison.trackers[0].results["Tiger1"].tracks) == runs


def test_real_frames_from_run_to_report(real_data, otb, tmp_path):
    assert otb("run", real_data / "sample/otb", "--out", tmp_path / "runs").code == 0
    assert otb("report", real_data / "sample/otb", tmp_path / "runs", "--out", tmp_path).code == 0
    tables = json.loads((tmp_path / "report.json").read_text())["tables"]
    assert dict(tables["precision_by_sequence"]["rows"])["Man"] > 0.9
    assert (tmp_path / "frames_Football1.jpg").exists()


def test_arcf_has_the_scores_of_uav123s_toolkit(real_data, tmp_path):
    shutil.copytree(real_data / "annotations/uav123", tmp_path / "anno/UAV123")
    comparison = compare(Dataset(tmp_path), [real_data / "published/uav123"])
    assert (len(comparison.common_names), comparison.errors) == (123, [])
    score = comparison.scores()["ARCF"]
    assert (score.auc, score.precision) == pytest.approx((0.4680, 0.6712), abs=5e-5)
