"""Clips synthesized from another clip's first frame, so that the ground truth is exact."""

import cv2
import numpy as np

from tgmcf.synthetic import generate_texture
from tgmcf.teaching.clips import Clip
from tgmcf.types import Box, FloatArray, Image

_FRAME_COUNT, _OFFSCREEN = 60, 1000


def get_center(box: Box) -> FloatArray:
    """Return the (x, y) of a box's center."""
    return np.array([box.x + box.width / 2, box.y + box.height / 2])


def make_shift_clip(clip: Clip, dx: float, dy: float) -> Clip:
    """Return two frames: the first, and its translation by (`dx`, `dy`) pixels."""
    moved = _warp_first_frame(clip, np.array([[1.0, 0, dx], [0, 1, dy]]))
    return Clip("translation", [clip.frames[0], moved], clip.box)


def make_rotation_clip(clip: Clip) -> Clip:
    """Return a clip that rotates by 90° about the target's center."""
    pivot = get_center(clip.box).tolist()
    rotations = (
        cv2.getRotationMatrix2D(pivot, angle, 1) for angle in np.linspace(0, 90, _FRAME_COUNT)
    )
    return Clip("rotation", [_warp_first_frame(clip, rotation) for rotation in rotations], clip.box)


def make_occlusion_clip(clip: Clip, frame_count: int = 24) -> Clip:
    """Return a clip in which a synthetic occluder crosses the static target."""
    return _add_occluder(clip, "occlusion", np.linspace(-2.2, 2.2, frame_count))


def make_separation_clip(clip: Clip, start_frame: int, end_frame: int) -> Clip:
    """Return an occlusion, at whose `end_frame` the occluder jumps right and the target left."""
    occluded = _add_occluder(
        clip, "separation", np.where(np.arange(end_frame) < start_frame, _OFFSCREEN, 0)
    )
    displaced = Clip(
        clip.name, make_shift_clip(clip, -0.4 * clip.box.width, 0).frames[1:], clip.box
    )
    separated = _add_occluder(displaced, clip.name, np.full(8, 0.55))
    return Clip(occluded.name, occluded.frames + separated.frames, clip.box)


def make_drift_clip(clip: Clip, start_frame: int, end_frame: int) -> Clip:
    """Return an occlusion, from whose `end_frame` the occluder moves slowly to the right."""
    frames = np.arange(_FRAME_COUNT)
    offsets = np.where(frames < start_frame, _OFFSCREEN, (frames - end_frame).clip(0) / 10)
    return _add_occluder(clip, "drift", offsets)


def _add_occluder(clip: Clip, name: str, offsets: FloatArray) -> Clip:
    """Draw an occluder on copies of the first frame, at horizontal `offsets` in target widths."""
    size = np.ceil(np.multiply(clip.box[2:], (1.3, 1.5))).astype(int)
    occluder = generate_texture(
        size[0], size[1], max(round(clip.box.width / 4), 2), 1, tint=(90, 150, 200)
    )
    left, top = get_center(clip.box) - size / 2
    frames = [clip.frames[0].copy() for _ in offsets]
    for frame, offset in zip(frames, offsets, strict=True):
        placement = np.array([[1, 0, left + offset * clip.box.width], [0, 1, top]])
        cv2.warpAffine(occluder, placement, clip.size, dst=frame, borderMode=cv2.BORDER_TRANSPARENT)
    return Clip(name, frames, clip.box)


def make_annotated_clips(clip: Clip) -> dict[str, tuple[Clip, FloatArray]]:
    """Return four synthetic clips by name, each with its `(frames, 4)` ground truth."""
    time = np.linspace(0, 1, _FRAME_COUNT)[:, np.newaxis]
    center, size = get_center(clip.box), np.array(clip.box[2:])

    def make_boxes(centers: FloatArray, sizes: FloatArray) -> FloatArray:
        return np.hstack([centers - sizes / 2, sizes]) + np.zeros((_FRAME_COUNT, 4))

    def simulate_camera(
        name: str, scales: FloatArray, offsets: FloatArray
    ) -> tuple[Clip, FloatArray]:
        shifts = (1 - scales) * (center - 0.5) + offsets
        matrices = (
            np.column_stack([scale * np.eye(2), shift])
            for scale, shift in zip(scales, shifts, strict=True)
        )
        frames = [_warp_first_frame(clip, matrix) for matrix in matrices]
        return Clip(name, frames, clip.box), make_boxes(center + offsets, scales * size)

    camera_offsets = (
        np.random.default_rng(0).uniform(-1, 1, (_FRAME_COUNT, 2)) * time * clip.box.width
    )
    # The axis-aligned bounding box of a rotating ellipse.
    rotated_sizes = np.hypot(size * np.cos(time * np.pi / 2), size[::-1] * np.sin(time * np.pi / 2))
    return {
        "Occlusion": (make_occlusion_clip(clip, _FRAME_COUNT), make_boxes(center, size)),
        "Shake": simulate_camera("camera shake", np.ones_like(time), camera_offsets),
        "Rotation": (make_rotation_clip(clip), make_boxes(center, rotated_sizes)),
        "Zoom": simulate_camera("zoom", 2.2**time, np.zeros(2)),
    }


def _warp_first_frame(clip: Clip, matrix: np.ndarray) -> Image:
    warped = cv2.warpAffine(clip.frames[0], matrix, clip.size, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(warped)
