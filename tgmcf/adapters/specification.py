"""A tracker and its settings, in a form that can be typed, stored and sent to a worker."""

import ast
import dataclasses
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tgmcf.adapters.construction import construct_tracker, import_attribute
from tgmcf.adapters.custom import CustomTrackerAdapter, isolate_custom_code
from tgmcf.adapters.file_tracing import record_loaded_files
from tgmcf.adapters.interfaces import INTERFACES, detect_api
from tgmcf.adapters.opencv import OpenCvTracker
from tgmcf.errors import InputError
from tgmcf.presets import LABELS, PRESETS, apply_overrides, build_settings, find_inactive_settings
from tgmcf.settings import flatten_settings
from tgmcf.tracker import Tracker

_MAX_LABEL_LENGTH = 100
INVALID_LABEL_CHARACTERS = set('/\\:*?"<>|')
_warmed_up: set[str] = set()
_resolved_apis: dict[str, str] = {}
_loaded_files: dict[object, set[Path]] = {}


@dataclasses.dataclass(frozen=True)
class TrackerSpec:
    """A tracker and its settings.

    Attributes:
        name: A preset, or `module:Class` for a custom class or factory function.
        label: Its name in files and plots.
        settings: The keyword arguments of the class. For a preset, its active flat settings and
            the component parameters that differ from its defaults, which the code digest covers.
        directory: Where to search first for the custom module.
        api: The custom tracker's interface: "auto" or a key of `INTERFACES`.
    """

    name: str
    label: str
    settings: Mapping[str, Any]
    directory: str = ""
    api: str = "auto"

    @property
    def is_preset(self) -> bool:
        return ":" not in self.name

    @property
    def is_opencv(self) -> bool:
        return self.name.startswith(("cv2:", "cv2."))

    def list_overrides(self) -> list[str]:
        """Return `key=value` for each setting that differs from the preset."""
        defaults = flatten_settings(PRESETS[self.name]) if self.is_preset else {}
        changed = sorted(
            key for key, value in self.settings.items() if value != defaults.get(key, ...)
        )
        return format_assignments({key: self.settings[key] for key in changed})

    def create(self, warm: bool = True) -> Tracker | CustomTrackerAdapter:
        """Return a new tracker. With `warm`, its compiled code is loaded, so it can be timed."""
        if self.is_preset:
            tracker = Tracker(self.name, apply_overrides(self.name, self.settings))
        elif self.is_opencv:
            opencv_tracker = OpenCvTracker(self.name, self.settings, self.directory)
            return CustomTrackerAdapter(opencv_tracker, self.name)
        elif not isinstance(tracker := self._construct(), Tracker):
            adapter = CustomTrackerAdapter(tracker, self.name, self.api)
            _resolved_apis[repr(self)] = adapter.interface.name
            return adapter
        if warm and repr(self) not in _warmed_up:
            tracker.warm_up()
            _warmed_up.add(repr(self))
        return tracker

    def load_factory(self) -> Any:
        """Import the class or function that `module:Class` names."""
        paths = _loaded_files.setdefault((self.name, self.directory), set())
        with isolate_custom_code(self.name), record_loaded_files(self._package, paths):
            return import_attribute(self.name, self.directory)

    def describe_api(self, tracker: object) -> str:
        """Return which interface `--api auto` chose for a tracker from `create`, or ""."""
        if self.api != "auto" or self.is_opencv or not isinstance(tracker, CustomTrackerAdapter):
            return ""
        api, evidence = detect_api(tracker.interface.tracker)
        return f"Running {self.name} with --api {api}, because {evidence}."

    def get_loaded_files(self) -> set[Path] | None:
        """Return the files read on import and construction; None before the first `create`."""
        if repr(self) not in _loaded_files:
            return None
        return _loaded_files[repr(self)] | _loaded_files[self.name, self.directory]

    def get_resolved_api(self) -> str:
        """Return the interface that the last `create` used."""
        return _resolved_apis.get(repr(self), "tgmcf")

    @property
    def _package(self) -> str:
        return re.split("[.:]", self.name)[0]

    def _construct(self) -> Any:
        factory, paths = self.load_factory(), set[Path]()
        with isolate_custom_code(self.name), record_loaded_files(self._package, paths):
            tracker = construct_tracker(factory, self.settings, self.api, self.directory)
        _loaded_files.setdefault(repr(self), set()).update(paths)
        return tracker


