"""Progress reports, cheap enough for an inner loop."""

import atexit
import contextlib
import math
import os
import threading
import time
import warnings

# A report reaches the file at once unless it is both this soon after, and this close to, the last.
_SOON_SECONDS = 0.25
_CLOSE_FRACTION = 0.001


class _Reporter:
    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self._lock = threading.RLock()
        self._unwritten: tuple[float, float] | None = None
        self._written_at = -math.inf
        self._written_fraction = -math.inf
        self._warned = False

    def report(self, done: float, total: float) -> None:
        with self._lock:
            self._unwritten = (done, total)
            fraction = done / total
            if (
                abs(fraction - self._written_fraction) >= _CLOSE_FRACTION
                or fraction == 1 != self._written_fraction
                or time.monotonic() - self._written_at >= _SOON_SECONDS
            ):
                self.flush()

    def flush(self) -> None:
        with self._lock:
            if self._unwritten is None:
                return
            done, total = self._unwritten
            self._written_at, self._written_fraction = time.monotonic(), done / total
            try:
                if path := os.environ.get("ALLOT_PROGRESS_FILE"):
                    _write(path, f"{done:.17g}/{total:.17g}\n".encode())
                self._unwritten = None
            except OSError as error:  # a progress bar is not worth the task
                if not self._warned:
                    self._warned = True
                    warnings.warn(f"cannot report progress: {error}", RuntimeWarning, stacklevel=4)


def _write(path: str, line: bytes) -> None:
    draft = f"{path}.{os.getpid()}.tmp"
    with open(draft, "wb") as file:
        file.write(line)
    try:
        os.replace(draft, path)
    except PermissionError:  # Windows replaces no file that another program has open
        with contextlib.suppress(PermissionError):
            os.unlink(draft)
        with open(path, "r+b", buffering=0) as file:
            # One write that covers the old text, so that a reader never sees parts of both.
            file.write(line.ljust(os.path.getsize(path), b"\n"))
            file.truncate(len(line))


_reporter = _Reporter()
flush = _reporter.flush
atexit.register(flush)  # the last report decides the credit of an app that ends early
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reporter.restart)


def progress(done: float, total: float = 1) -> None:
    """Report that `done` of `total` units of work are finished, earlier runs' work included."""
    if not (0 <= done < math.inf and 0 < total < math.inf):
        raise ValueError(
            f"cannot report progress {done}/{total}: "
            "give finite numbers, with done at least 0 and total above 0"
        )
    _reporter.report(float(min(done, total)), float(total))
