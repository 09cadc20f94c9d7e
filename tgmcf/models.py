"""Download, verify and load NanoTrack v3. All trackers in a process share its sessions."""

import functools
import hashlib
import importlib.util
import os
import sys
import threading
from pathlib import Path
from typing import Any, NamedTuple

from tgmcf.errors import InputError, require_extra

SOURCE_URL = (
    "https://raw.githubusercontent.com/HonglinChu/SiamTrackers/"
    "248663fde6bf7c40190cf10ee396d5662919ecd3/NanoTrack/models/nanotrackv3/"
)
CHECKSUMS = {
    "nanotrack_backbone.onnx": "50be1320abf9384fd3479ea829f95e244cf3f3838190c5ab60c750fb8c1ce828",
    "nanotrack_head.onnx": "75357903be3f4817c965af16cb5a11fd32b1467f597a408405a98635ac63f61d",
}
TEMPLATE_SIZE, SEARCH_SIZE = 127, 255
_lock = threading.Lock()


class Sessions(NamedTuple):
    """onnxruntime sessions: the backbone at both crop sizes, and the head. Each uses one thread."""

    template: Any
    search: Any
    head: Any


def get_sessions() -> Sessions:
    """Return the loaded network. The first call may download it."""
    with _lock:
        return _load_sessions(os.environ.get("TGMCF_MODELS", ""))


@functools.cache
def _load_sessions(directory: str) -> Sessions:
    if sys.version_info >= (3, 15) and importlib.util.find_spec("onnxruntime") is None:
        raise InputError(
            "tgmcf-net needs onnxruntime, which has no build for Python 3.15 or later. Install "
            "tgmcf with the extra 'net' in a Python 3.14 environment, or use tgmcf-plus."
        )
    for module in ("onnxruntime", "onnx", "pooch"):
        require_extra("net", module)
    import onnx
    import onnxruntime

    backbone, head = (read_model_file(name, directory) for name in CHECKSUMS)
    # The backbone is fully convolutional, but onnxruntime enforces its declared 255 × 255 input.
    template = onnx.load_model_from_string(backbone)
    for tensor, side in (template.graph.input[0], TEMPLATE_SIZE), (template.graph.output[0], 8):
        _, _, height, width = tensor.type.tensor_type.shape.dim
        height.dim_value = width.dim_value = side
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    load = functools.partial(onnxruntime.InferenceSession, providers=["CPUExecutionProvider"])
    models = template.SerializeToString(), backbone, head
    return Sessions(*(load(model, options) for model in models))


def read_model_file(name: str, directory: str) -> bytes:
    """Return a verified file from `directory` or, if that is empty, through the download cache."""
    import pooch

    path = Path(directory or pooch.os_cache("tgmcf")).expanduser() / name
    try:
        if not directory:
            downloader = pooch.HTTPDownloader(timeout=20)
            pooch.retrieve(SOURCE_URL + name, CHECKSUMS[name], name, path.parent, None, downloader)
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != CHECKSUMS[name]:
            raise ValueError
    except (OSError, ValueError) as error:
        failure = "cannot be read" if directory else "could not be downloaded"
        cause = failure if isinstance(error, OSError) else "has the wrong SHA-256"
        raise InputError(
            f"tgmcf-net needs NanoTrack v3, and {name} {cause}. Download {' and '.join(CHECKSUMS)} "
            f"from {SOURCE_URL} to {path.parent}, or to a directory that TGMCF_MODELS names."
        ) from error
    return content
