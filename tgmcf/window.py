"""Geometry: the target's pose, and the search window as a grid of cells around it."""

import cmath
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tgmcf.errors import InputError
from tgmcf.jit import jit
from tgmcf.settings import bounded, parameter_class
from tgmcf.types import Box, FloatArray

CELL_SIZE = 4
"""The side of an fHOG cell in pixels, and the unit of the setting `window_cells`."""

# Even products of small primes. The FFT of a prime length takes four times as long.
_FFT_SIZES = (8, 10, 12, 16, 18, 20, 24, 28, 30, 32, 36, 40, 48, 50, 54, 60, 64, 72, 80, 96, 128)
_MIN_SIDE_CELLS, _MAX_TOTAL_CELLS = 4, 1_000_000


@parameter_class
class WindowSettings:
    """The search window.

    Attributes:
        padding: The window is the box plus this multiple of its size; under the constrained
            filter, of √(width × height). Higher allows faster motion, at a lower resolution.
        window_cells: The window has about this many cells squared; 0 or at least 8. Higher is
            more precise and slower. 0 selects the reference KCF's window, in the frame's pixels.
        label_sigma: Standard deviation of the Gaussian label, in target sizes. Lower gives a
            sharper response.
    """

    padding: float = bounded(1.8, 0, 10)
    window_cells: int = bounded(24, 0, 128)
    label_sigma: float = bounded(0.1, 0.01, 2)


class Pose(NamedTuple):
    """The target's center and size in frame pixels, and its clockwise rotation in radians."""

    x: float
    y: float
    width: float
    height: float
    angle: float = 0.0

    @classmethod
    def from_box(cls, box: Box) -> Pose:
        """Return the unrotated pose of a box."""
        return cls(box.x + box.width / 2, box.y + box.height / 2, box.width, box.height)

    @property
    def box(self) -> Box:
        """The box with this center and size, ignoring the rotation."""
        return Box(self.x - self.width / 2, self.y - self.height / 2, self.width, self.height)

    @property
    def position(self) -> complex:
        """The center as x + iy."""
        return complex(self.x, self.y)

    @property
    def size(self) -> float:
        """√(width × height), the unit that is called a target size."""
        return math.sqrt(self.width * self.height)

    def move_to(self, position: complex) -> Pose:
        """Return this pose with another center."""
        return Pose(position.real, position.imag, self.width, self.height, self.angle)

    def compute_distance(self, other: Pose) -> float:
        """Return the distance between the centers, in units of this pose's `size`."""
        return math.hypot(other.x - self.x, other.y - self.y) / self.size

    def compute_iou(self, other: Pose) -> float:
        """Return the intersection over union of the two boxes, ignoring the rotations."""
        (x, y, width, height, _), (other_x, other_y, other_width, other_height, _) = self, other
        columns = min((width + other_width) / 2 - abs(x - other_x), width, other_width)
        rows = min((height + other_height) / 2 - abs(y - other_y), height, other_height)
        intersection = max(columns, 0) * max(rows, 0)
        return intersection / (width * height + other_width * other_height - intersection)


@dataclass(frozen=True)
class Window:
    """A grid of cells centered on the target.

    The grid is fixed for a run. It scales and rotates with the pose, so that the target always
    covers the same cells.

    Attributes:
        rows: Height of the grid, in cells.
        columns: Width of the grid, in cells.
        target_rows: Height of the target, in cells.
        target_columns: Width of the target, in cells.
        stride: Side of a cell, in pixels of the patch.
        label_sigma: Standard deviation of `label`, in target sizes.
        offset: `(dx, dy)` from the target's center to the grid's, in frame pixels.
        cosine_exponents: The powers of the Hann window in a normal and in a coarse search.
    """

    rows: int
    columns: int
    target_rows: float
    target_columns: float
    stride: int = CELL_SIZE
    label_sigma: float = 0.1
    offset: tuple[float, float] = (0.0, 0.0)
    cosine_exponents: tuple[float, float] = (1, 1)

    @cached_property
    def label(self) -> FloatArray:
        """The regression target, y in Eq. 1: a Gaussian that is 1 at `(rows//2, columns//2)`."""
        sigma = self.label_sigma * math.sqrt(self.target_rows * self.target_columns)
        return make_gaussian_label(self.rows, self.columns, sigma)

    @cached_property
    def cosine_windows(self) -> list[FloatArray]:
        """The `(rows, columns)` weights of the features in a normal and in a coarse search."""
        return [make_hann_window(self.rows, self.columns) ** p for p in self.cosine_exponents]

    def get_cell_size(self, pose: Pose) -> tuple[float, float]:
        """Return the width and height of a cell in frame pixels."""
        return pose.width / self.target_columns, pose.height / self.target_rows

    def shift_pose(self, pose: Pose, row_offset: float, column_offset: float) -> Pose:
        """Return the pose after a shift in cells, along the rotated grid's axes."""
        x, y, width, height, angle = pose
        dx, dy = column_offset * width / self.target_columns, row_offset * height / self.target_rows
        if angle:
            cos, sin = math.cos(angle), math.sin(angle)
            dx, dy = dx * cos - dy * sin, dx * sin + dy * cos
        return Pose(x + dx, y + dy, width, height, angle)

    def find_shift(self, pose: Pose, position: complex) -> tuple[float, float]:
        """Invert `shift_pose`: return the row and column offsets that move `pose` to x + iy."""
        offset = (position - pose.position) * cmath.exp(-1j * pose.angle)
        width, height = self.get_cell_size(pose)
        return offset.imag / height, offset.real / width

    def get_region(self, pose: Pose) -> Box:
        """Return the region of the frame that the grid covers, before the pose's rotation."""
        width, height = self.get_cell_size(pose)
        x, y = pose.x + self.offset[0], pose.y + self.offset[1]
        return Pose(x, y, width * self.columns, height * self.rows).box


