"""UAV123: `anno/<version>/bird1_2.txt`, with `data_seq/<version>/bird1/` beside `anno`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tgmcf.evaluation.attributes import read_attribute_flags
from tgmcf.evaluation.benchmarks.base import MatlabBenchmark, Source, Target
from tgmcf.evaluation.layouts import list_entries, list_text_files

_ATTRIBUTES = "SV ARC LR FM FOC POC OV BC IV VC CM SOB"
# Some videos are split into parts. These are the first frames of the parts _2, _3... at 30 fps.
_PART_STARTS = {
    "bird1": (775, 1573),
    "car1": (751, 1627),
    "car6": (487, 1807, 2953, 3925),
    "car8": (1357,),
    "car16": (415,),
    "group1": (1333, 2515, 3925),
    "group2": (907, 1771),
    "group3": (1567, 2827, 4369),
    "person2": (1189,),
    "person4": (1501,),
    "person5": (877,),
    "person7": (1249,),
    "person8": (1075,),
    "person12": (601,),
    "person14": (847, 1813),
    "person17": (1501,),
    "person19": (1243, 2791),
    "truck4": (577,),
    "uav1": (1555, 2473),
}


class Uav123(MatlabBenchmark):
    VERSIONS = ("UAV123", "UAV123_10fps", "UAV20L")

    def __init__(self, version: str) -> None:
        self.title, self.superseded_by = version, "UAV123" if version == "UAV20L" else ""

    def identify_split(self, directory: Path) -> Path | None:
        is_match = (directory.parent.name, directory.name) == ("anno", self.title)
        return Path() if is_match else None

    def find_sequences(self, directory: Path) -> Iterator[Source]:
        if not self.identify_split(directory):
            return
        videos = directory.parents[1] / "data_seq" / self.title.replace("20L", "123")
        sources = [
            Source(path.stem, path, videos / _find_video_and_start(path.stem)[0])
            for path in list_text_files(directory)
        ]
        yield from sources
        if videos.is_dir() and not self.superseded_by:  # UAV20L annotates only some videos.
            unannotated = set(filter(Path.is_dir, list_entries(videos)))
            for video in sorted(unannotated - {source.directory for source in sources}):
                yield Source(video.name, directory / f"{video.name}.txt", video)

    def read_target(self, source: Source) -> Target:
        path, (_, start) = source.ground_truth_path, _find_video_and_start(source.name)
        return replace(
            super().read_target(source),
            first_image_number=(start + 2) // 3 if self.title == "UAV123_10fps" else start,
            attributes=read_attribute_flags(path.parent / "att" / path.name, _ATTRIBUTES),
        )

    def get_toolkit_name(self, toolkit: str, name: str) -> str:
        return f"uav_{name}" if (toolkit, self.title) == ("pytracking", "UAV123") else name


def _find_video_and_start(name: str) -> tuple[str, int]:
    video, _, part = name.partition("_")
    starts = {str(k): start for k, start in enumerate((1, *_PART_STARTS.get(video, ())), 1)}
    return (video, starts[part]) if part in starts else (name, 1)
