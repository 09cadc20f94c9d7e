import ast
import json
import re
import shlex
import sys
from pathlib import Path

import nbformat
import pytest

from tgmcf.cli.main import main
from tgmcf.teaching.exercises import EXERCISES

NOTEBOOK_DIRECTORY = Path(__file__).parents[2] / "notebooks"
SOURCES = sorted(NOTEBOOK_DIRECTORY.glob("source/*.py"))
QUESTION = re.compile(r"Predict\.|(Try it|^- ).*\?", re.DOTALL | re.MULTILINE)
each_lesson = pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)

# Runs in a lesson's kernel. Unlike a browser's message, an assignment propagates exceptions.
MOVE_EVERY_CONTROL = """
import ipywidgets
from tgmcf.teaching.controls import BoxFields, Explorer

def get_extremes(control):
    if isinstance(control, BoxFields):
        return (0, 0, *user_clip.size), (user_clip.size[0] - 1, 5, 2, 2)
    if isinstance(control, ipywidgets.Checkbox):
        return (False,)
    if isinstance(control, ipywidgets.Dropdown):
        last = control.options[-1]
        return (last[1] if isinstance(last, tuple) else last,)
    if isinstance(control, ipywidgets.FloatLogSlider):
        return 10**control.min, 10**control.max
    return control.min, control.max

explorers = [output for output in Out.values() if isinstance(output, Explorer)]
assert explorers
for explorer in explorers:
    get_image = lambda: bytes(getattr(explorer.output, "animation", None) or explorer.output.value)
    for name, control in explorer.controls.items():
        start, images = control.value, {get_image()}
        for value in get_extremes(control):
            control.value = value
            assert not explorer.status.value, (name, value, explorer.status.value)
            images.add(get_image())
        assert len(images) > 1, f"{name} changes nothing"
        if not isinstance(control, ipywidgets.Checkbox):  # So that all end up switched off.
            control.value = start
"""

EVALUATE_CLAIMS = """
import json, runpy
print(json.dumps(runpy.run_path({path!r})["evaluate_claims"]({index}, globals())))
"""
SOLUTION = re.compile(r"Solution</summary>\s+```python\n(.*?)```", re.DOTALL)


def get_printed_text(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


def get_code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def get_text(notebook):
    return "\n".join(cell.source for cell in notebook.cells)


@pytest.fixture
def run_shell_blocks(save_sequence, monkeypatch, capsys):
    """Run a lesson's commands as printed. Deer is complete already, so nothing is downloaded."""

    def run_commands(text):
        for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL):
            save_sequence("data/Deer", "img", {"groundtruth_rect.txt": "61,81,40,40"}, 71)
            for program, *arguments in map(shlex.split, block.splitlines()):
                assert program == "tgmcf"
                capsys.readouterr()
                with pytest.raises(SystemExit) as exit_info:
                    main(arguments)
                assert not exit_info.value.code, capsys.readouterr()
            assert re.search(r"AUC.*\b0\.\d{3}", capsys.readouterr().out, re.DOTALL)

    monkeypatch.setattr("otb_wrapper.download._download_file", lambda *_: pytest.fail("download"))
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield run_commands
    sys.modules.pop("my_tracker", None)


@each_lesson
def test_lesson_runs_with_its_claims_controls_solutions_and_commands(
    source, build, tmp_path, run_shell_blocks
):
    notebook = build.read_source(source)
    stubs = [cell for cell in get_code_cells(notebook) if "\ncheck(" in cell.source]
    text = get_text(notebook)
    solution_cells = [
        nbformat.v4.new_code_cell(solution + stub.source.splitlines()[-1])
        for stub, solution in zip(stubs, SOLUTION.findall(text), strict=True)
    ]
    claims_path = str(Path(__file__).with_name("claims.py"))
    claims_cell = nbformat.v4.new_code_cell(
        EVALUATE_CLAIMS.format(path=claims_path, index=source.name[0])
    )
    notebook.cells += [claims_cell, *solution_cells, nbformat.v4.new_code_cell(MOVE_EVERY_CONTROL)]

    build.execute_notebook(notebook, tmp_path)

    claims, prose = (
        json.loads(get_printed_text(claims_cell)),
        " ".join(text.replace("\n> ", " ").split()),
    )
    assert [quotation for quotation, holds in claims.items() if not holds] == []
    assert [quotation for quotation in claims if quotation not in prose] == []
    assert len(stubs) >= 2
    assert all(get_printed_text(cell).startswith("Your turn") for cell in stubs)
    assert all(get_printed_text(cell).startswith("Correct") for cell in solution_cells)
    outputs = [output for cell in get_code_cells(notebook) for output in cell.outputs]
    assert any(output.get("text", "").startswith("✓") for output in outputs)
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert [path.name for path in tmp_path.iterdir()] == ["my_tracker.py"] * (source == SOURCES[8])
    assert "tgmcf otb" not in re.sub(r"```sh.*?```", "", text, flags=re.DOTALL)
    run_shell_blocks(text)


