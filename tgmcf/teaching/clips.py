"""Load a lesson's video: the bundled clip, an OTB or VOT sequence, or a video file."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from otb_wrapper.boxes import from_otb
from otb_wrapper.dataset import Dataset, Target
from tgmcf.data import DEMO_BOX, DEMO_CLIP
from tgmcf.errors import InputError, require_extra
from tgmcf.evaluation.layouts import (
    VOT_GROUND_TRUTH_FILE,
    find_sequence_directories,
    is_otb_sequence,
    is_vot_sequence,
)
from tgmcf.io.images import is_hidden_file
from tgmcf.io.sources import open_source
from tgmcf.io.textfiles import read_rows
from tgmcf.types import Box, Frame, Image
from tgmcf.validation import validate_box
from tgmcf.visualization.canvas import (
    compute_fit_scale,
    convert_to_displayable,
    resize_image,
    scale_box,
)
from vot_integration.regions import get_mask_box, get_polygon_box

BUNDLED_NAME = "pedestrian (bundled)"
DEFAULT_FRAME_COUNT, MIN_FRAME_COUNT, MAX_FRAME_COUNT = 120, 20, 1000
_MAX_SIDE = 960
_VIDEO_SUFFIXES = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm")


@dataclass(frozen=True, eq=False)
class Clip:
    """Frames in memory, 8-bit BGR, and the target's box in the first of them."""

    name: str
    frames: list[Image] = field(repr=False)
    box: Box

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def size(self) -> tuple[int, int]:
        """The frames' width and height."""
        return self.frames[0].shape[1], self.frames[0].shape[0]


def load_clip(
    video: str | Path = "",
    box: Iterable[float] | None = None,
    data_directory: str | Path = "data",
    frames: int = DEFAULT_FRAME_COUNT,
) -> Clip:
    """Read the first frames of a video, downscaled to at most 960 pixels on a side.

    Args:
        video: A sequence name in `data_directory`, or the path of a sequence, a video file or an
            image directory. Empty for the bundled clip.
        box: `(x, y, width, height)` in the video's original pixels. Defaults to the annotation.
        data_directory: The directory that is searched for `video`.
        frames: The maximum frame count, from 20 to 1,000.

    Returns:
        The frames, and the box at their scale.

    Raises:
        InputError: The video is missing or too short, or there is no valid box.
    """
    if not MIN_FRAME_COUNT <= frames <= MAX_FRAME_COUNT:
        raise InputError(
            f"frames must be from {MIN_FRAME_COUNT} to {MAX_FRAME_COUNT}, not {frames}."
        )
    name, stream, annotated_box = open_video(video, data_directory)
    box = annotated_box if box is None else box
    if box is None:
        raise InputError(f"{name} has no annotation. Draw a box around the target, or pass box=.")
    images: list[Image] = []
    for frame in islice(stream, frames):
        if not images:
            scale = min(compute_fit_scale(frame, _MAX_SIDE, _MAX_SIDE), 1)
            initial_box = scale_box(validate_box(box, frame), scale)
        images.append(resize_image(convert_to_displayable(frame), scale))
    if len(images) < MIN_FRAME_COUNT:
        raise InputError(f"{name} has {len(images)} frames; expected at least {MIN_FRAME_COUNT}.")
    return Clip(name, images, initial_box)


def open_video(
    video: str | Path, data_directory: str | Path
) -> tuple[str, Iterator[Frame], Box | None]:
    """Return a video's name, its frames and, if it is annotated, the target's first box."""
    if not video:
        return BUNDLED_NAME, _iter_frames(DEMO_CLIP), DEMO_BOX
    source = _find_source(video, parse_path(data_directory))
    if isinstance(source, Target):
        row = source.get_start_rows()[0]
        return source.name, source.frames(row), Box(*from_otb(source.truth[row]).tolist())
    if is_vot_sequence(source):
        directory = source / "color" if (source / "color").is_dir() else source
        return (
            source.name,
            _iter_frames(directory),
            _read_first_vot_box(source / VOT_GROUND_TRUTH_FILE),
        )
    return source.name, _iter_frames(source), None


def list_videos(data_directory: str | Path) -> list[str]:
    """Return the names of the OTB targets, VOT sequences and video files in `data_directory`."""
    root = parse_path(data_directory)
    dataset = find_otb_dataset(root)
    files = [path for path in sorted(root.glob("*")) if path.suffix.lower() in _VIDEO_SUFFIXES]
    other_paths = [
        path
        for path in find_sequence_directories(root, is_vot_sequence) + files
        if not is_hidden_file(path)
    ]
    return (dataset.names if dataset else []) + [
        p.relative_to(root).as_posix() for p in other_paths
    ]


def find_otb_dataset(data_directory: Path) -> Dataset | None:
    """Return the OTB sequences at or below `data_directory`, or None."""
    return (
        Dataset(data_directory)
        if find_sequence_directories(data_directory, is_otb_sequence)
        else None
    )


def parse_path(text: str | Path) -> Path:
    """Return `text` as a path, without the quotes that Windows adds to a copied path."""
    return Path(str(text).strip().strip("\"'")).expanduser()


def _find_source(video: str | Path, data_directory: Path) -> Target | Path:
    requested_path, dataset = parse_path(video), find_otb_dataset(data_directory)
    # The path comes first: VOT's `basketball` is not OTB's `Basketball`.
    vot_matches = [
        path
        for path in find_sequence_directories(data_directory, is_vot_sequence)
        if path.name == str(requested_path)
    ]
    for path in (data_directory / requested_path, requested_path, *vot_matches):
        if path.exists():
            if find_sequence_directories(path, is_otb_sequence, depth=0):
                sequence = Dataset(path)
                return sequence[sequence.names[0]]
            return path
    if dataset is None:
        raise InputError(
            f"Found no video or sequence {requested_path} in the working directory or in "
            f"{data_directory}."
        )
    return dataset[dataset.select([str(requested_path)])[0]]


def _iter_frames(path: Path) -> Iterator[Frame]:
    with closing(open_source(path)) as source:
        yield from source


def _read_first_vot_box(path: Path) -> Box:
    rows = read_rows(path)
    if rows and rows[0].fields[0].startswith("m"):
        require_extra("vot", "vot")
        from vot_integration.trajectories import parse_row

        region = parse_row(rows[0])
        return get_mask_box(region.mask, region.offset)
    with suppress(IndexError, ValueError):
        values = [float(number) for number in rows[0].fields]
        if len(values) >= 4:
            return Box(*values) if len(values) == 4 else get_polygon_box(values)
    raise InputError(f"{path} does not start with a rectangle, a polygon or a mask.")
