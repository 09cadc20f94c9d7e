"""The public tracker: validates its input, and passes it to the pipeline."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from tgmcf.errors import InputError
from tgmcf.inspection import StepView, build_step_view
from tgmcf.models import get_sessions
from tgmcf.pipeline import TrackingPipeline
from tgmcf.presets import LABELS, Settings, build_pipeline, build_settings
from tgmcf.types import Estimate, Frame
from tgmcf.validation import validate_box, validate_frame, validate_same_format


class Tracker:
    """Tracks one target on the calling thread. `tgmcf.create` constructs one."""

    def __init__(self, name: str, settings: Settings) -> None:
        """Load the network if it is needed, so that no frame waits for a download."""
        if settings.matcher:
            get_sessions()
        self._name, self._settings = name, settings
        self._pipeline: TrackingPipeline | None = None

    @property
    def name(self) -> str:
        """The preset's name."""
        return self._name

    @property
    def label(self) -> str:
        """The preset's name in result files and plots."""
        return LABELS[self._name]

    @property
    def settings(self) -> Settings:
        """The preset's settings, with the overrides."""
        return self._settings

    def init(self, frame: Frame, box: Iterable[float]) -> Estimate:
        """Start tracking a target, and discard all earlier state.

        Args:
            frame: `(height, width)`, or with 1, 3 (BGR) or 4 (BGRA) channels; uint8, uint16,
                float32 or float64. It is never modified.
            box: `(x, y, width, height)` in pixels, 0-based. It may be partly outside the frame.

        Returns:
            `box`, with a confidence of 1.

        Raises:
            InputError: The frame or the box is invalid.
        """
        self._pipeline = None
        frame = validate_frame(frame)
        self._pipeline = build_pipeline(self._settings, frame, validate_box(box, frame))
        self._shape, self._dtype = frame.shape, frame.dtype
        return self._pipeline.result.estimate

    def update(self, frame: Frame) -> Estimate:
        """Localize the target in the next frame.

        Args:
            frame: Of the same size and pixel type as the first.

        Returns:
            The box in pixels, the confidence, and whether the target is lost.

        Raises:
            InputError: `init` was not called, or the frame is invalid. The tracker is unchanged.
        """
        pipeline = self._get_pipeline("update")
        if (
            type(frame) is not np.ndarray
            or frame.shape != self._shape
            or frame.dtype != self._dtype
        ):
            frame = validate_same_format(frame, self._shape, self._dtype)
        return pipeline.track_frame(frame)

    def correct(self, frame: Frame, box: Iterable[float]) -> Estimate:
        """Move to a ground-truth box, and add it to the tree as a node of reliability 1.

        Args:
            frame: The frame of the last `update`, or the next one instead of an `update`.
            box: `(x, y, width, height)` in pixels, 0-based.

        Returns:
            `box`, with a confidence of 1.

        Raises:
            InputError: `init` was not called, or an argument is invalid. The tracker is unchanged.
        """
        previous = self._get_pipeline("correct")
        frame = validate_same_format(frame, self._shape, self._dtype)
        self._pipeline = build_pipeline(self._settings, frame, validate_box(box, frame), previous)
        return self._pipeline.result.estimate

    def inspect(self) -> StepView:
        """Copy the intermediate values of the last `init`, `update` or `correct`.

        Returns:
            The response maps, weights and nodes of that frame.

        Raises:
            InputError: `init` was not called.
        """
        return build_step_view(self._get_pipeline("inspect"))

    def warm_up(self) -> None:
        """Compile or load the compiled code now, so that no 8-bit frame waits for it."""
        frame = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
        settings = dataclasses.replace(self._settings, frames_per_node=2, threshold=0)
        tracker = Tracker(self._name, settings)
        tracker.init(frame, (24, 24, 16, 16))
        for shift in (1, 2):
            tracker.update(np.roll(frame, shift, axis=1))

    def _get_pipeline(self, method: str) -> TrackingPipeline:
        if self._pipeline is None:
            raise InputError(f"{method} was called before init. Call init(frame, box) first.")
        return self._pipeline


def create(name: str, /, **overrides: Any) -> Tracker:
    """Construct a tracker from a preset.

    Args:
        name: "tgmcf-plus", "tgmcf-net", "tgmcf" or "kcf".
        **overrides: Fields of `Settings`. A component's parameters are a mapping, as in
            `siamese={"min_score": 0.6}`. `filter` and `features` also take custom components.

    Returns:
        A tracker that is ready for `init`.

    Raises:
        InputError: The name or a setting is invalid, or the network cannot be loaded.
    """
    return Tracker(name, build_settings(name, **overrides))