def plan_window(
    box: Box, settings: WindowSettings, stride: int, constrained_exponent: float | None = None
) -> Window:
    """Choose the grid for a target. Only the constrained filter passes its cosine exponent."""
    if settings.window_cells == 0:
        return _plan_reference_window(box, settings, stride)
    width, height = box.width * (1 + settings.padding), box.height * (1 + settings.padding)
    if constrained_exponent is not None:  # It learns no background, so only motion sets the margin.
        margin = settings.padding * math.sqrt(box.width * box.height)
        width, height = box.width + margin, box.height + margin
    rows = _round_to_fft_size(settings.window_cells / compute_grid_stretch(width, height))
    columns = _round_to_fft_size(settings.window_cells**2 / rows)
    rows, columns = (cells * max(CELL_SIZE // stride, 1) for cells in (rows, columns))
    target = rows * box.height / height, columns * box.width / width
    exponents = (1, 1) if constrained_exponent is None else (constrained_exponent, 0)
    return Window(rows, columns, *target, stride, settings.label_sigma, cosine_exponents=exponents)


def make_hann_window(rows: int, columns: int) -> FloatArray:
    """Return the 2-D cosine window that reduces the boundary effect of cyclic shifts."""
    return np.outer(np.hanning(rows), np.hanning(columns)).astype(np.float32)


def make_gaussian_label(rows: int, columns: int, sigma: float) -> FloatArray:
    """Return a Gaussian of height 1 at the center of a response map; `sigma` is in cells."""
    dy, dx = np.arange(rows) - rows // 2, np.arange(columns) - columns // 2
    return np.exp(-np.add.outer(dy**2, dx**2) / (2 * sigma**2)).astype(np.float32)


@jit
def multiply_channels(channels: FloatArray, weights: FloatArray) -> None:
    """Multiply every channel by `weights`, in place, in a third of NumPy's time."""
    factors, flat = weights.reshape(weights.size), channels.reshape(len(channels), weights.size)
    for channel in range(len(flat)):
        for i in range(len(factors)):
            flat[channel, i] *= factors[i]


def compute_grid_stretch(width: float, height: float) -> float:
    """Return √(aspect ratio) of a region's grid, limited so that the short side keeps its cells."""
    return min(max(math.sqrt(width / height), 0.5), 2)


def _plan_reference_window(box: Box, settings: WindowSettings, stride: int) -> Window:
    """Return the grid of the reference KCF, which halves the resolution for a large target."""
    step = 2 if box.width * box.height >= 100**2 else 1

    def plan_axis(start: float, size: float) -> tuple[int, float, float]:
        pixels = math.floor(size // step * (1 + settings.padding))
        cells, remainder = max(pixels // stride, _MIN_SIDE_CELLS), pixels % stride
        # The reference is 1-based, rounds down, and drops the pixels that do not fill a cell.
        center = (start + 1 + size // 2) // step + (pixels - remainder) // 2 - pixels // 2
        return cells, size / (stride * step), step * center - (start + size / 2)

    columns, target_columns, dx = plan_axis(box.x, box.width)
    rows, target_rows, dy = plan_axis(box.y, box.height)
    if rows * columns > _MAX_TOTAL_CELLS:
        raise InputError(
            f"The reference window of a {box.width:g}×{box.height:g} box has {rows * columns:,} "
            f"cells; the limit is {_MAX_TOTAL_CELLS:,}. Set window_cells, or use tgmcf."
        )
    target = target_rows, target_columns
    return Window(rows, columns, *target, stride, settings.label_sigma, (dx, dy))


def _round_to_fft_size(cells: float) -> int:
    return min(_FFT_SIZES, key=lambda size: abs(math.log(size / cells)))
