"""Converts decoded video frames to arrays, oriented as a player shows them."""

import struct

import cv2
import numpy as np

from tgmcf.io.ffmpeg import ColorRange, VideoReformatter, av
from tgmcf.types import Frame

# Matrix coefficients and color primaries, as numbered in ITU-T H.273.
_BT709, _BT601, _YCGCO, _BT2020 = 1, 6, 8, 9
_CHROMA_DERIVED_MATRICES = (12, 13)
_SWSCALE_MATRICES = (0, 1, 2, 4, 5, 6, 7, 9)
_YCGCO_TO_BGR = np.array([[1, -1, -1], [1, 1, 0], [1, -1, 1]])


class FrameConverter:
    """Gives every frame the size, bit depth and orientation of the video's first frame.

    Attributes:
        is_transposed: Whether the display matrix swaps width and height.
    """

    def __init__(self, first_frame: av.VideoFrame) -> None:
        self._width, self._height = first_frame.width, first_frame.height
        pixel_format = first_frame.format
        # 8 bits would quantize away a thermal camera's narrow range.
        is_gray16 = pixel_format.name.startswith("gray") and pixel_format.components[0].bits > 8
        self._pixel_format = "gray16le" if is_gray16 else "bgr24"
        self._reformatter = VideoReformatter()
        # The display matrix maps (x, y) to (ax + cy, bx + dy).
        matrix = first_frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
        self.is_transposed = abs(b) + abs(c) > abs(a) + abs(d)
        flips = (c < 0, b < 0) if self.is_transposed else (a < 0, d < 0)
        self._flip_code = {(True, False): 1, (False, True): 0, (True, True): -1}.get(flips)

    def convert_frame(self, frame: av.VideoFrame) -> Frame:
        """Return 8-bit BGR, or 16-bit gray for a gray video of more than 8 bits."""
        if frame.colorspace == _YCGCO and self._pixel_format == "bgr24":
            pixels = self._convert_ycgco(frame)
        else:
            pixels = self._reformat(frame, self._pixel_format)
        if self.is_transposed:
            pixels = cv2.transpose(pixels)
        return pixels if self._flip_code is None else cv2.flip(pixels, self._flip_code)

    def _reformat(self, frame: av.VideoFrame, pixel_format: str) -> Frame:
        matrix = frame.colorspace
        if matrix not in _SWSCALE_MATRICES:
            frame.colorspace = _select_nearest_matrix(frame)
        try:
            converted = self._reformatter.reformat(frame, self._width, self._height, pixel_format)
            return converted.to_ndarray()
        finally:
            frame.colorspace = matrix  # A cached frame is converted again.

    def _convert_ycgco(self, frame: av.VideoFrame) -> Frame:
        is_full_range = frame.color_range == ColorRange.JPEG
        planes = self._reformat(frame, "yuv444p")
        offsets = np.array([0 if is_full_range else 16, 128, 128])
        matrix = _YCGCO_TO_BGR * (1 if is_full_range else 255 / 219)
        return cv2.transform(cv2.merge(list(planes)), np.c_[matrix, -matrix @ offsets])


def _select_nearest_matrix(frame: av.VideoFrame) -> int:
    """Return the matrix that best approximates one which swscale does not implement."""
    if frame.colorspace not in _CHROMA_DERIVED_MATRICES:
        return _BT2020
    return frame.color_primaries if frame.color_primaries in (_BT709, _BT2020) else _BT601
