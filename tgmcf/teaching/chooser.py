"""The clip selector at the top of each lesson. Its choice is saved, so all lessons share it."""

import dataclasses
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ipywidgets
import numpy as np
from IPython.display import display

from otb_wrapper import ARCHIVE_URL
from otb_wrapper.download import download_sequence, find_defect, select_archives
from tgmcf.errors import InputError
from tgmcf.io.files import atomic_path
from tgmcf.teaching import clips
from tgmcf.teaching.animations import animate_first_frame
from tgmcf.teaching.clips import Clip
from tgmcf.teaching.controls import (
    BoxFields,
    Canvas,
    StatusLabel,
    create_slider,
    display_with_fallback,
)
from tgmcf.types import Box
from tgmcf.visualization.canvas import convert_to_displayable

CHOICE_FILE = Path("lesson-clip.json")
FORMAT_VERSION = 1
_DIRECTORY_KEY = "folder"
_PLACEHOLDER_CLIP = Clip("No video", [np.full((9, 16, 3), 128, np.uint8)], Box(0, 0, 0, 0))


@dataclass(frozen=True)
class Choice:
    """The arguments of `load_clip`."""

    video: str = ""
    box: Box | None = None
    data_directory: str = field(default_factory=lambda: os.environ.get("TGMCF_DATA") or "data")
    frames: int = clips.DEFAULT_FRAME_COUNT

    def load(self) -> Clip:
        """Read the chosen clip."""
        return clips.load_clip(self.video, self.box, self.data_directory, self.frames)

    def save(self) -> None:
        """Write the choice to `CHOICE_FILE` in the working directory."""
        record = {"format": FORMAT_VERSION, **dataclasses.asdict(self)}
        record[_DIRECTORY_KEY] = record.pop("data_directory")
        with atomic_path(CHOICE_FILE) as path:
            path.write_text(json.dumps(record, indent=2), encoding="utf-8")


def saved_choice() -> Choice:
    """Return the choice in `CHOICE_FILE`, or the default if there is no such file."""
    if not CHOICE_FILE.exists():
        return Choice()
    try:
        record = json.loads(CHOICE_FILE.read_text(encoding="utf-8-sig"))
        if record.pop("format", FORMAT_VERSION) > FORMAT_VERSION:
            raise ValueError("a newer tgmcf wrote it")
        directory = record.pop(_DIRECTORY_KEY, Choice().data_directory)
        choice = Choice(data_directory=directory, **record)
        return Choice(str(choice.video), choice.box, str(choice.data_directory), int(choice.frames))
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"Cannot read {CHOICE_FILE}: {error}.") from error


