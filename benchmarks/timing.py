"""How trackers and commands are timed."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any


class TimedTracker:
    """A tracker that records the CPU time of each `update`."""

    def __init__(self, tracker: Any) -> None:
        self._tracker, self.init, self.seconds = tracker, tracker.init, []

    def update(self, frame: Any) -> Any:
        start = time.process_time()
        output = self._tracker.update(frame)
        self.seconds.append(time.process_time() - start)
        return output


def time_updates(tracker: Any, frames: Sequence[Any], box: Sequence[float]) -> list[float]:
    """Return the time of each `update`, over decoded frames."""
    timed = TimedTracker(tracker)
    timed.init(frames[0], box)
    for frame in frames[1:]:
        timed.update(frame)
    return timed.seconds


def time_command(*arguments: Any) -> float:
    """Return the wall time of a `tgmcf` command, in a new process and an empty directory."""
    with tempfile.TemporaryDirectory() as directory:
        command, start_time = (
            [sys.executable, "-m", "tgmcf", *map(str, arguments)],
            time.perf_counter(),
        )
        subprocess.run(command, check=True, cwd=directory, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start_time
