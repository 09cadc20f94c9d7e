"""The widgets, figures and exercises of the lessons. Needs the `notebooks` extra."""

from tgmcf.teaching import animations, figures, widgets
from tgmcf.teaching.chooser import choose_clip
from tgmcf.teaching.clips import Clip, load_clip
from tgmcf.teaching.feedback import assert_close, check, select_implementation
from tgmcf.teaching.plotting import create_figure, draw_image
from tgmcf.teaching.recording import ONE_FILTER, Recording, record_run

__all__ = [
    "ONE_FILTER",
    "Clip",
    "Recording",
    "animations",
    "assert_close",
    "check",
    "choose_clip",
    "create_figure",
    "draw_image",
    "figures",
    "load_clip",
    "record_run",
    "select_implementation",
    "widgets",
]
