"""Animations as display lists, so that the browser can draw any frame without the kernel.

`canvas.js` draws them interactively, and `Animation.render_frame` draws the same shapes statically.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tgmcf.teaching.clips import Clip
from tgmcf.teaching.images import encode_image
from tgmcf.teaching.plotting import (
    DARK_THEME_COLORS,
    DPI,
    FOREGROUND,
    WIDTH,
    Plot,
    draw_box,
    get_extent,
)
from tgmcf.types import Box, Image

Shape = dict[str, Any]
_POINTS_PER_PIXEL = 72 / DPI


class DisplayList:
    """Shapes in drawing order. Positions are in pixels, from the top left."""

    def __init__(self) -> None:
        self.shapes: list[Shape] = []

    def draw_video(self, frame: int, rect: Box) -> None:
        """Draw a frame of the animation's clip."""
        self.shapes.append({"kind": "video", "frame": frame, "rect": rect})

    def draw_image(self, image: Image, rect: Box, is_pixelated: bool = False) -> None:
        """Draw a BGR image, with nearest-neighbor interpolation if `is_pixelated`."""
        self.shapes.append({"kind": "image", "image": image, "rect": rect, "crisp": is_pixelated})

    def draw_thumbnail(self, image: Image, bounds: Box) -> Box:
        """Draw an image at the largest size that fits `bounds`, and return its rectangle."""
        rect = fit_box(image.shape[1], image.shape[0], bounds)
        self.draw_image(image, rect)
        return rect

    def draw_box(self, rect: Box, color: str, width: float = 2, dashed: bool = False) -> None:
        """Outline a rectangle, or fill it if `width` is 0."""
        style = {"color": color, "width": width, "dashed": dashed}
        self.shapes.append({"kind": "box", "rect": rect, **style})

    def draw_line(self, points: Any, color: str, width: float = 1.5, dashed: bool = False) -> None:
        """Draw a polyline through (x, y) points."""
        style = {"color": color, "width": width, "dashed": dashed}
        self.shapes.append({"kind": "line", "points": np.round(points, 1).tolist(), **style})

    def draw_dot(self, x: float, y: float, color: str, radius: float = 4) -> None:
        """Draw a disc."""
        self.shapes.append({"kind": "dot", "at": (x, y), "color": color, "radius": radius})

    def draw_text(
        self,
        x: float,
        y: float,
        text: str,
        color: str = FOREGROUND,
        size: int = 12,
        align: str = "left",
    ) -> None:
        """Write one line whose baseline is at `y`."""
        style = {"color": color, "size": size, "align": align}
        self.shapes.append({"kind": "text", "at": (x, y), "text": text, **style})


@dataclass(frozen=True, eq=False)
class Animation:
    """For each frame of a clip, a sequence of display lists, which frames may share.

    Attributes:
        default_frame: The index of the frame that is shown first.
        video_rect: The rectangle in which the video is drawn.
    """

    clip: Clip
    height: int
    frames: Sequence[Sequence[DisplayList]]
    default_frame: int
    video_rect: Box

    def serialize(self) -> bytes:
        """Return the animation without its video, in the format that `canvas.js` reads."""
        display_lists = list(
            dict.fromkeys(display_list for layers in self.frames for display_list in layers)
        )
        indices = {display_list: index for index, display_list in enumerate(display_lists)}
        files: list[bytes] = []
        file_indices: dict[int, int] = {}

        def encode_value(value: Any) -> float:
            if not isinstance(value, np.ndarray):
                return float(value)
            if id(value) not in file_indices:
                file_indices[id(value)] = len(files)
                files.append(encode_image(value))
            return file_indices[id(value)]

        description = {
            "size": (WIDTH, self.height),
            "videoRect": self.video_rect,
            "darkColors": DARK_THEME_COLORS,
            "displayLists": [display_list.shapes for display_list in display_lists],
            "frames": [
                [indices[display_list] for display_list in layers] for layers in self.frames
            ],
        }
        return pack_files([json.dumps(description, default=encode_value).encode(), *files])

    def render_frame(self, frame: int | None = None) -> Plot:
        """Return one frame as a figure; by default `default_frame`."""
        figure = Plot((WIDTH / DPI, self.height / DPI), DPI)
        axes = figure.add_axes((0, 0, 1, 1))
        layers = self.frames[self.default_frame if frame is None else frame]
        for order, shape in enumerate(
            shape for display_list in layers for shape in display_list.shapes
        ):
            self._draw_shape(axes, shape, order)
        axes.set(xlim=(0, WIDTH), ylim=(self.height, 0))
        axes.set_axis_off()
        return figure

    def _draw_shape(self, axes: Axes, shape: Shape, order: int) -> None:
        kind, color = shape["kind"], shape.get("color", FOREGROUND)
        style: dict[str, Any] = {"zorder": order}
        if kind in ("box", "line"):
            style |= {
                "linewidth": shape["width"] * _POINTS_PER_PIXEL,
                "ls": "--" if shape["dashed"] else "-",
            }
        if kind in ("video", "image"):
            image = self.clip.frames[shape["frame"]] if kind == "video" else shape["image"]
            style["interpolation"] = "nearest" if shape.get("crisp") else "hanning"
            axes.imshow(image[..., ::-1], extent=get_extent(shape["rect"]), aspect="auto", **style)
        elif kind == "box":
            draw_box(axes, shape["rect"], color, fill=not shape["width"], facecolor=color, **style)
        elif kind == "line":
            axes.plot(*np.transpose(shape["points"]), color=color, **style)
        elif kind == "dot":
            size = 2 * shape["radius"] * _POINTS_PER_PIXEL
            axes.plot(*shape["at"], "o", color=color, markersize=size, markeredgewidth=0, **style)
        else:
            style |= {
                "color": color,
                "size": shape["size"] * _POINTS_PER_PIXEL,
                "ha": shape["align"],
            }
            axes.text(shape["at"][0], shape["at"][1], shape["text"], parse_math=False, **style)


def pack_files(files: Sequence[bytes]) -> bytes:
    """Concatenate length-prefixed files: Jupyter sends one buffer faster than hundreds."""
    return b"".join(len(file).to_bytes(4, "little") + file for file in files)


def fit_box(width: float, height: float, bounds: Box) -> Box:
    """Return the largest box of this aspect ratio in `bounds`, top-aligned and centered."""
    scale = min(bounds.width / width, bounds.height / height)
    return Box(
        bounds.x + (bounds.width - scale * width) / 2, bounds.y, scale * width, scale * height
    )
