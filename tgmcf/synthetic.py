"""Generated sequences whose ground truth is known exactly."""

from collections.abc import Container, Iterable, Sequence

import cv2
import numpy as np

from tgmcf.types import Image


def generate_texture(
    width: int, height: int, blob_size: int, seed: int, tint: Sequence[int]
) -> Image:
    """Return smooth noise with blobs of about `blob_size` pixels, around the BGR color `tint`."""
    rng = np.random.default_rng(seed)
    shape = (height // blob_size + 2, width // blob_size + 2)
    coarse = np.array(tint) + rng.normal(0, 40, (*shape, 1)) + rng.normal(0, 12, (*shape, 3))
    smooth = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return smooth.clip(0, 255).astype(np.uint8)


def generate_frames(
    boxes: Iterable[Sequence[float]],
    size: tuple[int, int] = (320, 240),
    hidden: Container[int] = (),
    seed: int = 0,
) -> list[Image]:
    """Return one BGR frame for each (x, y, width, height): a target on a static background.

    In the frames whose index is in `hidden`, a larger occluder covers the target.
    """
    background = generate_texture(*size, blob_size=10, seed=3 * seed, tint=(120, 130, 110))
    target = generate_texture(96, 96, blob_size=14, seed=3 * seed + 1, tint=(70, 100, 180))
    occluder = generate_texture(96, 96, blob_size=10, seed=3 * seed + 2, tint=(170, 120, 80))
    frames = []
    for index, (x, y, width, height) in enumerate(boxes):
        frame = background.copy()
        if index in hidden:
            _paste_image(frame, occluder, x - width / 4, y - height / 4, 1.5 * width, 1.5 * height)
        else:
            _paste_image(frame, target, x, y, width, height)
        frames.append(frame)
    return frames


def _paste_image(
    frame: Image, image: Image, x: float, y: float, width: float, height: float
) -> None:
    x_scale, y_scale = width / image.shape[1], height / image.shape[0]
    affine = np.array([[x_scale, 0, x + (x_scale - 1) / 2], [0, y_scale, y + (y_scale - 1) / 2]])
    size = (frame.shape[1], frame.shape[0])
    cv2.warpAffine(image, affine, size, dst=frame, borderMode=cv2.BORDER_TRANSPARENT)
