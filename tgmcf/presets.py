"""The settings, the four presets, and the construction of a pipeline from settings."""

import dataclasses
import difflib
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from tgmcf.components.association import AssociationParameters, Associator
from tgmcf.components.camera_motion import CameraMotionEstimator
from tgmcf.components.color_model import ColorModel, ColorParameters
from tgmcf.components.confidence import ConfidenceModel
from tgmcf.components.confidence_weights import WEIGHTS
from tgmcf.components.cues import CueExtractor
from tgmcf.components.failure_detection import FailureDetector, FailureParameters
from tgmcf.components.motion_model import MotionModel, MotionParameters, make_motion_prior
from tgmcf.components.occlusion import OcclusionHandler
from tgmcf.components.redetection import RedetectionParameters, Redetector
from tgmcf.components.scale_estimator import ScaleEstimator, ScaleParameters
from tgmcf.components.scene_cut import SceneCutParameters
from tgmcf.components.siamese.fusion import SiameseFusion
from tgmcf.components.siamese.nanotrack import NanoTrack, NanoTrackParameters
from tgmcf.components.siamese.parameters import SiameseParameters
from tgmcf.components.static_target import StaticTargetDetector, StaticTargetParameters
from tgmcf.components.target_selection import TargetSelector
from tgmcf.components.tracks import TrackPredictor
from tgmcf.custom_components import CustomFeatures, CustomFilter
from tgmcf.errors import InputError
from tgmcf.features.hog import HogFeatures
from tgmcf.features.reduced import ReducedFeatures, ReducedParameters
from tgmcf.filters.constrained import ConstrainedFilter, ConstrainedParameters
from tgmcf.filters.kernel import KernelFilter, KernelSettings
from tgmcf.intensity import fit_intensity_mapping
from tgmcf.intermediates import FrameContext
from tgmcf.localization import Localizer
from tgmcf.patches import extract_patch
from tgmcf.pipeline import TrackingPipeline
from tgmcf.protocols import Features, Filter
from tgmcf.settings import bounded, flatten_settings, parameter_class, replace_fields
from tgmcf.tree import TreeSettings
from tgmcf.types import Box, Frame
from tgmcf.window import Pose, WindowSettings, plan_window


@parameter_class
class Settings(KernelSettings, WindowSettings, TreeSettings):
    """The selection of the components, and their weights.

    It inherits the paper's settings, and has one more field for each component's parameters. The
    defaults are those of the preset `tgmcf`.

    Attributes:
        filter: "kernel", "constrained", or a custom `Filter`.
        features: "hog", "reduced", or custom `Features`. "auto" is "reduced" under the constrained
            filter, and else "hog".
        parent_pull: μ of the constrained filter, per cell. Higher adapts more slowly.
        colour_channels: The number of color channels in the reduced features. Higher is slower.
        colour_weight: Weight of the color model in the response. 0 disables the model.
        motion_prior: k in the weight exp(−k d²) of a shift by d target sizes. Higher favors small
            motion; 0 disables the prior.
        momentum: The fraction of the velocity by which the search center leads the target.
        size: "fixed"; "scale" keeps the aspect ratio; "free" estimates it too.
        rotation: Whether to estimate in-plane rotation. It needs `size=free`.
        hold_still: Whether to hold the pose while the pixels in the box do not change.
        even_trust: The unit of the reliability score, which depends on the height of the filter's
            peaks. Higher lowers the confidence, and makes more frames uncertain.
        lost_below: The confidence, a probability, below which the target is reported as lost.
        recovery: Whether to detect uncertain frames, and enable association and re-detection.
            Uncertain frames protect the reliable nodes, the scale filters and the color model.
        matcher: Whether to fuse the estimate with the Siamese network's.
    """

    filter: Any = "kernel"
    features: Any = "auto"
    parent_pull: float = bounded(1.0, 0.001, 1000)
    colour_channels: int = bounded(4, 0, 10)
    colour_weight: float = bounded(0.0, 0, 10)
    motion_prior: float = bounded(0.0, 0, 10)
    momentum: float = bounded(0.0, 0, 1)
    size: Literal["fixed", "scale", "free"] = "fixed"
    rotation: bool = False
    hold_still: bool = False
    even_trust: float = bounded(0.255, 0.001, 1)
    lost_below: float = bounded(0.15, 0, 1)
    recovery: bool = False
    matcher: bool = False
    reduced: ReducedParameters = ReducedParameters()
    constrained: ConstrainedParameters = ConstrainedParameters()
    color: ColorParameters = ColorParameters()
    motion: MotionParameters = MotionParameters()
    scale: ScaleParameters = ScaleParameters()
    static: StaticTargetParameters = StaticTargetParameters()
    association: AssociationParameters = AssociationParameters()
    failure: FailureParameters = FailureParameters()
    scene_cut: SceneCutParameters = SceneCutParameters()
    redetection: RedetectionParameters = RedetectionParameters()
    siamese: SiameseParameters = SiameseParameters()
    nanotrack: NanoTrackParameters = NanoTrackParameters()

    def __post_init__(self) -> None:
        """Validate the combinations of settings, and any custom component."""
        if 0 < self.window_cells < 8:
            raise InputError(f"window_cells must be 0 or at least 8, not {self.window_cells}.")
        if self.window_cells == 0 and (self.filter == "constrained" or self.size != "fixed"):
            raise InputError("window_cells=0 needs filter=kernel and size=fixed.")
        _build_features(self), _build_filter(self)


