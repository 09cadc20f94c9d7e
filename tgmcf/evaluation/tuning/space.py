"""Parse `--vary` options into Optuna distributions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from optuna import distributions

from tgmcf.adapters.construction import get_parameters
from tgmcf.adapters.specification import TrackerSpec, build_spec, parse_assignments
from tgmcf.errors import InputError

_SIGNIFICANT_DIGITS = 4  # The printed settings are then exactly those that were evaluated.


@dataclass(frozen=True)
class SearchSpace:
    """A tracker, its fixed settings, and the distribution of each varied setting."""

    tracker: str
    api: str
    fixed_settings: Mapping[str, Any]
    distributions: dict[str, distributions.BaseDistribution]

    def build_spec(self, values: Mapping[str, Any]) -> TrackerSpec:
        """Return the tracker with these values. With none, it is the baseline."""
        return build_spec(self.tracker, {**self.fixed_settings, **values}, api=self.api)

    def round_values(self, values: Mapping[str, Any]) -> dict[str, Any]:
        rounded = dict(values)
        for key, distribution in self.distributions.items():
            if isinstance(distribution, distributions.FloatDistribution):
                value = float(f"{values[key]:.{_SIGNIFICANT_DIGITS}g}")
                rounded[key] = min(max(value, distribution.low), distribution.high)
        return rounded


def parse_search_space(
    tracker: str, assignments: Sequence[str], variations: Sequence[str], api: str = "auto"
) -> SearchSpace:
    """Parse each `KEY=LOW:HIGH`, `KEY=LOW:HIGH:log` or `KEY=A,B,C`, and validate its extremes."""
    space = SearchSpace(tracker, api, parse_assignments(assignments), {})
    for variation in variations:
        key, _, text = variation.partition("=")
        is_log = text.strip().lower().endswith(":log")
        parts = text.split(":")[: -1 if is_log else None] if "," not in text else text.split(",")
        settings = [parse_assignments([f"{key}={part}"]) for part in parts if part.strip()]
        values = [value for setting in settings for value in setting.values()]
        if "," in text:  # A mix such as 0,5:1,5 is a range with decimal commas.
            is_valid = not any(part.replace(":", "").isdecimal() and ":" in part for part in parts)
        else:
            is_valid = len(values) == 2 and all(type(value) in (int, float) for value in values)
            is_valid = is_valid and (0 if is_log else -math.inf) < values[0] < values[1] < math.inf
        if not is_valid or len(values) < 2:
            raise InputError(
                f"Invalid --vary {variation!r}. Write KEY=LOW:HIGH with decimal points and "
                "LOW < HIGH, KEY=LOW:HIGH:log with LOW > 0, or KEY=A,B,C."
            )
        [key] = settings[0]
        if key in space.distributions:
            raise InputError(f"--vary names {key} twice.")
        for setting in settings:
            space.build_spec(setting)
        if "," in text:
            space.distributions[key] = distributions.CategoricalDistribution(values)
            continue
        low, high = values
        is_integer = type(low) is type(high) is int and _is_integer(space, key, low)
        kind = distributions.IntDistribution if is_integer else distributions.FloatDistribution
        space.distributions[key] = kind(low, high, log=is_log)
    return space


def _is_integer(space: SearchSpace, key: str, value: int) -> bool:
    """Return whether a setting whose range is written with integers takes only integers."""
    try:
        spec = space.build_spec({key: float(value)})
    except InputError:
        return True
    if spec.is_preset or spec.is_opencv:
        return spec.is_opencv
    parameter = get_parameters(spec.load_factory()).get(key)
    return not (parameter and (type(parameter.default) is float or parameter.annotation is float))
