"""Read text files that have one row for each frame: boxes, regions or flags."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tgmcf.errors import InputError
from tgmcf.io.headers import get_region_columns
from tgmcf.io.tables import NUMBER, SEPARATOR, iter_lines, parse_table
from tgmcf.types import FloatArray

MAX_FILE_BYTES = 256 * 2**20
MAX_TEXT_BYTES = 32 * 2**20
MAX_LINES = 500_000
# What the benchmarks and toolkits write. It is unambiguous, so NumPy can convert it at once.
_PLAIN_BOXES = re.compile(
    rf"(?:{NUMBER}(?:,{NUMBER}){{3}}\n)++|(?:\d++(?:[\t ]\d++){{3}}\n)++", re.IGNORECASE | re.ASCII
)
_FLAGS = {"0": False, "false": False, "1": True, "true": True}
_ZERO_FRACTION = re.compile(r"(?<=\d)(\.0*)?(e\+?0+)?(?![\w.])")


class Row(NamedTuple):
    """The comma-separated numbers of one line. A VOT mask starts with `m`."""

    text: str
    location: str

    @property
    def fields(self) -> list[str]:
        return self.text.split(",")


def validate_file_size(path: Path, limit: int = MAX_FILE_BYTES) -> None:
    """Raise `InputError` if the file has more than `limit` bytes."""
    if path.stat().st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit >> 20} MB.")


def read_text(path: Path) -> str:
    """Return the text of a UTF-8 file."""
    validate_file_size(path, MAX_TEXT_BYTES)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path} is longer than the limit of {MAX_LINES:,} lines.")
    return text


def read_boxes(path: Path) -> FloatArray:
    """Read one box per row into an array of shape `(rows, 4)`. Rows of NaN are kept."""
    text = read_text(path).rstrip("\n") + "\n"
    if _PLAIN_BOXES.fullmatch(text):
        return np.array(text.replace(",", " ").split(), dtype=np.float64).reshape(-1, 4)
    rows = read_rows(path, boxes_only=True)
    for row in rows:
        if row.text.count(",") != 3 or row.text[0] in "mM":
            raise InputError(
                f"{row.location}: expected the four numbers x, y, width and height, "
                f"found {row.text[:80]!r}."
            )
    if not rows:
        raise InputError(f"{path} contains no boxes.")
    return np.array([row.fields for row in rows], dtype=np.float64)


def read_rows(path: Path, boxes_only: bool = False) -> list[Row]:
    """Return a file's rows of numbers, in the order x, y, width, height if it has a header."""
    table = parse_table(read_text(path), str(path), boxes_only)
    region_columns = get_region_columns(table.columns)
    if extra_columns := [name for name in table.columns if name and name not in region_columns]:
        raise InputError(
            f"{table.header_location}: unsupported column {extra_columns[0]!r}. Expected one row "
            "for each frame, with only x, y, width and height."
        )
    order = [table.columns.index(name) for name in region_columns]
    rows = []
    for cells, location in table.rows:
        if order:  # A VOT status code is a row with a single cell.
            cells = [cells[index] for index in order] if any(cells[1:]) else cells[:1]
        text = ",".join(cells)
        is_normalized = table.is_comma_separated and text.count(",") < len(cells)
        if order or not (is_normalized or text[0] in "mM"):
            text = ",".join(table.normalize_number(cell, location) for cell in cells)
        rows.append(Row(text, location))
    return rows


def read_flags(path: Path, length: int, allow_short: bool = True) -> NDArray[np.bool_]:
    """Read `length` flags, each 0, 1, FALSE or TRUE.

    Args:
        allow_short: Trailing zeros may be omitted, as in VOT's tag files.
    """
    lines = [
        (line_number, SEPARATOR.split(_ZERO_FRACTION.sub("", stripped.lower())))
        for line_number, _, stripped in iter_lines(read_text(path), str(path))
    ]
    title_count = next((k for k, (_, words) in enumerate(lines) if words[0] in _FLAGS), 0)
    values = [(line_number, word) for line_number, words in lines[title_count:] for word in words]
    for line_number, word in values:
        if word not in _FLAGS:
            raise InputError(f"{path}, line {line_number}: expected 0 or 1, found {word[:80]!r}.")
    if len(values) > length:
        raise InputError(
            f"{path}, line {values[length][0]}: expected {length} flags, found {len(values)}."
        )
    line_numbers = {line_number for line_number, _ in values}
    last_line = max(line_numbers, default=0)
    if not title_count and last_line == length and all(_FLAGS[word] for _, word in values):
        return np.isin(np.arange(length) + 1, [*line_numbers])  # Blank lines stand for 0.
    # In a short file, a blank line or a title may stand for a frame.
    skipped_lines = set(range(1, last_line)) - line_numbers
    if len(values) < length and (skipped_lines or not allow_short):
        raise InputError(
            f"{path}, line {min(skipped_lines, default=last_line + 1)}: expected {length} flags, "
            f"found {len(values)}. Write 0 or 1 for each."
        )
    return np.array([_FLAGS[word] for _, word in values] + [False] * (length - len(values)))
