"""Open OTB, another supported benchmark, or custom sequences in OTB's layout."""

from collections.abc import Iterable
from pathlib import Path

from otb_wrapper.benchmark import OTB
from tgmcf.evaluation import datasets
from tgmcf.evaluation.benchmarks.base import Target

__all__ = ["Dataset", "Target", "load_targets"]


class Dataset(datasets.Dataset):
    """The targets in a directory of sequences, one sequence, or a directory of annotations."""

    def __init__(self, root: Path | str) -> None:
        super().__init__(root, OTB)


def load_targets(root: Path | str, names: Iterable[str] = ()) -> list[Target]:
    """Read the ground truth of the named targets, directories or sets; by default of all."""
    dataset = Dataset(root)
    return [dataset[name] for name in dataset.select(names)]
