"""The parent's handle on one worker process."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from . import _system
from ._errors import WorkerError
from ._layout import Columns, Layout
from ._pickling import dump_plain_request, dump_request
from ._server import Failure

# Not multiprocessing's spawn, which runs the app's main module, and so PyTorch, in every worker.
_BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[1:-1]; from allot._worker import main; main(sys.argv[-1])"
)
_PACKAGE_HOME = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_SET_TO_ONE = (
    "ALLOT_THREADS",
    "ALLOT_WORKERS",
    "GOMAXPROCS",
    "JULIA_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENMM_CPU_THREADS",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
    "ROOT_MAX_THREADS",
    "TF_NUM_INTEROP_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# Waits count ticks, not the clock, so that time spent suspended does not use them up.
_TICK_SECONDS = 0.25
_CLOSE_TICKS = 120  # an environment may write a video when it closes
_BUSY_TICKS = 4
_QUEUED_BYTES = 4096  # half of what a channel holds on Windows and macOS
_WINDOWS_CRASH = 0xC0000000  # and above, such as 0xC0000005 for a bad address


def obstacle() -> str | None:
    """Say why this interpreter cannot start workers, if it cannot."""
    if getattr(sys, "frozen", False) or not sys.executable:
        return "a frozen or embedded app has no Python interpreter to start"
    return None


class Worker:
    """A process that answers the requests of `Server`, in their order.

    A request is about one group of environments, or else about none. Only the answer to the
    latest request about each is kept, so one that an error left unread cannot pass for a new one.
    """

    def __init__(self) -> None:
        self.runs: list[range] = []  # its environments in each group
        self._unanswered: deque[tuple[int | None, int]] = deque()  # group, and size in bytes
        self._answers: dict[int | None, bytes] = {}
        self._lost = ""  # why it can no longer be used
        self._owner = os.getpid()
        flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
        self._child = _system.Child(
            [*flags, "-c", _BOOTSTRAP, *map(str, sys.path), _PACKAGE_HOME],
            os.environ | dict.fromkeys(_SET_TO_ONE, "1"),
        )
        self.channel, self._process = self._child.channel, self._child.process
        _living.add(self)

    def __str__(self) -> str:
        held = " and ".join(f"{run[0]} to {run[-1]}" for run in self.runs)
        return f"worker {self._process.pid}" + (f" (environments {held})" if held else "")

    def fileno(self) -> int:
        return self.channel.fileno()

    @property
    def busy(self) -> bool:
        return bool(self._unanswered)

    def share(self, layout: Layout) -> list[Columns]:
        """Ask the worker to write each group's results into the columns that this returns."""
        size = layout.size(self.runs)
        key = self._child.reserve_memory(size)
        columns = layout.place(self.runs, _system.map_memory(key, size))
        self.send(encode("share", layout, key))
        return columns

    def send(self, request: bytes, group: int | None = None) -> None:
        # If a request does not fit in the channel, we wait until the worker reads it. The worker
        # may be waiting for us to read a large answer, so in that case we read its answers first.
        while self.is_stepping() and (
            self._owes(group)
            or len(request) + sum(size for _, size in self._unanswered) > _QUEUED_BYTES
        ):
            _read_some([self])
        self._check_usable()
        self._answers.pop(group, None)
        self._unanswered.append((group, len(request)))
        self._transfer(self._child.send, request)

    def _owes(self, group: int | None) -> bool:
        return any(group == owed for owed, _ in self._unanswered)

    def has_answered(self, group: int | None) -> bool:
        self._check_usable()
        return group in self._answers

    def _check_usable(self) -> None:
        if self._lost:
            raise WorkerError(f"cannot use {self}: {self._lost}")

    def receive(self, group: int | None = None) -> Any:
        while group not in self._answers:
            self._check_usable()
            _read_some([self])
        answer = pickle.loads(self._answers.pop(group))
        if not isinstance(answer, Failure):
            return answer
        cause = WorkerError(f"{self} raised an exception:\n{answer.traceback.rstrip()}")
        try:
            error = pickle.loads(answer.pickled_error)
        except Exception:  # the traceback says all that it would
            raise cause from None
        raise error from cause

    def read(self) -> None:
        """Take the next answer from the channel, and keep it for `receive`."""
        self._transfer(self._read)

    def _read(self) -> None:
        answer = self.channel.recv_bytes()
        self._answers[self._unanswered.popleft()[0]] = answer

    def _transfer(self, operation: Callable[..., None], *args: bytes) -> None:
        self._lost = "an exception interrupted a message to or from it"  # unless we get through
        try:
            operation(*args)
        except (EOFError, OSError):
            self._report_death()
        self._lost = ""

    def check_alive(self) -> None:
        if self._process.poll() is not None:
            self._report_death()

    def _report_death(self) -> NoReturn:
        self._reap(_BUSY_TICKS)
        status = self._process.returncode
        if status >= _WINDOWS_CRASH:
            self._lost = f"it crashed with code 0x{status:X}"
        elif status >= 0:
            self._lost = f"it exited with status {status}"
        else:
            names = {number.value: number.name for number in signal.Signals}
            self._lost = f"it was killed by {names.get(-status, f'signal {-status}')}"
        hint = "memory may have run out" if "SIGKILL" in self._lost else "see its error output"
        raise WorkerError(f"{self} died: {self._lost}; {hint}") from None

    def _reap(self, ticks: int) -> int:
        """Wait for the process to end, or else kill it. Return the ticks that are left."""
        for left in range(ticks, 0, -1):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_TICK_SECONDS)
                return left
        self._process.kill()
        self._process.wait()
        return 0

    def is_stepping(self) -> bool:
        return self.busy and not self._lost

    def hang_up(self) -> None:
        """Make the worker close its environments and exit."""
        self._lost = self._lost or "it was closed"
        self.channel.close()

    def finish(self, ticks: int) -> int:
        """End a worker that we hung up on, within `ticks`. Return those that are left."""
        if self._owner != os.getpid():
            return ticks
        if self.busy:
            self._reap(0)
            return ticks
        return self._reap(ticks)

    def disown(self) -> None:
        self._lost = self._lost or "it belongs to the process that made the vector environment"
        self._child.close()


