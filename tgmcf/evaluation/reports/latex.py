"""A table as LaTeX that needs no package, in as many floats as the page size requires."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tgmcf.evaluation.reports.tables import Table

_COLUMN_WIDTH = 52  # Of a two-column paper, in digits.
_MAX_WORD_LENGTH = 24
_LINES_PER_PAGE = 35
_MAX_PENDING_FLOATS = 12
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a line break LaTeX would read these as arguments.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "\n": " ",
        "\r": " ",
        "–": "--",
        "σ": r"$\sigma$",
    }
)


class _Typography(NamedTuple):
    """A font size and spacing. Widths are in digits, and `page_width` is a plain article's."""

    commands: str
    page_width: float
    column_gap: float
    header_line_length: int
    body_line_length: int


_NORMAL = _Typography(r"\footnotesize\setlength{\tabcolsep}{3pt}", 79, 1.5, 24, 24)
_SMALL = _Typography(r"\scriptsize\setlength{\tabcolsep}{2pt}", 84, 1.0, 8, 24)
_TYPOGRAPHIES = (
    _NORMAL,
    _NORMAL._replace(header_line_length=8),
    _SMALL,
    _SMALL._replace(body_line_length=13),
)


def to_latex(table: Table) -> str:
    """Return floats with one number and the label `tab:<name>`, and the best values in bold."""
    is_text, is_best = table.find_text_columns(), table.find_best_cells()
    for typography in _TYPOGRAPHIES:
        header = [_wrap_text(column, typography.header_line_length) for column in table.columns]
        body = [
            [_wrap_text(cell, typography.body_line_length) for cell in row]
            for row in table.format_cells()
        ]
        widths = [
            max(_estimate_width(line) for cell in column for line in cell) + typography.column_gap
            for column in zip(header, *body, strict=True)
        ]
        if sum(widths) <= typography.page_width:
            break
    alignments = ["l" if each else "r" for each in is_text]
    key_column_count = next((k for k, each in enumerate(is_text[:2]) if not each), 2)

    def format_row(cells: list[list[str]], is_bold: list[bool], indices: list[int]) -> str:
        texts = (_format_cell(cells[k], alignments[k], is_bold[k]) for k in indices)
        return " & ".join(texts) + r" \\"

    parts: list[str] = []
    free_width = typography.page_width - sum(widths[:key_column_count])
    for columns in _split_into_ranges(widths[key_column_count:], free_width, key_column_count):
        column_indices = [*range(min(key_column_count, len(widths))), *columns]
        is_narrow = sum(widths[k] for k in column_indices) <= _COLUMN_WIDTH
        environment = "table" if is_narrow else "table*"
        header_row = format_row(header, [False] * len(header), column_indices)
        line_counts = [max(len(row[k]) for k in column_indices) for row in body]
        for rows in _split_into_ranges(line_counts, _LINES_PER_PAGE):
            lines = [format_row(body[row], is_best[row], column_indices) for row in rows]
            lines = [
                rf"\begin{{{environment}}}[tp]",
                r"\centering",
                _format_caption(table, is_first=not parts),
                rf"\smallskip{typography.commands}",
                rf"\begin{{tabular}}{{{''.join(alignments[k] for k in column_indices)}}}",
                *(r"\hline", header_row, r"\hline", *lines, r"\hline"),
                r"\end{tabular}",
                rf"\end{{{environment}}}",
            ]
            parts.append("\n".join(lines) + "\n")
            if len(parts) % _MAX_PENDING_FLOATS == 0:  # LaTeX limits its pending floats.
                parts[-1] += "\\clearpage\n"
    return "".join(parts)


def _format_caption(table: Table, is_first: bool) -> str:
    if not is_first:
        return rf"\addtocounter{{table}}{{-1}}\caption{{{_escape_text(table.title)}, continued.}}"
    caption = _escape_text(f"{table.title}. {table.note}".strip())
    return rf"\caption{{{caption}}}\label{{tab:{table.name}}}"


def _split_into_ranges(sizes: Sequence[float], capacity: float, first: int = 0) -> Iterator[range]:
    """Split the indices of `sizes` into one or more consecutive ranges that fit `capacity`."""
    start, used = 0, 0.0
    for index, size in enumerate(sizes):
        if used and used + size > capacity:
            yield range(first + start, first + index)
            start, used = index, 0.0
        used += size
    yield range(first + start, first + len(sizes))


def _wrap_text(text: str, width: int) -> list[str]:
    """Break a text into lines, after a space, `_` or `-` if it has one."""
    words = re.findall(rf"[^ _-]{{1,{_MAX_WORD_LENGTH}}}[ _-]?|[ _-]", text)
    return [
        "".join(words[k] for k in run).rstrip()
        for run in _split_into_ranges([*map(len, words)], width)
    ]


def _estimate_width(line: str) -> float:
    wide_count = sum(c in "mw%&" or c.isupper() or not c.isascii() for c in line)
    wide_count += sum(map(line.count, "MW"))
    bold_excess = 0.15 * sum(map(str.isdigit, line))
    narrow_count = sum(map(line.count, "fijlrtI .,-_()"))
    return len(line) + 0.5 * wide_count - 0.35 * narrow_count + bold_excess


def _format_cell(lines: list[str], alignment: str, is_best: bool) -> str:
    text = r"\\".join(map(_escape_text, lines))
    if len(lines) > 1:
        text = rf"\begin{{tabular}}[b]{{@{{}}{alignment}@{{}}}}{text}\end{{tabular}}"
    return rf"\textbf{{{text}}}" if is_best else text


def _escape_text(text: str) -> str:
    return text.translate(_ESCAPES)
