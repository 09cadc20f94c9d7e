"""The named cues from which the confidence is computed. Each is bounded or logarithmic."""

import math
from typing import NamedTuple

from tgmcf.components.failure_detection import FailureDetector
from tgmcf.components.target_selection import Selection
from tgmcf.fusion import find_nearest_cell
from tgmcf.intermediates import FrameContext, PoseSource


def compress_score(score: float) -> float:
    """Return the logarithm of a normalized score, limited to the range that real video has."""
    return math.log(min(max(score, 0), 3.5) + 0.3)


class CueExtractor(NamedTuple):
    """The cues of the tree and of association. `SiameseFusion` adds the network's."""

    failure_detector: FailureDetector

    def extract_cues(self, frame: FrameContext, selection: Selection) -> dict[str, float]:
        """Return the cues by name. docs/plus.md defines them."""
        localization, state, detector = (
            selection.localization,
            selection.state,
            self.failure_detector,
        )
        rows, columns = localization.response.shape
        row, column = find_nearest_cell(rows, columns, *localization.shift)
        oldest_response = localization.responses.item(0, row, column)
        pose, tracks = localization.pose, selection.tracks
        hypothesis = tracks and tracks.hypothesis
        separation = 1 - hypothesis.predict_pose().compute_iou(pose) if hypothesis else 0.0
        return {
            "score": compress_score(state.score),
            "reliability": compress_score(
                localization.tree.nodes[-1].reliability / detector.even_trust
            ),
            "oldest_response": compress_score(oldest_response / detector.even_trust),
            "contrast": min(state.contrast_ratio, 0.8),
            "collapse": max(0.5 - state.contrast_ratio, 0),
            "visibility": detector.compute_visibility(frame, pose),
            "size": math.log(min(max(pose.size, 10), 100)),
            "step": min(frame.previous_pose.compute_distance(pose), 0.5),
            "speed": math.log(min(abs(tracks.target.velocity) / pose.size, 0.3) + 0.01)
            if tracks
            else 0.0,
            "cut": state.scene.is_cut,
            "hidden": localization.source is PoseSource.PREDICTED,
            "ambiguity": max(separation, selection.rival_ratio),
        }
