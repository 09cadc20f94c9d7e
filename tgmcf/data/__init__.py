"""The bundled clip, which is not under the MIT licence (see NOTICE), and our measurements."""

import json
from pathlib import Path
from typing import Any

from tgmcf.types import Box

MEASUREMENTS = Path(__file__).with_name("measurements.jsonl")
"""What `python -m benchmarks` measured. The docs' tables and lesson 7 are made from it."""

DEMO_CLIP = Path(__file__).with_name("pedestrian.mp4")
"""80 frames of 768×432 at 10 fps. A man walks right, behind a signpost in frames 31 to 37.

They are frames 677 to 756 of `vtest.avi`, rows 48 to 479.
"""

DEMO_BOX = Box(254.0, 103.0, 35.0, 85.0)
"""Where he is in the first frame."""


def measurements() -> dict[str, dict[str, Any]]:
    """Return the records by name. A tracker's has its AUC on each target, in "otb" and "wide"."""
    records = map(json.loads, MEASUREMENTS.read_text(encoding="utf-8").splitlines())
    return {record["name"]: record for record in records}
