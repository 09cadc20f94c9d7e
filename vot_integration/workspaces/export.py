"""Export binary results as text."""

import shutil
from pathlib import Path

from tgmcf.errors import InputError
from tgmcf.evaluation.reports import stage_report_directory
from tgmcf.io.images import is_hidden_file
from vot_integration import provenance
from vot_integration.datasets.sequences import read_dataset, read_sequence_names
from vot_integration.trajectories import read_regions
from vot_integration.workspaces.workspace import Workspace


def export_results(workspace: Workspace, output_directory: Path, force: bool = False) -> int:
    """Copy `results/` with every binary trajectory as text. Return the number of files."""
    if output_directory.resolve().is_relative_to(workspace.results.resolve()):
        raise InputError(f"--out must be a directory outside {workspace.results}.")
    paths = [
        path
        for directory in workspace.list_result_directories().values()
        for path in sorted(directory.rglob("*"))
        if path.is_file() and not is_hidden_file(path)
    ]
    if not paths:
        raise InputError(f"{workspace.results} contains no results.")
    sequences = read_dataset(workspace.dataset) if read_sequence_names(workspace.dataset) else []
    provenance.validate_data(provenance.read_records(workspace.results), sequences)
    with stage_report_directory(output_directory, force, kind="VOT export") as staging:
        for path in paths:
            destination = staging / path.relative_to(workspace.results)
            destination.parent.mkdir(parents=True, exist_ok=True)
            if path.suffix != ".bin":
                shutil.copyfile(path, destination)
            elif not path.with_suffix(".txt").exists():
                text = "".join(f"{region}\n" for region in read_regions(path))
                destination.with_suffix(".txt").write_text(text, encoding="utf-8")
    return len(paths)
