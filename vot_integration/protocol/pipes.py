"""Dedicated pipes for TraX, so that other output and non-ASCII paths cannot corrupt the protocol.

The toolkit reads a tracker's stdout and stderr as one protocol stream, and the TraX library treats
any byte above 127, in either direction, as the end of that stream.
"""

import faulthandler
import os
import re
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

_NEEDS_ESCAPE = re.compile(rb"[%\x80-\xff]")
_FINAL_MESSAGES = (b"@@TRAX:frame", b"@@TRAX:quit")
_MIN_PIPE_CAPACITY_BYTES = 4096
_MAX_LOG_BYTES = 20_000


class RequestProxy:
    """Forwards the toolkit's requests to TraX, with non-ASCII bytes percent-encoded."""

    def __init__(self) -> None:
        self._uses_socket = "TRAX_SOCKET" in os.environ
        read_descriptor, write_descriptor = os.pipe()
        self._pipe = os.fdopen(write_descriptor, "wb")
        _export_descriptor("TRAX_IN", read_descriptor)

    def forward_request(self) -> None:
        """Wait for the next request and forward it. Call this before each `Server.wait`."""
        if self._uses_socket:
            return
        request = b""
        for line in sys.stdin.buffer:
            request += line
            if line.startswith(_FINAL_MESSAGES):
                break
        else:
            request = b"@@TRAX:quit\n"  # The toolkit closed stdin.
        escaped = _NEEDS_ESCAPE.sub(lambda match: b"%%%02X" % match[0][0], request)
        if len(escaped) <= _MIN_PIPE_CAPACITY_BYTES:
            self._write_request(escaped)
        else:  # A mask can exceed the pipe's capacity before TraX starts to read.
            threading.Thread(target=self._write_request, args=(escaped,), daemon=True).start()

    def decode_path(self, encoded_path: str) -> str:
        """Return the path that the toolkit sent, given the one that TraX received."""
        return encoded_path if self._uses_socket else unquote(encoded_path)

    def _write_request(self, data: bytes) -> None:
        self._pipe.write(data)
        self._pipe.flush()


@contextmanager
def capture_output() -> Iterator[None]:
    """Redirect all output except TraX's to a temporary file.

    On an exception, write that output and the traceback to the toolkit's log, and exit with 1.
    """
    trax_descriptor = os.dup(1)
    os.write(trax_descriptor, b"\n")  # Terminates any line printed during Python's startup.
    _export_descriptor("TRAX_OUT", trax_descriptor)
    faulthandler.enable(trax_descriptor)

    with tempfile.TemporaryFile() as captured:
        os.dup2(captured.fileno(), 1)
        os.dup2(captured.fileno(), 2)
        try:
            yield
        except Exception:
            sys.stdout.flush()
            captured.seek(max(0, captured.seek(0, os.SEEK_END) - _MAX_LOG_BYTES))
            text = f"{captured.read().decode(errors='replace')}\n{traceback.format_exc()}"
            os.write(trax_descriptor, text.encode("ascii", "backslashreplace"))
            sys.exit(1)


def _export_descriptor(variable: str, descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        os.environ[variable] = f"{msvcrt.get_osfhandle(descriptor):x}"
    else:
        os.environ[variable] = str(descriptor)
