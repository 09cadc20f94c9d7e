"""The window in which boxes are drawn with the mouse, and tracking is watched."""

import os
import re
import sys
import time
from collections.abc import Collection, Iterator, Mapping
from itertools import count

import cv2

from tgmcf.annotation.keyframes import Keyframe
from tgmcf.errors import InputError
from tgmcf.io.video import TimestampedFrame
from tgmcf.types import Box, Estimate, Frame, Image
from tgmcf.visualization import canvas

_TITLE = "tgmcf"
_SPACE, _TAB = 32, 9
_ENTER, _BACKSPACE, _QUIT = (10, 13, _SPACE), (8, 127), (27, ord("q"))
_MAX_IMAGE_SIZE = (1280, 720)
_MIN_DRAG_PIXELS = 3
_MAX_WAIT_SECONDS = 0.5
_FIRST_HINT = "Drag a box around each target. Enter starts, Backspace undoes, Esc cancels."
_PLAYING_HINT = "Space pauses, to add or correct a target. Esc stops."
_PAUSED_HINT = "Paused. Tab or a digit selects a target, Backspace undoes, Space resumes."


def require_screen(advice: str) -> None:
    """Raise `InputError` if no window can open, since OpenCV would abort the process."""
    if re.search(r"GUI:\s+NONE", cv2.getBuildInformation()):
        raise InputError(f"This OpenCV is a headless build, which has no windows. {advice}")
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise InputError(f"There is no screen (DISPLAY is not set). {advice}")


class Window:
    """A window that opens with its first image."""

    def __init__(self) -> None:
        self._is_open, self._hint = False, ""

    def show_image(self, image: Image, hint: str = "", milliseconds: int = 1) -> int | None:
        """Show an image. Return the key pressed (-1 for none), or None if the user quits."""
        if not self._is_open:
            cv2.namedWindow(_TITLE, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)
            self._is_open = True
        if hint != self._hint:
            self._hint = hint
            cv2.setWindowTitle(_TITLE, f"{_TITLE}: {hint}")
        cv2.imshow(_TITLE, image)
        key = cv2.waitKey(milliseconds)
        try:
            is_closed = cv2.getWindowProperty(_TITLE, cv2.WND_PROP_VISIBLE) == 0
        except cv2.error:  # Qt raises once its last window has been closed.
            is_closed = True
        return None if is_closed or key in _QUIT else key

    def close(self) -> None:
        """Close the window if it is open."""
        if self._is_open:
            cv2.destroyAllWindows()
            cv2.waitKey(1)  # Lets the window system act on it.
            self._is_open = False


class _DragCollector:
    """Collects the rectangles dragged over an image, in its pixels."""

    def __init__(self, image: Image) -> None:
        self.boxes: list[Box] = []
        self.current_box: Box | None = None
        self._height, self._width = image.shape[:2]
        self._start = (0, 0)

    def on_mouse(self, event: int, x: int, y: int, flags: int, data: object) -> None:
        x, y = min(max(x, 0), self._width), min(max(y, 0), self._height)
        # A press soon after a click arrives as a double click.
        if event in (cv2.EVENT_LBUTTONDOWN, cv2.EVENT_LBUTTONDBLCLK):
            self._start = x, y
        elif self.current_box is None:
            return
        start_x, start_y = self._start
        box = Box(min(x, start_x), min(y, start_y), abs(x - start_x), abs(y - start_y))
        self.current_box = None if event == cv2.EVENT_LBUTTONUP else box
        if self.current_box is None and min(box.width, box.height) >= _MIN_DRAG_PIXELS:
            self.boxes.append(box)


