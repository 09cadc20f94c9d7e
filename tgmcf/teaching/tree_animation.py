"""The animation of the tree: the latest update, and every frameset so far."""

import math

import numpy as np

from tgmcf.inspection import Decision, StepView
from tgmcf.teaching.animation_layout import Timeline, VideoViewport, draw_title
from tgmcf.teaching.display_list import Animation, DisplayList
from tgmcf.teaching.plotting import (
    BLUE,
    FOREGROUND,
    GRAY,
    GREEN,
    LIGHT_BLUE,
    LIGHT_GRAY,
    ORANGE,
    RED,
    WHITE,
)
from tgmcf.teaching.recording import Recording
from tgmcf.types import Box

_BAR_BOUNDS = Box(345, 58, 470, 105)
_TREE_TOP, _TREE_HEIGHT, _THUMBNAILS_TOP = 232, 92, 350
_MAX_THUMBNAIL_COUNT = 24


def animate_tree(run: Recording) -> Animation:
    """Show the tree update of each frameset, and the resulting tree."""
    viewport, diagram = VideoViewport(run.clip, 295, 166), _TreeDiagram(run)
    draw_title(
        background := diagram.draw_legend(), viewport.rect, "The search window (dashed) and the box"
    )
    history, latest = [background], DisplayList()
    latest.draw_text(580, 110, "No frameset is complete yet.", GRAY, 13, "center")
    diagram.draw(latest, run.views[0])
    frames = []
    for view in run.views:
        if view.decision:
            history.append(diagram.draw_frameset(view, view.decision))
            _draw_decision(latest := DisplayList(), run, view, view.decision)
            diagram.draw(latest, view)
        display_list = DisplayList()
        viewport.draw_step(display_list, view)
        diagram.timeline.draw_cursor(display_list, view.frame_index)
        frames.append([*history, display_list, latest])
    return Animation(
        run.clip, _THUMBNAILS_TOP + 59, frames, _select_default_frame(run), viewport.rect
    )


def assign_rows(run: Recording) -> dict[int, int]:
    """Return a row for each frameset, keyed by its last frame, such that no two edges cross.

    A node's row continues to the child whose subtree ends last. Each other child starts a branch
    in the first row below everything that it overlaps in time, latest branch first.
    """
    children: dict[int, list[int]] = {0: []}
    for decision in filter(None, (view.decision for view in run.views)):
        children[decision.frames[-1]] = []
        children[run.nodes[decision.parent_id].frame_index].append(decision.frames[-1])
    subtree_ends: dict[int, int] = {}
    for frame in reversed(children):
        children[frame].sort(key=subtree_ends.__getitem__)
        subtree_ends[frame] = subtree_ends[children[frame][-1]] if children[frame] else frame
    rows: dict[int, int] = {}
    first_free_rows = np.zeros(len(run.views), int)
    branches = [(0, 0)]
    while branches:
        parent, frame = branches.pop()
        interval = first_free_rows[parent : subtree_ends[frame] + 1]
        row = rows[frame] = int(interval.max())
        interval[:] = row + 1
        while children[frame]:
            *others, successor = children[frame]
            branches += [(frame, child) for child in others]
            frame, rows[successor] = successor, row
    return rows


class _TreeDiagram:
    """Every frameset at its frame index, with an edge to its parent."""

    def __init__(self, run: Recording) -> None:
        self._run, self.timeline = run, Timeline(len(run.views), _TREE_TOP - 9, _TREE_HEIGHT + 18)
        rows = assign_rows(run)
        step = min(_TREE_HEIGHT / max(*rows.values(), 1), 36)
        self._positions = {f: (self._get_x(f), _TREE_TOP + step * row) for f, row in rows.items()}
        self._spacing = self._get_x(run.settings.frames_per_node) - self._get_x(0)
        self._radius = min(max(min(self._spacing / 2, step) - 1, 2), 9)
        frameset_count = len(run.views) / run.settings.frames_per_node
        self._thumbnail_stride = math.ceil(frameset_count / _MAX_THUMBNAIL_COUNT)

    def draw_legend(self) -> DisplayList:
        display_list = DisplayList()
        display_list.draw_text(10, 211, "The tree, against the frame index:", size=13)
        for x, color, name in ((275, GREEN, "active node"), (380, LIGHT_GRAY, "evicted")):
            display_list.draw_dot(x, 207, color, 6)
            display_list.draw_text(x + 10, 211, name, GRAY, 11)
        _draw_cross(display_list, 462, 207, 5)
        display_list.draw_text(472, 211, "rejected", GRAY, 11)
        stride = self._thumbnail_stride
        subset = "each frameset" if stride == 1 else f"one frameset in {stride}"
        display_list.draw_text(890, 211, f"Below: {subset}, and its reliability", GRAY, 11, "right")
        return display_list

    def draw(self, display_list: DisplayList, current_view: StepView) -> None:
        active_frames, radius = {node.frame_index for node in current_view.nodes}, self._radius
        decisions = [view.decision for view in self._run.views[: current_view.frame_index + 1]]
        for decision in filter(None, decisions):
            last = decision.frames[-1]
            (x, y), parent = (
                self._positions[last],
                self._positions[self._run.nodes[decision.parent_id].frame_index],
            )
            color = RED if not decision.accepted else GREEN if last in active_frames else LIGHT_GRAY
            display_list.draw_line(
                [parent, (parent[0], y), (x, y)], color, 1.5, not decision.accepted
            )
            if not decision.accepted:
                _draw_cross(display_list, x, y, 0.7 * radius)
        for node in self._run.nodes.values():
            if node.frame_index <= current_view.frame_index:
                (x, y), is_active = (
                    self._positions[node.frame_index],
                    node.frame_index in active_frames,
                )
                display_list.draw_dot(x, y, GREEN if is_active else LIGHT_GRAY, radius)
                if radius >= 7:
                    display_list.draw_text(
                        x, y + 4, str(node.id), WHITE if is_active else GRAY, 10, "center"
                    )

    def draw_frameset(self, view: StepView, decision: Decision) -> DisplayList:
        display_list, size = DisplayList(), self._run.settings.frames_per_node
        stride = self._thumbnail_stride
        if view.frame_index % (stride * size) == 0:
            x, width = self._get_x(view.frame_index), min(stride * self._spacing - 4, 38)
            color, bounds = GREEN if decision.accepted else RED, (_THUMBNAILS_TOP, width, 56)
            display_list.draw_box(
                display_list.draw_thumbnail(decision.thumbnail, Box(x - width / 2, *bounds)), color
            )
            display_list.draw_text(
                x, _THUMBNAILS_TOP - 5, f"{decision.reliability:.3f}", color, 11, "center"
            )
        return display_list

    def _get_x(self, frame: int) -> float:
        return self.timeline.get_point(frame, 0)[0]


