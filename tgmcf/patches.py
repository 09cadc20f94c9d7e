"""Resample a window from a frame, at a cost that depends on the size of neither."""

import functools
import math

import cv2
import numpy as np

from tgmcf.errors import InputError
from tgmcf.intensity import IntensityMapping
from tgmcf.jit import jit, jit_inline
from tgmcf.types import FloatArray, Frame, Image
from tgmcf.window import Pose, Window

_BILINEAR = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
# At this sample spacing, interpolation skips pixels anyway, so the crop skips them too.
_MIN_STRIDED_SPACING = 2.01
# For a larger image OpenCV starts its thread pool, whose spinning costs more than it saves.
_MAX_SINGLE_THREAD_PIXELS = 2**14
_CACHE_LINE_BYTES = 64


def extract_patch(frame: Frame, mapping: IntensityMapping, window: Window, pose: Pose) -> Image:
    """Return the window around `pose` as an 8-bit BGR image. Borders are replicated."""
    width, height = window.columns * window.stride, window.rows * window.stride
    cell_width, cell_height = window.get_cell_size(pose)
    x, y = pose.x + window.offset[0], pose.y + window.offset[1]
    steps = cell_width / window.stride, cell_height / window.stride
    affine = np.empty((2, 3))
    left, right, column_step, top, bottom, row_step = _plan_crop(
        x, y, *steps, pose.angle, width, height, frame.shape[1], frame.shape[0], affine
    )

    crop = _copy_columns(frame[top:bottom:row_step, left:right], column_step)
    if crop.dtype != np.uint8:
        pixels, crop = np.atleast_3d(crop), np.empty(crop.shape, np.uint8)
        if not mapping.convert_pixels(pixels, crop) and not np.isfinite(pixels[..., :3]).all():
            raise InputError(
                "The frame has NaN or infinite pixels in the search window around "
                f"({pose.x:.0f}, {pose.y:.0f}). Replace them, for example with numpy.nan_to_num."
            )

    patch: Frame = np.empty((height, width, *crop.shape[2:]), np.uint8)
    for rows in _split_rows(height, width):
        band = patch[rows]
        cv2.warpAffine(crop, affine, (width, len(band)), band, _BILINEAR, cv2.BORDER_REPLICATE)
        affine[0, 2] += len(band) * affine[0, 1]
        affine[1, 2] += len(band) * affine[1, 1]
    if patch.shape[2:] != (3,):
        to_bgr = cv2.COLOR_GRAY2BGR if frame.shape[2] == 1 else cv2.COLOR_BGRA2BGR
        patch = cv2.cvtColor(patch, to_bgr)
    return patch


@functools.lru_cache
def _split_rows(height: int, width: int) -> list[slice]:
    """Split an image into bands that OpenCV processes on the calling thread."""
    row_count = max(_MAX_SINGLE_THREAD_PIXELS // width, 1)
    return [slice(top, top + row_count) for top in range(0, height, row_count)]


@jit
def _plan_crop(
    x: float,
    y: float,
    x_step: float,
    y_step: float,
    angle: float,
    width: int,
    height: int,
    frame_width: int,
    frame_height: int,
    affine: FloatArray,
) -> tuple[int, int, int, int, int, int]:
    """Return the slices of the frame that a patch needs; write the patch-to-crop `affine` map."""
    cos, sin = math.cos(angle), math.sin(angle)
    xs = _plan_axis(x, (cos * x_step, -sin * y_step), (width, height), frame_width, affine[0])
    ys = _plan_axis(y, (sin * x_step, cos * y_step), (width, height), frame_height, affine[1])
    return xs + ys


@jit_inline
def _plan_axis(
    center: float, steps: tuple[float, float], size: tuple[int, int], limit: int, affine: FloatArray
) -> tuple[int, int, int]:
    (per_column, per_row), (width, height) = steps, size
    spacing = math.hypot(per_column, per_row)
    radius = (abs(per_column) * (width - 1) + abs(per_row) * (height - 1)) / 2
    step = min(int(spacing), limit) if spacing >= _MIN_STRIDED_SPACING else 1
    start = min(max(math.floor(center - 0.5 - radius), 0), limit - step)
    stop = min(math.ceil(center - 0.5 + radius + spacing) + step, limit)
    origin = center - 0.5 - (per_column * (width - 1) + per_row * (height - 1)) / 2
    affine[0], affine[1], affine[2] = per_column / step, per_row / step, (origin - start) / step
    return start, start + max((stop - start) // step, 1) * step, step


def _copy_columns(band: Frame, step: int) -> Frame:
    """Return every `step`th column, in a memory layout that OpenCV reads without a slow copy."""
    (rows, columns, channels), strides = band.shape, band.strides
    is_interleaved = channels == 1 or strides[2] == band.itemsize
    if not is_interleaved or strides[1] != channels * band.itemsize:
        return cv2.merge([band[:, ::step, channel] for channel in range(channels)])
    if step > 1 and channels == 3:
        # Reading in column order prefetches many cache lines of an uncached frame at once.
        band[:, :: max(_CACHE_LINE_BYTES // strides[1], step), 0].copy("F")
        # Four values are copied much faster than three. The fourth is from the next pixel.
        padded = band.reshape(rows, columns // step, 3 * step)[..., :4]
        return padded.view(f"V{4 * band.itemsize}").copy().view(band.dtype)
    if step > 1:
        size = (columns // step, rows)
        if strides[0] < 0:
            return cv2.resize(band[::-1], size, interpolation=cv2.INTER_NEAREST)[::-1]
        return cv2.resize(band, size, interpolation=cv2.INTER_NEAREST)
    # A copy loads an uncached frame twice as fast as interpolation does. For other pixel types,
    # the conversion to 8 bits is that copy.
    return band.copy() if band.dtype == np.uint8 else band
