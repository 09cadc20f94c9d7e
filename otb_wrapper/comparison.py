"""Score result files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from otb_wrapper import matfiles
from otb_wrapper.dataset import Dataset
from otb_wrapper.protocols import get_protocol
from tgmcf.evaluation.comparison import Comparison, compare_results


def compare(
    dataset: Dataset,
    places: Sequence[str | Path],
    protocol: str = "ope",
    names: Iterable[str] = (),
    mixed_code: bool = False,
) -> Comparison:
    """Score the result files or directories `places` on the named targets or sets; default all."""
    return compare_results(dataset, places, get_protocol(protocol), matfiles, names, mixed_code)
