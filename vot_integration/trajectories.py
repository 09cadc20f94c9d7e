"""Read files with one region per frame, ground truth or results, into the toolkit's regions."""

import math
import struct
from pathlib import Path

import numpy as np
from vot.region import Rectangle, Region, Special
from vot.region.io import parse_region, read_trajectory

from tgmcf.errors import InputError
from tgmcf.io.textfiles import Row, read_rows, validate_file_size

# In ground truth, UNKNOWN is a frame without annotation; in a supervised run, a skipped frame.
UNKNOWN, INITIALIZED, FAILED = 0, 1, 2
MAX_COORDINATE = 1e7
_MAX_MASK_PIXELS = 2**28
_BINARY_VERSION = struct.pack("<h", 1)


def read_regions(path: Path) -> list[Region]:
    """Read a text or binary (`.bin`) trajectory. A row of NaN becomes the code `UNKNOWN`."""
    if path.suffix != ".bin":
        rows = read_rows(path)
        _validate_not_mot(rows)
        return [parse_row(row) for row in rows]
    validate_file_size(path)
    with path.open("rb") as file:
        if not file.peek(2).startswith(_BINARY_VERSION):
            raise InputError(f"{path} is empty, or not a binary VOT trajectory.")
        try:
            return read_trajectory(file)
        except (struct.error, OSError, ValueError, AssertionError) as error:
            raise InputError(f"{path} is corrupt or truncated.") from error


def parse_row(row: Row) -> Region:
    """Return the code, rectangle, polygon or mask in a row."""
    text = row.text
    if text[0] in "mM":
        is_valid = text[0] == "m" and _is_valid_mask(text[1:])
    else:
        values = [float(field) for field in row.fields]
        if len(values) == 4 and all(map(math.isnan, values[:3])) and -values[3] in (1, 2):
            return Special(int(-values[3]))  # The codes of the early MATLAB toolkit.
        if any(map(math.isnan, values)):
            return Special(UNKNOWN)
        if len(values) == 1:
            is_valid = values[0] in (UNKNOWN, INITIALIZED, FAILED)
        else:
            is_shape = len(values) >= 4 and len(values) % 2 == 0
            is_valid = is_shape and max(map(abs, values)) <= MAX_COORDINATE
            if is_valid and len(values) == 4:  # Fast path: `parse_region` takes 3x as long.
                return Rectangle(*values)
    if not is_valid:
        raise InputError(
            f"{row.location}: {text[:80]!r} is not a code (0, 1 or 2), rectangle, polygon or mask "
            f"with coordinates within {MAX_COORDINATE:,.0f}."
        )
    return parse_region(text)


def get_code(region: Region) -> int | None:
    """Return the code of a special region, or None for a shape."""
    return region.code if isinstance(region, Special) else None


def _validate_not_mot(rows: list[Row]) -> None:
    """Rows of frame, id, x, y, width, height... would otherwise parse as polygons."""
    if len(rows) < 2 or any(row.text.count(",") < 5 or row.text[0] in "mM" for row in rows):
        return
    columns = np.loadtxt([row.text for row in rows], delimiter=",", usecols=(0, 1, 4))
    frames, ids, widths = columns[np.argsort(columns[:, 1], kind="stable")].T
    is_same_id = np.diff(ids) == 0
    frame_steps, width_steps = np.diff(frames)[is_same_id], np.diff(widths)[is_same_id]
    is_frame_counter = (
        2 * len(frame_steps) >= len(rows) and frame_steps.min() > 0 and np.median(frame_steps) == 1
    )
    # A polygon can also move 1 px per frame, but then its third corner's x (column 4) does too.
    if is_frame_counter and not (columns[:, :2] % 1).any() and np.median(width_steps) != 1:
        raise InputError(
            f"{rows[0].location}: these rows start with a frame number and an id, as MOT's do. "
            "Keep one target's x, y, width and height, with one row for each image."
        )


def _is_valid_mask(text: str) -> bool:
    """The toolkit decodes run lengths without checking that they fit the mask."""
    try:
        numbers = np.loadtxt([text], np.int32, delimiter=",", ndmin=1)
        width, height = numbers[2:4].tolist()
    except ValueError:
        return False
    return bool(numbers[2:].min() >= 0 and numbers[4:].sum() <= width * height <= _MAX_MASK_PIXELS)