def encode(method: str, *args: Any) -> bytes:
    """Return a request. Lambdas, and classes of the main module, travel by value."""
    return dump_request((method, args))


def encode_advance(method: str, group: int, items: Any) -> bytes:
    """Return the request for a step or reset. Most are an array, whose pickling is slow."""
    if type(items) is np.ndarray and items.dtype.kind in "biuf":
        return dump_plain_request(
            ("advance_array", (method, group, items.shape, items.dtype.str, items.tobytes()))
        )
    return encode("advance", method, group, items)


def collect(workers: Sequence[Worker], group: int | None = None) -> list[Any]:
    """Return each worker's answer. The first failure is raised without waiting for the rest."""
    answers: dict[Worker, Any] = dict.fromkeys(workers)  # in their order
    waiting = list(workers)
    while waiting:
        answered = [worker for worker in waiting if worker.has_answered(group)]
        for worker in answered or _read_some(waiting):
            if worker.has_answered(group):
                answers[worker] = worker.receive(group)
                waiting.remove(worker)
    return list(answers.values())


def _read_some(workers: list[Worker]) -> list[Worker]:
    """Sleep until some of the workers answer, read one answer from each, and return those."""
    while not (ready := _ready(workers)):
        for worker in workers:  # a dead worker's channel stays open if a child that it forked lives
            worker.check_alive()
    for worker in ready:
        worker.read()
    return ready


def _ready(workers: list[Worker]) -> list[Worker]:
    """Wait up to one tick for answers."""
    channels = _system.readable([worker.channel for worker in workers], _TICK_SECONDS)
    return [worker for worker in workers if worker.channel in channels]


def dismiss(workers: list[Worker]) -> None:
    """End the workers side by side, and empty the list."""
    leaving, workers[:] = workers[:], []
    try:
        let_steps_end(leaving, _BUSY_TICKS)
        for worker in leaving:
            worker.hang_up()
        ticks = _CLOSE_TICKS
        for worker in leaving:
            ticks = worker.finish(ticks)
    finally:
        for worker in leaving:
            worker.disown()


def let_steps_end(workers: list[Worker], ticks: int = _CLOSE_TICKS) -> None:
    """Wait for the answers that are owed. A worker that is still busy then counts as stuck."""
    while ticks and (stepping := [worker for worker in workers if worker.is_stepping()]):
        if not (ready := _ready(stepping)):
            ticks -= 1
        for worker in ready:
            with contextlib.suppress(WorkerError):  # it has died, so there is nothing to close
                worker.read()


def _disown_all() -> None:
    """Drop a forked child's copies of the lifelines, which would keep orphaned workers alive."""
    for worker in _living:
        worker.disown()


_living: weakref.WeakSet[Worker] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)
