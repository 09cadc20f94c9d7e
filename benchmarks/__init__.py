"""The measurements behind every figure in the docs. See CONTRIBUTING.md for how to run them."""

import os
from pathlib import Path
from typing import Any

# Set before NumPy loads: every figure is for one thread unless its name states otherwise.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["OPENCV_LOG_LEVEL"] = "ERROR"  # Its networks warn on every start.

ROOT = Path(__file__).parents[1]

Record = dict[str, Any]
"""One line of the data file. Its `name` is unique."""


def build_record(name: str, value: float, unit: str, **target: float) -> Record:
    """Return the record of one figure, whose target may be `most=` or `least=`."""
    return {"name": name, "value": float(f"{value:.3g}"), "unit": unit, **target}
