"""The request to quit."""

import contextlib
import os
import signal
import threading
import time
import warnings
from types import FrameType
from typing import Any

_requested = False
_replaced: dict[int, Any] = {}  # the handlers that were there before ours

_STOP_FILE_SECONDS = 0.1
_next_look = 0.0


def should_stop() -> bool:
    """Tell whether the app was asked to save its work and exit, by SIGTERM or Ctrl-C.

    The first call starts to listen, so an app that never asks dies of these signals as usual.
    """
    if not _replaced:
        _listen()
    if time.monotonic() >= _next_look:
        _look_for_stop_file()
    return _requested


def stop_was_heard() -> bool:
    """Like `should_stop`, but an app that has never asked does not start to listen."""
    return bool(_replaced) and should_stop()


def _look_for_stop_file() -> None:
    """Windows has no SIGTERM, so there Allot makes a file."""
    global _next_look, _requested
    first, path = _next_look == 0, os.environ.get("ALLOT_STOP_FILE")
    _next_look = time.monotonic() + _STOP_FILE_SECONDS
    if path and first:  # without this Allot adds a Ctrl-Break, which would end our children too
        with contextlib.suppress(OSError):
            open(f"{path}.watched", "ab").close()
    if path and os.path.exists(path):
        _requested = True


def _listen() -> None:
    if threading.current_thread() is not threading.main_thread():
        warnings.warn(
            "cannot listen for SIGTERM in this thread: "
            "call allot.should_stop() once in the main thread first",
            RuntimeWarning,
            stacklevel=3,
        )
        return
    _replaced[signal.SIGTERM] = signal.signal(signal.SIGTERM, _note)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        _replaced[signal.SIGINT] = signal.signal(signal.SIGINT, _note)
    if ctrl_break := getattr(signal, "SIGBREAK", None):
        _replaced[ctrl_break] = signal.signal(ctrl_break, _note)


def _note(number: int, frame: FrameType | None) -> None:
    global _requested
    repeated, _requested = _requested, True
    earlier = _replaced.get(number)
    # Python's own handler raises KeyboardInterrupt, which is left for a second Ctrl-C.
    if callable(earlier) and (repeated or earlier is not signal.default_int_handler):
        earlier(number, frame)


def _stop_listening() -> None:
    """Let a forked child die of SIGTERM again: multiprocessing ends its pools that way."""
    for number, earlier in _replaced.items():
        if signal.getsignal(number) is _note:
            signal.signal(number, earlier or signal.SIG_DFL)
    _replaced.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_stop_listening)
