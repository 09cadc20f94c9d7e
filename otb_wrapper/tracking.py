"""Run a tracker on one target."""

from otb_wrapper.dataset import Target
from otb_wrapper.metrics import Score, score
from otb_wrapper.protocols import plan_runs
from tgmcf.evaluation.runs import Track, TrackerFactory, track_runs


def track_target(
    target: Target, make_tracker: TrackerFactory, protocol: str = "ope"
) -> list[Track]:
    """Return the track of each run of a protocol, calling `make_tracker` for each."""
    return track_runs(target.frames, [make_tracker], plan_runs(target, protocol))[0]


def evaluate(target: Target, make_tracker: TrackerFactory, protocol: str = "ope") -> Score:
    """Track one target under a protocol, and score it."""
    tracks = track_target(target, make_tracker, protocol)
    return score(target, [track.boxes for track in tracks], protocol)
