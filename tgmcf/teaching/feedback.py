"""Compare a student's function with the reference solution, and describe the first difference."""

import copy
import dis
import io
import re
import traceback
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tgmcf.errors import InputError
from tgmcf.teaching.exercises import EXERCISES, Exercise, Function

_TOLERANCE = 1e-4
_MAX_PRINTED_SIZE = 9
_STUB_OPCODES = ("RESUME", "NOP", "LOAD_CONST", "LOAD_COMMON_CONSTANT", "RETURN_")
# The first pattern that matches "Type: message (source line)" selects the hint.
_EXCEPTION_HINTS = {
    r"^NameError: name '(\w+)'": "{0} is not defined. Import it, or check its spelling.",
    r"truth value of an array": (
        "min, max and if compare single numbers. For arrays, use np.minimum, np.maximum or "
        "np.where."
    ),
    r"^(?:TypeError|AxisError).*(?:integer|axis).*np\.a?(min|max)\(": (
        "the second argument of np.{0} is an axis. To compare two values, use np.{0}imum."
    ),
    r"^TypeError.*positional argument": "a call has the wrong number of arguments. {signature}",
    r"^TypeError.*converted to Python scalars": "math takes single numbers. For arrays, use np.",
    r"^TypeError.*(?:bitwise_xor|for \^)": "^ is the bitwise XOR. A power is written **.",
    r"^TypeError.*(?:'tuple'|'list'|sequence)": "convert tuples and lists with np.array first.",
    r"^ValueError.*(?:broadcast|matmul|not aligned)": "the shapes do not match. Print each .shape.",
    r"values to unpack": "the number of names left of = must equal the number of values.",
    r"^(?:IndexError|AxisError)": "an index or axis is invalid. They are integers, from 0.",
    r"^AttributeError.*attribute '(\w+)'": "there is no {0} here. Check the type and the spelling.",
    r"^ZeroDivisionError": "a denominator is 0 for these inputs.",
}


def grade_solution(name: str, solution: Function) -> str:
    """Return the feedback for exercise `name`. It starts with "Correct" only if all cases pass."""
    if name not in EXERCISES:
        raise InputError(f"Unknown exercise {name!r}; expected one of {', '.join(EXERCISES)}.")
    exercise = EXERCISES[name]
    if _is_stub(solution):
        return "Your turn: replace the ... with code that returns the result, and run the cell."
    for case in exercise.cases:
        expected = exercise.solution(*copy.deepcopy(case))
        actual, printed_text = _call_function(solution, case)
        if isinstance(actual, Exception):
            outcome, hint = _describe_exception(actual, exercise)
        elif actual is None:
            outcome = "your function returned None"
            hint = "print only displays a value. Use return." if printed_text else "add a return."
        elif not _compute_difference(actual, expected) < _TOLERANCE:
            outcome = _describe_mismatch(actual, expected, exercise.outputs)
            hint = _select_hint(exercise, solution)
        elif not exercise.outputs and np.iscomplexobj(actual):
            outcome, hint = "expected real numbers, got complex ones", "keep only the real part."
        else:
            continue
        arguments = zip(exercise.parameters.split(", "), map(_format_value, case), strict=True)
        inputs = ", ".join(f"{key} = {value}" for key, value in arguments)
        return f"Not yet: for {inputs}\n{outcome}.\nHint: {hint}"
    return f"Correct, in all {len(exercise.cases)} cases."


def check(name: str, solution: Function) -> None:
    """Test a solution and print the feedback. A wrong solution does not stop *Run All Cells*.

    Args:
        name: The exercise's identifier, as the lesson gives it.
        solution: The student's function.

    Raises:
        InputError: There is no exercise of that name.
    """
    print(grade_solution(name, solution))


def select_implementation(name: str, solution: Function) -> Function:
    """Return `solution` if it is correct, or else the reference solution, and print which."""
    if grade_solution(name, solution).startswith("Correct"):
        print(f"Using your {solution.__name__}.")
        return solution
    print(f"Using the reference solution in place of {solution.__name__}.")
    return EXERCISES[name].solution


def assert_close(
    description: str, actual: ArrayLike, expected: ArrayLike, tolerance: float = 1e-6
) -> None:
    """Print the largest absolute difference; raise `AssertionError` if it exceeds `tolerance`."""
    difference = _compute_difference(actual, expected)
    if not difference <= tolerance:
        raise AssertionError(f"{description}: difference {difference:.2g} exceeds {tolerance:g}.")
    print(f"✓ {description} (largest difference {difference:.1g})")


