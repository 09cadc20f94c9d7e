"""Algorithm 1 and the optional stages around it. Comments give the paper's steps and equations."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tgmcf.components.color_model import ColorModel
from tgmcf.components.confidence import ConfidenceModel
from tgmcf.components.cues import CueExtractor
from tgmcf.components.failure_detection import TrackingState
from tgmcf.components.scale_estimator import ScaleEstimator
from tgmcf.components.siamese.fusion import SiameseFusion
from tgmcf.components.static_target import StaticTargetDetector
from tgmcf.components.target_selection import Selection, TargetSelector
from tgmcf.fusion import frame_scores
from tgmcf.intensity import IntensityMapping
from tgmcf.intermediates import FrameContext, Localization, PoseSource
from tgmcf.localization import Localizer
from tgmcf.patches import extract_patch
from tgmcf.tree import (
    Frameset,
    Node,
    Tree,
    TreeSettings,
    TreeUpdate,
    child_reliabilities,
    choose_parent,
    edge_scores,
)
from tgmcf.types import Box, Estimate, Frame, NetworkOutput
from tgmcf.window import Pose


class FrameResult(NamedTuple):
    """The output of one frame, and the intermediate values that `Tracker.inspect` shows."""

    frame_index: int
    estimate: Estimate
    localization: Localization
    tree_update: TreeUpdate | None = None
    network_output: NetworkOutput | None = None
    cues: dict[str, float] | None = None


@dataclass
class TrackingPipeline:
    """The components and state for one target. `presets.build_pipeline` selects the components."""

    settings: TreeSettings
    mapping: IntensityMapping
    localizer: Localizer
    selector: TargetSelector
    cue_extractor: CueExtractor
    confidence_model: ConfidenceModel
    color_model: ColorModel | None = None
    static_detector: StaticTargetDetector | None = None
    scale_estimator: ScaleEstimator | None = None
    siamese_fusion: SiameseFusion | None = None
    pose: Pose = field(init=False)
    tree: Tree = field(init=False)
    frameset: Frameset = field(default_factory=Frameset)
    selection: Selection = field(init=False)
    result: FrameResult = field(init=False)

    def track_frame(self, pixels: Frame) -> Estimate:
        """Track one frame. If that raises an error, the pipeline is unchanged."""
        # The read phase assigns only local variables.
        frame = FrameContext(self.result.frame_index + 1, pixels, self.mapping, self.pose)
        change = self.static_detector.measure_change(frame) if self.static_detector else None
        was_hidden = self.selection.localization.source is PoseSource.PREDICTED
        is_static = bool(change and change.is_static) and not was_hidden
        center = self.pose if is_static else self.selector.predict_center(self.pose, self.selection)
        localization = self.localizer.localize_target(frame, center, self.tree)  # i to iv
        if frame.mapping.is_stretched:
            frame = frame._replace(mapping=frame.mapping.compensate_drift(localization.patch))

        fusion = self.siamese_fusion
        may_redetect = not (fusion and fusion.confirms_tree)
        selection = self.selector.select_target(
            frame, localization, self.selection, is_static, may_redetect
        )
        if fusion:
            corrected = fusion.correct_drift(selection.localization, self.localizer.window)
            selection = selection._replace(localization=corrected)
        localization, state = selection.localization, selection.state

        frameset = Frameset() if localization.is_rolled_back else self.frameset
        if localization.source is not PoseSource.PREDICTED:  # A hidden target is not learned.
            sample = self.localizer.extract_training_sample(frame, localization)
            top_values = self.settings.top_values
            scores = frame_scores(localization.responses, localization.peaks, top_values)
            frameset = frameset.add_frame(frame.frame_index, sample, scores)  # v: Eq. 4
        tree, update = localization.tree, None
        if len(frameset.frames) == self.settings.frames_per_node:
            tree, update = self._update_tree(frameset, localization, state)  # v and vi
            frameset = Frameset()

        # The commit phase cannot reject the frame.
        self.tree, self.frameset, self.selection = tree, frameset, selection
        self.pose, self.mapping = localization.pose, frame.mapping
        if self.static_detector and change:
            self.static_detector.update_reference(frame, change, self.pose)
        if color_model := self.color_model:
            if localization.is_rolled_back:
                color_model.restore_checkpoint()
            if update and update.accepted:
                is_certain = not state.uncertain_frame_count
                color_model.update_model(localization.patch, localization.shift, is_certain)
        box, cues, network_output = self._estimate_box(frame, selection)
        estimate = self.confidence_model.make_estimate(box, cues, state.is_response_flat)
        details = localization, update, network_output, cues
        self.result = FrameResult(frame.frame_index, estimate, *details)
        return estimate

    def _update_tree(
        self, frameset: Frameset, localization: Localization, state: TrackingState
    ) -> tuple[Tree, TreeUpdate]:
        """Return the tree with a node for `frameset`, unless its reliability is below θ."""
        tree, settings = localization.tree, self.settings
        scores = edge_scores(frameset.scores)  # v: Eq. 3
        reliabilities = child_reliabilities(scores, tree.reliabilities)  # v: Eqs. 5 and 7
        index = choose_parent(reliabilities, scores, settings.ties)  # v: Eq. 6
        parent, reliability = tree.nodes[index], float(reliabilities[index])
        decision = frameset.frames, scores, reliabilities, parent.id, reliability
        if max(reliabilities[index], 0) < settings.threshold:
            return tree, TreeUpdate(*decision, accepted=False, evicted_id=None)

        samples = [*(parent.frameset.samples if settings.replay_parent else ()), *frameset.samples]
        model = self.localizer.filter.train(parent.model, samples)  # v: Eq. 8
        content = float(scores[index]), reliability, model, frameset, localization.patch
        node = Node(tree.next_id, parent.id, *content, ancestor_id=parent.id)
        tree, evicted_id = tree.add_node(node, settings, state.uncertain_frame_count)  # vi
        return tree, TreeUpdate(*decision, accepted=True, evicted_id=evicted_id)

    def _estimate_box(
        self, frame: FrameContext, selection: Selection
    ) -> tuple[Box, dict[str, float], NetworkOutput | None]:
        """Update the size, and fuse the box with the network's. Also return the confidence cues."""
        pose, localization, state = self.pose, selection.localization, selection.state
        cues = self.cue_extractor.extract_cues(frame, selection)
        if self.scale_estimator:
            if localization.is_measured:
                self.pose = self.scale_estimator.estimate_pose(frame, localization, state)
            pose = self.scale_estimator.compute_enclosing_pose(self.pose)
        if not self.siamese_fusion:
            return pose.box, cues, None
        fusion = self.siamese_fusion.fuse_estimate(frame, pose, selection)
        if fusion.relocation:
            self.relocate_target(frame, fusion.relocation)
        return fusion.box, cues | fusion.cues, fusion.network_output

    def relocate_target(self, frame: FrameContext, pose: Pose) -> None:
        """Move to a pose that is not continuous with the previous one."""
        self.pose, self.selection = pose, self.selector.relocate_target(self.selection, pose)
        if self.static_detector:
            self.static_detector.reset_reference(frame, pose)

    def start_tracking(self, frame: FrameContext, tree: Tree | None) -> None:
        """Train a node of reliability 1 on a ground-truth pose: the root, or a correction."""
        localizer, window, pose = self.localizer, self.localizer.window, frame.previous_pose
        patch, _, sample = localizer.extract_sample(frame, pose)
        model = localizer.filter.start(sample, window)  # Eq. 1
        frameset = Frameset((frame.frame_index,), (sample,))
        node = Node(0, None, 1.0, 1.0, model, frameset, patch, given=True)
        if tree is None:
            self.tree = Tree([node], next_id=1)
        else:
            responses = localizer.filter.respond(tree.models, sample)
            scores = responses[:, window.rows // 2, window.columns // 2]
            parent_id = tree.nodes[int(scores.argmax())].id
            node = node._replace(id=tree.next_id, parent_id=parent_id, ancestor_id=parent_id)
            self.tree, _ = tree.cap_reliabilities(scores).add_node(node, self.settings)
        localization = localizer.localize_target(frame, pose, self.tree).hold_pose(pose)
        self.selection = self.selector.make_initial_selection(frame, localization)
        self.relocate_target(frame, pose)
        self.result = FrameResult(frame.frame_index, Estimate(pose.box, 1.0, False), localization)

    def infer_frame_index(self, pixels: Frame) -> int:
        """Return the last frame's index if the search window has the same pixels, else the next."""
        last = self.result.localization
        patch = extract_patch(pixels, self.mapping, self.localizer.window, last.center)
        return self.result.frame_index + bool((patch != last.patch).any())
