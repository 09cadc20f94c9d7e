"""Subclasses of the experiments of vot-toolkit 0.9 that work around its defects.

A stack file names them instead of `supervised`, `multistart` and `unsupervised`. Workspaces store
these class names, so they must stay importable after the toolkit is fixed.
"""

import asyncio
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from vot.experiment import Experiment, multirun, multistart
from vot.experiment.helpers import MultiObjectHelper
from vot.region import Special
from vot.tracker import ObjectStatus, OnlineTrackerRuntime, Trajectory

from vot_integration.protocol import EMPTY_WHEN_LOST_PROPERTY
from vot_integration.toolkit.proxies import (
    ColorFallbackSequence,
    OptionalIgnoreSequence,
    RedetectionTransformer,
)
from vot_integration.toolkit.runtimes import ObjectListRuntime, SingleObjectRuntime

_REDETECTION_TYPE = f"{RedetectionTransformer.__module__}.{RedetectionTransformer.__name__}"


class _CommonFixes:
    """The workarounds that apply to every experiment type."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["transformers"] = [
            entry | {"type": _REDETECTION_TYPE} if entry["type"] == "redetection" else entry
            for entry in options.get("transformers", [])
        ]
        super().__init__(*arguments, **options)
        # `vot report` needs an event loop, which Python 3.14 no longer creates implicitly.
        try:
            asyncio.get_event_loop()
        except RuntimeError:
            asyncio.set_event_loop(asyncio.new_event_loop())

    def transform(self: Any, sequences: Any) -> list[Any]:
        for transformer in self.transformers:
            if isinstance(transformer, RedetectionTransformer):
                transformer.storage = self.storage
        transformed = Experiment.transform(self, sequences)
        return list(map(OptionalIgnoreSequence, transformed)) if self._multiobject else transformed


class SupervisedExperiment(_CommonFixes, multirun.SupervisedExperiment):
    """Restarts the tracker after each failure. The toolkit's passes no list to its runtimes."""

    def execute(
        self, tracker: Any, sequence: Any, force: bool = False, callback: Any = None
    ) -> None:
        super().execute(tracker, ColorFallbackSequence(sequence), force, callback)

    def _get_runtime(self, tracker: Any, sequence: Any, multiobject: bool = False) -> Any:
        return _wrap_runtime(self, tracker.runtime(), sequence, SingleObjectRuntime)


class MultiStartExperiment(_CommonFixes, multistart.MultiStartExperiment):
    """Runs from each anchor to the last or first frame. The toolkit's cannot start a tracker."""

    def execute(
        self, tracker: Any, sequence: Any, force: bool = False, callback: Any = None
    ) -> None:
        _, _, results = self.scan(tracker, sequence)  # Raises if the sequence has no anchors.
        forward, backward = multistart.find_anchors(sequence, self.anchor)
        runs = [range(k, len(sequence)) for k in forward] + [range(k, -1, -1) for k in backward]
        sequence = ColorFallbackSequence(sequence)
        with _wrap_runtime(self, tracker.runtime(), sequence, SingleObjectRuntime) as runtime:
            for run_count, frame_indices in enumerate(runs, 1):
                name = f"{sequence.name}_{frame_indices[0]:08d}"
                if force or not Trajectory.exists(results, name):
                    _track_frames(runtime, sequence, frame_indices).write(results, name)
                if callback:
                    callback(run_count / len(runs))


class UnsupervisedExperiment(_CommonFixes, multirun.UnsupervisedExperiment):
    """Runs once through each sequence. The toolkit's fails with `realtime` or redetection."""

    def execute(
        self, tracker: Any, sequence: Any, force: bool = False, callback: Any = None
    ) -> None:
        super().execute(tracker, ColorFallbackSequence(sequence), force, callback)

    def _get_initialization(self, sequence: Any, index: int, oid: str | None = None) -> Any:
        status = super()._get_initialization(sequence, index, oid)
        if self.multiobject:  # VOTS scores absence by an empty region, long-term by confidence.
            status.properties[EMPTY_WHEN_LOST_PROPERTY] = "1"
        return status

    def _get_runtime(self, tracker: Any, sequence: Any, multiobject: bool = False) -> Any:
        runtime = tracker.runtime()
        if not isinstance(runtime, OnlineTrackerRuntime):
            return super()._get_runtime(tracker, sequence, multiobject)
        # TraX needs an object in the first frame, and the realtime runtime cannot add one later.
        helper = MultiObjectHelper(sequence)
        required_count = len(helper.all()) if self.realtime else 1
        allow_multiobject = len(helper.new(0)) >= required_count
        return _wrap_runtime(
            self, runtime, sequence, lambda inner: ObjectListRuntime(inner, allow_multiobject)
        )


def _wrap_runtime(
    experiment: Any, runtime: Any, sequence: Any, wrapper: Callable[[Any], Any]
) -> Any:
    # The toolkit may insert its realtime runtime, which needs the wrapper on both sides.
    tracker = SimpleNamespace(runtime=lambda: wrapper(runtime))
    return wrapper(Experiment._get_runtime(experiment, tracker, sequence))


def _track_frames(runtime: Any, sequence: Any, frame_indices: range) -> Trajectory:
    trajectory, start_index = Trajectory(len(frame_indices)), frame_indices[0]
    initial_status = ObjectStatus(sequence.groundtruth(start_index), {})
    _, seconds = runtime.initialize(sequence.frame(start_index), initial_status)
    trajectory.set(0, Special(Trajectory.INITIALIZATION), {"time": seconds})
    for step, frame_index in enumerate(frame_indices[1:], 1):
        status, seconds = runtime.update(sequence.frame(frame_index))
        trajectory.set(step, status.region, {**status.properties, "time": seconds})
    return trajectory