@each_lesson
def test_worked_cells_do_not_contain_a_solution(source, build):
    def parse_without_names(code):
        tree = ast.parse(code)
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id != "np":
                node.id = "_"
        return tree

    notebook = build.read_source(source)
    worked_code = "".join(
        ast.dump(parse_without_names(cell.source)) for cell in get_code_cells(notebook)
    )
    for solution in SOLUTION.findall(get_text(notebook)):
        returned_expression = parse_without_names(solution).body[0].body[-1].value
        assert ast.dump(returned_expression) not in worked_code, solution


@each_lesson
def test_saved_notebook_is_built_from_its_source(source, build):
    saved = nbformat.read(NOTEBOOK_DIRECTORY / f"{source.stem}.ipynb", 4)
    nbformat.validate(saved)
    expected = [cell.source for cell in build.read_source(source).cells]
    assert [cell.source for cell in saved.cells] == expected, "run: python notebooks/build.py"
    assert "widgets" not in saved.metadata
    assert build.WIDGET_MIME_TYPE not in json.dumps(saved)
    assert "pedestrian (bundled)" in json.dumps(get_code_cells(saved)[0].outputs)
    for cell in get_code_cells(saved):
        assert cell.execution_count
        if "widgets." in cell.source:
            assert {"image/png", "image/jpeg"} & set(cell.outputs[-2].data)


def test_there_are_nine_lessons_in_six_megabytes():
    sizes = [path.stat().st_size for path in NOTEBOOK_DIRECTORY.glob("*.ipynb")]
    assert len(sizes) == len(SOURCES) == 9
    assert sum(sizes) < 6e6


def test_every_equation_and_exercise_is_in_a_lesson():
    text = "".join(source.read_text(encoding="utf-8") for source in SOURCES)
    assert sorted(map(int, re.findall(r"\\text\{\(Eq\. (\d+)\)\}", text))) == list(range(1, 15))
    assert re.findall(r'^check\("(.*?)"', text, re.MULTILINE) == list(EXERCISES)


@each_lesson
def test_every_question_is_answered_before_the_next_is_asked(source, build):
    open_question = None
    for cell in build.read_source(source).cells[1:]:
        if cell.source.startswith("<details>"):
            open_question = None
        elif cell.cell_type == "markdown" and QUESTION.search(cell.source):
            assert open_question is None
            open_question = cell.source
    assert open_question is None


@each_lesson
def test_lesson_has_run_instructions_and_links_only_to_lessons(source, build):
    assert "Run All Cells" in build.read_source(source).cells[0].source
    links = re.findall(r"\]\((?!https:)(.*?)\)", source.read_text(encoding="utf-8"))
    assert set(links) <= {f"{each.stem}.ipynb" for each in SOURCES}


def test_the_benchmark_lesson_runs_on_a_real_otb_sequence(build, real_data, tmp_path):
    directory = next(real_data.glob("sample/**/Crossing"))
    (tmp_path / "lesson-clip.json").write_text(json.dumps({"format": 1, "video": str(directory)}))
    notebook = build.read_source(SOURCES[7])
    build.execute_notebook(notebook, tmp_path)
    assert "your OTB sequences Crossing" in get_printed_text(get_code_cells(notebook)[0])
