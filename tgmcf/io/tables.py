"""The parser of all box files: annotations, results and keyframes, as users save them."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from tgmcf.errors import InputError
from tgmcf.io.headers import get_region_columns, parse_header, validate_title

SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")
NUMBER = r"[-+]?+(?:(?:\d{1,99}+(?:\.\d*+)?+|\.\d++)(?:e[-+]?+\d{1,2}+|e[-+]0\d\d)?+|nan)"
_MAX_LINE_LENGTH, _MAX_TITLE_LINES = 1_000_000, 1000
_NUMBERS = re.compile(rf"m?{NUMBER}(?:,{NUMBER})*+", re.IGNORECASE | re.ASCII)
# A comma between digits, in a cell that another delimiter or quotes enclose.
_DECIMAL_COMMA = re.compile(
    r'\d,\d+(\s*;\s*|\s+)[-\d]|\d(\s*;\s*|\s+)-?[\d.]+,\d|"-?[\d.]+,\d[\d.]*"'
)
_POINT = re.compile(r"[-+]?[\d.]+,(?!0\d)[-+]?[\d.]+")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}(?:(?!(?P=mark))[.,]\d+)?")
# As thousands, only these are plausible pixel coordinates.
_AMBIGUOUS = re.compile(r"[-+]?[1-9][.,]\d{3}")
_FRACTION = re.compile(r"[-+]?[\d.,]*([.,])\d+")


class TableRow(NamedTuple):
    """The stripped cells of a row. Below a header there is one for each column, possibly ""."""

    cells: list[str]
    location: str


@dataclass
class TextTable:
    """The cells of a file. Convert them with `parse_number`, which knows its decimal separator.

    Attributes:
        columns: The header's names in lower case, without punctuation or spaces, and with
            synonyms replaced by `x`, `y`, `width` and `height`. Empty if there is no header, and
            then every cell is a number, except that a VOT mask's first cell starts with `m`.
        is_comma_separated: If true, a point without other evidence is a decimal point.
    """

    columns: list[str] = field(default_factory=list)
    header_location: str = ""
    rows: list[TableRow] = field(default_factory=list)
    is_comma_separated: bool = True

    def parse_number(self, cell: str, location: str) -> float:
        """Return a cell's value, which may be NaN. Raises `InputError` naming `location`."""
        return float(self.normalize_number(cell, location))

    def parse_integer(self, cell: str, location: str) -> int:
        """Return a cell's value if it is an integer, such as a frame number."""
        text = self.normalize_number(cell, location)
        if _AMBIGUOUS.fullmatch(text) or not float(text).is_integer():
            raise InputError(f"{location}: expected an integer without separators, found {cell!r}.")
        return int(float(text))

    def normalize_number(self, cell: str, location: str) -> str:
        """Return a cell with a decimal point and no thousands separator."""
        grouped = _GROUPED.fullmatch(cell)
        if grouped and self._has_thousands_separator(cell, grouped["mark"], location):
            cell = cell.replace(grouped["mark"], "")
        if not _NUMBERS.fullmatch(text := cell.replace(",", ".")) or text[0] in "mM":
            raise InputError(f"{location}: expected a number such as 1234.5, found {cell[:40]!r}.")
        return text

    def _has_thousands_separator(self, cell: str, mark: str, location: str) -> bool:
        if "," in cell and "." in cell:
            return True
        marks = self._decimal_marks
        is_plain = mark == "." and self.is_comma_separated
        if len(marks) == 2 or not (marks or is_plain or self._has_no_integers):
            raise InputError(
                f"{location}: {mark!r} in {cell!r} could be a decimal or a thousands separator. "
                "Use decimal points and no thousands separators."
            )
        return bool(marks) and mark not in marks

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The decimal separators of the cells that have only one interpretation."""
        cells = [cell for row in self.rows for cell in row.cells if not _AMBIGUOUS.fullmatch(cell)]
        return {match[1] for match in map(_FRACTION.fullmatch, cells) if match}

    @cached_property
    def _has_no_integers(self) -> bool:
        return not any(cell.isdecimal() for row in self.rows for cell in row.cells)


def parse_table(text: str, source_name: str, boxes_only: bool = False) -> TextTable:
    """Split text at commas, semicolons, tabs or spaces. Skip titles, blank rows and `# ` comments.

    A header names x, y, width and height, or a polygon's coordinates, among any other columns.

    Args:
        source_name: The file's name, for messages.
        boxes_only: No row is a polygon, so `1,5 2 3 4` is a box with a decimal comma.

    Raises:
        InputError: A header is unsupported, a row is longer than the header, or a row without a
            header is not numeric.

    >>> table = parse_table("Frame;X;Y;W;H;Note\\n7;1.195;214,5;34;81;a, b", "boxes.csv")
    >>> [table.parse_number(cell, "") for cell in table.rows[0].cells[:5]]
    [7.0, 1195.0, 214.5, 34.0, 81.0]
    """
    table, delimiter, titles = TextTable(), "", list[tuple[str, str]]()
    ambiguous_row, has_decimal_commas = "", False
    lines = iter_lines(text, source_name)
    for line_number, line, stripped in lines:
        location = f"{source_name}, line {line_number}"
        numbers = stripped if _NUMBERS.fullmatch(stripped) else SEPARATOR.sub(",", stripped)
        is_numeric = bool(_NUMBERS.fullmatch(numbers))
        if not (is_numeric or table.rows):
            names, header_delimiter = parse_header(line)
            if get_region_columns(names):
                table.columns, table.header_location, delimiter = names, location, header_delimiter
                continue
            if not table.columns and len(titles) < _MAX_TITLE_LINES:
                titles.append((stripped, location))
                continue
        if stripped.startswith("# "):
            continue
        table.is_comma_separated &= not re.search("[;\t]" if "," in line else r"[;\s]", stripped)
        if table.columns:
            following_lines = ("\n" + following for _, following, _ in lines)
            cells = _split_row(line, following_lines, delimiter, len(table.columns), location)
        elif not is_numeric:
            raise InputError(f"{location}: expected numbers only, found {line[:80]!r}.")
        else:
            cells = numbers.split(",")
            if "," in line and line != numbers and _DECIMAL_COMMA.search(line):
                groups = _split_at_outer_delimiter(line)
                are_points = all(map(_POINT.fullmatch, groups))
                if are_points or len(cells) > 4:
                    description = f"{location}: {line[:80]!r}"
                    is_box = boxes_only and len(groups) == 4
                    if not is_box and (are_points or line.count(";") < max(len(groups) - 1, 3)):
                        raise _build_ambiguity_error(description)
                    cells, ambiguous_row = groups, ambiguous_row or description
                    has_decimal_commas |= not are_points
            if len(cells) > 1:
                for title in titles:
                    validate_title(*title, stripped, len(cells))
                titles.clear()
        table.rows.append(TableRow(cells, location))
    if titles and not (table.rows or table.columns):
        for title in titles:
            validate_title(*title, "", -1)
        raise InputError(
            f"{titles[0][1]}: expected numbers, or a header that names x, y, width and height, "
            f"found {titles[0][0][:80]!r}."
        )
    if ambiguous_row and not has_decimal_commas:
        raise _build_ambiguity_error(ambiguous_row)
    return table


def iter_lines(text: str, source_name: str) -> Iterator[tuple[int, str, str]]:
    """Yield each non-blank line's number, the line, and the line without quotes or padding."""
    text = text.removeprefix("\ufeff").replace("\N{MINUS SIGN}", "-")
    for line_number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if len(line) > _MAX_LINE_LENGTH:
            raise InputError(
                f"{source_name}, line {line_number} exceeds {_MAX_LINE_LENGTH:,} characters."
            )
        if stripped := line.replace('"', " ").strip().strip(",; \t"):
            yield line_number, line, stripped


