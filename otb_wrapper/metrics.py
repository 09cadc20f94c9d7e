"""Score runs by the rule of their target's benchmark."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from otb_wrapper.dataset import Target
from otb_wrapper.protocols import get_protocol
from tgmcf.evaluation.metrics import Score, center_error, mean_score, overlap
from tgmcf.evaluation.scoring import score_runs

__all__ = ["Score", "center_error", "mean_score", "overlap", "score"]


def score(target: Target, runs: Sequence[ArrayLike], protocol: str = "ope") -> Score:
    """Score one target. `runs` has each run's 1-based boxes, and their frames are pooled."""
    return score_runs(target, runs, get_protocol(protocol))