def _draw_cross(display_list: DisplayList, x: float, y: float, radius: float) -> None:
    for dy in (radius, -radius):
        display_list.draw_line([(x - radius, y - dy), (x + radius, y + dy)], RED, 2.5)


def _select_default_frame(run: Recording) -> int:
    """Return the last frame of the frameset that follows the least reliable one."""
    scores = {view.frame_index: view.decision.reliability for view in run.views if view.decision}
    least_reliable = min(scores, key=scores.__getitem__, default=0)
    return min(least_reliable + run.settings.frames_per_node, len(run.views) - 1)


def _draw_decision(
    display_list: DisplayList, run: Recording, view: StepView, decision: Decision
) -> None:
    outcome, color = ("accepted", GREEN) if decision.accepted else ("rejected", RED)
    first, last = decision.frames[0], decision.frames[-1]
    title = f"Frames {first}–{last}: reliability {decision.reliability:.3f}, {outcome}"
    display_list.draw_text(580, 16, title, color, 13, "center")
    display_list.draw_box(
        display_list.draw_thumbnail(decision.thumbnail, Box(838, _BAR_BOUNDS.y - 10, 56, 115)),
        color,
    )

    def get_y(value: float) -> float:
        return _BAR_BOUNDS.y + _BAR_BOUNDS.height * (1 - min(max(value, 0), 1))

    for value in (0, 0.5, 1):
        display_list.draw_line(
            [(_BAR_BOUNDS.x, get_y(value)), (_BAR_BOUNDS.x + _BAR_BOUNDS.width, get_y(value))],
            LIGHT_GRAY,
            1,
        )
        display_list.draw_text(_BAR_BOUNDS.x - 6, get_y(value) + 4, f"{value:g}", GRAY, 11, "right")
    step = _BAR_BOUNDS.width / run.settings.max_nodes
    for index, node in enumerate(view.voters):
        left, is_parent = _BAR_BOUNDS.x + step * index, node.id == decision.parent_id
        pairs = ((decision.edge_scores[index], BLUE), (node.reliability, LIGHT_BLUE))
        for side, (value, fill) in enumerate(pairs):
            x, y = left + step * (0.06 + 0.44 * side), get_y(value)
            display_list.draw_box(Box(x, y, 0.44 * step, get_y(0) - y), fill, 0)
            if step > 55:
                number = f"{value:.3f}".removeprefix("0")
                display_list.draw_text(x + 0.22 * step, y - 6, number, FOREGROUND, 10, "center")
        center_x = left + step / 2
        if step <= 55:  # Only the candidate reliability fits.
            number = f"{decision.reliabilities[index]:.3f}".removeprefix("0")
            y = get_y(max(value for value, _ in pairs))
            display_list.draw_text(center_x, y - 6, number, FOREGROUND, 10, "center")
        display_list.draw_dot(
            center_x, get_y(decision.reliabilities[index]), ORANGE if is_parent else FOREGROUND, 3.5
        )
        display_list.draw_text(center_x, get_y(0) + 14, str(node.id), FOREGROUND, 11, "center")
        if decision.reliabilities[index] == decision.reliabilities.max():
            role = "tie" if not is_parent else "parent" if decision.accepted else "best"
            display_list.draw_text(center_x, get_y(0) + 28, role, ORANGE, 12, "center")
    threshold_y = get_y(run.settings.threshold)
    display_list.draw_line(
        [(_BAR_BOUNDS.x, threshold_y), (_BAR_BOUNDS.x + _BAR_BOUNDS.width, threshold_y)],
        RED,
        1,
        True,
    )
    display_list.draw_text(_BAR_BOUNDS.x + _BAR_BOUNDS.width + 3, threshold_y + 4, "θ", RED)
    display_list.draw_text(_BAR_BOUNDS.x - 6, get_y(0) + 14, "node", GRAY, 11, "right")
    for x, fill, name in ((360, BLUE, "edge score"), (455, LIGHT_BLUE, "node reliability")):
        display_list.draw_box(Box(x, 26, 10, 10), fill, 0)
        display_list.draw_text(x + 14, 35, name, GRAY, 11)
    display_list.draw_dot(577, 31, FOREGROUND, 3.5)
    display_list.draw_text(586, 35, "candidate reliability: their minimum (Eq. 7)", GRAY, 11)
