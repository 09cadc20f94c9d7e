"""Apply an experiment's transformers, such as redetection, to the sequences of a dataset."""

from pathlib import Path

from vot.dataset import load_sequence
from vot.workspace import LocalStorage

from tgmcf.errors import InputError
from vot_integration import stacks
from vot_integration.adapter import UnsupervisedExperiment
from vot_integration.datasets.sequences import Sequence, convert_toolkit_sequence


def transform_sequences(
    sequences: list[Sequence], config: stacks.ExperimentConfig, workspace_root: Path
) -> list[Sequence]:
    """Return the sequences that the experiment's trackers run on.

    Raises:
        InputError: A transformer is not redetection, or the images are missing.
    """
    types = stacks.get_transformer_types(config)
    if not types:
        return sequences
    if unsupported := [name for name in types if name != "redetection"]:
        raise InputError(
            f"The transformer {unsupported[0]} is not supported. Use `vot analysis` and `vot pack`."
        )
    if not all(sequence.images for sequence in sequences):
        raise InputError("Redetection is generated from the images, but the sequences have none.")
    storage = LocalStorage(str(workspace_root.absolute()))
    experiment = UnsupervisedExperiment("", storage, transformers=config["transformers"])
    return [
        convert_toolkit_sequence(transformed, sequence.directory)
        for sequence in sequences
        for transformed in experiment.transform(load_sequence(str(sequence.directory.absolute())))
    ]
