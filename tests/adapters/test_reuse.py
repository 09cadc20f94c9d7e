"""A custom tracker is constructed once, and no state survives from one run to the next."""

import sys
from pathlib import Path

import numpy as np
import pytest

from tgmcf.adapters.reuse import load_tracker
from tgmcf.adapters.specification import parse_tracker

FRAME = np.zeros((8, 8), np.uint8)
SOURCE = """
    import threading
    from pathlib import Path

    constructions = []

    class Network:
        named_parameters = ()

        def __reduce__(self):
            raise TypeError("A model must not be copied.")

    class Counter:
        def __init__(self, has_lock=False):
            constructions.append(self)
            self.step, self.history = float(Path("weights.txt").read_text()), []
            self.parts = {"network": Network()}
            self.get_offset = lambda: len(self.history) * self.step
            self.lock = has_lock and threading.Lock()

        def init(self, frame, box):
            assert not hasattr(self, "box")
            self.box = box

        def update(self, frame):
            self.history.append(frame)
            return self.get_offset(), 0, 1, 1
"""


def track_two_frames(spec):
    tracker = load_tracker(spec)
    tracker.init(FRAME, (0, 0, 1, 1))
    return [tracker.update(FRAME).box.x for _ in range(2)]


@pytest.mark.parametrize(("has_lock", "construction_count"), [(False, 1), (True, 3)])
def test_each_run_starts_from_the_constructed_state(write_modules, has_lock, construction_count):
    write_modules({"lab": SOURCE})
    Path("weights.txt").write_text("2")
    spec = parse_tracker("lab:Counter", [f"has_lock={has_lock}"])
    assert [track_two_frames(spec) for _ in range(3)] == [[2, 4]] * 3
    assert len(sys.modules["lab"].constructions) == construction_count


def test_changed_weights_are_loaded_again(write_modules):
    write_modules({"lab": SOURCE})
    for step in (2, 3):
        Path("weights.txt").write_text(str(step))
        assert track_two_frames(parse_tracker("lab:Counter")) == [step, 2 * step]