def parse_tracker(
    name: str,
    assignments: Iterable[str] | None = None,
    label: str | None = None,
    directory: str = "",
    api: str = "auto",
) -> TrackerSpec:
    """Validate a tracker's name, its `key=value` settings and its label."""
    return build_spec(name, parse_assignments(assignments or ()), label, directory, api)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Return the settings that `key=value` strings assign."""
    return dict(map(_parse_assignment, assignments))


def format_assignments(settings: Mapping[str, Any]) -> list[str]:
    """Invert `parse_assignments`."""
    return [f"{key}={_format_value(value)}" for key, value in settings.items()]


def build_spec(
    name: str,
    overrides: Mapping[str, Any],
    label: str | None = None,
    directory: str = "",
    api: str = "auto",
) -> TrackerSpec:
    """Validate a tracker's name, its settings and its label. Imports no custom module."""
    if api not in ("auto", *INTERFACES):
        raise InputError(f"Unknown --api {api!r}. Choose auto, {', '.join(INTERFACES)}.")
    if ":" in name:
        directory = directory or str(Path.cwd())
        spec = TrackerSpec(name, label or get_class_label(name), overrides, directory, api)
    else:
        settings = build_settings(name, **overrides)
        inactive, defaults = find_inactive_settings(settings), flatten_settings(PRESETS[name])
        active = {
            key: value
            for key, value in flatten_settings(settings).items()
            if key not in inactive and ("." not in key or value != defaults[key])
        }
        spec = TrackerSpec(name, label or LABELS[name], active)
    if api not in ("auto", "tgmcf") and (spec.is_preset or spec.is_opencv):
        raise InputError(f"--api {api} applies to a custom module:Class, not to {name}.")
    if (
        len(spec.label.encode(errors="replace")) > _MAX_LABEL_LENGTH
        or INVALID_LABEL_CHARACTERS.intersection(spec.label)
        or not spec.label.isprintable()
    ):
        raise InputError(
            f"The label {spec.label!r} cannot be part of a file name. Use at most "
            f'{_MAX_LABEL_LENGTH} characters, and none of / \\ : * ? " < > |.'
        )
    return spec


def get_class_label(name: str) -> str:
    """Return the short name of a preset, a custom class or one of OpenCV's trackers.

    >>> get_class_label("custom:Still"), get_class_label("cv2:legacy.TrackerMOSSE_create")
    ('Still', 'MOSSE')
    """
    opencv = re.fullmatch(r"cv2[.:].*Tracker([A-Za-z]+)([._]create)?", name)
    return opencv[1] if opencv else name.rpartition(":")[2]


def _parse_assignment(assignment: str) -> tuple[str, Any]:
    """Parse a setting, tolerating spaces, hyphens and any case of true and false.

    >>> _parse_assignment("sub-cell = FALSE"), _parse_assignment("max_nodes=05")
    (('sub_cell', False), ('max_nodes', 5))
    """
    key, equals, text = (part.strip() for part in assignment.partition("="))
    key = key.replace("-", "_")
    if not equals or not all(map(str.isidentifier, key.split("."))):
        raise InputError(f"Write a setting as name=value, not {assignment!r}.")
    if text.isdecimal():
        return key, int(text)
    try:
        return key, ast.literal_eval(text.title() if text.lower() in ("true", "false") else text)
    except ValueError, SyntaxError:
        return key, text


def _format_value(value: Any) -> str:
    """Invert `_parse_assignment`."""
    return value if value == _parse_assignment(f"_={value}")[1] == str(value) else repr(value)
