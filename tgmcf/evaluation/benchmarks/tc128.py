"""Temple Color 128: `Ball_ce1/img/`, with `Ball_ce1_gt.txt`, `_frames.txt` and `_att.txt`."""

import re
from dataclasses import replace
from pathlib import Path

from tgmcf.errors import InputError
from tgmcf.evaluation.attributes import ATTRIBUTE_NAMES
from tgmcf.evaluation.benchmarks.base import MatlabBenchmark, Source, Target
from tgmcf.io.textfiles import read_rows, read_text


class Tc128(MatlabBenchmark):
    title = "TC128"
    ground_truth_name = "{}_gt.txt"

    def identify_split(self, directory: Path) -> Path | None:
        paths = (directory / f"{directory.name}_{suffix}.txt" for suffix in ("frames", "att"))
        return Path() if any(map(Path.is_file, paths)) else None

    def read_target(self, source: Source) -> Target:
        range_path = source.ground_truth_path.with_name(f"{source.name}_frames.txt")
        numbers = [field for row in read_rows(range_path) for field in row.fields]
        if len(numbers) != 2 or not numbers[0].isdecimal():
            raise InputError(f"{range_path}: expected the first and the last frame number.")
        attribute_path = range_path.with_name(f"{source.name}_att.txt")
        words = re.findall(r"\w+", read_text(attribute_path)) if attribute_path.is_file() else []
        attributes = tuple(code for code in ATTRIBUTE_NAMES if code in words)
        warning = "" if words else f"{attribute_path} is missing or lists no attributes."
        target = super().read_target(source)
        return replace(
            target, first_image_number=int(numbers[0]), attributes=attributes, warning=warning
        )

    def get_name_key(self, name: str) -> str:
        return name.casefold().replace("-", "_")

    def get_toolkit_title(self, toolkit: str) -> str:
        return "TColor128" if toolkit == "got10k" else self.title

    def get_toolkit_name(self, toolkit: str, name: str) -> str:
        return f"tpl_{name.replace('-', '_')}" if toolkit == "pytracking" else name