def _split_row(
    line: str, following_lines: Iterator[str], delimiter: str, column_count: int, location: str
) -> list[str]:
    """Split a row below a header. A quoted cell may continue in `following_lines`."""
    if delimiter == " " and len(line.split()) == column_count and ", " not in line:
        cells = line.replace('"', "").split()
    else:
        # A comment such as "# x y w h" need not use the delimiter of the rows.
        candidates = (delimiter.strip(" "), ";", "\t", ",", " ")
        delimiter = next((each for each in candidates if each and each in line.strip()), delimiter)
        source = chain([line.strip(" ")], following_lines)
        try:
            cells = next(csv.reader(source, delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{location}: {error}.") from error
    cells = [cell.strip() for cell in cells]
    if any(cells[column_count:]):
        raise InputError(
            f"{location}: expected {column_count} columns as in the header, found {len(cells)}."
        )
    return (cells + [""] * column_count)[:column_count]


def _split_at_outer_delimiter(line: str) -> list[str]:
    """Split at semicolons, whitespace and quotes, and at commas only between quoted cells."""
    cells = re.findall(r'"[^"]*"|[^",;\s]+' if '"' in line else r"[^;\s]+", line)
    return list(filter(None, (cell.strip('", ') for cell in cells)))


def _build_ambiguity_error(description: str) -> InputError:
    return InputError(
        f"{description} could be points, or a box with decimal commas. "
        "Use decimal points and a single delimiter."
    )
