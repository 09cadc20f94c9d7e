"""The annotator's front end: plain JavaScript without a build step."""

from pathlib import Path

from tgmcf.visualization.browser import build_module

_DIRECTORY = Path(__file__).parent


def read_asset(name: str) -> str:
    return (_DIRECTORY / name).read_text(encoding="utf-8")


def read_annotator_style() -> str:
    return read_asset("annotator.css")


def build_annotator_module() -> str:
    return build_module(
        *(_DIRECTORY / f"{name}.js" for name in ("viewer", "timeline", "annotator"))
    )