class Chooser(ipywidgets.Accordion):
    """Selects a video and a box. `clip` is the choice that was saved when the cell ran."""

    def __init__(self, base_url: str = ARCHIVE_URL) -> None:
        self._base_url, self.status = base_url, StatusLabel()
        choice, clip = Choice(), None
        with self.status.report_errors():
            choice = saved_choice()
            clip = choice.load()
        self.error_message = self.status.value
        self.clip = clip or clips.load_clip()

        appearance = {"style": {"description_width": "125px"}, "layout": {"width": "620px"}}
        self.data_directory = ipywidgets.Text(
            choice.data_directory,
            description="data directory",
            continuous_update=False,
            **appearance,
        )
        self.video = ipywidgets.Combobox(
            value=choice.video,
            placeholder="a sequence such as Coke, or a path; empty for the bundled clip",
            description="video",
            continuous_update=False,
            **appearance,
        )
        self.download_button = ipywidgets.Button(
            description="Download from OTB", layout={"width": "auto"}
        )
        self.frames = create_slider(
            "frames", choice.frames, clips.MIN_FRAME_COUNT, clips.MAX_FRAME_COUNT, 10
        )
        self.box = BoxFields(self.clip.box)
        self.save_button = ipywidgets.Button(description="Use this clip", button_style="primary")
        self._preview_clip = self.clip
        self.canvas = Canvas(animate_first_frame(self.clip), self.box)
        rows = [
            self.data_directory,
            ipywidgets.HBox([self.video, self.download_button]),
            self.frames,
        ]
        rows += [ipywidgets.HBox([self.box, self.save_button]), self.status, self.canvas]
        self.summary = f"Your clip: {self.clip.name}, {len(self.clip)} frames."
        super().__init__([ipywidgets.VBox(rows)], titles=[f"{self.summary} Click to change it."])

        self.box.observe(self._draw_box, "value")
        self._list_videos()
        self._load_preview()
        if self.error_message:
            self.selected_index = 0
        elif choice.box:
            self.box.value = Box(*choice.box)
        self.data_directory.observe(self._change_data_directory, "value")
        self.video.observe(self._load_preview, "value")
        self.download_button.on_click(self._download_sequence)
        self.save_button.on_click(self._save_choice)

    def _list_videos(self, _: Any = None) -> None:
        with self.status.report_errors():
            self.video.options = clips.list_videos(self.data_directory.value)
            self.status.value = f"The directory contains {len(self.video.options)} video(s)."

    def _change_data_directory(self, _: Any) -> None:
        self._list_videos()
        if self.video.value.strip():
            self._load_preview()

    def _load_preview(self, _: Any = None) -> None:
        # Reset first, so that a video that fails to open does not keep the previous frame and box.
        self._preview_clip = _PLACEHOLDER_CLIP
        self.box.value = _PLACEHOLDER_CLIP.box
        self._draw_box()
        with self.status.report_errors():
            name, frames, box = clips.open_video(
                self.video.value.strip(), self.data_directory.value
            )
            # Not downscaled, so that the box is in the video's original pixels.
            self._preview_clip = Clip(
                name, [convert_to_displayable(next(frames))], box or _PLACEHOLDER_CLIP.box
            )
            self.box.value = self._preview_clip.box
            self._draw_box()
            self.status.value = "Drag a box around the target" + (", or keep this one." * bool(box))

    def _draw_box(self, _: Any = None) -> None:
        self.canvas.load(
            animate_first_frame(dataclasses.replace(self._preview_clip, box=self.box.value))
        )

    def _download_sequence(self, _: Any) -> None:
        def report_progress(received: int, total: int | None) -> None:
            self.status.value = f"Downloading: {received >> 20} MB"

        with self.status.report_errors():
            if not self.video.value.strip():
                raise InputError("Type the name of an OTB sequence first, such as Coke.")
            name, *other_names = select_archives([self.video.value.strip()])
            if other_names:
                raise InputError("Name one sequence. `tgmcf otb download` fetches whole sets.")
            root = clips.parse_path(self.data_directory.value)
            if find_defect(root / name):
                download_sequence(root, name, self._base_url, on_bytes=report_progress)
            self._list_videos()
            self._load_preview()

    def _save_choice(self, _: Any) -> None:
        with self.status.report_errors():
            if self._preview_clip is _PLACEHOLDER_CLIP:
                clips.open_video(self.video.value.strip(), self.data_directory.value)  # Raises.
                self._load_preview()
            if not any(self.box.value):
                raise InputError("Drag a box around the target first.")
            video = self.video.value.strip()
            choice = Choice(video, self.box.value, self.data_directory.value, self.frames.value)
            choice.load()
            choice.save()
            self.status.value = "Saved for all lessons. Now choose Run > Run All Cells."

    def _ipython_display_(self) -> None:
        display_with_fallback(self, f"{self.summary} Run this cell to choose another.")


def choose_clip() -> Clip:
    """Display the control that selects the video for all lessons' experiments.

    Returns:
        The clip in `lesson-clip.json`, or the bundled clip if that is missing or does not load.
    """
    chooser = Chooser()
    if chooser.error_message:
        print(f"Using the bundled clip: the selected clip did not load. {chooser.error_message}")
    display(chooser)
    return chooser.clip
