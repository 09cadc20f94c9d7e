"""Wrappers that validate the output of custom components, since compiled code checks no index."""

import copy
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from tgmcf.errors import InputError
from tgmcf.types import FloatArray, Image
from tgmcf.window import Window


class CustomFeatures:
    """A private copy of a user's `Features`."""

    def __init__(self, component: Any) -> None:
        self._component = _copy_component(component, "features", "auto, hog, reduced", ["extract"])
        self._name, stride = type(component).__name__, getattr(component, "stride", None)
        if not isinstance(stride, Integral) or not 1 <= int(stride) <= 32:
            raise InputError(f"{self._name}.stride must be from 1 to 32, not {stride!r}.")
        self.stride, self._channel_count = int(stride), 0

    def extract(self, patch: Image) -> FloatArray:
        output = self._component.extract(patch.copy())
        self._channel_count = self._channel_count or (len(output) if np.ndim(output) == 3 else 1)
        shape = self._channel_count, patch.shape[0] // self.stride, patch.shape[1] // self.stride
        return _validate_output(output, shape, "channels", f"{self._name}.extract")


class CustomFilter:
    """A private copy of a user's `Filter`."""

    def __init__(self, component: Any) -> None:
        methods, self._name = ["transform", "start", "respond", "train"], type(component).__name__
        self._component = _copy_component(component, "filter", "kernel, constrained", methods)
        self.transform, self.train = self._component.transform, self._component.train
        if hasattr(component, "recentre"):
            self.recentre = self._component.recentre

    def start(self, sample: Any, window: Window) -> Any:
        self._grid_shape = window.rows, window.columns
        return self._component.start(sample, window)

    def respond(self, models: Sequence[Any], sample: Any) -> FloatArray:
        output, shape = self._component.respond(models, sample), (len(models), *self._grid_shape)
        return _validate_output(output, shape, "models", f"{self._name}.respond")


def _copy_component(component: Any, setting: str, choices: str, methods: list[str]) -> Any:
    """Return a deep copy, so that a stateful component can serve several trackers and runs."""
    if isinstance(component, type):
        raise InputError(f"{setting} needs an instance: write {component.__name__}().")
    if missing := [name for name in methods if not callable(getattr(component, name, None))]:
        raise InputError(
            f"{setting} must be one of {choices}, or a custom component. "
            f"{component!r:.60} lacks the method {', '.join(missing)}."
        )
    try:
        return copy.deepcopy(component)
    except TypeError as error:
        raise InputError(
            f"Each tracker copies its {setting}, but {error}. Store that in a class attribute."
        ) from error


def _validate_output(output: Any, shape: tuple[int, ...], axis: str, method: str) -> FloatArray:
    array = np.asarray(output)
    if array.shape != shape or array.dtype.kind not in "biuf":
        raise InputError(
            f"{method} returned {array.dtype} of shape {array.shape}. It must return real numbers "
            f"as ({axis}, rows, columns), here {shape}."
        )
    array = np.array(array, np.float32, order="C")
    if not np.isfinite(array).all():
        raise InputError(f"{method} returned NaN or infinity. Does it divide by zero?")
    return array