class _KeyframeEditor:
    """Turns drags on a frame into keyframes of new targets, or of the selected target."""

    def __init__(
        self,
        index: int,
        frame: Frame,
        boxes: Mapping[int, Box],
        reserved_targets: Collection[int] = (),
    ) -> None:
        self._index, self._boxes, self._reserved_targets = index, boxes, {*boxes, *reserved_targets}
        self._scale = min(canvas.compute_fit_scale(frame, *_MAX_IMAGE_SIZE), 1.0)
        self._selected_target: int | None = None
        self.keyframes: list[Keyframe] = []
        self.set_frame(frame)
        self.drags = _DragCollector(self._background)

    def set_frame(self, frame: Frame) -> None:
        self._background = canvas.convert_to_displayable(canvas.resize_image(frame, self._scale))

    def handle_key(self, key: int) -> None:
        """Apply the drags since the last call, and then a key."""
        while self.drags.boxes:
            box = canvas.scale_box(self.drags.boxes.pop(0), 1 / self._scale)
            self.keyframes.append(
                Keyframe(self._index, self._get_next_target(), box, "The drawn box")
            )
            self._selected_target = None
        choices = [None, *self._boxes]
        if key in _BACKSPACE:
            del self.keyframes[-1:]
        elif key == _TAB:
            self._selected_target = choices[
                (choices.index(self._selected_target) + 1) % len(choices)
            ]
        elif 0 <= (digit := key - ord("0")) <= 9 and digit in self._boxes:
            self._selected_target = digit

    def render_image(self) -> Image:
        image = self._background.copy()
        boxes = {**self._boxes, **{each.target: each.box for each in self.keyframes if each.box}}
        boxes = {target: canvas.scale_box(box, self._scale) for target, box in boxes.items()}
        if self.drags.current_box:
            boxes[self._get_next_target()] = self.drags.current_box
        for target, box in boxes.items():
            canvas.draw_box(image, box, canvas.get_target_color(target), str(target))
        if self._boxes:
            action = "adds" if self._selected_target is None else "corrects"
            image[-24:] = canvas.BACKGROUND
            text = f"A drag {action} target {self._get_next_target()}. Tab changes that."
            canvas.draw_text(image, text, (6, len(image) - 8))
        return image

    def _get_next_target(self) -> int:
        used = self._reserved_targets.union(keyframe.target for keyframe in self.keyframes)
        if self._selected_target is not None:
            return self._selected_target
        return next(target for target in count() if target not in used)


def draw_initial_boxes(
    item: TimestampedFrame, live_stream: Iterator[TimestampedFrame] | None
) -> tuple[TimestampedFrame, list[Keyframe]]:
    """Let the user draw the first boxes, and return them with the frame that they were drawn on.

    Args:
        live_stream: A camera's frames, which play until the first drag begins.
    """
    editor, window = _KeyframeEditor(0, item.frame, {}), Window()
    try:
        key = window.show_image(editor.render_image(), _FIRST_HINT)
        cv2.setMouseCallback(_TITLE, editor.drags.on_mouse)
        while key is not None:
            editor.handle_key(key)
            if key in _ENTER and editor.keyframes:
                return item, editor.keyframes
            if live_stream is not None and not (editor.keyframes or editor.drags.current_box):
                item = next(live_stream)
                editor.set_frame(item.frame)
            key = window.show_image(editor.render_image(), _FIRST_HINT, 15)
    finally:
        window.close()
    raise InputError("Cancelled: nothing was tracked.")


class Player:
    """Shows a run, at most in real time if `is_paced`, and lets the user pause it."""

    def __init__(self, is_paced: bool) -> None:
        self._window, self._is_paced, self._previous_times = Window(), is_paced, (0.0, 0.0)
        self.is_paused = self.has_quit = False

    def show_frame(self, image: Image, seconds: float) -> None:
        previous_seconds, previous_display_time = self._previous_times
        wait_seconds = min(seconds - previous_seconds, _MAX_WAIT_SECONDS) - (
            time.perf_counter() - previous_display_time
        )
        if (scale := canvas.compute_fit_scale(image, *_MAX_IMAGE_SIZE)) < 1:
            image = canvas.resize_image(image, scale)
        key = self._window.show_image(
            image, _PLAYING_HINT, max(round(1000 * wait_seconds * self._is_paced), 1)
        )
        self._previous_times = seconds, time.perf_counter()
        self.is_paused, self.has_quit = key == _SPACE, key is None

    def edit_frame(
        self,
        index: int,
        frame: Frame,
        estimates: Mapping[int, Estimate],
        reserved_targets: Collection[int],
    ) -> list[Keyframe]:
        """Return the boxes drawn on the paused frame. New ids avoid `reserved_targets`."""
        editor = _KeyframeEditor(
            index, frame, {n: each.box for n, each in estimates.items()}, reserved_targets
        )
        cv2.setMouseCallback(_TITLE, editor.drags.on_mouse)
        while (key := self._window.show_image(editor.render_image(), _PAUSED_HINT, 15)) is not None:
            editor.handle_key(key)
            if key in _ENTER:
                return list({keyframe.target: keyframe for keyframe in editor.keyframes}.values())
        self.has_quit = True
        return []

    def close(self) -> None:
        self._window.close()
