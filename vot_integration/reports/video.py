"""Draw one sequence with its ground truth and the trackers' regions."""

from collections.abc import Iterator

import cv2
import numpy as np
from vot.region import Mask, Polygon, Region

from tgmcf.errors import InputError
from tgmcf.evaluation.reports import PlotSelection
from tgmcf.io.images import read_image
from tgmcf.types import FloatArray, Image
from tgmcf.visualization.comparison import GROUND_TRUTH_COLOR, Outlines, iter_comparison_frames
from vot_integration.scoring import ScoredWorkspace


def iter_video_frames(scored: ScoredWorkspace, selection: PlotSelection) -> Iterator[Image]:
    """Yield the frames of the only scored sequence, with the run that its timelines show."""
    [sequence] = scored.sequences
    if error := sequence.find_image_error():
        raise InputError(f"{error}.")

    def format_label(label: str, object_id: str) -> str:
        return label if len(sequence.target_ids) == 1 else f"{label} ({object_id})"

    outlines = [
        Outlines(
            format_label("Ground truth", object_id),
            GROUND_TRUTH_COLOR,
            list(map(_get_outline, sequence.objects[object_id])),
        )
        for object_id in sequence.target_ids
    ]
    for label in selection.drawn:
        for trace in scored.traces[label].values():
            lost = trace.read_property("lost")
            outlines.append(
                Outlines(
                    format_label(label, trace.run.object_id),
                    selection.get_color(label),
                    list(map(_get_outline, trace.read_regions())),
                    trace.overlaps,
                    None if lost is None else lost > 0,
                )
            )
    return iter_comparison_frames(map(read_image, sequence.images), 1, outlines)


def _get_outline(region: Region) -> FloatArray:
    """Return a region's corners, or a mask's largest contour; NaN for an empty region."""
    if region.is_empty():
        return np.full((1, 2), np.nan)
    if isinstance(region, Mask):
        contours, _ = cv2.findContours(region.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return max(contours, key=cv2.contourArea).reshape(-1, 2).astype(float) + region.offset
    return np.array(Polygon.convert(region).points(), dtype=float)
