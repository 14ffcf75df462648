"""Ctrl-C, SIGTERM and SIGHUP all ask a job to stop, and let it save first."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from emcomm.experiment.errors import EmcommError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_ECHO_SECONDS = 0.5  # `timeout` and shells signal a process, and then its whole group


class _Request:
    """Whether this process has been asked to stop. Signal handlers belong to the whole process."""

    def __init__(self) -> None:
        self.made, self.made_at = threading.Event(), 0.0
        self.scopes: list[bool] = []
        """For each block that is listening, whether it defers the stop."""

    def receive(self, number: int, _: object) -> None:
        is_deferred = any(self.scopes)
        if not self.made.is_set():
            self.made_at = time.monotonic()
            self.made.set()
            if not is_deferred:
                raise KeyboardInterrupt
        elif time.monotonic() - self.made_at > _ECHO_SECONDS and (
            number == signal.SIGINT or not is_deferred
        ):
            raise KeyboardInterrupt


_request = _Request()


@contextmanager
def _listening(defers: bool) -> Iterator[threading.Event]:
    if threading.current_thread() is not threading.main_thread():
        yield threading.Event()
        return
    earlier = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    if earlier[signal.SIGHUP] == signal.SIG_IGN:  # under nohup
        del earlier[signal.SIGHUP]
    _request.scopes.append(defers)
    try:
        for number in earlier:
            signal.signal(number, _request.receive)
        yield _request.made
    finally:
        for number, handler in earlier.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        _request.scopes.pop()
        if not _request.scopes:
            _request.made = threading.Event()


def stoppable() -> AbstractContextManager[threading.Event]:
    """Each stop signal raises KeyboardInterrupt. Should a library swallow that, the next
    `deferred_interrupt` inside this block still knows of the request."""
    return _listening(defers=False)


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """A stop signal sets the event, and raises KeyboardInterrupt only when the block has ended.

    A second Ctrl-C raises it at once.
    """
    with _listening(defers=True) as requested:
        try:
            yield requested
        except EmcommError:
            if not requested.is_set():  # or else the signal may have ended the workers too
                raise
    if requested.is_set():
        raise KeyboardInterrupt


@contextmanager
def shielding_children() -> Iterator[None]:
    """Processes started in this block never get a stop signal, so they live until we have saved.

    Slurm signals every process of a job, so a process group of their own would not be enough.
    """
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)
