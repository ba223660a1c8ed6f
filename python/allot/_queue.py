"""The loop of a queue's worker, and its side of the protocol of `persistent = true`."""

import atexit
import functools
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import NoReturn

from . import _progress, _stop

# The NUL tells Allot where an answer begins, so a unit's output need not end with a newline.
_DONE = b"\0allot done\n"
_FAILED = b"\0allot failed\n"

_STOPPED_STATUS = 128 + signal.SIGTERM

# These modules ask for the next unit before the last one has run, which would mark that as done.
_POOL_MODULES = ("concurrent.futures.", "multiprocessing.pool", "joblib.")
_IS_GENERATOR = 0x20  # inspect.CO_GENERATOR; that module is slow to import


def queue(default_units: int = 1) -> Iterable[int]:
    """Give a `for` loop the units that Allot hands to this process, or else `range(default_units)`.

    A unit is done when the loop asks for the next one, so do all of its work in the loop's body.
    """
    source = _assigned_units()
    return _Queue(source or _Source(range(default_units)))


def unit_input() -> str | None:
    """Return the file of the unit that `queue()` last gave, or None if the step has no `inputs`."""
    source = _assigned_units()
    return source.input if source else None


class _Source:
    """Units to run, and which of them a loop is working on. This one answers to nobody."""

    def __init__(self, units: Iterable[int]) -> None:
        self.units = iter(units)
        self.unfinished: int | None = None
        self.input = os.environ.get("ALLOT_INPUT")
        self.loops = 0
        self.pid = os.getpid()

    def answer(self, *, done: bool) -> None:
        self.unfinished = None


class _PersistentSource(_Source):
    """Units that arrive on standard input, and are answered on standard output."""

    def __init__(self) -> None:
        # These copies are not inherited, and stay in place if the app redirects its own streams.
        lines, self._answers = os.fdopen(os.dup(0), "rb"), os.dup(1)
        with open(os.devnull, "rb") as empty:  # or a child that reads its input would take units
            os.dup2(empty.fileno(), 0)
        super().__init__(self._take(line) for line in lines)

    def _take(self, line: bytes) -> int:
        number, tab, path = line.removesuffix(b"\n").partition(b"\t")
        self.input = os.fsdecode(path) if tab else None
        return int(number)

    def answer(self, *, done: bool) -> None:
        _flush_output()  # what arrives after the answer belongs to the next unit
        os.write(self._answers, _DONE if done else _FAILED)
        super().answer(done=done)


class _OneRunSource(_Source):
    """The units that this process was started for. Its exit status is the only answer."""

    def __init__(self, units: range) -> None:
        super().__init__(units)
        self._failed: int | None = None
        atexit.register(self._refuse_success)

    def answer(self, *, done: bool) -> None:
        if not done:
            self._failed = self.unfinished
        super().answer(done=done)

    def _refuse_success(self) -> None:
        """After `break` or `sys.exit()` the status would be 0, which Allot takes for done."""
        unit = self._failed if self.unfinished is None else self.unfinished
        crashed = hasattr(sys, "last_value")  # Python has then chosen a status that is not 0
        if unit is None or crashed or os.getpid() != self.pid:
            return
        stopped = _stop.stop_was_heard()
        try:
            if not stopped:
                print(f"allot.queue: the loop was left before unit {unit} ended", file=sys.stderr)
            _progress.flush()
            _flush_output()
        finally:
            os._exit(_STOPPED_STATUS if stopped else 1)  # an exit handler has no other way


@functools.cache
def _assigned_units() -> _Source | None:
    """Return what Allot gives this process. All of its loops share that."""
    if os.environ.get("ALLOT_PERSISTENT") == "1":
        return _PersistentSource()
    if first := os.environ.get("ALLOT_UNIT"):
        count = int(os.environ.get("ALLOT_UNITS") or 1)  # above 1 for a worker with a share
        return _OneRunSource(range(int(first), int(first) + count))
    return None


class _Queue:
    """Not an iterator: a second `for` over one would finish the unit that the first had left."""

    def __init__(self, source: _Source) -> None:
        self._source = source

    def __iter__(self) -> Iterator[int]:
        _refuse_pool(sys._getframe().f_back)
        source = self._source
        source.loops += 1
        this_loop = source.loops
        self._check_may_go_on(this_loop)
        if source.unfinished is not None:
            source.answer(done=False)
        # A loop that is left answers nothing: Allot would send another unit to an ending process.
        for unit in source.units:
            source.unfinished = unit
            yield unit
            self._check_may_go_on(this_loop)
            source.answer(done=True)

    def _check_may_go_on(self, loop: int) -> None:
        if os.getpid() != self._source.pid:
            raise RuntimeError("cannot take units in a forked child: end it with os._exit()")
        if loop != self._source.loops:
            raise RuntimeError("cannot take units in two loops at once: use one allot.queue()")
        if _stop.stop_was_heard():  # the body may have cut its unit short
            sys.exit(_STOPPED_STATUS)

    def __length_hint__(self) -> NoReturn:
        """`list`, `sorted` and `Pool.map` ask this first. They would finish units not yet run."""
        raise RuntimeError("cannot collect a queue's units: run each in the body of a for loop")


def _refuse_pool(reader: FrameType | None) -> None:
    """Raise if a pool asks for the units, directly or through generators."""
    while reader:
        if str(reader.f_globals.get("__name__")).startswith(_POOL_MODULES):
            raise RuntimeError("cannot hand a queue to a pool: run each unit in a for loop's body")
        reader = reader.f_back if reader.f_code.co_flags & _IS_GENERATOR else None


def _flush_output() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        if hasattr(stream, "flush") and not getattr(stream, "closed", False):
            stream.flush()  # type: ignore[union-attr]
    _c_flusher()()


@functools.cache
def _c_flusher() -> Callable[[], object]:
    """Return a function that writes out what extensions have printed through C's stdio."""
    try:
        import ctypes

        return functools.partial(ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush, None)
    except (ImportError, OSError, AttributeError):  # a static or cut-down Python
        return lambda: None
