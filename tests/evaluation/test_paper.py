"""Figures and tables as they come out in a paper."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from tgmcf.errors import InputError
from tgmcf.evaluation.reports import PlotSelection, Table, plots
from tgmcf.evaluation.reports.latex import to_latex

LABELS = ["TGMCFplus", "MDNet", "LADCF_HC", "ECO-HC", "SRDCFdecon", "Staple", "KCF", "WWMM" * 25]
TAGS = ["camera_motion", "empty", "illum_change", "motion_change", "occlusion", "size_change"]


def table(name, columns, keys):
    values = np.random.default_rng(0).random((len(keys), len(columns)))
    rows = [[key, *row] for key, row in zip(keys, values.tolist(), strict=True)]
    best = [0, *[1] * len(columns)]
    return Table(name, "A title", ["Key", *columns], rows, "A long note. " * 30, best=best)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("options", ["", "twocolumn", "12pt"])
def test_large_tables_compile_fit_the_page_and_keep_all_cells(tmp_path, options):
    tables = [
        table("long_one", LABELS[:7], [f"MotorRolling{k}" for k in range(100)]),
        table("tags", [*TAGS, "Mean", "Weighted mean", "Pooled"], LABELS),
        table("huge", [f"Tracker{k}" for k in range(70)], [f"s{k}" for k in range(200)]),
        table("odd", ["a $ & #"], [r"[a]_b \input{c} 5% ~^<>|*"]),
    ]
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[{options}]{{article}}\begin{{document}}\ref{{tab:tags}}"
        + "".join(map(to_latex, tables))
        + r"\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert not re.findall(r".*(?:Overfull|too large).*", log)
    assert r"\newlabel{tab:tags}{{2}" in (tmp_path / "paper.aux").read_text()
    for each in tables:
        cells = [cell for row in each.format_cells() for cell in row[1:]]
        assert sorted(re.findall(r"0\.\d+|1\.000", to_latex(each))) == sorted(cells)


@pytest.mark.parametrize(
    ("compares_columns", "best", "bold"),
    [(False, [0, 1, -1], ["0.900", "0.900", "0.200"]), (True, [0, 1, 1], ["0.900", "0.950"])],
)
def test_best_values_are_bold(compares_columns, best, bold):
    rows = [["a", 0.9, 0.3], ["b", 0.9001, 0.95], ["c", None, 0.2]]
    latex = to_latex(
        Table("t", "T", ["Key", "One", "Two"], rows, best=best, compares_columns=compares_columns)
    )
    assert re.findall(r"textbf\{(.*?)\}", latex) == bold


def test_small_numbers_keep_two_digits():
    rows = [[0.42, 0.00031, -1e-17, 1234.5]]
    shown = Table("t", "T", list("abcd"), rows, digits=[0, 3, 3, 0]).format_cells()
    assert shown == [["0.42", "0.00031", "0.000", "1234"]]


@pytest.mark.parametrize("labels", [LABELS[:1], LABELS[:7], LABELS, [f"T{k}" for k in range(30)]])
def test_legend_is_inside_the_figure_and_outside_the_axes(tmp_path, labels):
    with plots.open_column_plot(
        tmp_path / "a.png", "Title", [f"{n} [0.123]" for n in labels]
    ) as axes:
        axes.plot(np.ones((2, len(labels))))
        axes.set_xlabel("Overlap threshold")
    legend, complete = axes.figure.legends[0].get_window_extent(), axes.figure.bbox
    assert legend.y1 <= axes.get_tightbbox().y0
    assert 0 <= legend.x0 < legend.x1 <= complete.x1 and legend.y0 >= -1
    assert b"/MediaBox [ 0 0 244.8 " in (tmp_path / "a.pdf").read_bytes()


def test_styles_are_distinct_and_independent_of_rank():
    names = [f"T{k}" for k in range(30)]
    one, other = (PlotSelection.choose(order, "T7", names) for order in (names, names[::-1]))
    assert one == other
    assert len({repr(one.get_line_style(name) | {"zorder": 0}) for name in names}) == 30
    with pytest.raises(InputError, match="no tracker T30"):
        PlotSelection.choose(names, others=["T30"])


def test_characters_outside_the_font_subset_use_the_full_font(tmp_path, caplog):
    for name, text in {"ascii": "AUC", "greek": "AUC σ"}.items():
        with plots.open_figure(tmp_path / f"{name}.png", (1, 1)) as figure:
            figure.text(0, 0, text)
        content = (tmp_path / f"{name}.pdf").read_bytes()
        assert b"PlotSans" in content and (b"DejaVuSans" in content) == (name == "greek")
    assert "findfont" not in caplog.text
