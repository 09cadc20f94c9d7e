"""Builds the JavaScript modules of the lessons' canvas and the annotator."""

from pathlib import Path

_CANVAS_PATH = Path(__file__).with_name("canvas.js")


def build_module(*paths: Path) -> str:
    """Concatenate the shared canvas functions and `paths`, since anywidget loads one module."""
    return "\n".join(path.read_text(encoding="utf-8") for path in (_CANVAS_PATH, *paths))
