"""Checkpoints that a crash or a power cut cannot damage."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, TypeVar

from . import _progress
from ._sizing import setting
from ._stop import should_stop

_DEFAULT_PERIOD = 60.0
_REPLACE_TRIES = 100 if os.name == "nt" else 1
_REPLACE_PAUSE = 0.05  # seconds

_State = TypeVar("_State")


class Checkpoint:
    """One checkpoint file, and the clock that says when to write it.

    `path` defaults to the step's `checkpoint_file`, or else "checkpoint". `period` defaults to the
    volunteer's preference, or else 60 seconds.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, period: float | None = None
    ) -> None:
        if period is None:
            period = setting("ALLOT_CHECKPOINT_PERIOD")
        elif not period >= 0:
            raise ValueError(f"cannot checkpoint every {period} seconds: give 0 or more")
        self.path = Path(path or os.environ.get("ALLOT_CHECKPOINT_FILE") or "checkpoint").absolute()
        self.period = _DEFAULT_PERIOD if period is None else period
        self._saved_at = time.monotonic()
        should_stop()  # from here on SIGTERM is a request to save

    def load(self, read: Callable[[BinaryIO], _State]) -> _State | None:
        """Return what `read` makes of the file, or None if nothing was saved yet."""
        if not self.path.exists():
            return None
        with self.path.open("rb") as file:
            return read(file)

    def due(self) -> bool:
        """Tell whether the period has passed since the last save, or the app must quit."""
        return should_stop() or time.monotonic() - self._saved_at >= self.period

    def save(self, write: Callable[[BinaryIO], object]) -> None:
        """Replace the file with what `write` writes. If that fails, the old one stays."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_name(self.path.name + ".tmp")
        try:
            with draft.open("wb") as file:
                write(file)
            _sync(draft, os.O_RDWR)  # by name, since some writers close the file
            _replace(draft, self.path)
        finally:
            draft.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # Windows and some shared folders cannot sync a folder
            _sync(self.path.parent, os.O_RDONLY)
        self._saved_at = time.monotonic()
        _progress.flush()

    def keep_going(self, write: Callable[[BinaryIO], object]) -> bool:
        """Save if that is due. Return False if the app must quit: its work is then saved."""
        stopping = should_stop()  # read once, or a signal between two reads would lose work
        if stopping or self.due():
            self.save(write)
        return not stopping


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while a virus scanner or a backup has either file open, so wait for it."""
    for _ in range(_REPLACE_TRIES - 1):
        with contextlib.suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(_REPLACE_PAUSE)
    draft.replace(path)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
