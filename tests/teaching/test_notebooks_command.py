import importlib.util
import tomllib
from pathlib import Path

import nbformat
import pytest

from tgmcf.cli.main import main
from tgmcf.cli.notebooks import find_lesson_files


def run_notebooks_command(*arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(["notebooks", *arguments])
    return exit_info.value.code


def test_edited_lessons_are_kept_and_missing_ones_restored(capsys):
    assert run_notebooks_command("my course/été", "--no-launch") == 0
    edited, deleted, *others = sorted(Path("my course/été").iterdir())
    assert len(others) == 7
    edited.write_text("my answers")
    deleted.unlink()

    assert run_notebooks_command("my course/été", "--no-launch") == 0
    assert edited.read_text() == "my answers"
    assert deleted.read_bytes() == find_lesson_files()[1].read_bytes()
    assert "Kept your 8" in capsys.readouterr().out


def test_a_student_copy_lacks_the_answers_and_nothing_else():
    assert run_notebooks_command("class", "--no-launch", "--no-solutions") == 0
    for lesson in find_lesson_files():
        original, copy = (nbformat.read(path, 4) for path in (lesson, Path("class", lesson.name)))
        nbformat.validate(copy)
        assert copy.cells == [cell for cell in original.cells if "<summary>" not in cell.source]
        assert len(copy.cells) <= len(original.cells) - 3
    assert run_notebooks_command("class", "--no-launch", "--no-solutions") == 0


def test_no_solutions_rejects_a_directory_that_has_solutions(capsys):
    assert run_notebooks_command("mine", "--no-launch") == 0
    assert run_notebooks_command("mine", "--no-launch", "--no-solutions") == 1
    assert "holds solutions" in capsys.readouterr().err


def test_output_directory_must_not_be_a_file(capsys):
    Path("notes").write_text("mine")
    assert run_notebooks_command("notes", "--no-launch") == 1
    assert "is a file" in capsys.readouterr().err


def test_a_missing_extra_gives_the_install_line(monkeypatch, capsys):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert run_notebooks_command("course") == 1
    assert 'pip install ".[notebooks]"' in capsys.readouterr().err


def test_wheel_includes_every_lesson():
    root = Path(__file__).parents[2]
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))
    shipped = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    for lesson in root.glob("notebooks/*.ipynb"):
        assert shipped[f"notebooks/{lesson.name}"] == f"tgmcf/lessons/{lesson.name}"
