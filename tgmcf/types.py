"""The types that the public API returns, and aliases for array types."""

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # Aliases are evaluated lazily, so `import tgmcf` does not load NumPy.
    import numpy as np
    from numpy.typing import NDArray

type FloatArray = NDArray[np.floating[Any]]
type Spectrum = NDArray[np.complexfloating[Any, Any]]
type Image = NDArray[np.uint8]
type Frame = NDArray[Any]
type BinIndices = NDArray[np.uint16]
type Shift = tuple[float, float]
"""`(row_offset, column_offset)` from the center of a response map, in cells."""


class Box(NamedTuple):
    """An axis-aligned rectangle in pixels: its 0-based top-left corner and its size."""

    x: float
    y: float
    width: float
    height: float


class Estimate(NamedTuple):
    """A tracker's output for one frame.

    Attributes:
        box: Always finite and of positive size. While `lost`, it is the best available estimate.
        confidence: The estimated probability that the box overlaps the target.
        lost: True if `confidence` is below the setting `lost_below`.
    """

    box: Box
    confidence: float
    lost: bool


class NetworkOutput(NamedTuple):
    """One inference of the Siamese network in `tgmcf-net`.

    Attributes:
        box: The selected candidate.
        score: Its foreground probability, from 0 to 1.
        say: The weight of the network's box in the estimate, from 0 to 1.
    """

    box: Box
    score: float
    say: float
