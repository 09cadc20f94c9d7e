"""DTB70: OTB's layout, in a directory named DTB70."""

from pathlib import Path

from tgmcf.evaluation.benchmarks.base import MatlabBenchmark
from tgmcf.evaluation.layouts import OTB_GROUND_TRUTH_FILE


class Dtb70(MatlabBenchmark):
    title = "DTB70"
    ground_truth_name = OTB_GROUND_TRUTH_FILE

    def identify_split(self, directory: Path) -> Path | None:
        is_match = directory.parent.name.upper() == self.title
        return Path() if is_match and (directory / OTB_GROUND_TRUTH_FILE).is_file() else None
