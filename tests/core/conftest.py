import numpy as np
import pytest

import tgmcf
from tgmcf.synthetic import generate_frames


@pytest.fixture(params=list(tgmcf.PRESETS))
def name(request):
    return request.param


@pytest.fixture(scope="session")
def run_tracker():
    """Return a function that gives a row (x, y, width, height, confidence, lost) per frame."""

    def track_frames(name, frames, box, **settings):
        tracker = tgmcf.create(name, **settings)
        estimates = [tracker.init(frames[0], box), *map(tracker.update, frames[1:])]
        return np.array([(*each.box, each.confidence, each.lost) for each in estimates])

    return track_frames


@pytest.fixture(scope="session")
def curved_path_sequence():
    """Forty frames of a 40×40 target on a curved path, and its ground truth."""
    boxes = np.array([(80 + 2.3 * i, 100 + 25 * np.sin(i / 7), 40, 40) for i in range(40)])
    return generate_frames(boxes), boxes
