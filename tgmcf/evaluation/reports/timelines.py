"""IoU over time, downsampled into the SVG paths of the report page."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tgmcf.types import FloatArray

_SVG_WIDTH, _SVG_HEIGHT = 240, 40


class IouSeries(NamedTuple):
    """One tracker's run on one sequence. The arrays have one value per frame.

    Attributes:
        ious: NaN in the frames that are not scored.
        failure_indices: The indices at which it lost the target.
        lost_flags: The tracker's own flags; None if the result does not store them.
    """

    label: str
    color: str
    score: str
    ious: FloatArray
    failure_indices: Sequence[int]
    confidence: FloatArray | None = None
    lost_flags: NDArray[np.bool_] | None = None

    @property
    def has_ious(self) -> bool:
        return not np.isnan(self.ious).all()

    def build_svg_paths(self) -> dict[str, str]:
        """Return SVG paths by their class, for a view box of `_SVG_WIDTH` by `_SVG_HEIGHT`."""
        count = len(self.ious)
        ious = _resample(self.ious)
        paths = {"unscored": _format_bar_path(np.isnan(ious), 0, _SVG_HEIGHT)}
        if self.has_ious:  # Otherwise its outline would look like an IoU of 0.
            paths["overlap"] = f"M0 {_SVG_HEIGHT}{_format_step_path(ious)}V{_SVG_HEIGHT}z"
        if self.confidence is not None and np.ptp(np.nan_to_num(self.confidence, nan=1)) > 0:
            paths["confidence"] = "M0 0" + _format_step_path(_resample(self.confidence))
        if self.lost_flags is not None:
            paths["lost-flag"] = _format_bar_path(_resample(self.lost_flags) > 0, -7, 5)
        paths["failure"] = "".join(
            f"M{k * _SVG_WIDTH / count:.1f} -8V{_SVG_HEIGHT}" for k in self.failure_indices
        )
        return {name: path for name, path in paths.items() if path}


class Timeline(NamedTuple):
    """All trackers on one sequence. Index 0 of a series is the image numbered `first_frame`."""

    name: str
    first_frame: int
    series: Sequence[IouSeries]

    def format_failure_frames(self, series: IouSeries) -> str:
        """Return the image numbers of a tracker's first failures."""
        numbers = ", ".join(str(self.first_frame + index) for index in series.failure_indices[:3])
        omitted_count = len(series.failure_indices) - 3
        return f"{numbers} and {omitted_count} more" if omitted_count > 0 else numbers


def _resample(values: FloatArray | NDArray[np.bool_]) -> FloatArray:
    """Average the frames of each step, ignoring NaN. A short sequence repeats its frames."""
    starts = np.arange(_SVG_WIDTH) * len(values) // _SVG_WIDTH
    valid_counts = np.add.reduceat(~np.isnan(values), starts, dtype=float)
    totals = np.add.reduceat(np.nan_to_num(values), starts, dtype=float)
    return np.divide(totals, valid_counts, out=np.full(_SVG_WIDTH, np.nan), where=valid_counts > 0)


def _format_step_path(values: FloatArray) -> str:
    levels = np.rint((1 - np.nan_to_num(values).clip(0, 1)) * _SVG_HEIGHT).astype(int)
    ends = np.flatnonzero(np.diff(levels, append=-1))
    return "".join(map("V{}H{}".format, levels[ends].tolist(), (ends + 1).tolist(), strict=False))


def _format_bar_path(is_marked: NDArray[np.bool_], top: int, height: int) -> str:
    edges = np.flatnonzero(np.diff(is_marked, prepend=False, append=False)).reshape(-1, 2)
    return "".join(f"M{start} {top}H{end}v{height}H{start}z" for start, end in edges)
