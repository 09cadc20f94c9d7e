"""Wrappers that reconcile the argument types of the toolkit's experiments and runtimes."""

from typing import Any

from vot.tracker import OnlineTrackerRuntime


class ObjectListRuntime(OnlineTrackerRuntime):
    """Always passes a list of objects, and provides the `run` that the realtime runtime lacks.

    Args:
        runtime: The runtime to wrap.
        allow_multiobject: If False, the experiment runs the objects one at a time.
    """

    def __init__(self, runtime: Any, allow_multiobject: bool = True) -> None:
        super().__init__(runtime.tracker)
        self._runtime = runtime
        self._allow_multiobject = allow_multiobject

    @property
    def multiobject(self) -> bool:
        return self._allow_multiobject and self._runtime.multiobject

    def initialize(self, frame: Any, new: Any = None) -> tuple[Any, float]:
        return self._runtime.initialize(frame, new if isinstance(new, list) else [new])

    def update(self, frame: Any, new: Any = None) -> tuple[Any, float]:
        return self._runtime.update(frame, new or [])

    def restart(self) -> None:
        self._runtime.restart()

    def stop(self) -> None:
        self._runtime.stop()


class SingleObjectRuntime(ObjectListRuntime):
    """Returns the status of the only object instead of a list."""

    def initialize(self, frame: Any, new: Any = None) -> tuple[Any, float]:
        return _unwrap_status(*super().initialize(frame, new))

    def update(self, frame: Any, new: Any = None) -> tuple[Any, float]:
        return _unwrap_status(*super().update(frame))


def _unwrap_status(status: Any, seconds: float) -> tuple[Any, float]:
    return status[0] if isinstance(status, list) else status, seconds
