"""Parses the `--box` and `--label` options."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from tgmcf.annotation.keyframes import Keyframe, validate_label
from tgmcf.errors import InputError
from tgmcf.types import Box


def parse_box_option(text: str, target: int = 0) -> Keyframe:
    """Parse `[FRAME:]X,Y,W,H`, as typed or as pasted from Python or a ground-truth file.

    >>> parse_box_option("120: (10, 20, 30.5, 40)")[:3]
    (120, 0, Box(x=10.0, y=20.0, width=30.5, height=40.0))
    """
    frame, colon, box = text.strip("\ufeff").rpartition(":")
    fields = re.split(r"\s*[,;]\s*|\s+", box.strip("()[],; \t\r\n"))
    if len(fields) == 4 and (not colon or frame.strip().isdecimal()):
        with suppress(ValueError):
            return Keyframe(int(frame or 0), target, Box(*map(float, fields)), f"--box {text}")
    raise InputError(
        f"--box {text!r} is not X,Y,W,H, such as 120,80,40,60, or FRAME:X,Y,W,H, such as "
        "25:120,80,40,60."
    )


def parse_label_options(options: Iterable[str] | None, targets: Collection[int]) -> dict[int, str]:
    """Parse `ID=NAME` options. An id must be among `targets`, unless that is empty.

    >>> parse_label_options(["0=person", "2 = red car"], [0, 1, 2])
    {0: 'person', 2: 'red car'}
    """
    labels = {}
    for text in options or ():
        target, equals, name = text.partition("=")
        if not (equals and target.strip().isdecimal()):
            raise InputError(f"--label {text!r} is not ID=NAME, such as 0=person.")
        if targets and int(target) not in targets:
            ids = ", ".join(map(str, sorted(targets)[:20]))
            raise InputError(f"--label {text!r}: there is no such target. The ids are {ids}.")
        labels[int(target)] = validate_label(name)
    return labels
