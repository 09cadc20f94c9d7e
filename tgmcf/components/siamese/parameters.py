"""The parameters of `SiameseFusion`."""

from tgmcf.settings import bounded, parameter_class


@parameter_class
class SiameseParameters:
    """The fusion of the network's box with the tree's. It needs `matcher`.

    Scores and IoUs range from 0 to 1. The agreement is the IoU of the two boxes.

    Attributes:
        min_inference_rate: The fewest inferences per frame. Higher is slower.
        error_gain: Inferences per frame and unit of prediction error, which is 1 − IoU of the
            propagated box with the network's output. Higher is slower.
        smoothing_rate: Weight of a frame in the agreement's moving average, and the decay of the
            prediction error per inference. Higher reacts sooner.
        cosine_weight: Weight of the cosine window in the choice among the candidates. Higher
            prefers small motion.
        gate_weight: Weight of the motion gate in that choice, which is 0 on a known distractor.
        appearance_weight: Weight of the backbone features' cosine similarity in that choice.
        size_rate: The fraction of a change of size that an inference applies, at a score of 1.
            It is applied twice after skipped frames.
        reliable_score: The score below which the network runs on every frame. Above it, the
            network may update its template.
        certain_logit: The score's log-odds above which the network is certain of its box, and may
            relocate the tree. The target typically has 9, and a similar object 4 to 8.
        tree_logit_gain: The tree wins a divergence if its normalized score times this exceeds the
            network's log-odds.
        correction_rate: The largest fraction of the offset to the network's box by which the tree's
            is moved, per frame. Higher drifts less, and shares more of the network's errors.
        agreement_iou: The agreement above which the template is updated, the tree's motion is
            propagated, and re-detection is suspended.
        weight_exponent: k in the network's weight in the output, 1 − agreementᵏ. Higher favors it.
        divergence_frames: Frames on different objects after which one box is moved to the other.
    """

    min_inference_rate: float = bounded(0.125, 0, 1)
    error_gain: float = bounded(2.7, 0, 100)
    smoothing_rate: float = bounded(0.25, 0, 1)
    cosine_weight: float = bounded(0.4, 0, 1)
    gate_weight: float = bounded(0.4, 0, 10)
    appearance_weight: float = bounded(0.8, 0, 100)
    size_rate: float = bounded(0.55, 0, 1)
    reliable_score: float = bounded(0.93, 0, 1)
    certain_logit: float = bounded(7.0, 0, 100)
    tree_logit_gain: float = bounded(3.7, 0, 100)
    correction_rate: float = bounded(0.25, 0, 1)
    agreement_iou: float = bounded(0.4, 0, 1)
    weight_exponent: float = bounded(2.3, 0, 100)
    divergence_frames: int = bounded(6, 1, 100_000)
