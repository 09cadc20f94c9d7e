import numpy as np
import pytest
from scipy.io import loadmat

import tgmcf
from otb_wrapper.dataset import load_targets
from otb_wrapper.metrics import mean_score
from otb_wrapper.tracking import evaluate, track_target


@pytest.mark.parametrize("sequence", ["Crossing", "Football1", "Freeman1", "Man"])
def test_kcf_matches_the_published_displacements(real_data, sequence):
    [target] = load_targets(real_data / "sample" / "otb", [sequence])
    [track] = track_target(target, lambda: tgmcf.create("kcf"))
    path = real_data / "published" / "otb" / "KCF" / f"{sequence}_KCF.mat"
    published = loadmat(path, simplify_cells=True)["results"]["res"].astype(float)
    same = np.isclose(track.boxes - track.boxes[0], published - published[0], atol=0.01).all(axis=1)
    assert same.mean() > 0.95


def test_plus_has_a_higher_auc_than_tgmcf_on_the_samples(real_data):
    targets = load_targets(real_data / "sample" / "otb")

    def auc(name):
        return mean_score(evaluate(target, lambda: tgmcf.create(name)) for target in targets).auc

    assert auc("tgmcf-plus") > auc("tgmcf") > 0.55
