"""Frame order, unrelated images and missing frames, from the names in an image directory."""

import re
from collections import Counter
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from statistics import fmean, pstdev

from tgmcf.errors import InputError

_NUMBER = re.compile(r"\d+")
_DECIMAL_NAME = re.compile(r"(.*?)(\d+)\.(\d+)(?!\.?\d)(.*)")
_NON_TIME_AXIS = re.compile(r"(?<![a-z])(c|ch|chan|channel|w|z|slice|cam|camera|pos|xy)[-_ ]?$")
_MAX_INTERLEAVED_CHANNELS = 4


def get_natural_sort_key(path: Path) -> tuple[list[str | int], str]:
    """Return a sort key that ignores case and compares runs of digits as integers."""
    tokens = re.split(r"(\d+)", path.stem.casefold())
    return [int(token) if index % 2 else token for index, token in enumerate(tokens)], path.name


def sort_frame_paths(paths: list[Path]) -> list[Path]:
    """Sort images by the numbers in their names, which may be decimal timestamps.

    >>> [path.stem for path in sort_frame_paths([Path("7.5.png"), Path("7.25.png")])]
    ['7.25', '7.5']
    """
    paths = sorted(paths, key=get_natural_sort_key)
    if (keys := _parse_decimal_names(paths)) is None:
        return paths
    return [path for _, path in sorted(zip(keys, paths, strict=True))]


def validate_single_series(paths: list[Path]) -> None:
    """Raise `InputError` if a numbered series is mixed with masks, copies or other channels.

    Args:
        paths: In frame order. Names that follow no common pattern are accepted as they are.
    """
    patterns = [_NUMBER.sub("0", path.stem.casefold()) for path in paths]
    common_pattern, count = Counter(patterns).most_common(1)[0]
    if count < 3 or "0" not in common_pattern:
        return
    example = paths[patterns.index(common_pattern)]
    for path, pattern in zip(paths, patterns, strict=True):
        if pattern != common_pattern:
            raise InputError(
                f"{path} is not named like the other frames, such as {example.name}. "
                "Keep only one video's frames in the directory."
            )
    decimal_keys = _parse_decimal_names(paths)
    numbers = [_parse_integers(path) for path in paths]
    for index, (first, second) in enumerate(pairwise(decimal_keys or numbers)):
        if first == second:
            raise InputError(
                f"{paths[index]} and {paths[index + 1].name} have the same frame number. Keep one."
            )
    if decimal_keys is None:
        _validate_single_axis(paths, numbers, common_pattern.split("0"))


def validate_no_gap(paths: list[Path]) -> None:
    """Raise `InputError` if a frame is missing from a numbered series."""
    if (gap := find_first_gap(paths)) is not None:
        raise InputError(f"A frame is missing between {paths[gap - 1]} and {paths[gap].name}.")


def find_first_gap(paths: list[Path]) -> int | None:
    """Return the index of the first image after a gap in evenly spaced frame numbers.

    Any spacing is accepted (0, 5, 10), and so are uneven numbers such as timestamps.

    >>> find_first_gap([Path("1.png"), Path("2.png"), Path("4.png")])
    2
    """
    numbers = [_parse_integers(path) for path in paths]
    if len({len(row) for row in numbers}) > 1 or _parse_decimal_names(paths):
        return None
    counters = [column for column in zip(*numbers, strict=True) if len(set(column)) > 1]
    if len(counters) != 1:
        return None
    steps = [after - before for before, after in pairwise(counters[0])]
    min_step = min(steps)
    if min_step <= 0 or 2 * steps.count(min_step) < len(steps):
        return None
    return next((index for index, step in enumerate(steps, 1) if step >= 2 * min_step), None)


def _validate_single_axis(paths: list[Path], numbers: list[list[int]], prefixes: list[str]) -> None:
    """Raise `InputError` if the names count channels, slices or cameras as well as time."""
    counters = [
        (prefix, column)
        for prefix, column in zip(prefixes, zip(*numbers, strict=True), strict=False)
        if len(set(column)) > 1
    ]
    if len(counters) < 2:
        return
    last_prefix, last_column = counters[-1]
    period = len(set(last_column))
    is_interleaved = (
        period <= _MAX_INTERLEAVED_CHANNELS
        and last_prefix != "."
        and len(paths) >= 3 * period
        and last_column[period:] == last_column[:-period]
    )
    axes = [column for prefix, column in counters if _NON_TIME_AXIS.search(prefix)]
    if axes or is_interleaved:
        column = axes[0] if axes else last_column
        other = next(path for path, value in zip(paths, column, strict=True) if value != column[0])
        raise InputError(
            f"{paths[0]} and {other.name} appear to be different channels, slices or views, not "
            "consecutive frames. Keep only one of them for each time point in the directory."
        )


def _parse_decimal_names(paths: list[Path]) -> list[tuple[list[str | int], Decimal, str]] | None:
    """Return sort keys if the names contain decimal fractions of varying length, else None."""
    matches = []
    for path in paths:
        if not (match := _DECIMAL_NAME.fullmatch(path.stem.casefold())):
            return None
        matches.append(match)
    fractions = [match[3] for match in matches]
    if len(set(map(len, fractions))) < 2:
        return None
    decimals = [Decimal(f"{match[2]}.{match[3]}") for match in matches]
    # In take2.9 and take2.10 the suffix is a counter. The correct reading is the more regular.
    if not any(fraction.startswith("0") and len(fraction) > 1 for fraction in fractions):
        base = max(map(int, fractions)) + 1
        counters = [int(match[2]) + Decimal(match[3]) / base for match in matches]
        if 2 * _compute_step_variation(counters) < _compute_step_variation(decimals):
            return None
    return [
        (get_natural_sort_key(Path(f"{match[1]}_.x"))[0], decimal, match[4])
        for match, decimal in zip(matches, decimals, strict=True)
    ]


def _compute_step_variation(values: list[Decimal]) -> float:
    """Return the coefficient of variation of the steps between sorted values."""
    steps = [float(after - before) for before, after in pairwise(sorted(values))]
    return round(pstdev(steps) / fmean(steps), 9) if any(steps) else float("inf")


def _parse_integers(path: Path) -> list[int]:
    return [int(digits) for digits in _NUMBER.findall(path.stem)]
