"""The Siamese network of `tgmcf-net` without the tree."""

import numpy as np

from tgmcf.components.siamese.nanotrack import COSINE_WINDOW, NanoTrack, NanoTrackParameters
from tgmcf.intensity import IntensityMapping
from tgmcf.intermediates import FrameContext
from tgmcf.types import Box, Estimate, Frame
from tgmcf.window import Pose

# The constants of NanoTrack's own tracker.
COSINE_WEIGHT, SIZE_RATE, MIN_SIDE = 0.455, 0.348, 10


class NetworkAlone:
    """Runs the network on every 8-bit BGR frame."""

    def init(self, frame: Frame, box: Box) -> None:
        self._pose = Pose.from_box(box)
        self._network = NanoTrack(NanoTrackParameters(), self._make_context(frame), self._pose)

    def update(self, frame: Frame) -> Estimate:
        candidates = self._network.run_inference(self._make_context(frame), self._pose)
        scores, limits = candidates.penalized_scores, frame.shape[1::-1]
        best = np.argmax((1 - COSINE_WEIGHT) * scores + COSINE_WEIGHT * COSINE_WINDOW)
        size = np.array(self._pose[2:4])
        size += SIZE_RATE * scores[best] * (candidates.sizes[:, best] - size)
        center = candidates.centers[:, best].clip(0, limits)
        self._pose = Pose(*center, *size.clip(MIN_SIDE, limits))
        return Estimate(self._pose.box, candidates.scores[best], candidates.scores[best] < 0.5)

    def _make_context(self, frame: Frame) -> FrameContext:
        return FrameContext(0, frame, IntensityMapping(), self._pose)