def _build_features(settings: Settings) -> Features:
    choice = settings.features
    if choice == "reduced" or (choice, settings.filter) == ("auto", "constrained"):
        return ReducedFeatures(settings.reduced, settings.colour_channels)
    return HogFeatures() if choice in ("hog", "auto") else CustomFeatures(choice)


def _build_filter(settings: Settings) -> Filter:
    if settings.filter == "constrained":
        return ConstrainedFilter(settings.constrained, settings.parent_pull)
    return KernelFilter(settings) if settings.filter == "kernel" else CustomFilter(settings.filter)


_PLUS = Settings(
    max_nodes=5,
    frames_per_node=2,
    threshold=0,
    ties="edge",
    replay_parent=False,
    padding=3.5,
    window_cells=40,
    filter="constrained",
    label_sigma=0.09,
    parent_pull=0.7,
    even_trust=0.115,
    lost_below=0.69,
    colour_weight=0.26,
    motion_prior=0.3,
    momentum=0.5,
    size="free",
    rotation=True,
    hold_still=True,
    node_spacing=24,
    keep_root=True,
    recovery=True,
)
PRESETS: Mapping[str, Settings] = MappingProxyType(
    {
        "kcf": Settings(
            max_nodes=1,
            frames_per_node=1,
            threshold=0,
            replay_parent=False,
            padding=1.5,
            window_cells=0,
            sub_cell=False,
            blend_coefficients=True,
            even_trust=0.115,
        ),
        "tgmcf": Settings(),
        "tgmcf-plus": _PLUS,
        "tgmcf-net": dataclasses.replace(_PLUS, matcher=True, rotation=False, lost_below=0.7),
    }
)
LABELS: Mapping[str, str] = MappingProxyType(
    {"kcf": "KCFbase", "tgmcf": "TGMCF", "tgmcf-plus": "TGMCFplus", "tgmcf-net": "TGMCFnet"}
)


def build_pipeline(
    settings: Settings, pixels: Frame, box: Box, previous: TrackingPipeline | None = None
) -> TrackingPipeline:
    """Build the components that the settings select, and start them on a target.

    A correction keeps the `previous` pipeline's tree, and what its models depend on.
    """
    pose, mapping = Pose.from_box(box), fit_intensity_mapping(pixels, box)
    frame_index = previous.infer_frame_index(pixels) if previous else 0
    frame = FrameContext(frame_index, pixels, mapping, pose)
    localizer = previous.localizer if previous else _build_localizer(settings, box)
    window = localizer.window
    patch = extract_patch(pixels, mapping, window, pose)
    color_model = None
    if settings.colour_weight:
        color_model = ColorModel(settings.color, settings.colour_weight, window, patch)
        localizer = dataclasses.replace(localizer, color_model=color_model)
    selector = _build_selector(settings, localizer, frame)
    cue_extractor = CueExtractor(selector.failure_detector)
    weights = WEIGHTS[select_confidence_model(settings)]
    confidence_model = ConfidenceModel(weights, settings.lost_below, get_min_contrast(settings))
    pipeline = TrackingPipeline(
        settings, mapping, localizer, selector, cue_extractor, confidence_model, color_model
    )
    if settings.hold_still:
        pipeline.static_detector = StaticTargetDetector(settings.static)
    if settings.size != "fixed":
        axis_count = 1 if settings.size == "scale" else 2 + settings.rotation
        pipeline.scale_estimator = ScaleEstimator(settings.scale, axis_count, window, patch, pose)
    if settings.matcher:
        network = NanoTrack(settings.nanotrack, frame, pose)
        associator = selector.occlusion_handler and selector.occlusion_handler.associator
        pipeline.siamese_fusion = SiameseFusion(
            settings.siamese, network, associator, selector.redetector, pose
        )
    pipeline.start_tracking(frame, previous.tree if previous else None)
    return pipeline


def select_confidence_model(settings: Settings) -> str:
    """Return the preset whose fitted weights apply: the one with the most similar cues."""
    if settings.matcher:
        return "tgmcf-net"
    if settings.filter == "constrained":
        return "tgmcf-plus"
    return "tgmcf" if settings.window_cells else "kcf"


def get_min_contrast(settings: Settings) -> float:
    """Return the contrast below which a frame is lost. With `recovery` it is an occlusion."""
    return 0.0 if settings.recovery else 0.55


