"""Renders each frame with its boxes, and one target's tree, response and recent confidence."""

from collections import deque
from collections.abc import Mapping

import cv2
import numpy as np

from tgmcf.inspection import Decision, StepView
from tgmcf.types import Estimate, Frame, Image, NetworkOutput
from tgmcf.visualization import canvas, tree_panel
from tgmcf.visualization.canvas import draw_text

_SCENE_WIDTH, _SCENE_HEIGHT = 768, 432
_STRIP_HEIGHT = tree_panel.HEIGHT - _SCENE_HEIGHT
_HISTORY_LENGTH, _PIXELS_PER_FRAME = 120, 4
_PLOT_LEFT, _PLOT_TOP, _PLOT_BOTTOM = 176, 32, 88
_RESPONSE_LEFT = 680


class Renderer:
    """Draws the steps of one run, in order, as images of 1152×540, or 768×432 without a tree.

    Args:
        title: The tracker's name, then any changed settings, separated by spaces.
    """

    def __init__(self, title: str, has_tree: bool = True) -> None:
        self._tracker_name, _, self._changed_settings = title.partition(" ")
        self._has_tree, self._index, self._start_index = has_tree, -1, 0
        self._decision: Decision | None = None
        self._history: deque[tuple[float, bool | None, NetworkOutput | None]] = deque(
            maxlen=_HISTORY_LENGTH
        )

    def draw(
        self,
        index: int,
        frame: Frame,
        estimates: Mapping[int, Estimate],
        inspected: tuple[int, StepView] | None,
    ) -> Image:
        """Return a frame's image. `inspected` is the target to show in the panel, with its view."""
        if not self._has_tree:
            return _draw_scene(frame, estimates)
        strip = canvas.create_blank_image(_SCENE_WIDTH, _STRIP_HEIGHT)
        draw_text(strip, self._tracker_name, (16, 34), scale=0.7)
        draw_text(strip, f"frame {index}", (16, 60), canvas.MUTED)
        draw_text(strip[:, : _PLOT_LEFT - 8], self._changed_settings, (16, 99), canvas.MUTED, 0.35)
        if inspected is None:
            draw_text(strip, "no target", (16, 80), canvas.MUTED)
            panel, network_output = (
                canvas.create_blank_image(tree_panel.WIDTH, tree_panel.HEIGHT),
                None,
            )
        else:
            target, view = inspected
            self._record_step(index, view)
            self._draw_state(strip, view, f"target {target}: " * (len(estimates) > 1))
            panel = tree_panel.draw_tree_panel(view, self._decision, self._start_index)
            network_output = view.network
        return np.hstack([np.vstack([_draw_scene(frame, estimates, network_output), strip]), panel])

    def _record_step(self, index: int, view: StepView) -> None:
        if (start_index := index - view.frame_index) != self._start_index:
            self._start_index, self._decision = start_index, None  # The tracker is a new one.
        if index == self._index:  # The frame is redrawn after an edit.
            self._history.pop()
        self._index, self._decision = index, view.decision or self._decision
        accepted = None if view.decision is None else view.decision.accepted
        self._history.append((view.estimate.confidence, accepted, view.network))

    def _draw_state(self, strip: Image, view: StepView, prefix: str) -> None:
        state, color = ("lost", canvas.RED) if view.estimate.lost else ("tracking", canvas.GREEN)
        draw_text(strip, prefix + state, (16, 80), color)
        self._draw_history(strip)
        draw_text(strip, "response", (_RESPONSE_LEFT, 22))
        response = canvas.apply_heatmap(view.fused, max(float(view.fused.max()), 1e-6))
        canvas.paste_image(strip, response, (_RESPONSE_LEFT, _PLOT_TOP), (68, 68))

    def _draw_history(self, strip: Image) -> None:
        """Plot the confidence, the network's scores, and a marker for each candidate node."""
        right = _PLOT_LEFT + _HISTORY_LENGTH * _PIXELS_PER_FRAME
        draw_text(strip, f"confidence {self._history[-1][0]:.2f}", (_PLOT_LEFT, 22))
        legend = [(right - 70, "rejected", False), (right - 172, "new node", True)]
        for left, caption, is_node in legend:
            _draw_decision_marker(strip, (left, 18), is_node)
            draw_text(strip, f"= {caption}", (left + 8, 22), canvas.MUTED, 0.4)
        if any(network_output for *_, network_output in self._history):
            cv2.circle(strip, (right - 315, 18), 2, canvas.BLUE, cv2.FILLED, cv2.LINE_AA)
            draw_text(strip, "= network's score", (right - 307, 22), canvas.MUTED, 0.4)
        cv2.rectangle(strip, (_PLOT_LEFT, _PLOT_TOP), (right, _PLOT_BOTTOM), canvas.GRID)
        points = []
        for age, (confidence, accepted, network_output) in enumerate(self._history):
            x = _PLOT_LEFT + age * _PIXELS_PER_FRAME
            points.append((x, round(_PLOT_BOTTOM - confidence * (_PLOT_BOTTOM - _PLOT_TOP))))
            if network_output:
                y = round(_PLOT_BOTTOM - network_output.score * (_PLOT_BOTTOM - _PLOT_TOP))
                cv2.circle(strip, (x, y), 2, canvas.BLUE, cv2.FILLED, cv2.LINE_AA)
            if accepted is not None:
                _draw_decision_marker(strip, (x, _PLOT_BOTTOM + 9), accepted)
        cv2.polylines(strip, [np.array(points, np.int32)], False, canvas.TEXT, 1, cv2.LINE_AA)


def draw_plain(frame: Frame, estimates: Mapping[int, Estimate]) -> Image:
    """Return a frame at its own size, with only the boxes."""
    image = canvas.copy_as_displayable(frame)
    _draw_boxes(image, estimates, 1, canvas.get_line_scale(image))
    return image


def _draw_decision_marker(strip: Image, position: canvas.Point, accepted: bool) -> None:
    if accepted:
        cv2.circle(strip, position, 2, canvas.GREEN, cv2.FILLED, cv2.LINE_AA)
    else:
        cv2.drawMarker(strip, position, canvas.RED, cv2.MARKER_TILTED_CROSS, 7, 2)


def _draw_scene(
    frame: Frame, estimates: Mapping[int, Estimate], network_output: NetworkOutput | None = None
) -> Image:
    scale = canvas.compute_fit_scale(frame, _SCENE_WIDTH, _SCENE_HEIGHT)
    image = canvas.convert_to_displayable(canvas.resize_image(frame, scale))
    if network_output:
        canvas.draw_box(image, canvas.scale_box(network_output.box, scale), canvas.BLUE)
    _draw_boxes(image, estimates, scale)
    scene = canvas.create_blank_image(_SCENE_WIDTH, _SCENE_HEIGHT)
    canvas.paste_image(scene, image, (0, 0), (_SCENE_WIDTH, _SCENE_HEIGHT))
    return scene


def _draw_boxes(
    image: Image, estimates: Mapping[int, Estimate], scale: float, line_scale: float = 1
) -> None:
    for target, (box, confidence, lost) in estimates.items():
        if lost and not confidence:  # Absent, or there is no estimate.
            continue
        tokens = [str(target)] * (len(estimates) > 1) + ["lost"] * lost
        color = canvas.RED if lost else canvas.get_target_color(target)
        canvas.draw_box(image, canvas.scale_box(box, scale), color, " ".join(tokens), line_scale)
