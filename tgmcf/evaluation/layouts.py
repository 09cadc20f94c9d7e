"""Find a dataset's sequence directories and images, however it was unpacked."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from tgmcf.errors import InputError
from tgmcf.io.images import is_hidden_file
from tgmcf.io.numbering import get_natural_sort_key, validate_no_gap, validate_single_series

OTB_GROUND_TRUTH_FILE = "groundtruth_rect.txt"
OTB_GROUND_TRUTH_PATTERN = re.compile(r"groundtruth_rect(?:\.(\d+))?\.txt", re.IGNORECASE)
VOT_GROUND_TRUTH_FILE = "groundtruth.txt"
LIST_FILE = "list.txt"


def list_entries(directory: Path) -> list[Path]:
    """Return a directory's entries in natural order, without hidden files."""
    paths = (path for path in directory.iterdir() if not is_hidden_file(path))
    return sorted(paths, key=get_natural_sort_key)


def list_text_files(directory: Path) -> list[Path]:
    return [path for path in list_entries(directory) if path.suffix.lower() == ".txt"]


def is_otb_sequence(directory: Path) -> bool:
    return any(map(OTB_GROUND_TRUTH_PATTERN.fullmatch, os.listdir(directory)))  # noqa: PTH208


def is_vot_sequence(directory: Path) -> bool:
    return (directory / VOT_GROUND_TRUTH_FILE).is_file()


def find_sequence_directories(
    root: Path, is_sequence: Callable[[Path], bool], depth: int = 3
) -> list[Path]:
    """Return the sequence directories at most `depth` levels below `root`."""
    if not root.is_dir() or not os.access(root, os.R_OK):
        return []
    if is_sequence(root):
        return [root]
    children = list_entries(root) if depth else []
    return [
        directory
        for child in children
        for directory in find_sequence_directories(child, is_sequence, depth - 1)
    ]


def select_images(paths: list[Path], row_count: int, first_number: int | None) -> list[Path]:
    """Return the image of each annotated row: by the number in its name, or else in order."""
    directory = paths[0].parent
    if first_number is None:
        validate_single_series(paths)
        validate_no_gap(paths)
        if len(paths) != row_count:
            raise InputError(
                f"{directory} contains {len(paths)} images, but the ground truth has {row_count} "
                "rows. Each image needs one row."
            )
        return paths
    numbers, paths_by_number = range(first_number, first_number + row_count), dict[int, Path]()
    for path in paths:
        digits = re.findall(r"\d+", path.stem)
        if digits and (other := paths_by_number.setdefault(int(digits[-1]), path)) is not path:
            raise InputError(f"{other} and {path.name} have the same frame number. Keep one.")
    if missing := [number for number in numbers if number not in paths_by_number]:
        raise InputError(
            f"{directory} lacks frame {missing[0]} "
            f"({len(missing)} of frames {numbers[0]} to {numbers[-1]} missing)."
        )
    return [paths_by_number[number] for number in numbers]
