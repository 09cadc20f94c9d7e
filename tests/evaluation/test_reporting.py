import csv
import io
import json

import numpy as np
import pytest
from rich.console import Console

from tgmcf.errors import InputError
from tgmcf.evaluation.reports import (
    ReportImage,
    Table,
    plots,
    print_table,
    stage_report_directory,
    write_report,
)
from tgmcf.evaluation.reports.latex import to_latex


def build_table(name):
    rows = [[name, np.float32(0.5), np.int64(3)], ["other", float("nan"), None]]
    return Table("scores", "Scores", ["Tracker", "AUC", "Count"], rows, note="A note.")


def test_every_format_contains_the_values(tmp_path):
    write_report(tmp_path, "Title", [build_table("KCF")], data={"extra": 1})
    assert (tmp_path / "scores.csv").read_text() == "Tracker,AUC,Count\nKCF,0.5,3\nother,,\n"
    assert "KCF & 0.500 & 3 \\\\\nother & -- & -- \\\\" in (tmp_path / "scores.tex").read_text()
    assert "<td>0.500</td>" in (tmp_path / "index.html").read_text(encoding="utf-8")
    record = json.loads((tmp_path / "report.json").read_text())
    assert record["tables"]["scores"]["rows"] == [["KCF", 0.5, 3], ["other", None, None]]
    assert (record["format"], record["extra"]) == (1, 1)


def test_names_are_escaped_in_html(tmp_path):
    name = '"><script>x</script>'
    write_report(tmp_path, name, [build_table(name)], [ReportImage("a#b.png", name, name)], [name])
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert 'src="a%23b.png"' in page


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", " =a"])
def test_formulas_are_escaped_in_csv(name):
    assert list(csv.reader(io.StringIO(build_table(name).to_csv())))[1][0] == "'" + name


def test_names_are_escaped_in_latex():
    latex = to_latex(build_table(r"[a]_b & \input{c} 5%"))
    assert r"{[}a{]}\_b \& \textbackslash{}input\{c\} 5\% & 0.500" in latex


def test_names_are_escaped_in_the_terminal():
    console = Console(file=io.StringIO(), width=80)
    print_table(build_table("[red]a[/blue] :smile:"), console)
    assert "[red]a[/blue] :smile:" in console.file.getvalue()


def test_names_are_escaped_in_plots(tmp_path):
    with plots.open_figure(tmp_path / "plot.png", (3, 3)) as figure:
        axes = figure.subplots()
        for name in [r"$\broken{$", "_hidden"]:
            axes.plot([0, 1], label=plots.escape_matplotlib_text(name))
        assert len(axes.legend().get_texts()) == 2
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def write_staged_files(output_directory, files, force=False):
    with stage_report_directory(output_directory, force) as directory:
        for name, text in files.items():
            (directory / name).write_text(text)


def read_contents(output_directory):
    return {path.name: path.read_text() for path in output_directory.glob("[!.]*")}


def test_report_replaces_only_its_own_files(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    write_staged_files(tmp_path, {"index.html": "old", "stale.png": "old"})
    write_staged_files(tmp_path, {"index.html": "new"})
    assert read_contents(tmp_path) == {"mine.txt": "mine", "index.html": "new"}


def test_edited_file_is_replaced_only_by_force(tmp_path):
    write_staged_files(tmp_path, {"a.tex": "old"})
    (tmp_path / "a.tex").write_text("edited")
    with pytest.raises(InputError, match="--force"):
        write_staged_files(tmp_path, {"a.tex": "new"})
    assert read_contents(tmp_path) == {"a.tex": "edited"}
    write_staged_files(tmp_path, {"a.tex": "new"}, force=True)
    assert read_contents(tmp_path) == {"a.tex": "new"}


def test_report_of_another_kind_raises_before_staging(tmp_path):
    write_staged_files(tmp_path, {"index.html": "old"})
    with pytest.raises(InputError, match="--force"), stage_report_directory(tmp_path, kind="sweep"):
        pytest.fail("the work was started")


def test_interrupted_report_keeps_the_earlier_one(tmp_path):
    write_staged_files(tmp_path, {"index.html": "old"})
    with pytest.raises(KeyboardInterrupt), stage_report_directory(tmp_path) as directory:
        (directory / "index.html").write_text("half")
        raise KeyboardInterrupt
    assert read_contents(tmp_path) == {"index.html": "old"}
    assert not list(tmp_path.glob(".partial-*"))
