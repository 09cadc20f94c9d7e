"""Recognize the header of a box file. A header that is not understood is an error, not a title."""

import re

from tgmcf.errors import InputError

BOX_COLUMNS = ("x", "y", "width", "height")
_SYNONYMS = {
    "x": re.compile(r"x[01]?|left|xmin|minx|xtl|topleftx"),
    "y": re.compile(r"y[01]?|top|ymin|miny|ytl|toplefty"),
    "width": re.compile(r"w|width"),
    "height": re.compile(r"h|height"),
}
_CORNER = re.compile(r"[xy](2|max|br)|max[xy]|right|bottom")
_CENTER = re.compile(r"c[xy]|[xy]c|[xy]?cent(er|re)[xy]?")
_DECORATION = re.compile(r"^(format|columns):|[(\[]\s*(px|pixels?)\s*[)\]]|(?<![a-z])(bb|b?box)")
_MAX_HEADER_LENGTH = 10_000


def parse_header(line: str) -> tuple[list[str], str]:
    """Return a line's normalized column names and its delimiter, which is " " for whitespace.

    >>> parse_header("Track ID;bb_left;Top;W (px);h")
    (['trackid', 'x', 'y', 'width', 'height'], ';')
    """
    text = _DECORATION.sub("", line[:_MAX_HEADER_LENGTH].lstrip('#% "').casefold())
    delimiter = max(" ,;\t", key=lambda candidate: candidate != " " and text.count(candidate))
    names = [_normalize_name(cell) for cell in text.split(delimiter.strip(" ") or None)]
    if get_polygon_columns(names):
        return names, delimiter
    return [
        next((column for column, pattern in _SYNONYMS.items() if pattern.fullmatch(name)), name)
        for name in names
    ], delimiter


def get_region_columns(names: list[str]) -> list[str]:
    """Return the columns of a box or polygon in reading order, or [] if `names` has neither."""
    is_box = all(names.count(column) == 1 for column in BOX_COLUMNS)
    return list(BOX_COLUMNS) if is_box else get_polygon_columns(names)


def get_polygon_columns(names: list[str]) -> list[str]:
    """Return `x1, y1, x2, ...` if `names` are these in any order, and otherwise []."""
    names = sorted(filter(None, names))
    for first in (0, 1):
        columns = [f"{axis}{k}" for k in range(first, first + len(names) // 2) for axis in "xy"]
        if len(names) >= 6 and names == sorted(columns):
            return columns
    return []


def validate_title(line: str, location: str, first_row: str, column_count: int) -> None:
    """Raise `InputError` if a line above the data is an unsupported header, not a title.

    Args:
        first_row: The first row of numbers, as written.
        column_count: The number of values in that row.
    """
    names, delimiter = parse_header(line)
    words = [word for cell in re.split(r"[,;\s]", line) for word in parse_header(cell)[0]]
    patterns = (*_SYNONYMS.values(), _CORNER, _CENTER)
    known_count = sum(any(pattern.fullmatch(word) for pattern in patterns) for word in words)
    is_split_like_row = delimiter != " " or not re.search("[,;\t]", first_row)
    fills_columns = is_split_like_row and sum(map(bool, names)) == column_count
    if known_count < 3 and (not fills_columns or line.startswith("# ")):
        return
    if any(map(_CENTER.fullmatch, words)):
        cause = "names centers"
    elif any(map(_CORNER.fullmatch, words)) or names.count("x") == 2:
        cause = "names corners"
    else:
        cause = "is neither numbers nor a supported header"
    raise InputError(
        f"{location}: {line[:80]!r} {cause}. Expected the columns x, y, width and height, where "
        "x and y are the top-left corner. Start a title with '# '."
    )


def _normalize_name(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell)