def _build_selector(
    settings: Settings, localizer: Localizer, frame: FrameContext
) -> TargetSelector:
    thresholds = settings.even_trust, settings.recovery
    detector = FailureDetector(settings.failure, settings.scene_cut, *thresholds, frame)
    selector, motion_model, associator = (
        TargetSelector(detector),
        MotionModel(settings.motion),
        None,
    )
    if settings.recovery and settings.association.enabled:
        associator = Associator(settings.association, localizer, motion_model)
        selector.occlusion_handler = OcclusionHandler(associator, settings.even_trust)
    if settings.momentum or associator:
        camera = CameraMotionEstimator(localizer.window)
        selector.track_predictor = TrackPredictor(motion_model, camera, settings.momentum)
    if settings.recovery and settings.redetection.enabled:
        selector.redetector = Redetector(
            settings.redetection, localizer, detector, selector.occlusion_handler
        )
    return selector


def _build_localizer(settings: Settings, box: Box) -> Localizer:
    features, node_filter = _build_features(settings), _build_filter(settings)
    exponent = settings.constrained.cosine_exponent if settings.filter == "constrained" else None
    window = plan_window(box, settings, features.stride, exponent)
    prior = make_motion_prior(window, settings.motion_prior) if settings.motion_prior else None
    can_recenter = settings.window_cells > 0 and hasattr(node_filter, "recentre")
    return Localizer(window, features, node_filter, settings.sub_cell, can_recenter, prior)


def find_inactive_settings(settings: Settings) -> dict[str, str]:
    """Return the keys of the components that `settings` disables, each with what it needs."""
    is_reduced = isinstance(_build_features(settings), ReducedFeatures)
    requirements = (
        (settings.filter == "kernel", "filter=kernel", vars(KernelSettings())),
        (settings.filter == "constrained", "filter=constrained", ["constrained", "parent_pull"]),
        (is_reduced, "features=reduced", ["reduced", "colour_channels"]),
        (settings.colour_weight, "colour_weight above 0", ["color"]),
        (settings.momentum or settings.recovery, "recovery=true or momentum above 0", ["motion"]),
        (settings.size != "fixed", "size=scale or size=free", ["scale"]),
        (settings.size == "free", "size=free", ["rotation"]),
        (settings.hold_still, "hold_still=true", ["static"]),
        (settings.recovery, "recovery=true", ["redetection", "association"]),
        (settings.matcher, "matcher=true", ["siamese", "nanotrack"]),
    )
    unmet = {name: text for is_met, text, names in requirements if not is_met for name in names}
    prefixes = {key: key.partition(".")[0] for key in flatten_settings(settings)}
    return {key: unmet[prefix] for key, prefix in prefixes.items() if prefix in unmet}


def build_settings(name: str, /, **overrides: Any) -> Settings:
    """Like `apply_overrides`, but reject a value that a disabled component would ignore."""
    is_custom_filter = not isinstance(overrides.get("filter", ""), str)
    if is_custom_filter and apply_overrides(name, {}).filter == "constrained":
        # A filter without a spatial mask would learn mostly background in so wide a window.
        overrides = vars(WindowSettings()) | overrides
    settings = apply_overrides(name, overrides)
    inactive = find_inactive_settings(settings)
    if settings.max_nodes == 1 and "max_nodes" not in overrides:
        inactive |= dict.fromkeys(("ties", "node_spacing", "keep_root"), "max_nodes above 1")
    values, preset = flatten_settings(settings), flatten_settings(PRESETS[name])
    neutral = flatten_settings(PRESETS["tgmcf"]) | {"colour_channels": 0}  # Every switch is off.
    for key, requirement in inactive.items():
        if values[key] not in (preset[key], neutral[key]):
            raise InputError(f"{key} would do nothing in this {name}: it needs {requirement}.")
    return settings


def apply_overrides(name: str, overrides: Mapping[str, Any]) -> Settings:
    """Return a preset's settings with new values, by `--set` key or as `group={key: value}`."""
    if name not in PRESETS:
        raise InputError(f"There is no tracker {name!r}. The trackers are {', '.join(PRESETS)}.")
    known_keys, fields = flatten_settings(PRESETS[name]), vars(PRESETS[name]).copy()
    for key, value in flatten_settings(Settings, overrides).items():
        if key not in known_keys:
            similar = difflib.get_close_matches(key, known_keys, n=1)
            hint = f"Did you mean {similar[0]}?" if similar else "docs/settings.md lists them."
            raise InputError(f"There is no setting {key!r}. {hint}")
        value = value.item() if isinstance(value, np.generic) else value
        field, _, member = key.partition(".")
        group = fields[field]
        fields[field] = replace_fields(group, {member: value}, f"{field}.") if member else value
    return replace_fields(PRESETS[name], fields)