def _call_function(function: Function, case: tuple[Any, ...]) -> tuple[Any, str]:
    """Return the function's result or exception, and its standard output."""
    with redirect_stdout(io.StringIO()) as output, np.errstate(all="ignore"):
        try:
            return function(*copy.deepcopy(case)), output.getvalue()
        except Exception as error:
            return error, output.getvalue()


def _is_stub(function: Function) -> bool:
    code = getattr(function, "__code__", None)
    if not code or not all(each.opname.startswith(_STUB_OPCODES) for each in dis.Bytecode(code)):
        return False
    return _call_function(function, (None,) * code.co_argcount)[0] is None


def _describe_exception(error: Exception, exercise: Exercise) -> tuple[str, str]:
    """Return the exception with the student's source line, and a hint about that exception."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    lines = [frame.line for frame in frames if frame.filename == frames[0].filename and frame.line]
    description = f"{type(error).__name__}: {' '.join(str(error).split()).rstrip('.')}"
    description += f" (in `{lines[-1]}`)" if lines else ""
    signature = f"Your function must take ({exercise.parameters})."
    hint = "call your function with these inputs in a new cell, and read the traceback."
    for pattern, template in _EXCEPTION_HINTS.items():
        if match := re.search(pattern, description):
            hint = template.format(*match.groups(), signature=signature)
            break
    return f"your function raised {description}", hint


def _describe_mismatch(actual: Any, expected: Any, output_names: tuple[str, ...] = ()) -> str:
    """Name the first output that differs, and its shape or its largest error."""
    if output_names:
        if not isinstance(actual, tuple | list) or len(actual) != len(expected):
            return f"expected the outputs ({', '.join(output_names)}), got {_format_value(actual)}"
        for name, *pair in zip(output_names, actual, expected, strict=True):
            if not _compute_difference(*pair) < _TOLERANCE:
                return f"{name}: {_describe_mismatch(*pair)}"
    array = _convert_to_array(actual)
    if array is not None and array.shape != np.shape(expected):
        return f"expected {_format_shape(np.shape(expected))}, got {_format_shape(array.shape)}"
    if array is None or array.size <= _MAX_PRINTED_SIZE:
        return f"expected {_format_value(expected)}, got {_format_value(actual)}"
    index = tuple(map(int, np.unravel_index(abs(array - expected).argmax(), array.shape)))
    values = f"{_format_value(expected[index])} at index {index}, got {_format_value(array[index])}"
    return f"expected {values}; the shape {array.shape} is correct"


def _select_hint(exercise: Exercise, solution: Function) -> str:
    """Return the hint of the known mistake that matches `solution` in every case."""
    results = [(case, _call_function(solution, case)[0]) for case in exercise.cases]
    for hint, mistake in exercise.mistakes.items():
        pairs = ((result, _call_function(mistake, case)[0]) for case, result in results)
        if all(_compute_difference(*pair) < _TOLERANCE for pair in pairs):
            return hint
    return exercise.hint


def _compute_difference(actual: Any, expected: Any) -> float:
    """Return the largest absolute difference, or infinity if the shapes or types differ."""
    if isinstance(expected, tuple) and np.ndim(expected[0]):  # Several arrays.
        if not isinstance(actual, tuple | list) or len(actual) != len(expected):
            return np.inf
        return float(np.max([*map(_compute_difference, actual, expected, strict=True)]))
    actual, expected = _convert_to_array(actual), _convert_to_array(expected)
    if actual is None or expected is None or actual.shape != expected.shape:
        return np.inf
    return float(abs(actual - expected).max())


def _convert_to_array(value: Any) -> np.ndarray | None:
    try:
        array = np.asarray(value)
    except ValueError:  # Ragged.
        return None
    return array.astype(complex) if array.dtype.kind in "biufc" else None


def _format_shape(shape: tuple[int, ...]) -> str:
    return f"an array of shape {shape}" if shape else "a single number"


def _format_value(value: Any) -> str:
    if (array := _convert_to_array(value)) is None:
        is_sequence = isinstance(value, tuple | list)
        return f"({', '.join(map(_format_value, value))})" if is_sequence else repr(value)
    if array.size > _MAX_PRINTED_SIZE:
        return _format_shape(array.shape)
    text = str((np.real_if_close(array).round(4) + 0).tolist())
    return re.sub(r"\.0\b", "", text)
