"""Write a report's tables in every format, and the page that shows them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from tgmcf.evaluation.reports.latex import to_latex
from tgmcf.evaluation.reports.tables import Table
from tgmcf.evaluation.reports.timelines import Timeline
from tgmcf.version import __version__

FORMAT_VERSION = 1


class ReportImage(NamedTuple):
    """An image on the page.

    Attributes:
        file: Its path inside the report directory, with forward slashes.
        caption: The text below it.
        section: The heading of its section.
        wide: Whether it takes the page's whole width.
    """

    file: str
    caption: str
    section: str = "Plots"
    wide: bool = False

    @property
    def pdf(self) -> str:
        return self.file.rpartition(".")[0] + ".pdf"


def write_report(
    directory: Path,
    title: str,
    tables: Sequence[Table],
    images: Sequence[ReportImage] = (),
    notes: Sequence[str] = (),
    data: Mapping[str, Any] | None = None,
    problems: Sequence[str] = (),
    timelines: Sequence[Timeline] = (),
) -> None:
    """Write `index.html`, `report.json`, and `<name>.csv` and `<name>.tex` for each table.

    The page shows the problems, the first table, the notes, the images, the other tables and the
    timelines, whose first series is the primary tracker's. With timelines, two tables come first.
    `data` has further entries for `report.json`.
    """
    for table in tables:
        (directory / f"{table.name}.csv").write_text(table.to_csv(), encoding="utf-8", newline="")
        (directory / f"{table.name}.tex").write_text(to_latex(table), encoding="utf-8")

    record = {
        "format": FORMAT_VERSION,
        "tgmcf": __version__,
        "title": title,
        "notes": [*problems, *notes],
        "tables": {table.name: table.to_json() for table in tables},
        **(data or {}),
    }
    (directory / "report.json").write_text(
        json.dumps(record, indent=1, allow_nan=False), encoding="utf-8"
    )

    sections: dict[str, list[ReportImage]] = {}
    for image in images:
        sections.setdefault(image.section, []).append(image)
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    page = templates.get_template("page.html").render(
        title=title,
        problems=problems,
        notes=notes,
        tables=tables,
        opening_count=2 if timelines else 1,
        sections=sections,
        timelines=timelines,
        has_ious=any(timeline.series[0].has_ious for timeline in timelines),
        anchors={timeline.name: f"timeline-{k}" for k, timeline in enumerate(timelines)},
        primary=timelines[0].series[0].label if timelines else None,
        version=__version__,
    )
    (directory / "index.html").write_text(page, encoding="utf-8")
