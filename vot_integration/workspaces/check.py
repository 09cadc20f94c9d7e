"""Start a tracker as the toolkit does, and report the underlying error.

Each trial runs in a subprocess, since the toolkit has no timeout for the handshake.
"""

import os
import signal
import subprocess
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path

from vot.dataset import load_dataset
from vot.region import is_shape
from vot.tracker import ObjectStatus, Tracker

from tgmcf.evaluation.provenance import build_metadata
from vot_integration import provenance
from vot_integration.toolkit.proxies import ColorFallbackSequence
from vot_integration.toolkit.runtimes import SingleObjectRuntime
from vot_integration.workspaces import registry
from vot_integration.workspaces.workspace import Workspace

_TRIAL_FRAME_COUNT = 5
_TOOLKIT_TIMEOUT_SECONDS = 30
_STARTUP_TIMEOUT_SECONDS = 15


def find_tracker_error(workspace: Workspace, tracker: Tracker) -> str:
    """Run a tracker on the first sequence. Return the error message, or "" on success."""
    if error := _run_trial_process(workspace, tracker):
        return error
    spec = registry.parse_server_command(tracker)
    directory = workspace.results / tracker.identifier
    if spec and (conflict := provenance.find_conflict(directory, build_metadata(spec), True)):
        return (
            f"{directory} has results with other settings or code ({conflict}), which the toolkit "
            "would keep. Remove that directory, or register another id with `tgmcf vot init --id`."
        )
    return ""


def _run_trial_process(workspace: Workspace, tracker: Tracker) -> str:
    reply_timeout = str(tracker.describe().get("timeout", _TOOLKIT_TIMEOUT_SECONDS))
    if not reply_timeout.isdecimal():
        return f"Its timeout must be an integer number of seconds, not {reply_timeout!r}."
    timeout = int(reply_timeout) + _STARTUP_TIMEOUT_SECONDS
    with subprocess.Popen(
        [sys.executable, "-Pu", "-m", __name__, workspace.root.absolute(), tracker.identifier],
        stdin=subprocess.PIPE,  # On Windows NUL is a terminal, on which our server exits.
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            _kill_process_group(process)
            output = process.communicate()[0] + (
                f"\nNo reply within {timeout} s. Raise its `timeout`, and check that all its "
                "output ends in a newline; the toolkit parses other text as part of a message."
            )
        finally:
            _kill_process_group(process)
    if process.returncode == 0:
        return ""
    lines = [line for line in output.splitlines() if line and not line.startswith("@@TRAX:")]
    return "\n".join([f"command: {tracker.describe()['command']}", *lines])


def _kill_process_group(process: subprocess.Popen[str]) -> None:
    """Kill the trial process and the tracker that it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _run_trial(workspace: Workspace, tracker: Tracker) -> None:
    """Initialize on the first object, track a few frames, and repeat, as after a failure."""
    sequence = ColorFallbackSequence(next(iter(load_dataset(str(workspace.dataset)))))
    regions = sequence.object(min(key for key in sequence.objects() if not key.startswith("_")))
    start_index = list(map(is_shape, regions)).index(True)
    with SingleObjectRuntime(tracker.runtime()) as runtime:
        for _ in range(2):
            runtime.initialize(sequence.frame(start_index), ObjectStatus(regions[start_index], {}))
            for index in range(start_index, len(sequence))[1:_TRIAL_FRAME_COUNT]:
                runtime.update(sequence.frame(index))


def _run_without_toolkit(tracker: Tracker) -> None:
    """Show a tracker's full output; the toolkit's log ends at the first non-ASCII byte."""
    entry = tracker.describe()
    with tempfile.TemporaryDirectory() as directory:
        arguments = registry.split_command(entry["command"])
        result = subprocess.run(arguments, cwd=directory, env=os.environ | entry["env"])
    print(f"\nThe toolkit could not connect to the tracker, which exits with {result.returncode}.")


def _main(root: str, identifier: str) -> None:
    workspace = Workspace.open(Path(root))
    tracker = registry.load_trackers(workspace)[identifier]
    try:
        _run_trial(workspace, tracker)
    except Exception as error:
        log = getattr(error, "log", None)
        if log is not None and "@@TRAX:hello" not in log and tracker.protocol == "trax":
            _run_without_toolkit(tracker)
        else:
            print(log or "", *traceback.format_exception_only(error), sep="\n")
        os._exit(1)  # The toolkit's watchdog thread can keep running after a failed start.


if __name__ == "__main__":
    _main(*sys.argv[1:])
