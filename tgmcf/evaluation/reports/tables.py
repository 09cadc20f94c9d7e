"""One table type, and its form in the terminal, CSV and JSON."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

type Cell = str | int | float | None

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Table:
    """Rows of text and numbers under a header.

    Attributes:
        name: The stem of the table's files and its key in `report.json`.
        title: The heading that readers see.
        columns: The header.
        rows: One cell per column. None or NaN marks a missing value.
        note: What a reader needs in order to interpret the numbers.
        digits: Decimals shown for floats, for all columns or for each. Small values get more,
            and CSV and JSON keep them all.
        best: For each column, whether its highest (1) or lowest (-1) value is best, or none (0).
        compares_columns: Whether each row has its own best value, as when columns are trackers.
    """

    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    digits: int | Sequence[int] = 3
    best: Sequence[int] = ()
    compares_columns: bool = False

    def get_values(self) -> list[list[Cell]]:
        """Return the rows as built-in types, with None for every missing value."""
        return [[_to_builtin(cell) for cell in row] for row in self.rows]

    def format_cells(self) -> list[list[str]]:
        """Return the rows as display text."""
        digits = [self.digits] * len(self.columns) if isinstance(self.digits, int) else self.digits
        return [
            [_format_cell(cell, decimals) for cell, decimals in zip(row, digits, strict=True)]
            for row in self.get_values()
        ]

    def find_text_columns(self) -> list[bool]:
        """Return whether each column contains text, which is left-aligned."""
        return [
            any(isinstance(row[index], str) for row in self.rows)
            for index in range(len(self.columns))
        ]

    def find_best_cells(self) -> list[list[bool]]:
        """Mark the cells whose text equals that of the best of two or more values."""
        if not self.rows:
            return []
        signs = np.array(self.best or [0] * len(self.columns))
        numbers = [
            [c if isinstance(c, int | float) else None for c in row] for row in self.get_values()
        ]
        signed_values = np.array(numbers, float) * np.where(signs, signs, np.nan)
        texts, axis = np.array(self.format_cells(), object), int(self.compares_columns)
        best_indices = np.nan_to_num(signed_values, nan=-np.inf).argmax(axis, keepdims=True)
        is_compared = ~np.isnan(signed_values)
        has_comparison = is_compared.sum(axis, keepdims=True) > 1
        best_texts = np.take_along_axis(texts, best_indices, axis)
        return ((texts == best_texts) & is_compared & has_comparison).tolist()

    def to_csv(self) -> str:
        """Return CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
        stream = io.StringIO()
        csv.writer(stream).writerows(
            [_escape_csv_formula(cell) for cell in row]
            for row in [self.columns, *self.get_values()]
        )
        return stream.getvalue()

    def to_json(self) -> dict[str, Any]:
        """Return the table as JSON-ready data."""
        header = {"title": self.title, "note": self.note, "columns": list(self.columns)}
        return header | {"rows": self.get_values()}


def print_table(table: Table, console: Console) -> None:
    """Print a table. A narrow terminal wraps cells and never truncates them."""
    rich_table = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column, is_text in zip(table.columns, table.find_text_columns(), strict=True):
        rich_table.add_column(Text(column), justify="left" if is_text else "right", overflow="fold")
    for row in table.format_cells():
        rich_table.add_row(*map(Text, row))
    console.print(Text(table.title, style="bold"), rich_table)
    if table.note:
        console.print(Text(table.note, style="dim"), "\n")


def _to_builtin(cell: Cell) -> Cell:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, Integral):
        return int(cell)
    return float(cell) if math.isfinite(cell) else None


def _format_cell(cell: Cell, digits: int) -> str:
    if cell is None:
        return "–"
    if not isinstance(cell, float):
        return str(cell)
    # Two significant digits, so that 0.4 fps or a gap of 0.0003 is not shown as 0.
    min_digits = 1 - math.floor(math.log10(abs(cell))) if abs(cell) >= 1e-6 else 0
    return f"{cell:z.{max(digits, min_digits)}f}"


def _escape_csv_formula(cell: Cell) -> Cell:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
