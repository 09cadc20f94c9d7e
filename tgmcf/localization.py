"""Steps i to iv of Algorithm 1: from a search window to the target's position."""

from dataclasses import dataclass
from typing import Any, Protocol

from tgmcf.fusion import (
    compute_reliability_score,
    find_nearest_cell,
    fuse,
    locate_peak,
    node_weights,
    response_peaks,
)
from tgmcf.intermediates import FrameContext, Localization
from tgmcf.patches import extract_patch
from tgmcf.protocols import Features, Filter
from tgmcf.tree import Tree
from tgmcf.types import FloatArray, Image, Shift
from tgmcf.window import Pose, Window, multiply_channels


class ColorTerm(Protocol):
    """The part of `ColorModel` that localization reads."""

    def compute_response(self, patch: Image, use_checkpoint: bool) -> FloatArray: ...

    def compute_similarity(self, response: FloatArray, shift: Shift) -> float: ...


@dataclass(frozen=True)
class Localizer:
    """Evaluates trees on search windows. No method changes any state.

    Attributes:
        motion_prior: `(rows, columns)` weights of the response, or None.
        can_recenter: Whether a training sample is the search sample, shifted by the filter.
            Otherwise it is extracted again, as in the reference KCF.
    """

    window: Window
    features: Features
    filter: Filter
    sub_cell: bool
    can_recenter: bool
    motion_prior: FloatArray | None
    color_model: ColorTerm | None = None

    def localize_target(
        self,
        frame: FrameContext,
        center: Pose,
        tree: Tree,
        is_coarse: bool = False,
        use_checkpoint: bool = False,
    ) -> Localization:
        """Find the target in the window around `center`.

        A coarse search does not favor the window's center. `use_checkpoint` selects the color
        histograms from before the uncertain interval.
        """
        patch, features, sample = self.extract_sample(frame, center, is_coarse)
        responses = self.filter.respond(tree.models, sample)  # i: Eq. 2
        peaks = response_peaks(responses)  # ii: Eq. 9
        weights = node_weights(peaks, tree.reliabilities)  # iii: Eq. 10
        response = raw_response = fuse(responses, weights)  # iv: Eq. 11
        color_response: Any = None
        if self.color_model:
            color_response = self.color_model.compute_response(patch, use_checkpoint)
            response = response + color_response
        if self.motion_prior is not None and not is_coarse:
            response = response * self.motion_prior
        shift = locate_peak(response, self.sub_cell)  # iv: Eq. 12
        maps = responses, peaks, weights, raw_response, color_response, response
        selection = self._score_shift(frame, center, tree, responses, color_response, shift)
        return Localization(center, patch, features, sample, tree, *maps, shift, *selection)

    def select_shift(
        self, frame: FrameContext, current: Localization, shift: Shift
    ) -> Localization:
        """Return the localization at another position of the same response."""
        maps = current.responses, current.color_response
        pose, score, similarity = self._score_shift(
            frame, current.center, current.tree, *maps, shift
        )
        return current._replace(
            shift=shift, pose=pose, reliability_score=score, color_similarity=similarity
        )

    def evaluate_tree(self, tree: Tree, weights: FloatArray, localization: Localization) -> float:
        """Return the mean of a tree's fused and oldest responses, at a localization's position."""
        responses = self.filter.respond(tree.models, localization.sample)
        _, rows, columns = responses.shape
        values = responses[:, *find_nearest_cell(rows, columns, *localization.shift)]
        return float(values @ weights + values[0]) / 2

    def _score_shift(
        self,
        frame: FrameContext,
        center: Pose,
        tree: Tree,
        responses: FloatArray,
        color_response: Any,
        shift: Shift,
    ) -> tuple[Pose, float, float]:
        """Return the pose, the reliability score and the color similarity at a shift."""
        pose = frame.clamp_pose(self.window.shift_pose(center, *shift))
        score, model = (
            compute_reliability_score(responses, tree.reliabilities, *shift),
            self.color_model,
        )
        similarity = model.compute_similarity(color_response, shift) if model else 1.0
        return pose, score * similarity, similarity

    def extract_sample(
        self, frame: FrameContext, center: Pose, is_coarse: bool = False
    ) -> tuple[Image, FloatArray, Any]:
        """Return the window around `center` as pixels, as features and as the filter's sample."""
        patch = extract_patch(frame.pixels, frame.mapping, self.window, center)
        features = self.features.extract(patch)
        multiply_channels(features, self.window.cosine_windows[is_coarse])
        return patch, features, self.filter.transform(features)

    def extract_training_sample(self, frame: FrameContext, localization: Localization) -> Any:
        """Return a sample that is centered on the localized target."""
        if self.can_recenter:
            return self.filter.recentre(localization.sample, *localization.shift)  # type: ignore[attr-defined]
        if any(localization.shift):
            return self.extract_sample(frame, localization.pose)[2]
        return localization.sample
