import subprocess
import sys

import numpy as np
import pytest

import tgmcf


def test_update_needs_a_successful_init():
    tracker, frame = tgmcf.create("tgmcf"), np.zeros((50, 50), np.uint8)
    with pytest.raises(tgmcf.InputError, match="before init"):
        tracker.update(frame)
    tracker.init(frame, (5, 5, 10, 10))
    with pytest.raises(tgmcf.InputError):
        tracker.init(frame, (5, 5, 0, 10))
    with pytest.raises(tgmcf.InputError, match="before init"):
        tracker.update(frame)


def test_tracking_imports_no_plotting_toolkit_or_cli_module():
    script = "import sys, tgmcf; tgmcf.create('tgmcf').warm_up(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    unexpected = {"matplotlib", "IPython", "vot", "typer", "otb_wrapper", "vot_integration"}
    assert "tgmcf.pipeline" in loaded
    assert unexpected.isdisjoint(loaded)


def test_warm_up_compiles_one_signature_of_every_function(presets):
    """A second signature adds seconds to the first start, except for `multiply_complex`."""
    script = """
import gc, sys, numba, tgmcf
from tgmcf.synthetic import generate_frames

def count_signatures():
    found = (f for f in gc.get_objects() if isinstance(f, numba.core.dispatcher.Dispatcher))
    return {f.__name__: len(f.signatures) for f in found if f.__module__.startswith("tgmcf")}

trackers = [tgmcf.create(name) for name in sys.argv[1:]]
for tracker in trackers:
    tracker.warm_up()
before = count_signatures()
first, *frames = generate_frames([(50 + i, 50, 40, 30) for i in range(30)], hidden=range(12, 25))
for tracker in trackers:
    tracker.init(first, (50, 50, 40, 30))
    list(map(tracker.update, frames))
assert count_signatures() == before
print([name for name, count in before.items() if count > 1 and name != "multiply_complex"])
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script, *presets], text=True).strip() == "[]"
    )
