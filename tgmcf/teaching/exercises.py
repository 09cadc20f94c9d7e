"""The exercises: each one's reference solution, test cases, and common mistakes.

Array dimensions are odd and unequal, so that a transposition, `irfft2`, or a confusion of
`fftshift` with `ifftshift` cannot pass.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.fft import fft, fft2, fftshift, ifft, ifft2, ifftshift, irfft2

from tgmcf import fusion, tree
from tgmcf.evaluation import metrics
from tgmcf.teaching import linear_filter, synthetic_clips, templates
from tgmcf.types import Box
from tgmcf.window import Pose

Function = Callable[..., Any]


class Exercise(NamedTuple):
    """One exercise.

    Attributes:
        parameters: The parameter names, separated by commas.
        hint: The hint for a wrong solution that matches none of `mistakes`.
        mistakes: For each specific hint, a function that makes the mistake.
        outputs: The names of the results, if the solution returns several arrays.
    """

    parameters: str
    solution: Function
    cases: Sequence[tuple[Any, ...]]
    hint: str
    mistakes: Mapping[str, Function]
    outputs: tuple[str, ...] = ()


def _make_array(*values: Any) -> np.ndarray:
    return np.array(values, dtype=float)


def _make_impulse(row: int, column: int, shape: tuple[int, int] = (5, 7)) -> np.ndarray:
    return np.outer(np.eye(shape[0])[row], np.eye(shape[1])[column])


def _make_spectrum(*shape: int, seed: int) -> np.ndarray:
    return fft2(np.random.default_rng(seed).normal(size=shape))


def _get_window(box: tuple[float, ...], padding: float) -> tuple[float, ...]:
    x, y, width, height = box
    return Pose(x + width / 2, y + height / 2, width * (1 + padding), height * (1 + padding)).box


def _correlate(z: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.array([np.roll(z, -shift) @ x for shift in range(len(z))])


def _locate_peak(response: np.ndarray) -> tuple[float, float]:
    return fusion.locate_peak(response.astype(np.float32), False)


def _locate_vertex(before: float, peak: float, after: float) -> float:
    return fusion.locate_peak(np.array([[before, peak, after]], np.float32), True)[1]


def _find_argmax(response: np.ndarray) -> np.ndarray:
    return np.array(np.unravel_index(response.argmax(), response.shape))


def _find_peaks(responses: np.ndarray) -> np.ndarray:
    return np.array([_find_argmax(response) for response in responses])


def _compute_weights(rate: float, count: int) -> np.ndarray:
    return templates.apply_moving_average(np.eye(1, count + 1)[0], [*range(1, count + 1)], rate)


def _compute_iou(
    a: Any, b: Any, get_intersection: Callable[[np.ndarray], float], is_union_sum: bool = False
) -> float:
    """Return an IoU whose intersection is a function of its two sides, which may be negative."""
    a, b = _make_array(*a), _make_array(*b)
    area = get_intersection(np.minimum(a[:2] + a[2:], b[:2] + b[2:]) - np.maximum(a[:2], b[:2]))
    return float(area / (a[2:].prod() + b[2:].prod() - (0 if is_union_sum else area)))


def _compute_power(sample: np.ndarray) -> np.ndarray:
    return np.asarray((abs(sample) ** 2).sum(axis=0))


def _invert_spectrum(spectrum: np.ndarray) -> np.ndarray:
    return ifft2(spectrum).real


def _compute_spectrum(numerator: Any, denominator: Any, sample: Any, regularization: float) -> Any:
    return (numerator * sample).sum(axis=0) / (denominator + regularization)


_SAMPLES = _make_spectrum(3, 5, 7, seed=0), _make_spectrum(1, 7, 3, seed=1)
_IMPULSES = np.array([_make_impulse(0, 1), 0.5 * _make_impulse(4, 6), 0.8 * _make_impulse(1, 3)])

EXERCISES = {
    "center": Exercise(
        "box",
        lambda box: synthetic_clips.get_center(Box(*box)),
        [((10, 20, 30, 40),), ((0, 5, 3, 1),)],
        "start at the top-left corner, and go half of the width and half of the height.",
        {
            "the last two numbers are a width and a height, not a second corner.": (
                lambda b: ((b[0] + b[2]) / 2, (b[1] + b[3]) / 2)
            ),
            "add the box's own position, x and y.": lambda b: (b[2] / 2, b[3] / 2),
            "// rounds down. Use /.": lambda b: (b[0] + b[2] // 2, b[1] + b[3] // 2),
            "return x first, then y.": lambda b: (b[1] + b[3] / 2, b[0] + b[2] / 2),
        },
    ),
    "window": Exercise(
        "box, padding",
        _get_window,
        [((40, 30, 10, 20), 1.0), ((0, 10, 30, 10), 1.8)],
        "find the new width and height first, then the corner that leaves the center unchanged.",
        {
            "the corner must move too, or the window grows only right and down.": (
                lambda b, p: (*b[:2], *_get_window(b, p)[2:])
            ),
            "the size is 1 + padding times the box's, not padding times.": (
                lambda b, p: _get_window(b, p - 1)
            ),
            "each side gets half of the padding.": (
                lambda b, p: (b[0] - p * b[2], b[1] - p * b[3], *_get_window(b, p)[2:])
            ),
        },
    ),
    "eq1-loss": Exercise(
        "X, y, w, regularization",
        lambda X, y, w, r: np.sum((X @ w - y) ** 2) + r * w @ w,
        [
            (
                np.arange(15.0).reshape(5, 3) % 4,
                _make_array(0, 1, 2, 1, 0),
                _make_array(2, -3, 1),
                regularization,
            )
            for regularization in (0, 0.5)
        ],
        "X @ w holds the scores. Add up the squared errors, then λ times the squared weights.",
        {
            "the term λ‖w‖² is missing.": lambda X, y, w, r: np.sum((X @ w - y) ** 2),
            "‖w‖ must be squared.": lambda X, y, w, r: (
                np.sum((X @ w - y) ** 2) + r * (w @ w) ** 0.5
            ),
            "Eq. 1 sums the errors. It does not take their mean.": (
                lambda X, y, w, r: np.mean((X @ w - y) ** 2) + r * w @ w
            ),
            "square each error before you add them up.": (
                lambda X, y, w, r: np.sum(X @ w - y) ** 2 + r * w @ w
            ),
            "multiply ‖w‖² by λ.": lambda X, y, w, r: np.sum((X @ w - y) ** 2) + w @ w,
        },
    ),
    "eq1-response": Exercise(
        "w, z",
        linear_filter.compute_response,
        [
            (_make_array(1, 2, 0, 0, 0), _make_array(0, 1, 2, 0, 0)),
            (_make_array(1, -1, 3), _make_array(3, 1, -2)),
        ],
        "multiply the conjugate of ŵ by ẑ, transform back, and apply fftshift.",
        {
            "your scores are right, but shift 0 is at index 0. fftshift centers it.": (
                lambda w, z: ifft(fft(w).conj() * fft(z))
            ),
            "take the conjugate of ŵ. Without it you get a convolution.": (
                lambda w, z: fftshift(ifft(fft(w) * fft(z)))
            ),
            "take the conjugate of ŵ, and apply fftshift at the end.": (
                lambda w, z: ifft(fft(w) * fft(z))
            ),
            "the conjugate belongs on ŵ. On ẑ it mirrors the motion.": (
                lambda w, z: linear_filter.compute_response(z, w)
            ),
            "ifftshift is the inverse of fftshift. They differ for odd lengths.": (
                lambda w, z: ifftshift(_correlate(z, w))
            ),
            "this is still a spectrum. Transform it back.": lambda w, z: fft(w).conj() * fft(z),
        },
    ),
    "eq2-polynomial": Exercise(
        "z, x, degree",
        lambda z, x, degree: (_correlate(z, x) / len(x) + 1) ** degree,
        [
            (_make_array(1, 2, 0), _make_array(0, 1, 3), 2),
            (_make_array(1, 0, -2, 3, 1), _make_array(2, 1, 0, 0, -1), 3),
        ],
        "compute the cross-correlation of z and x by FFT, then apply the formula to each element.",
        {
            "divide the dot product by m, the number of values.": (
                lambda z, x, d: (_correlate(z, x) + 1) ** d
            ),
            "the conjugate belongs on x̂. On ẑ it reverses the shifts.": (
                lambda z, x, d: (_correlate(x, z) / len(x) + 1) ** d
            ),
            "that is shift 0 only. Return the kernel for every shift.": (
                lambda z, x, d: (z @ x / len(x) + 1) ** d
            ),
            "shift 0 belongs at index 0, so omit fftshift.": (
                lambda z, x, d: fftshift((_correlate(z, x) / len(x) + 1) ** d)
            ),
        },
    ),
    "eq2-shift": Exercise(
        "response",
        _locate_peak,
        [(_make_impulse(1, 5),), (_make_impulse(2, 3),), (_make_impulse(6, 0, (9, 3)),)],
        "find the peak's row and column, and subtract those of the map's center.",
        {
            "subtract the center, (rows // 2, columns // 2), where a static target peaks.": (
                lambda r: np.unravel_index(r.argmax(), r.shape)
            ),
            "return the row offset first, then the column offset.": lambda r: _locate_peak(r)[::-1],
            "subtract the center from the peak, not the peak from the center.": (
                lambda r: np.negative(_locate_peak(r))
            ),
        },
    ),
    "first-frame-weight": Exercise(
        "rate, update_count",
        lambda rate, update_count: (1 - rate) ** update_count,
        [(0.1, 2), (0.02, 100), (0.5, 0)],
        "its weight starts at 1. By which factor does each update multiply it?",
        {
            "the decay is exponential, not linear: the factors multiply.": lambda r, n: 1 - r * n,
            "the first frame starts with a weight of 1, not η.": lambda r, n: r * (1 - r) ** n,
            "that is the total weight of all the other frames.": lambda r, n: 1 - (1 - r) ** n,
            "η is what an update replaces. It keeps 1 − η.": lambda r, n: r**n,
        },
    ),
    "half-life": Exercise(
        "rate",
        lambda rate: np.log(0.5) / np.log1p(-rate),
        [(0.5,), (0.02,), (0.2,)],
        "solve (1 − η)ⁿ = ½ for n, by taking logarithms.",
        {
            "the old weight decays by a factor in each update, not by a fixed amount.": (
                lambda r: 0.5 / r
            ),
            "do not round: the result need not be an integer.": (
                lambda r: np.ceil(np.log(0.5) / np.log(1 - r))
            ),
            "each update keeps 1 − η, not η.": lambda r: np.log(0.5) / np.log(r),
            "that is an approximation for small η. Use log(1 − η).": lambda r: np.log(2) / r,
        },
    ),
    "eq3": Exercise(
        "frameset_size, visible_score, occluded_score, threshold",
        lambda size, high, low, threshold: sum(
            (size - count) * high + count * low >= size * threshold for count in range(1, size + 1)
        ),
        [(5, 0.5, 0.1, 0.27), (13, 0.45, 0.15, 0.27), (3, 0.3, 0.1, 0.27)],
        "with k occluded frames, the edge score is ((M − k) · visible + k · occluded) / M.",
        {
            "the frame count is an integer. Round down.": lambda m, v, o, t: m * (v - t) / (v - o),
            "rounding up puts the mean below the threshold.": (
                lambda m, v, o, t: np.ceil(m * (v - t) / (v - o))
            ),
            "an occluded frame contributes its score too, not 0.": (
                lambda m, v, o, t: m * (v - t) // v
            ),
        },
    ),
    "eq5": Exercise(
        "edge_scores",
        lambda scores: np.minimum.accumulate(scores),
        [(_make_array(0.9, 0.4, 0.7),), (_make_array(0.6, 0.8, 0.7, 0.3, 0.5),)],
        "each node's reliability is the minimum of the edge scores from the root to that node.",
        {
            "Eq. 5 takes the minimum, not the product.": np.cumprod,
            "a child cannot be more reliable than its parent.": lambda s: s,
            "that is the last node only. Return one reliability for each node.": np.min,
            "compare with the parent's reliability, not with the parent's edge score.": (
                lambda s: np.minimum(s, [1, *s[:-1]])
            ),
        },
    ),
    "eq6": Exercise(
        "edge_scores, reliabilities",
        lambda scores, parents: tree.choose_parent(np.minimum(scores, parents), scores, "edge"),
        [
            (_make_array(0.5, 0.9, 0.3), _make_array(1.0, 0.4, 0.8)),
            (_make_array(0.2, 0.5, 0.7, 0.6, 0.9), _make_array(0.9, 0.4, 0.4, 0.4, 0.3)),
            (_make_array(0.4, 0.3, 0.5), _make_array(1.0, 0.9, 0.5)),
        ],
        "find the nodes with the highest candidate reliability, then compare their edge scores.",
        {
            "a node's reliability limits the candidate reliability.": lambda s, p: s.argmax(),
            "the edge score limits the candidate reliability too.": lambda s, p: p.argmax(),
            "return the index, not the value.": lambda s, p: np.minimum(s, p).max(),
            "argmax returns the first of the tied nodes. Compare their edge scores.": (
                lambda s, p: np.minimum(s, p).argmax()
            ),
        },
    ),
    "eq8": Exercise(
        "rate, sample_count",
        _compute_weights,
        [(0.1, 2), (0.25, 4)],
        "each update multiplies all earlier weights by 1 − η, and appends the weight η.",
        {
            "η is the weight of the sample, not of the template.": (
                lambda r, n: _compute_weights(1 - r, n)
            ),
            "the parent's weight comes first.": lambda r, n: _compute_weights(r, n)[1:],
            "the newest sample has the largest weight, and comes last.": (
                lambda r, n: np.r_[(1 - r) ** n, r * (1 - r) ** np.arange(n)]
            ),
        },
    ),
    "eq8-at-once": Exercise(
        "rate, update_count",
        lambda rate, update_count: 1 - (1 - rate) ** update_count,
        [(0.3, 2), (0.02, 8)],
        "find the parent's weight after that many updates. All weights sum to 1.",
        {
            "later updates also decay the weights of the earlier samples.": lambda r, n: r * n,
            "that is the parent's weight. Subtract it from 1.": lambda r, n: (1 - r) ** n,
        },
    ),
    "mean-position": Exercise(
        "responses, weights",
        lambda responses, weights: weights @ _find_peaks(responses),
        [(_IMPULSES, _make_array(0.5, 0.3, 0.2)), (_IMPULSES.mT, _make_array(0.1, 0.6, 0.3))],
        "find the row and column of each map's peak, then take their weighted sum.",
        {
            "that is the peak of the fused map (Eq. 12). Locate each node's peak first.": (
                lambda r, w: _find_argmax(np.tensordot(w, r, 1))
            ),
            "apply the weights.": lambda r, w: _find_peaks(r).mean(axis=0),
            "return the row first, then the column.": lambda r, w: w @ _find_peaks(r.mT),
        },
    ),
    "eq12": Exercise(
        "before, peak, after",
        _locate_vertex,
        [(0.0, 1.0, 0.5), (0.6, 0.8, 0.2), (0.3, 0.9, 0.3)],
        "fit ax² + bx + c through x = −1, 0 and 1. Its vertex is at −b / 2a.",
        {
            "the sign is wrong: the vertex is nearer to the higher neighbor.": (
                lambda *values: -_locate_vertex(*values)
            ),
            "a factor of 2 is missing in the denominator.": lambda *values: (
                2 * _locate_vertex(*values)
            ),
            "that is the centroid, not the parabola's vertex.": (
                lambda *values: (values[2] - values[0]) / sum(values)
            ),
        },
    ),
    "eq14": Exercise(
        "a, b",
        metrics.overlap,
        [
            ((3, 1, 10, 8), (8, 4, 12, 10)),
            ((9, 6, 5, 12), (2, 2, 10, 7)),
            ((1, 2, 10, 10), (20, 25, 10, 10)),
            ((1, 2, 10, 10), (20, 5, 10, 10)),
            ((1, 2, 10, 10), (4, 30, 10, 10)),
            ((1, 2, 10, 10), (3, 4, 4, 5)),
        ],
        "find the corners of the intersection, using both boxes' positions and sizes.",
        {
            "disjoint boxes have an empty intersection. Clip each of its sides to at least 0.": (
                lambda a, b: _compute_iou(a, b, np.prod)
            ),
            "two negative sides make a positive area. Clip each side to 0, not their product.": (
                lambda a, b: _compute_iou(a, b, lambda sides: max(sides.prod(), 0))
            ),
            "one negative side is enough for the boxes to be disjoint.": (
                lambda a, b: _compute_iou(a, b, lambda sides: sides.prod() * (sides.max() > 0))
            ),
            "the union counts the intersection twice. Subtract it once.": (
                lambda a, b: _compute_iou(
                    a, b, lambda sides: sides.clip(0).prod(), is_union_sum=True
                )
            ),
            "the first box need not start at (0, 0).": (
                lambda a, b: metrics.overlap((0, 0, *a[2:]), b)
            ),
        },
    ),
    "auc": Exercise(
        "ious",
        lambda ious: metrics.success_curve(ious).mean(),
        [(_make_array(1, 1, 1),), (_make_array(0, 0.33, 0.82),)],
        "for each of the 21 thresholds 0, 0.05 … 1, take the fraction of frames above it. Average.",
        {
            "the mean IoU is close to it, but OTB counts frames at 21 thresholds.": np.mean,
            "a frame must lie strictly above a threshold.": (
                lambda o: np.mean(o[:, None] >= np.linspace(0, 1, 21))
            ),
            "the threshold 1 counts too, which makes 21.": (
                lambda o: np.mean(o[:, None] > np.arange(0, 1, 0.05))
            ),
        },
    ),
    "filter-terms": Exercise(
        "sample, label_fft",
        lambda sample, label: (label * sample.conj(), _compute_power(sample)),
        [(sample, _make_spectrum(*sample.shape[1:], seed=2)) for sample in _SAMPLES],
        "return two arrays: ŷ times the conjugate of x̂, and |x̂|² summed over axis 0.",
        {
            "the numerator needs the conjugate of x̂.": lambda x, y: (y * x, _compute_power(x)),
            "here the conjugate is on x̂, not on ŷ.": lambda x, y: (y.conj() * x, _compute_power(x)),
            "sum the denominator over the channels.": lambda x, y: (y * x.conj(), abs(x) ** 2),
            "x̂² is not |x̂|². Take abs first.": lambda x, y: (y * x.conj(), (x**2).sum(axis=0)),
        },
        outputs=("numerator", "denominator"),
    ),
    "filter-response": Exercise(
        "numerator, denominator, sample, regularization",
        lambda n, d, z, r: _invert_spectrum(_compute_spectrum(n, d, z, r)),
        [
            (_make_spectrum(*sample.shape, seed=3), _compute_power(sample), sample, regularization)
            for sample, regularization in zip(_SAMPLES, (5, 20), strict=True)
        ],
        "sum numerator × ẑ over axis 0, divide by denominator + λ, and apply ifft2.",
        {
            "add λ to the denominator.": lambda n, d, z, r: _invert_spectrum((n * z).sum(0) / d),
            "sum over the channels.": lambda n, d, z, r: _invert_spectrum(n * z / (d + r)),
            "irfft2 inverts the half spectrum of rfft2. These are full spectra: use ifft2.": (
                lambda n, d, z, r: irfft2(_compute_spectrum(n, d, z, r))
            ),
            "no fftshift is needed: the label already peaks at the center.": (
                lambda n, d, z, r: fftshift(_invert_spectrum(_compute_spectrum(n, d, z, r)))
            ),
        },
    ),
    "reliability-score": Exercise(
        "peaks, reliabilities",
        lambda peaks, reliabilities: np.minimum(peaks, reliabilities).max(),
        [
            (_make_array(0.1, 0.9, 0.5), _make_array(1.0, 0.2, 0.4)),
            (_make_array(0.6, 0.8, 0.1, 0.2, 0.5), _make_array(0.7, 0.3, 0.3, 0.65, 0.4)),
        ],
        "a node's unnormalized weight is the minimum of its two values. Return the largest weight.",
        {
            "a drifted node has a high peak too. Its reliability must limit it.": (
                lambda p, r: p.max()
            ),
            "both values must come from the same node.": lambda p, r: min(p.max(), r.max()),
            "one reliable match is enough: take the maximum over the nodes.": (
                lambda p, r: np.minimum(p, r).min()
            ),
        },
    ),
}
