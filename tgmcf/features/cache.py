"""Conversions of a patch that several components need in the same frame."""

from collections.abc import Callable
from typing import Any

from tgmcf.features.color import compute_color_bins
from tgmcf.features.hog import convert_to_gray
from tgmcf.types import Image


def _cache_last_result[T](convert: Callable[[Image], T]) -> Callable[[Image], T]:
    """Memoize by identity, since patches are never modified. Threads only cause cache misses."""
    last: Any = None, None

    def get_converted(patch: Image) -> T:
        nonlocal last
        if (entry := last)[0] is not patch:
            last = entry = patch, convert(patch)
        return entry[1]

    return get_converted


get_gray, get_color_bins = (
    _cache_last_result(convert_to_gray),
    _cache_last_result(compute_color_bins),
)
