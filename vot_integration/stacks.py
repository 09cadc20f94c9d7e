"""The toolkit's experiment stacks, and their adapted copies that a workspace can run."""

from enum import StrEnum
from pathlib import Path
from typing import Any

import yaml
from vot.stack import list_integrated_stacks, resolve_stack

from tgmcf.errors import InputError
from tgmcf.io.textfiles import read_text

DEFAULT_STACK = "vot2015/rgb"
_ADAPTERS = {
    "supervised": "vot_integration.adapter.SupervisedExperiment",
    "multistart": "vot_integration.adapter.MultiStartExperiment",
    "unsupervised": "vot_integration.adapter.UnsupervisedExperiment",
}
_SHORT_NAMES = {
    "vot2015": DEFAULT_STACK,
    "vot2016": "vot2016/rgb",
    **{f"vot{year}": f"vot{year}/shortterm" for year in range(2018, 2023)},
    **{f"vots{year}": f"vots{year}/main" for year in range(2024, 2027)},
}

type Stack = dict[str, Any]
type ExperimentConfig = dict[str, Any]


class Protocol(StrEnum):
    """How an experiment runs a tracker and which measures it reports."""

    SUPERVISED = "supervised"
    MULTISTART = "multistart"
    UNSUPERVISED = "unsupervised"
    LONG_TERM = "long-term"
    VOTS = "VOTS"
    SEGMENTATION = "segmentation"


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a YAML file that contains a mapping."""
    try:
        content = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected a YAML mapping with entries of the form 'key: value'.")
    return content


def load_stock_stack(name: str) -> Stack:
    """Return a stack that the toolkit ships, such as `vot2015/rgb`, or `vot2015` for short."""
    path = resolve_stack(_SHORT_NAMES.get(name.lower(), name.lower()))
    if path is None:
        names = ", ".join(sorted(list_integrated_stacks()))
        raise InputError(f"The toolkit has no stack {name!r}. It has {names}.")
    return read_yaml(Path(path))


def find_stock_name(stack: Stack) -> str | None:
    """Return the name of the stock stack that equals `stack` apart from the adapters."""
    names = (
        name for name, title in list_integrated_stacks().items() if title == stack.get("title")
    )
    adapted = adapt_stack(stack)
    return next((name for name in names if adapt_stack(load_stock_stack(name)) == adapted), None)


def adapt_stack(stack: Stack) -> Stack:
    """Return the stack with each of the toolkit's experiment types replaced by its adapter."""
    experiments = {
        name: config | {"type": _ADAPTERS.get(_get_type(config), config.get("type"))}
        for name, config in get_experiments(stack).items()
    }
    return stack | {"experiments": experiments}


def get_experiments(stack: Stack) -> dict[str, ExperimentConfig]:
    return stack.get("experiments") or {}


def get_analyses(config: ExperimentConfig) -> dict[str, dict[str, Any]]:
    """Return the parameters of an experiment's analyses by type; of the first if one repeats."""
    return {
        _get_type(entry): {key: value for key, value in entry.items() if key != "type"}
        for entry in reversed(config.get("analyses") or [])
    }


def get_transformer_types(config: ExperimentConfig) -> list[str]:
    return list(map(_get_type, config.get("transformers") or []))


def get_protocol(config: ExperimentConfig) -> Protocol | None:
    """Return the protocol of a stock or adapted experiment; None for any other type."""
    base_type = _get_type(config).rpartition(".")[2].lower().removesuffix("experiment")
    if base_type not in _ADAPTERS:
        return None
    if base_type != Protocol.UNSUPERVISED:
        return Protocol(base_type)
    analyses = get_analyses(config)
    if any(name.startswith("vos_") for name in analyses):
        return Protocol.SEGMENTATION
    if is_multiobject(config):
        return Protocol.VOTS
    is_long_term = analyses.keys() & {"average_tpr", "pr_curve", "f_curve"}
    return Protocol.LONG_TERM if is_long_term else Protocol.UNSUPERVISED


def is_multiobject(config: ExperimentConfig) -> bool:
    return str(config.get("multiobject")).lower() in ("true", "1", "yes", "on")


def get_anchor_name(config: ExperimentConfig) -> str:
    """Return the stem of the `.value` file that has a multistart experiment's anchors."""
    return str(config.get("anchor", "anchor"))


def get_eao_range(config: ExperimentConfig) -> tuple[int, int] | None:
    """Return the first and last run length over which an experiment averages EAO."""
    parameters = get_analyses(config).get(f"{get_protocol(config)}_eao_score")
    return (int(parameters["low"]), int(parameters["high"])) if parameters else None


def validate_stack(stack: Stack, stack_name: str) -> None:
    """Raise `InputError` with the reason if no tracker in our server can run an experiment."""
    for name, config in get_experiments(stack).items():
        if _get_type(config) == "referral":
            reason = "initializes trackers with a text prompt, and ours need a region"
        elif any("point" in analysis for analysis in get_analyses(config)):
            reason = "tracks points, and our trackers need a region with an area"
        elif get_protocol(config) is Protocol.MULTISTART and (
            "redetection" in get_transformer_types(config)
        ):
            reason = "needs anchors, and the sequences that redetection generates have none"
        else:
            continue
        raise InputError(
            f"The stack {stack_name} is not supported: its experiment {name} {reason}."
        )


def find_unadapted_experiments(stack: Stack) -> list[str]:
    """Return one message for each experiment that `vot evaluate` runs incorrectly or not at all."""
    return [
        f"This toolkit cannot run the experiment {name}. "
        f"In the stack, change its type to {_ADAPTERS[_get_type(config)]}."
        for name, config in get_experiments(stack).items()
        if _get_type(config) in _ADAPTERS
        and (
            _get_type(config) != Protocol.UNSUPERVISED
            or is_multiobject(config)
            or "realtime" in config
            or "redetection" in get_transformer_types(config)
        )
    ]


def _get_type(entry: dict[str, Any]) -> str:
    return str(entry.get("type"))
