"""Import and construct a custom tracker as its library's runner would."""

import importlib
import inspect
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tgmcf.adapters.interfaces import detect_api
from tgmcf.errors import InputError


def import_attribute(name: str, directory: str) -> Any:
    """Return the class or function that `module:attribute` names, searching `directory` first."""
    module_name, _, attribute = name.rpartition(":")
    if directory not in sys.path:
        sys.path.insert(0, directory)
    try:
        return getattr(importlib.import_module(module_name.removesuffix(".py")), attribute)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot load the tracker {name}: {error}. Write module:Class, for a module that is "
            "installed or in the current directory."
        ) from error


def get_parameters(function: Any) -> Mapping[str, inspect.Parameter]:
    """Return a callable's parameters; none if it is native code without a signature."""
    try:
        return inspect.signature(function).parameters
    except TypeError, ValueError:
        return {}


def construct_tracker(factory: Any, settings: Mapping[str, Any], api: str, directory: str) -> Any:
    """Call `factory` with `settings`, after building what pytracking or pysot would pass it."""
    api = detect_api(factory)[0] if api == "auto" else api
    parameters, arguments = get_parameters(factory), dict(settings)
    if api == "pytracking" and "params" in parameters:
        return _construct_pytracking_tracker(factory, arguments, directory)
    takes_model = "model" in parameters and "snapshot" not in parameters
    if takes_model and ("snapshot" in arguments or factory.__module__.startswith("pysot.")):
        paths = (Path(directory, arguments.pop(key, "")) for key in ("config", "snapshot"))
        arguments["model"] = _load_pysot_model(*paths)
    try:
        if parameters:
            inspect.signature(factory).bind(**arguments)
    except TypeError as error:
        raise InputError(
            f"Cannot construct the tracker: {error}. Its parameters, which --set assigns, are "
            f"{', '.join(parameters)}."
        ) from error
    return factory(**arguments)


def _construct_pytracking_tracker(factory: Any, settings: dict[str, Any], directory: str) -> Any:
    """Pass each setting to the constructor, to `parameters()`, or else set it on the parameters."""
    if not isinstance(module_name := settings.pop("params", None), str):
        raise InputError(
            "A pytracking tracker needs its parameter module, as in "
            "--set params=pytracking.parameter.dimp.dimp50."
        )

    def pop_arguments(function: Any) -> dict[str, Any]:
        return {key: settings.pop(key) for key in get_parameters(function) if key in settings}

    create_params = import_attribute(f"{module_name}:parameters", directory)
    params = create_params(**pop_arguments(create_params))
    arguments = pop_arguments(factory)
    if unknown := [key for key in settings if not hasattr(params, key)]:
        raise InputError(
            f"{module_name} has no parameter {unknown[0]}. It has {', '.join(vars(params))}."
        )
    for key, value in (settings | {"visualization": False, "debug": 0}).items():
        setattr(params, key, value)
    tracker = factory(params=params, **arguments)
    if hasattr(tracker, "initialize_features"):  # Otherwise each run would load the network.
        tracker.initialize_features()
    return tracker


def _load_pysot_model(config_path: Path, snapshot_path: Path) -> Any:
    if not (config_path.is_file() and snapshot_path.is_file()):
        raise InputError("A pysot model needs --set config=FILE.yaml and --set snapshot=FILE.pth.")
    import torch
    from pysot.core.config import cfg
    from pysot.models.model_builder import ModelBuilder

    cfg.merge_from_file(str(config_path))
    cfg.CUDA = torch.cuda.is_available()
    model, prefix = ModelBuilder(), f"Cannot load {snapshot_path} into the model of {config_path}"
    try:
        checkpoint = torch.load(str(snapshot_path), map_location="cpu")
        # A training checkpoint nests the weights, and prefixes those of a parallel model.
        items = checkpoint.get("state_dict", checkpoint).items()
        weights = {key.removeprefix("module."): value for key, value in items}
        missing = model.load_state_dict(weights, strict=False).missing_keys
    except (pickle.UnpicklingError, EOFError, RuntimeError) as error:
        raise InputError(f"{prefix}: {error}") from error
    if missing:  # pysot ignores unused weights too, but it would track with random ones for these.
        raise InputError(f"{prefix}: it lacks {len(missing)} tensor(s), such as {missing[0]}.")
    return model.eval().to("cuda" if cfg.CUDA else "cpu")
