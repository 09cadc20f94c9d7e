"""TGMCF: a visual tracker that keeps a tree of correlation filters."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tgmcf.errors import InputError, explain_missing_libraries
from tgmcf.types import Box, Estimate
from tgmcf.version import __version__ as __version__

if TYPE_CHECKING:
    from tgmcf.annotation.api import annotate, track_keyframes
    from tgmcf.conformance import check_part
    from tgmcf.opencv_style import create_opencv
    from tgmcf.presets import LABELS, PRESETS, Settings
    from tgmcf.protocols import Features, Filter
    from tgmcf.tracker import Tracker, create
    from tgmcf.window import Window

_LAZY_MODULES = "tracker", "presets", "protocols", "conformance", "opencv_style", "annotation.api"
__all__ = [
    "LABELS",
    "PRESETS",
    "Box",
    "Estimate",
    "Features",
    "Filter",
    "InputError",
    "Settings",
    "Tracker",
    "Window",
    "annotate",
    "check_part",
    "create",
    "create_opencv",
    "track_keyframes",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that commands that do not track do not load numba."""
    for module in _LAZY_MODULES if name in __all__ else ():
        with explain_missing_libraries():
            names = vars(import_module(f"tgmcf.{module}"))
        if name in names:
            return names[name]
    raise AttributeError(f"module 'tgmcf' has no attribute {name!r}")
