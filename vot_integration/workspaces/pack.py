"""Write the toolkit's submission archive, with the stock stack's name in its manifest."""

import sys
import zipfile
from datetime import datetime
from pathlib import Path

import vot
import yaml
from vot.stack import Stack as ToolkitStack
from vot.tracker import Tracker
from vot.utilities.io import YAMLEncoder
from vot.workspace import Workspace as ToolkitWorkspace

from tgmcf.errors import InputError
from tgmcf.io.files import atomic_path, validate_output_path
from vot_integration import provenance, stacks
from vot_integration.datasets.sequences import Sequence
from vot_integration.measures.runs import find_runs
from vot_integration.measures.transforms import transform_sequences
from vot_integration.workspaces import registry
from vot_integration.workspaces.requirements import load_runnable_sequences
from vot_integration.workspaces.workspace import Workspace


def pack_results(
    workspace: Workspace,
    identifier: str,
    output_path: Path | None = None,
    force: bool = False,
    mixed_code: bool = False,
) -> tuple[Path, str]:
    """Write the archive, by default into the workspace. Return its path and the stack's name.

    Raises:
        InputError: The stack is not a stock one, or a run is missing, invalid or stale.
    """
    sequences = load_runnable_sequences(workspace)
    if (stack_name := stacks.find_stock_name(workspace.load_stack())) is None:
        raise InputError(
            f"The stack of {workspace.root} is not one of the toolkit's, or has been edited, so "
            "the manifest cannot name a stock stack. Use `vot pack`."
        )
    trackers = registry.load_trackers(workspace)
    if identifier not in trackers:
        raise InputError(
            f"{workspace.root} has no tracker {identifier}. Registered: {', '.join(trackers)}."
        )
    records = provenance.read_records(workspace.results / identifier)
    provenance.validate_consistency(records, mixed_code)
    provenance.validate_data(records, sequences)
    _validate_runs(workspace, identifier, sequences)

    names = _list_result_files(workspace, trackers[identifier])
    timestamp = f"{datetime.now():%Y-%m-%dT%H-%M-%S.%f%z}"
    manifest = {
        "identifier": identifier,
        "configuration": trackers[identifier].describe(),
        "timestamp": timestamp,
        "platform": sys.platform,
        "python": sys.version,
        "toolkit": vot.toolkit_version(),
        "stack": stack_name,
    }
    output_path = output_path or workspace.root / f"{identifier}_{timestamp}.zip"
    validate_output_path(output_path, force)
    with atomic_path(output_path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name in names:
            content = (workspace.results / identifier / name).read_bytes()
            archive.writestr(name, content, zipfile.ZIP_DEFLATED)
        archive.writestr("manifest.yml", yaml.dump(manifest, Dumper=YAMLEncoder))
    return output_path, stack_name


def _validate_runs(workspace: Workspace, identifier: str, sequences: list[Sequence]) -> None:
    """Apply the report's validation. The toolkit checks only that the files exist."""
    for name, config in stacks.get_experiments(workspace.load_stack()).items():
        for sequence in transform_sequences(sequences, config, workspace.root):
            directory = workspace.results / identifier / name / sequence.name
            for run in find_runs(directory, sequence, config):
                # If both formats exist, the archive has the binary file.
                binary_path = run.path.with_suffix(".bin")
                run._replace(path=binary_path if binary_path.exists() else run.path).read_regions()


def _list_result_files(workspace: Workspace, tracker: Tracker) -> list[str]:
    """Return the files that each experiment needs. Raise `InputError` if a run is missing."""
    loaded = ToolkitWorkspace.load(str(workspace.root.absolute()))
    # The workspace's stack may predate an adapter that the transformers need.
    stack = ToolkitStack(**stacks.adapt_stack(workspace.load_stack()))
    files, incomplete = [], []
    for experiment in stack:
        experiment._storage = loaded.storage
        for sequence in experiment.transform(loaded.dataset):
            directory = f"{experiment.identifier}/{sequence.name}"
            try:
                is_complete, names, _ = experiment.scan(tracker, sequence)
            except Exception as error:  # The toolkit's readers raise many exception types.
                raise InputError(
                    f"The toolkit cannot read {tracker.identifier}/{directory}: {error}"
                ) from error
            files += [f"{directory}/{name}" for name in names]
            incomplete += [] if is_complete else [directory]
    if incomplete:
        raise InputError(
            f"The results of {tracker.identifier} are incomplete in {', '.join(incomplete)}. "
            "Run `vot evaluate`."
        )
    return files
