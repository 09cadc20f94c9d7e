"""Where the runs of OPE, SRE and TRE start, exactly as in the MATLAB toolkit."""

import math

import numpy as np

from otb_wrapper.boxes import round_like_matlab
from tgmcf.errors import InputError
from tgmcf.evaluation.benchmarks.base import Target
from tgmcf.evaluation.runs import ONE_PASS, EvaluationProtocol, FrameReader, Run
from tgmcf.types import FloatArray

_TRE_INTERVALS = 19
_SCALES = {"scale_8": 0.8, "scale_9": 0.9, "scale_11": 1.1, "scale_12": 1.2}
SHIFT_TYPES = (
    *("left", "right", "up", "down"),
    *("topLeft", "topRight", "bottomLeft", "bottomRight"),
    *_SCALES,
)


class SpatialRobustness(EvaluationProtocol):
    name = "sre"
    perturbs_boxes = True

    def select_start_rows(self, candidate_rows: list[int]) -> list[int]:
        return candidate_rows[:1] * len(SHIFT_TYPES)

    def build_runs(self, runs: list[Run], read_frames: FrameReader) -> list[Run]:
        start, box, _ = runs[0]
        height, width = next(iter(read_frames(start))).shape[:2]
        return [Run(start, perturb_box(box, name, (width, height)), name) for name in SHIFT_TYPES]


class TemporalRobustness(EvaluationProtocol):
    name = "tre"

    def select_start_rows(self, candidate_rows: list[int]) -> list[int]:
        count = len(candidate_rows)
        positions = (k * count / _TRE_INTERVALS for k in range(_TRE_INTERVALS))
        return [candidate_rows[int(p)] for p in positions if p <= count - 1] + candidate_rows[-1:]


SRE, TRE = SpatialRobustness(), TemporalRobustness()


def get_protocol(name: str) -> EvaluationProtocol:
    if not (protocol := {"ope": ONE_PASS, "sre": SRE, "tre": TRE}.get(name)):
        raise InputError(f"Unknown protocol {name!r}. Choose ope, sre or tre.")
    return protocol


def plan_runs(target: Target, protocol: str = "ope") -> list[Run]:
    """Return the runs of a protocol. SRE decodes one frame, to clip its boxes to the image."""
    return target.benchmark.plan_runs(target, get_protocol(protocol))


def perturb_box(box: FloatArray, shift_type: str, image_size: tuple[int, int]) -> FloatArray:
    """Return SRE's initial box for a 1-based box. `image_size` is width and height."""
    x, y, width, height = box.tolist()
    if shift_type in _SCALES:
        scaled_width, scaled_height = _SCALES[shift_type] * width, _SCALES[shift_type] * height
        left, top = (x + width / 2) - scaled_width / 2, (y + height / 2) - scaled_height / 2
        x, y, width, height = round_like_matlab([left, top, scaled_width, scaled_height])
    elif shift_type in ("left", "right"):
        x += math.ceil(0.1 * width) * (1 if shift_type == "right" else -1)
    elif shift_type in ("up", "down"):
        y += math.ceil(0.1 * height) * (1 if shift_type == "down" else -1)
    else:
        x, width = _move_edge(x, width, is_near_edge=shift_type.endswith("Left"))
        y, height = _move_edge(y, height, is_near_edge=shift_type.startswith("top"))
    x, y = max(x, 1), max(y, 1)
    size = min(width, image_size[0] - x + 1), min(height, image_size[1] - y + 1)
    return np.array([x, y, *size], dtype=np.float64)


def _move_edge(start: float, length: float, is_near_edge: bool) -> tuple[float, float]:
    """Move the near or the far edge outwards by a tenth of the length."""
    end = start + length - 1
    if is_near_edge:
        start = float(round_like_matlab(start - 0.1 * length))
    else:
        end = float(round_like_matlab(end + 0.1 * length))
    return start, end - start + 1
