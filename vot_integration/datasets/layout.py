"""The files of a sequence directory. The TraX server uses this module without the toolkit."""

from pathlib import Path

from tgmcf.evaluation.fingerprints import compute_digest
from tgmcf.evaluation.layouts import VOT_GROUND_TRUTH_FILE
from tgmcf.io.textfiles import read_rows

PROPERTIES_FILE = "sequence"
CHANNELS = ("color", "ir", "depth")
"""A tracker that requests color receives the first of these that a sequence has."""
DEFAULT_OBJECT_ID = "object"
"""The toolkit's id for the object in `groundtruth.txt`."""
IGNORE_OBJECT_ID = "_ignore"
"""The pseudo-object whose masks mark the pixels that are excluded from IoU."""
_OBJECT_PREFIX = "groundtruth_"
_OTB_PREFIX = "groundtruth_rect"


def find_ground_truth_files(directory: Path) -> dict[str, Path]:
    """Return the annotation files by object id; per-object files override `groundtruth.txt`."""
    files = {
        path.stem.removeprefix(_OBJECT_PREFIX): path
        for path in sorted(directory.glob(f"{_OBJECT_PREFIX}*.txt"))
        if not path.name.startswith(_OTB_PREFIX)
    }
    if not files and (directory / VOT_GROUND_TRUTH_FILE).is_file():
        return {DEFAULT_OBJECT_ID: directory / VOT_GROUND_TRUTH_FILE}
    return files


def is_sequence_directory(directory: Path) -> bool:
    return bool(find_ground_truth_files(directory))


def compute_ground_truth_digest(directory: Path) -> str:
    """Return a digest of all annotations, since any frame's can initialize a tracker."""
    rows = {
        object_id: [row.text for row in read_rows(path)]
        for object_id, path in find_ground_truth_files(directory).items()
    }
    return compute_digest(rows[DEFAULT_OBJECT_ID] if list(rows) == [DEFAULT_OBJECT_ID] else rows)
