"""Select one of the network's 225 boxes, by its score, its appearance and the motion gate."""

import math
from typing import NamedTuple

from tgmcf.components.association import Associator
from tgmcf.components.siamese.nanotrack import COSINE_WINDOW, Candidates
from tgmcf.components.siamese.parameters import SiameseParameters
from tgmcf.components.tracks import Tracks
from tgmcf.window import Pose


class Detection(NamedTuple):
    """The selected candidate.

    Attributes:
        score: Its foreground probability.
        similarity: The cosine of its backbone features with the first frame's.
    """

    candidate_index: int
    pose: Pose
    score: float = 1.0
    similarity: float = 1.0

    @property
    def logit(self) -> float:
        """The score's log-odds, smoothed so that they are within ±9.2."""
        return math.log((self.score + 1e-4) / (1.0001 - self.score))


def make_detection(candidates: Candidates, index: int) -> Detection:
    pose = Pose(*candidates.centers[:, index].tolist(), *candidates.sizes[:, index].tolist())
    return Detection(
        index, pose, candidates.scores.item(index), candidates.similarities.item(index)
    )


def select_detection(
    parameters: SiameseParameters,
    associator: Associator | None,
    candidates: Candidates,
    predicted: Pose,
    tracks: Tracks | None,
) -> Detection:
    """Rank the candidates around the network's `predicted` pose."""
    positions = candidates.centers[0] + 1j * candidates.centers[1]
    ranking = (
        (1 - parameters.cosine_weight) * candidates.penalized_scores
        + parameters.cosine_weight * COSINE_WINDOW
        + parameters.appearance_weight * candidates.similarities
    )
    if associator and tracks:
        motion = tracks.target._replace(position=predicted.position)
        gate = associator.compute_weight(positions, predicted, motion, tracks.distractors)
        ranking += parameters.gate_weight * gate
    return make_detection(candidates, int(ranking.argmax()))
