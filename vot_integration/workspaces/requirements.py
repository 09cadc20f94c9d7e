"""Validate that a workspace's sequences provide what its stack's experiments need."""

from tgmcf.errors import InputError
from tgmcf.evaluation.layouts import LIST_FILE
from vot_integration import stacks
from vot_integration.datasets.sequences import (
    Sequence,
    read_dataset,
    read_sequence_names,
    validate_images,
)
from vot_integration.measures.runs import list_anchor_ranges
from vot_integration.stacks import ExperimentConfig, Protocol, Stack
from vot_integration.trajectories import get_code
from vot_integration.workspaces.workspace import CONFIG_FILE, Workspace


def load_runnable_sequences(workspace: Workspace) -> list[Sequence]:
    """Return the workspace's sequences. Raise `InputError` if the toolkit cannot run them."""
    # Without the list, the toolkit would start a download.
    if not workspace.config or not read_sequence_names(workspace.dataset):
        path = workspace.dataset / LIST_FILE if workspace.config else workspace.root / CONFIG_FILE
        raise InputError(f"{path} does not exist. Create a workspace with `tgmcf vot init`.")
    stack, sequences = workspace.load_stack(), read_dataset(workspace.dataset)
    stacks.validate_stack(stack, f"of {workspace.root}")
    if not validate_images(sequences):
        raise InputError(f"The sequences in {workspace.dataset} have no images.")
    validate_sequences(sequences, stack)
    return sequences


def validate_sequences(sequences: list[Sequence], stack: Stack) -> None:
    """Raise `InputError` if an experiment could not initialize a tracker on a sequence."""
    for name, config in stacks.get_experiments(stack).items():
        for sequence in sequences if stacks.get_protocol(config) else ():
            if reason := _find_unmet_requirement(sequence, config):
                raise InputError(
                    f"The experiment {name} cannot run on the sequence {sequence.name}: {reason}."
                )


def describe_channels(sequences: list[Sequence]) -> list[str]:
    """Return one message for each combination of channels other than color alone."""
    combinations = [(each.primary_channel, *each.channels) for each in sequences if each.images]
    messages = []
    for combination in dict.fromkeys(combinations):
        primary, *channels = combination
        unused = [channel for channel in channels if channel != primary]
        if unused or primary != "color":
            messages.append(
                f"On {combinations.count(combination)} sequence(s), our trackers use the "
                f"{primary} channel"
                + (f" only; {' and '.join(unused)} is kept for other trackers." if unused else ".")
            )
    return messages


def _find_unmet_requirement(sequence: Sequence, config: ExperimentConfig) -> str:
    protocol, object_count = stacks.get_protocol(config), len(sequence.target_ids)
    if object_count > 1 and not stacks.is_multiobject(config):
        return (
            f"it has {object_count} objects, and the experiment tracks one. Use a multi-object "
            "stack, such as --stack vots2023"
        )
    for object_id in sequence.target_ids:
        if None not in map(get_code, sequence.objects[object_id]):
            return f"the object {object_id!r} has no region in any frame"
    start_indices = []
    if protocol is Protocol.MULTISTART:
        start_indices = [indices[0] for indices in list_anchor_ranges(sequence, config)]
    elif protocol is Protocol.SUPERVISED or "redetection" in stacks.get_transformer_types(config):
        start_indices = [0]
    if protocol is Protocol.SUPERVISED and sequence.is_ground_truth_withheld:
        return (
            f"only 1 of its {sequence.frame_count} frames is annotated, and restarts need the "
            "ground truth of every frame"
        )
    for index in start_indices:
        if get_code(sequence.ground_truth[index]) is not None:
            return f"a run starts in frame {index + 1}, which has no ground-truth region"
    return ""
