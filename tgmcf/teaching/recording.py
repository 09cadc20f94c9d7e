"""Run a tracker once, and store the intermediate values of every step."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

import tgmcf
from tgmcf.filters.fourier import fft, inverse_fft, shift_spectrum
from tgmcf.filters.kernel import KernelFilter, Model
from tgmcf.fusion import locate_peak
from tgmcf.inspection import NodeView, StepView
from tgmcf.teaching.clips import Clip
from tgmcf.types import FloatArray, Image

ONE_FILTER: dict[str, Any] = {
    "max_nodes": 1,
    "frames_per_node": 1,
    "threshold": 0,
    "replay_parent": False,
    "blend_coefficients": False,
}
"""The ablation of the tree: `tgmcf` with a single filter that is updated in every frame."""


@dataclass(frozen=True, eq=False)
class Recording:
    """A tracker's run on a clip. `views[t]` is the result of `Tracker.inspect` at frame t."""

    clip: Clip
    settings: tgmcf.Settings
    views: list[StepView] = field(repr=False)

    @cached_property
    def boxes(self) -> FloatArray:
        """One `(x, y, width, height)` for each frame."""
        return np.array([view.estimate.box for view in self.views])

    @cached_property
    def peaks(self) -> FloatArray:
        """The maximum of the fused response in each frame."""
        return np.array([view.fused.max() for view in self.views])

    @cached_property
    def node_scores(self) -> list[tuple[FloatArray, FloatArray]]:
        """The peaks and the reliabilities of the nodes that were evaluated in each frame."""
        return [(v.peaks, np.array([node.reliability for node in v.voters])) for v in self.views]

    @property
    def lowest_peak_frame(self) -> int:
        """The frame with the lowest peak."""
        return 1 + int(self.peaks[1:].argmin())

    @cached_property
    def peak_spread(self) -> FloatArray:
        """The diagonal of the bounding box of the nodes' peaks in each frame, in cells."""
        node_peaks = ([locate_peak(each, True) for each in v.responses.copy()] for v in self.views)
        return np.array([np.hypot(*np.ptp(positions, axis=0)) for positions in node_peaks])

    @cached_property
    def nodes(self) -> dict[int, NodeView]:
        """Every accepted node by id, including evicted ones."""
        return {node.id: node for view in self.views for node in view.nodes}

    @property
    def decisions(self) -> list[StepView]:
        """The steps that finished a frameset."""
        return [view for view in self.views if view.decision]

    def get_frameset(self, last_frame: int) -> tuple[int, ...]:
        """Return the frames of the frameset that ends at frame `last`."""
        return (self.views[last_frame].decision or self.nodes[0]).frames

    @property
    def label(self) -> FloatArray:
        """The regression target, y in Eq. 1."""
        return self.views[0].grid.label

    def get_features(self, frame: int) -> FloatArray:
        """Return the searched window's features, `(channels, rows, columns)`."""
        return self.views[frame].features.transpose(2, 0, 1).copy()

    @cached_property
    def samples(self) -> FloatArray:
        """Each frame's features, shifted so that the estimated position is at the center."""
        columns = self.label.shape[1]
        spectra = (
            shift_spectrum(fft(self.get_features(view.frame_index)), columns, *view.shift)
            for view in self.views
        )
        return np.array([inverse_fft(spectrum, columns) for spectrum in spectra])

    @cached_property
    def patches(self) -> Image:
        """The search window's pixels in each frame, shifted like `samples`."""
        stride = self.views[0].grid.stride
        offsets = np.round(-stride * np.array([view.shift for view in self.views])).astype(int)
        return np.array([np.roll(v.patch, offsets[v.frame_index], (0, 1)) for v in self.views])

    def train_filter(self, template: FloatArray) -> tuple[KernelFilter, Model]:
        """Return a kernel filter with the run's settings, and its model of `template`."""
        kernel_filter, sample = KernelFilter(self.settings), np.array(template, "f4", order="C")
        return kernel_filter, kernel_filter.start(fft(sample), self.views[0].grid)

    def compute_response(self, template: FloatArray, frame: int) -> FloatArray:
        """Train a filter on `template`, and return its response to a frame (Eq. 2)."""
        kernel_filter, model = self.train_filter(template)
        return kernel_filter.respond([model], fft(self.get_features(frame)))[0]


def record_run(clip: Clip, preset: str = "tgmcf", **overrides: Any) -> Recording:
    """Run a tracker over a clip. Keywords override its settings, as in `tgmcf.create`."""
    tracker = tgmcf.create(preset, **overrides)
    tracker.init(clip.frames[0], clip.box)
    views = [tracker.inspect()]
    for frame in clip.frames[1:]:
        tracker.update(frame)
        views.append(tracker.inspect())
    return Recording(clip, tracker.settings, views)
