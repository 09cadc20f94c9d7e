"""Construct a custom tracker once per process, and reset it between runs."""

import io
import pickle
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cv2
import numpy as np

from tgmcf.adapters.custom import CUSTOM_CODE_LOCK, CustomTrackerAdapter
from tgmcf.adapters.specification import TrackerSpec
from tgmcf.tracker import Tracker

# The model classes of onnxruntime, cv2.dnn, OpenVINO, Keras and TensorFlow Lite.
_MODEL_CLASSES = {"InferenceSession", "Net", "CompiledModel", "Functional", "Interpreter"}
_MODEL_PACKAGES = {"onnxruntime", "cv2", "openvino", "keras", "tensorflow"}


@dataclass
class _CachedTracker:
    key: object
    tracker: Tracker | CustomTrackerAdapter
    reset: Callable[[], None] | None
    is_used: bool = False


_cache: list[_CachedTracker] = []  # At most one entry, since a model may fill the GPU.


def load_tracker(
    spec: TrackerSpec, seed: int | None = None, for_run: bool = True
) -> Tracker | CustomTrackerAdapter:
    """Return the process's one instance of a tracker, in its state after construction.

    It is constructed again if `spec`, `seed` or a file that it loaded has changed, or if its state
    cannot be restored. Hold `CUSTOM_CODE_LOCK` for as long as the run uses it.

    Args:
        seed: Seeds the global random generators before construction.
        for_run: False if the caller will not call `init`.
    """
    with CUSTOM_CODE_LOCK:
        if not (_cache and _cache[0].key == _build_key(spec, seed) and _reset(_cache[0])):
            _cache.clear()
            if seed is not None:
                spec.load_factory()  # It may import torch.
                seed_global_generators(seed)
            tracker = spec.create()
            _cache.append(_CachedTracker(_build_key(spec, seed), tracker, _build_reset(tracker)))
        _cache[0].is_used = for_run
        return _cache[0].tracker


def seed_global_generators(seed: int) -> None:
    """Seed the global generators of Python, NumPy, OpenCV and, if it is imported, PyTorch."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    cv2.setRNGSeed(seed % 2**31)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _reset(cached: _CachedTracker) -> bool:
    if cached.is_used and cached.reset:
        cached.reset()
    return not cached.is_used or cached.reset is not None


def _build_key(spec: TrackerSpec, seed: int | None) -> object:
    paths = filter(Path.is_file, sorted(spec.get_loaded_files() or ()))
    return repr(spec), seed, [(path, path.stat().st_ctime_ns) for path in paths]


def _build_reset(tracker: Tracker | CustomTrackerAdapter) -> Callable[[], None] | None:
    """Return a function that restores the attributes that a new tracker has now.

    `init` need not reset what `__init__` has set, such as a frame counter. Models and module-level
    objects are kept by reference. Returns None if an attribute cannot be copied.
    """
    if isinstance(tracker, Tracker) or tracker.interface.reuses_instance:
        return lambda: None
    instance, stream, references = tracker.interface.tracker, io.BytesIO(), list[Any]()
    module = sys.modules.get(type(instance).__module__)
    global_ids = {id(instance), *map(id, getattr(module, "__dict__", {}).values())}

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> str | None:
            if id(value) in global_ids or _is_code_or_model(value):
                references.append(value)
                return str(len(references) - 1)
            return None

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, index: str) -> Any:
            return references[int(index)]

    def reset() -> None:
        instance.__dict__ = Unpickler(io.BytesIO(stream.getvalue())).load()

    try:
        Pickler(stream).dump(dict(vars(instance)))
        Unpickler(io.BytesIO(stream.getvalue())).load()
    except Exception:  # Native objects and custom `__getattr__` methods raise many types.
        return None
    return reset


def _is_code_or_model(value: Any) -> bool:
    value_type = type(value)
    package = value_type.__module__.partition(".")[0]
    return (
        issubclass(value_type, type | FunctionType | ModuleType)
        or (value_type.__name__ in _MODEL_CLASSES and package in _MODEL_PACKAGES)
        or hasattr(value, "named_parameters")  # A PyTorch module, or a wrapper of one.
    )
