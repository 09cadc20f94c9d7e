"""Stops a run between two frames, so that all its output files are closed and readable."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = [getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP")]


class StopRequest:
    """Records the first termination signal. A second one raises at once."""

    def __init__(self) -> None:
        self.signal_number: int | None = None

    def raise_if_requested(self) -> None:
        """Exit with the shell's status for the signal, after running all cleanup code."""
        if self.signal_number is not None:
            raise SystemExit(128 + self.signal_number)

    def handle_signal(self, signal_number: int, _: object = None) -> None:
        self.raise_if_requested()
        self.signal_number = signal_number


@contextmanager
def defer_signals() -> Iterator[StopRequest]:
    """Record SIGINT, SIGTERM and SIGHUP in the block. Signals that `nohup` ignores stay ignored."""
    request = StopRequest()
    previous_handlers = {
        number: signal.signal(number, request.handle_signal)
        for number in _SIGNALS
        if number and signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield request
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
