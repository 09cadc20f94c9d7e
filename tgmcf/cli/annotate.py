"""`tgmcf annotate`: serves the annotator to a browser."""

import html
import os
import shlex
import sys
import tempfile
import threading
import webbrowser
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from tgmcf.cli.common import (
    AllowGapsOption,
    ApiOption,
    SetOption,
    SourceFileArgument,
    TrackerOption,
    console,
)
from tgmcf.cli.signals import defer_signals
from tgmcf.cli.track import DEFAULT_TRACKER
from tgmcf.errors import InputError

_SIGNAL_POLL_SECONDS = 0.2


def annotate(
    source_path: SourceFileArgument,
    boxes_path: Annotated[
        Path | None,
        typer.Option(
            "--boxes",
            metavar="FILE",
            help="The keyframe file to open and save.  [default: NAME-keyframes.csv beside SOURCE]",
        ),
    ] = None,
    tracker: TrackerOption = DEFAULT_TRACKER,
    settings: SetOption = None,
    api: ApiOption = "auto",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 selects a free one.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open a browser, if there is a screen.")] = True,
    allow_gaps: AllowGapsOption = False,
) -> None:
    """Draw and correct keyframes in a browser, also through an SSH tunnel."""
    from tgmcf.adapters.specification import parse_tracker
    from tgmcf.annotation.server import LOOPBACK_ADDRESS, AnnotationServer
    from tgmcf.annotation.session import AnnotationSession

    spec = parse_tracker(tracker, settings, api=api)
    with closing(AnnotationSession(source_path, boxes_path, spec, allow_gaps)) as session:
        try:
            server = AnnotationServer(session, port)
        except OSError as error:
            raise InputError(f"Cannot listen on --port {port}: {error.strerror}.") from error
        with server, defer_signals() as stop, tempfile.TemporaryDirectory() as directory:
            port = server.server_port
            console.print(
                f"Open {server.url}",
                f"From another machine, first run: ssh -N -L {port}:{LOOPBACK_ADDRESS}:{port} HOST",
                f"Every edit is saved to {session.document.path}. Press Ctrl-C to stop.",
                sep="\n",
            )
            if browser and _has_screen():
                _open_browser(server.url, Path(directory))
            server.timeout = _SIGNAL_POLL_SECONDS
            while not stop.signal_number:
                server.handle_request()
    if session.document.targets:
        command = ["tgmcf", "track", str(source_path), "--boxes", str(session.document.path)]
        command += [f"--tracker={tracker}"] * (tracker != DEFAULT_TRACKER)
        command += [f"--set={setting}" for setting in settings or ()]
        command += [f"--api={api}"] * (api != "auto") + ["--allow-gaps"] * allow_gaps
        console.print(f"To write the tracks, run: {shlex.join(command)}")


def _has_screen() -> bool:
    """Without a screen, `webbrowser` would start a text browser in the terminal."""
    has_display = bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    return has_display if sys.platform == "linux" else "SSH_CONNECTION" not in os.environ


def _open_browser(url: str, private_directory: Path) -> None:
    """Pass the URL through a private file, since other users can read a command line."""
    path = private_directory / "annotate.html"
    path.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(url)}">', "utf-8")
    threading.Thread(target=webbrowser.open, args=(path.as_uri(),), daemon=True).start()
