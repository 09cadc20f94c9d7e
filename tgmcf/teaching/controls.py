"""Connect controls to a function that returns a figure or an animation."""

import base64
import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets
from IPython.display import display

from tgmcf.errors import InputError
from tgmcf.teaching.clips import Clip
from tgmcf.teaching.display_list import Animation, pack_files
from tgmcf.teaching.images import encode_image
from tgmcf.teaching.plotting import RED, WIDTH, Plot
from tgmcf.types import Box
from tgmcf.visualization.browser import build_module
from tgmcf.visualization.canvas import compute_fit_scale, resize_image

_APPEARANCE = {"style": {"description_width": "125px"}, "layout": {"width": "400px"}}
# A saved widget has no model. Hide JupyterLab's error for it, and show the static figure instead.
_FALLBACK_CSS = """
.jp-OutputArea:has(.tgmcf-live) .jp-OutputArea-child:has(.jp-RenderedImage, .tgmcf-note),
.jp-OutputArea:has(.tgmcf-note):not(:has(.tgmcf-live))
  .jp-OutputArea-child:has(.jupyter-widgets) { display: none; }
"""


def create_slider(
    label: str, value: float, minimum: float, maximum: float, step: float = 1
) -> ipywidgets.Widget:
    """Return a slider that updates on release; an integer slider if `step` is an int."""
    slider_type = ipywidgets.IntSlider if isinstance(step, int) else ipywidgets.FloatSlider
    limits = {"min": minimum, "max": maximum, "step": step}
    return slider_type(value, description=label, continuous_update=False, **limits, **_APPEARANCE)


def create_log_slider(
    label: str, value: float, minimum: float, maximum: float
) -> ipywidgets.Widget:
    """Return a slider from `10**minimum` to `10**maximum`."""
    limits = {"min": minimum, "max": maximum, "step": 0.1, "readout_format": ".2g"}
    return ipywidgets.FloatLogSlider(
        value, description=label, continuous_update=False, **limits, **_APPEARANCE
    )


def create_dropdown(label: str, options: Any) -> ipywidgets.Widget:
    """Return a drop-down list with the first option selected."""
    return ipywidgets.Dropdown(options=options, description=label, **_APPEARANCE)


def create_checkbox(label: str, width: str = "112px") -> ipywidgets.Widget:
    """Return a checked checkbox."""
    return ipywidgets.Checkbox(True, description=label, indent=False, layout={"width": width})


class BoxFields(ipywidgets.HBox):
    """Four number fields for a box, as an alternative to dragging."""

    value = traitlets.Any()

    def __init__(self, box: Box) -> None:
        appearance = {"layout": {"width": "150px"}, "style": {"description_width": "55px"}}
        super().__init__(
            [ipywidgets.FloatText(description=name, **appearance) for name in Box._fields]
        )
        self._is_updating = False
        self.value = box
        for field in self.children:
            field.observe(self._read_fields, "value")

    @traitlets.observe("value")
    def _update_fields(self, change: Any) -> None:
        self._is_updating = True
        for field, number in zip(self.children, change.new, strict=True):
            field.value = round(number, 1)
        self._is_updating = False

    def _read_fields(self, _: Any) -> None:
        if not self._is_updating:
            self.value = Box(*(field.value for field in self.children))


class Canvas(anywidget.AnyWidget):
    """Plays an animation. A box dragged on the first frame is written to `fields`, if given."""

    _esm = build_module(Path(__file__).with_name("canvas.js"))
    video = traitlets.Bytes().tag(sync=True)
    animation = traitlets.Bytes().tag(sync=True)
    initial_frame = traitlets.Int().tag(sync=True)
    drawable = traitlets.Bool().tag(sync=True)

    def __init__(self, animation: Animation, fields: BoxFields | None = None) -> None:
        super().__init__(
            drawable=fields is not None, initial_frame=0 if fields else animation.default_frame
        )
        self._fields, self._clip = fields, animation.clip
        self.video, self.animation = _serialize_video(animation.clip), animation.serialize()
        self.on_msg(self._receive_box)

    def load(self, animation: Animation) -> None:
        """Replace the animation. The video is sent again only if its frames differ."""
        if animation.clip.frames is not self._clip.frames:
            self.video = _serialize_video(animation.clip)
        self._clip, self.animation = animation.clip, animation.serialize()

    def _receive_box(self, _: Any, message: dict[str, Any], buffers: Any) -> None:
        if self._fields is not None:
            fractions = zip(message["box"], self._clip.size * 2, strict=True)
            self._fields.value = Box(*(fraction * side for fraction, side in fractions))


class StatusLabel(ipywidgets.Label):
    """A status line. Jupyter would show a callback's exception only in its log."""

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        """Display an exception of the block, and re-raise it unless it is due to bad input."""
        self.value, self.style.text_color = "", None
        try:
            yield
        except Exception as error:
            self.value, self.style.text_color = str(error), RED
            if not isinstance(error, InputError | OSError):
                raise


class Explorer(ipywidgets.VBox):
    """Controls, above the result of calling `draw` with their values as keyword arguments."""

    def __init__(
        self, draw: Callable[..., Plot | Animation], **controls: ipywidgets.Widget
    ) -> None:
        self.draw, self.controls, self.status = draw, controls, StatusLabel()
        self.result = self._render_result()
        if isinstance(self.result, Animation):
            self.output = Canvas(self.result, controls.get("box"))
        else:
            self.output = ipywidgets.Image(
                value=self.result.encode_png(), layout={"max_width": "100%"}
            )
        row = ipywidgets.Box(list(controls.values()), layout={"flex_flow": "row wrap"})
        super().__init__([row, self.status, self.output], layout={"max_width": f"{WIDTH}px"})
        for control in controls.values():
            control.observe(self._update_output, "value")

    def _render_result(self) -> Plot | Animation:
        return self.draw(**{name: control.value for name, control in self.controls.items()})

    def _update_output(self, _: Any) -> None:
        with self.status.report_errors():
            self.result = self._render_result()
            if isinstance(self.result, Animation):
                self.output.load(self.result)
            else:
                self.output.value = self.result.encode_png()

    def _ipython_display_(self) -> None:
        if isinstance(self.result, Animation):
            png = self.result.render_frame(self.output.initial_frame).encode_png()
        else:
            png = self.output.value
        note = "Choose Run > Run All Cells to get this figure's controls."
        display_with_fallback(self, note, png)


def display_with_fallback(widget: ipywidgets.Widget, note: str, png: bytes = b"") -> None:
    """Display `widget`, and the `note` and `png` that replace it when there is no kernel."""
    widget.add_class("tgmcf-live")
    display(widget._repr_mimebundle_() | {"text/plain": ""}, raw=True)
    if png:
        display({"image/png": base64.b64encode(png).decode()}, raw=True)
    markup = f'<style>{_FALLBACK_CSS}</style><p class="tgmcf-note">{html.escape(note)}</p>'
    display({"text/html": markup, "text/plain": note}, raw=True)


def _serialize_video(clip: Clip) -> bytes:
    scale = min(compute_fit_scale(clip.frames[0], WIDTH, WIDTH), 1)
    return pack_files([encode_image(resize_image(frame, scale)) for frame in clip.frames])
