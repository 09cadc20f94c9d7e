"""`tgmcf notebooks`: copies the lessons and starts JupyterLab."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from tgmcf.cli.common import console
from tgmcf.errors import InputError, require_extra
from tgmcf.io.files import atomic_path

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_SOLUTION_PREFIX = "<details>"


def notebooks(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="Where your copies go.")],
    launch: Annotated[bool, typer.Option(help="Open JupyterLab there.")] = True,
    solutions: Annotated[bool, typer.Option(help="Include the collapsed solutions.")] = True,
) -> None:
    """Copy the lessons to a directory and open them. Existing copies are kept."""
    if launch:
        for module in ("jupyterlab", "ipywidgets", "anywidget"):
            require_extra("notebooks", module)
    directory = directory.expanduser().resolve()
    if directory.is_file():
        raise InputError(f"{directory} is a file. Name a directory for the lessons.")
    lessons = find_lesson_files()
    missing = [lesson for lesson in lessons if not (directory / lesson.name).exists()]
    for copy in (directory / lesson.name for lesson in lessons if lesson not in missing):
        if not solutions and _SOLUTION_PREFIX.encode() in copy.read_bytes():
            raise InputError(
                f"{copy} holds solutions. Name a new directory for the students' copy."
            )
    for lesson in missing:
        with atomic_path(directory / lesson.name) as path:
            path.write_bytes(lesson.read_bytes() if solutions else _strip_solutions(lesson))
    console.print(f"Copied {len(missing)} lesson(s) to {directory}.")
    if kept_count := len(lessons) - len(missing):
        console.print(
            f"Kept your {kept_count}. For a fresh copy of one, rename yours and run this again."
        )
    if launch:
        raise typer.Exit(_run_jupyterlab(directory, lessons[0].name))


def find_lesson_files() -> list[Path]:
    """Return the lessons of the installed wheel or, in a checkout, those in `notebooks/`."""
    for directory in (_PACKAGE_DIRECTORY / "lessons", _PACKAGE_DIRECTORY.parent / "notebooks"):
        if lessons := sorted(directory.glob("[0-9]-*.ipynb")):
            return lessons
    raise InputError("This installation of tgmcf lacks the lessons. Install it again.")


def _strip_solutions(lesson: Path) -> bytes:
    notebook = json.loads(lesson.read_bytes())
    cells = notebook["cells"]
    notebook["cells"] = [
        cell for cell in cells if not "".join(cell["source"]).startswith(_SOLUTION_PREFIX)
    ]
    return json.dumps(notebook, indent=1).encode()


def _run_jupyterlab(directory: Path, first_lesson: str) -> int:
    server = subprocess.Popen([sys.executable, "-m", "jupyterlab", first_lesson], cwd=directory)
    while True:
        # Ctrl-C reaches JupyterLab too, which asks before it ends the students' kernels.
        with suppress(KeyboardInterrupt):
            return server.wait()
