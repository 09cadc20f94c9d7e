"""Wrong solutions as students write them, each with a substring of its expected hint."""

import math

import numpy as np
import pytest
from numpy.fft import fftn, fftshift, ifft2, ifftn, irfft2

from tgmcf.teaching import assert_close, select_implementation
from tgmcf.teaching.exercises import EXERCISES
from tgmcf.teaching.feedback import grade_solution


def compute_iou(
    a, b, side=lambda length: max(length, 0), area=lambda intersection: intersection, once=1
):
    width, height = (min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]) for i in (0, 1))
    intersection = area(side(width) * side(height))
    return intersection / (a[2] * a[3] + b[2] * b[3] - once * intersection)


def find_peak(response):
    return np.array(divmod(response.argmax(), response.shape[1]))


WRONG_SOLUTIONS = [
    ("center", "second corner", lambda box: ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)),
    ("center", "position", lambda box: np.array(box[2:]) / 2),
    ("center", "half", lambda box: np.add(box[:2], box[2:])),
    ("window", "corner", lambda b, p: (b[0], b[1], b[2] * (1 + p), b[3] * (1 + p))),
    ("window", "half", lambda b, p: np.add(b, p * np.array([-b[2], -b[3], b[2], b[3]]))),
    ("window", "width", lambda b, p: np.multiply(b, 1 + p)),
    ("eq1-loss", "missing", lambda X, y, w, r: np.linalg.norm(X @ w - y) ** 2),
    ("eq1-loss", "squared", lambda X, y, w, r: sum((X @ w - y) ** 2) + r * np.linalg.norm(w)),
    ("eq1-loss", "mean", lambda X, y, w, r: np.mean((X @ w - y) ** 2) + r * sum(w**2)),
    ("eq1-response", "convolution", lambda w, z: fftshift(ifftn(fftn(w) * fftn(z)).real)),
    ("eq1-response", "index 0", lambda w, z: ifftn(fftn(w).conj() * fftn(z)).real),
    ("eq1-response", "mirrors", lambda w, z: fftshift(ifftn(fftn(w) * fftn(z).conj()).real)),
    ("eq2-shift", "static target", find_peak),
    ("eq2-shift", "row offset first", lambda r: (find_peak(r) - np.array(r.shape) // 2)[::-1]),
    ("eq2-shift", "not the peak", lambda r: np.array(r.shape) // 2 - find_peak(r)),
    ("first-frame-weight", "multiply", lambda rate, frames: 1 - frames * rate),
    ("first-frame-weight", "replaces", pow),
    ("first-frame-weight", "each update", lambda rate, frames: (1 - rate) ** (frames - 1)),
    ("half-life", "factor", lambda rate: 1 / (2 * rate)),
    ("half-life", "approximation", lambda rate: -np.log(0.5) / rate),
    ("half-life", "logarithms", lambda rate: np.log(1 - rate) / np.log(0.5)),
    ("eq6", "node's reliability", lambda scores, reliabilities: np.argmax(scores)),
    (
        "eq6",
        "not the value",
        lambda scores, reliabilities: max(map(min, scores, reliabilities, strict=False)),
    ),
    (
        "eq6",
        "highest candidate",
        lambda scores, reliabilities: np.argmin(np.minimum(scores, reliabilities)),
    ),
    ("eq8-at-once", "earlier samples", np.multiply),
    ("eq8-at-once", "parent's weight", lambda rate, frames: pow(1 - rate, frames)),
    ("eq8-at-once", "sum to 1", pow),
    ("eq2-polynomial", "by m", lambda z, x, d: (ifftn(fftn(z) * fftn(x).conj()).real + 1) ** d),
    (
        "eq2-polynomial",
        "reverses",
        lambda z, x, d: (ifftn(fftn(x) * fftn(z).conj()).real / len(x) + 1) ** d,
    ),
    ("eq2-polynomial", "shift 0 only", lambda z, x, d: (np.mean(z * x) + 1) ** d),
    ("eq3", "Round down", lambda m, v, o, t: (m * v - m * t) / (v - o)),
    ("eq3", "not 0", lambda m, v, o, t: int(m - m * t / v)),
    ("eq3", "k occluded", lambda m, v, o, t: m // 3),
    ("eq5", "product", np.multiply.accumulate),
    ("eq5", "last node", min),
    ("eq5", "from the root", np.maximum.accumulate),
    ("eq6", "tied", lambda scores, parents: np.argmax(np.fmin(scores, parents))),
    ("eq8", "comes first", lambda r, n: [r * (1 - r) ** (n - 1 - k) for k in range(n)]),
    ("eq8", "comes last", lambda r, n: [(1 - r) ** n] + [r * (1 - r) ** k for k in range(n)]),
    ("eq8", "earlier weights", lambda r, n: [1 - n * r] + [r] * n),
    ("mean-position", "fused map", lambda r, w: find_peak(sum(r * w[:, None, None]))),
    ("mean-position", "apply the weights", lambda r, w: sum(map(find_peak, r)) / len(r)),
    ("mean-position", "row first", lambda r, w: (w @ [*map(find_peak, r)])[::-1]),
    ("filter-response", "irfft2", lambda t, b, z, r: irfft2(sum(t * z) / (b + r))),
    ("eq12", "sign", lambda a, b, c: (a - c) / (4 * b - 2 * a - 2 * c)),
    ("eq12", "factor of 2", lambda a, b, c: (c - a) / (2 * b - a - c)),
    ("eq12", "fit", lambda a, b, c: (c - a) / 2),
    ("eq14", "at least 0", lambda a, b: compute_iou(a, b, float)),
    ("eq14", "two negative", lambda a, b: compute_iou(a, b, float, lambda area: max(area, 0))),
    ("eq14", "twice", lambda a, b: compute_iou(a, b, once=0)),
    ("eq14", "(0, 0)", lambda a, b: compute_iou((0, 0, a[2], a[3]), b)),
    ("eq14", "corners", lambda a, b: compute_iou(a, b, abs)),
    ("eq14", "corners", lambda a, b: compute_iou((*b[:2], *a[2:]), b)),
    ("auc", "mean IoU", lambda ious: sum(ious) / len(ious)),
    ("auc", "strictly", lambda o: np.mean([np.mean(o >= t / 20) for t in range(21)])),
    ("auc", "makes 21", lambda o: np.mean([np.mean(o > t / 20) for t in range(20)])),
    ("filter-terms", "needs the conjugate", lambda x, y: (x * y, sum(x * x.conj()))),
    ("filter-terms", "over the channels", lambda x, y: (x.conj() * y, x * x.conj())),
    ("filter-terms", "two arrays", lambda x, y: x.conj() * y),
    ("filter-response", "add λ", lambda t, b, z, r: ifft2(sum(t * z) / b).real),
    ("filter-response", "only the real", lambda t, b, z, r: ifft2(sum(t * z) / (b + r))),
    ("filter-response", "axis 0", lambda t, b, z, r: ifft2(sum(t.conj() * z) / (b + r)).real),
    ("reliability-score", "drifted", lambda peaks, reliabilities: max(peaks)),
    (
        "reliability-score",
        "same node",
        lambda peaks, reliabilities: min(max(peaks), max(reliabilities)),
    ),
    ("reliability-score", "minimum", lambda peaks, reliabilities: max(peaks * reliabilities)),
]


@pytest.mark.parametrize(("name", "word", "solution"), WRONG_SOLUTIONS)
def test_wrong_solution_gets_its_hint_and_the_failing_inputs(name, word, solution):
    inputs, outcome, hint = grade_solution(name, solution).splitlines()
    assert inputs.startswith(f"Not yet: for {EXERCISES[name].parameters.split(',')[0]} = ")
    assert "expected " in outcome
    assert word in hint


@pytest.mark.parametrize("name", EXERCISES)
def test_cases_distinguish_all_known_mistakes(name):
    assert sum(each == name for each, *_ in WRONG_SOLUTIONS) >= 3
    for hint, mistake in EXERCISES[name].mistakes.items():
        assert grade_solution(name, mistake).endswith(f"Hint: {hint}")


def test_print_and_missing_return_get_different_hints():
    def omit_return(score, parent):
        np.minimum(score, parent)

    assert "print only displays" in grade_solution("eq6", lambda score, parent: print(score))
    assert "add a return" in grade_solution("eq6", omit_return)


def test_only_a_correct_solution_is_selected(capsys):
    assert select_implementation("eq5", np.minimum.accumulate) == np.minimum.accumulate
    assert select_implementation("eq5", max)(np.array([0.2, 0.7])).tolist() == [0.2, 0.2]
    expected = "Using your accumulate.\nUsing the reference solution in place of max.\n"
    assert capsys.readouterr().out == expected


@pytest.mark.parametrize("solution", [np.nan, "0.4", [0.4, 0.4], {}, ..., [[1], [1, 2]]])
def test_invalid_results_are_rejected_without_an_exception(solution):
    assert grade_solution("eq6", lambda score, parent: solution).startswith("Not yet")


def test_solution_cannot_modify_the_cases():
    def modify_and_raise(ious):
        ious[:] = 0
        raise KeyError("oops")

    assert "KeyError" in grade_solution("auc", modify_and_raise)
    assert EXERCISES["auc"].cases[0][0].tolist() == [1, 1, 1]


@pytest.mark.parametrize("other", [[1, 2.01], [1, np.nan], [1, 2, 3]])
def test_assert_close_can_fail(other):
    with pytest.raises(AssertionError, match="differ"):
        assert_close("two lists", [1, 2], other)


@pytest.mark.parametrize(
    ("substring", "solution"),
    [
        ("use np.minimum,", lambda p, r: min(p, r).max()),
        ("use np.minimum.", lambda p, r: np.min(p, r).max()),
        ("minimum is not defined. Import", lambda p, r: minimum(p, r).max()),  # noqa: F821
        ("must take (peaks, reliabilities)", lambda p: p.max()),
        ("For arrays, use np.", lambda p, r: math.exp(p)),
        ("**", lambda p, r: p ^ 2),
        ("shapes", lambda p, r: p + r[:2]),
        ("index or axis", lambda p, r: p[7]),
        ("no maximum here", lambda p, r: p.maximum()),
        ("traceback", lambda p, r: {}["key"]),
    ],
)
def test_exception_gets_a_hint_about_that_exception(substring, solution):
    _, outcome, hint = grade_solution("reliability-score", solution).splitlines()
    assert outcome.startswith("your function raised")
    assert substring in hint


@pytest.mark.parametrize(
    ("expected", "solution"),
    [
        (
            "denominator: expected an array of shape (5, 7), got an array of shape (3, 5, 7)",
            lambda x, y: (y * x.conj(), abs(x) ** 2),
        ),
        ("numerator: expected", lambda x, y: (y * x, sum(abs(x) ** 2))),
        ("expected the outputs (numerator, denominator)", lambda x, y: y * x.conj()),
    ],
)
def test_wrong_array_is_described_by_output_and_shape(expected, solution):
    feedback = grade_solution("filter-terms", solution)
    assert feedback.splitlines()[1].startswith(expected)
    assert len(feedback) < 400


def test_irfft2_with_an_explicit_shape_is_correct():
    def compute_response(numerator, denominator, sample, regularization):
        return irfft2(sum(numerator * sample) / (denominator + regularization), denominator.shape)

    assert grade_solution("filter-response", compute_response).startswith("Correct")


@pytest.mark.parametrize("name", EXERCISES)
def test_array_cases_are_odd_and_not_square(name):
    for shape in (
        each.shape
        for case in EXERCISES[name].cases
        for each in case
        if isinstance(each, np.ndarray)
    ):
        assert all(size % 2 for size in shape)
        assert len(shape) == 1 or shape[-1] != shape[-2]
