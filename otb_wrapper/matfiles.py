"""Write and read the MATLAB toolkit's result files."""

import io
import json
import struct
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from otb_wrapper import shapes
from otb_wrapper.dataset import Target
from otb_wrapper.protocols import SRE, TRE, get_protocol
from tgmcf.errors import InputError
from tgmcf.evaluation.provenance import decode_record
from tgmcf.evaluation.results import ResultFile
from tgmcf.evaluation.runs import ONE_PASS, EvaluationProtocol, Run, Track
from tgmcf.io.textfiles import MAX_FILE_BYTES, validate_file_size
from tgmcf.types import FloatArray

_RECORD_FIELD = "tgmcf"
_TGMCF_FIELDS = ("confidence", "lost")
_FIELDS = (
    *("res", "type", "transformType", "tmplsize", "len", "fps", "shiftType"),
    *(_RECORD_FIELD, *_TGMCF_FIELDS),
)
_DESCRIPTION = b"MATLAB 5.0 MAT-file, written by tgmcf".ljust(116)
_HEADER_BYTES = 128
_COMPRESSED_ELEMENT = 15


def get_archive_directory(protocol: EvaluationProtocol) -> str:
    """Return where the stock scorer reads files. For OPE it takes the first run of a TRE file."""
    return f"results/results_{'SRE' if protocol.perturbs_boxes else 'TRE'}_CVPR13"


def encode_result(
    target: Target,
    runs: Sequence[Run],
    tracks: Sequence[Track],
    record: Mapping[str, Any] | None = None,
) -> bytes:
    """Return a MAT 5 file with `results`, a row of cells with one struct per run."""
    import scipy.io  # Imported lazily, so that workers never load it.

    cells = np.empty((1, len(runs)), dtype=object)
    for index, (run, track) in enumerate(zip(runs, tracks, strict=True)):
        # Every number is a double: MATLAB would round the overlaps of integer boxes to 0 or 1.
        cells[0, index] = {
            "type": "rect",
            "res": np.asarray(track.boxes, dtype=np.float64),
            "fps": float(track.fps or np.nan),
            "len": float(len(track.boxes)),
            "annoBegin": float(target.first_frame),
            "startFrame": float(target.first_frame + run.start),
            **{
                name: np.c_[values].astype(np.float64)
                for name in _TGMCF_FIELDS
                if (values := getattr(track, name)) is not None
            },
            **({"shiftType": run.shift_type} if run.shift_type else {}),
            **({_RECORD_FIELD: json.dumps(record)} if record else {}),
        }
    stream = io.BytesIO()
    scipy.io.savemat(stream, {"results": cells}, do_compression=True)
    # SciPy's header holds the time, which would make equal results differ.
    return _DESCRIPTION + stream.getvalue()[len(_DESCRIPTION) :]


def read_result(path: Path, target: Target | None = None) -> ResultFile:
    """Read a result file of MAT version 5 or 7.3, from any program."""
    import scipy.io

    validate_file_size(path)
    try:
        is_hdf5 = scipy.io.matlab.matfile_version(str(path))[0] == 2
        runs = _read_version_7_3(path) if is_hdf5 else _read_version_5(path)
        first = runs[0]
        record = decode_record(first[_RECORD_FIELD]) if _RECORD_FIELD in first else None
        tracks = [_to_track(run) for run in runs]
    except ImportError as error:
        raise InputError(f"{path} is a MAT 7.3 file, which needs: pip install h5py") from error
    except KeyError as error:
        raise InputError(f"{path} is not an OTB result file: it lacks {error}.") from error
    except Exception as error:  # The MAT readers raise many exception types on a corrupt file.
        raise InputError(f"Cannot read {path}: it is truncated or malformed ({error}).") from error
    if record:
        return ResultFile(tracks, get_protocol(record.get("protocol", "ope")), record)
    has_sre_count = len(tracks) == len(SRE.select_start_rows([0]))
    is_sre = has_sre_count and target and len(tracks) != len(target.get_start_rows(TRE))
    return ResultFile(tracks, SRE if is_sre or "shiftType" in first else ONE_PASS)


def _to_track(run: Mapping[str, Any]) -> Track:
    # MATLAB stores integers as uint8 or the like, in which differences would wrap.
    values: FloatArray = np.atleast_2d(np.asarray(run["res"], dtype=np.float64))
    if "type" not in run and "transformType" in run:
        result_type, values = str(run["transformType"]), values.T
    else:
        result_type = str(run["type"])
    if result_type != "rect":
        template_size = np.ravel(run.get("tmplsize", ())).astype(float)
        values = shapes.convert_to_boxes(result_type, values, template_size)
    if values.shape[1:] != (4,):
        raise ValueError(f"res has the shape {values.shape}, not one box per row")
    length = int(np.ravel(run.get("len", len(values)))[0])
    fps = np.ravel(run.get("fps", ()))
    is_valid_fps = fps.size == 1 and 0 < fps[0] < np.inf
    track = Track(values[: max(length, 0)], float(fps[0]) if is_valid_fps else None)
    if _RECORD_FIELD in run and "lost" in run:  # Another program may use these names otherwise.
        confidence, lost = (np.ravel(run[name]).reshape(len(track.boxes)) for name in _TGMCF_FIELDS)
        return track._replace(confidence=confidence, lost=lost > 0)
    return track


def _read_version_5(path: Path) -> list[dict[str, Any]]:
    import scipy.io

    _validate_unpacked_size(path.read_bytes())
    results = scipy.io.loadmat(str(path), simplify_cells=True)["results"]
    return [results] if isinstance(results, dict) else list(results)


def _validate_unpacked_size(content: bytes) -> None:
    """Raise `ValueError` if the file unpacks beyond the limit. SciPy has no such option."""
    order = "<" if content[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else ">"
    position, remaining_bytes = _HEADER_BYTES, MAX_FILE_BYTES
    while position < len(content):
        type_code, size = struct.unpack_from(f"{order}II", content, position)
        position += 8 + size
        if position > len(content):
            raise ValueError(f"{position - len(content)} bytes are missing")
        if type_code == _COMPRESSED_ELEMENT:
            element = content[position - size : position]
            remaining_bytes -= len(zlib.decompressobj().decompress(element, remaining_bytes))
            _validate_remaining_bytes(remaining_bytes)


def _validate_remaining_bytes(remaining_bytes: int) -> None:
    if remaining_bytes <= 0:
        raise ValueError(f"it unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MB")


def _read_version_7_3(path: Path) -> list[dict[str, Any]]:
    import h5py

    runs, remaining_bytes = [], MAX_FILE_BYTES
    with h5py.File(path, "r") as file:
        if "results" not in file:
            raise KeyError("results")
        results = file["results"]
        is_struct = isinstance(results, h5py.Group)
        _validate_remaining_bytes(remaining_bytes - (0 if is_struct else results.nbytes))
        for group in [results] if is_struct else [file[cell] for cell in results[()].ravel()]:
            fields = {name: group[name] for name in _FIELDS if name in group}
            remaining_bytes -= sum(field.nbytes for field in fields.values())
            _validate_remaining_bytes(remaining_bytes)
            runs.append({name: _from_hdf5(field) for name, field in fields.items()})
    return runs


def _from_hdf5(field: Any) -> Any:
    if field.attrs.get("MATLAB_class") == b"char":
        return "".join(map(chr, field[()].ravel()))
    return field[()].T
