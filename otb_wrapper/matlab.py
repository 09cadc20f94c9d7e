"""Let the MATLAB toolkit call a tracker: write `run_<Label>.m`, and handle its requests.

The written function runs this module as `python -m otb_wrapper.matlab`. Everything passes through
environment variables and files, so no name or path is ever read by a shell.
"""

import dataclasses
import json
import os
import re
import sys
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from otb_wrapper.benchmark import CUSTOM
from tgmcf.adapters.specification import TrackerSpec
from tgmcf.errors import InputError
from tgmcf.evaluation.benchmarks.base import Target
from tgmcf.evaluation.migration import FORMAT_VERSION, migrate_record
from tgmcf.evaluation.runs import Run
from tgmcf.evaluation.tracking import track_specs
from tgmcf.io.files import atomic_path, validate_output_path


def write_function(tracker: TrackerSpec, directory: Path, force: bool = False) -> Path:
    """Write `run_<Label>.m`, tied to this Python and these settings, and return its path."""
    if not re.fullmatch(r"\w{1,59}", tracker.label, re.ASCII):
        raise InputError(
            f"The label {tracker.label!r} cannot be part of a MATLAB function's name. "
            "Use up to 59 letters, digits and underscores."
        )
    path = directory / f"run_{tracker.label}.m"
    validate_output_path(path, force)
    template = files(__package__).joinpath("run_tracker.m").read_text(encoding="utf-8")
    stored = json.dumps({"format": FORMAT_VERSION, **dataclasses.asdict(tracker)})
    source = Template(template).substitute(
        label=tracker.label,
        python=_format_matlab_string(sys.executable),
        tracker=_format_matlab_string(stored),
    )
    with atomic_path(path) as temporary:
        temporary.write_text(source, encoding="ascii")
    return path


def _format_matlab_string(text: str) -> str:
    """Return an expression for `text` that does not depend on MATLAB's source encoding."""
    if text.isascii() and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return f"native2unicode(uint8({list(os.fsencode(text))}), 'UTF-8')"


def answer_request(request: Path, reply: Path) -> None:
    """Track one run. The request's lines are the tracker, the initial box and the image paths."""
    stored, box, *images = request.read_text(encoding="utf-8").splitlines()
    fields = migrate_record(json.loads(stored))
    tracker = TrackerSpec(**{key: value for key, value in fields.items() if key != "format"})
    run = Run(0, np.array(box.split(), dtype=np.float64))
    target = Target("", run.box[np.newaxis], CUSTOM, image_paths=list(map(Path, images)))
    [[track]] = track_specs(target, [tracker], [run])
    np.append(track.boxes, track.fps or np.nan).astype("<f8").tofile(reply)


if __name__ == "__main__":
    try:
        answer_request(Path(os.environ["TGMCF_REQUEST"]), Path(os.environ["TGMCF_REPLY"]))
    except InputError as error:
        sys.exit(str(error))
