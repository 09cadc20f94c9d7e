"""Image files, and directories of them."""

from pathlib import Path

import cv2
import numpy as np

from tgmcf.errors import InputError
from tgmcf.io.numbering import sort_frame_paths
from tgmcf.io.tiff import count_image_frames
from tgmcf.types import Frame

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)


def read_image(path: Path | str) -> Frame:
    """Decode an image at its own bit depth: `(rows, columns)` if gray, otherwise BGR.

    Raises:
        InputError: The file is missing, truncated, not an image, or has several pages.
    """
    if count_image_frames(Path(path)) > 1:
        raise InputError(f"{path} has several pages. Here each frame must be a separate file.")
    return decode_image(Path(path))


def decode_image(path: Path) -> Frame:
    """Decode the first page of an image file."""
    # cv2.imread pads a truncated JPEG with gray, and cannot open non-ASCII paths on Windows.
    try:
        encoded = np.frombuffer(path.read_bytes(), np.uint8)
    except OSError as error:
        raise InputError(f"Cannot read the image {path}: {error.strerror}.") from error
    try:
        image = cv2.imdecode(encoded, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error:  # The file is empty, or its header declares an excessive size.
        image = None
    if image is None:
        raise InputError(f"Cannot decode the image {path}: it is corrupt or truncated.")
    return image


def list_images(directory: Path | str) -> list[Path]:
    """Return a directory's images in frame order: `frame2.png` precedes `frame10.png`.

    Hidden files and other file types are skipped. A directory with no images and exactly one
    subdirectory, as extracting an archive often creates, resolves to that subdirectory.

    Raises:
        InputError: The directory does not exist, or contains no images.
    """
    directory = Path(directory)
    if not directory.is_dir():
        raise InputError(f"There is no directory {directory}.")
    entries = [entry for entry in directory.iterdir() if not is_hidden_file(entry)]
    images = [entry for entry in entries if entry.suffix.lower() in IMAGE_SUFFIXES]
    if images:
        return sort_frame_paths(images)
    subdirectories = sorted(entry for entry in entries if entry.is_dir())
    if len(subdirectories) == 1:
        return list_images(subdirectories[0])
    hint = f" Name a subdirectory, such as {subdirectories[0]}." if subdirectories else ""
    raise InputError(f"{directory} holds no images ({' '.join(sorted(IMAGE_SUFFIXES))}).{hint}")


def is_hidden_file(path: Path) -> bool:
    """Return whether a file or directory is hidden, or was added by the macOS archiver."""
    return path.name.startswith(".") or path.name == "__MACOSX"
