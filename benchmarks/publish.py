"""Regenerate the docs' tables and plots from the data file: `python -m benchmarks.publish`.

A page names an entry of `tables.TABLES`, between two comments.
"""

import re
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import ROOT, tables
from tgmcf.data import measurements

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_BLOCK = re.compile(r"(<!-- measured: (\w+) -->\n).*?(?=<!-- end -->)", re.DOTALL)


def regenerate_tables(page: str, records: tables.Records) -> str:
    return _BLOCK.sub(lambda block: f"{block[1]}\n{tables.TABLES[block[2]](records)}\n\n", page)


def plot_accuracy_against_speed(records: tables.Records, path: Path) -> None:
    figure = Figure((10, 4.2), dpi=120, layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, key, title in zip(panels, tables.SET_NAMES, ("OTB", "The wide set"), strict=True):
        for name in (*tables.PRESET_NAMES, *tables.BASELINE_NAMES):
            point = records[f"Speed of {name}"]["fps"], tables.get_aucs(records[name], key).mean()
            color, marker = ("tab:red", "o") if name in tables.PRESET_NAMES else ("0.35", "s")
            axes.plot(*point, marker, color=color)
            label = name.removeprefix("OpenCV ")
            axes.annotate(label, point, (7, -3), textcoords="offset points", color=color)
        axes.set_title(f"{title}, {len(records[name][key])} targets")
        axes.set(xscale="log", xlabel="Frames a second, one core", ylim=(0, 0.8))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.margins(x=0.24)
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("One-pass AUC")
    figure.savefig(path)


def plot_reliability(records: tables.Records, path: Path) -> None:
    figure = Figure((10, 4.2), dpi=120, layout="constrained")
    diagram, histogram = figure.subplots(1, 2, sharex=True)
    diagram.plot([0, 1], [0, 1], color="0.6", linestyle="--", label="Calibrated")
    for name, marker in zip(tables.PRESET_NAMES, "os^v", strict=True):
        confidences, fractions, counts = np.transpose(records[name]["reliability"])
        [line] = diagram.plot(confidences, fractions, marker=marker, label=name)
        histogram.plot(confidences, counts / counts.sum(), marker=marker, color=line.get_color())
    diagram.set(title="Reliability diagram", ylabel="Fraction of frames with an IoU above 0")
    histogram.set(title="Frames in each bin", ylabel="Fraction of all frames", yscale="log")
    for axes in diagram, histogram:
        axes.set_xlabel("Mean confidence of the bin, on held-out videos")
        axes.grid(alpha=0.3)
    diagram.legend()
    figure.savefig(path)


def main() -> None:
    records = measurements()
    for page in PAGES:
        page.write_text(regenerate_tables(page.read_text("utf-8"), records), "utf-8", newline="")
    plot_accuracy_against_speed(records, ROOT / "docs/images/accuracy-and-speed.png")
    plot_reliability(records, ROOT / "docs/images/reliability.png")


if __name__ == "__main__":
    main()
