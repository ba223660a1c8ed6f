"""Environments packed into processes: the core of `allot.vector` and `allot.sb3`."""

import contextlib
import itertools
import operator
import sys
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import cloudpickle

from . import _probe, _registry, _sizing, _system
from ._errors import WorkerError, _count
from ._layout import Columns, Layout
from ._pickling import dump_request
from ._process import Worker, collect, dismiss, encode, encode_advance
from ._shard import Description, EnvFn, Shard


def split(envs: int, processes: int) -> list[range]:
    """Divide environments evenly. The first, the parent's share, is never a larger one."""
    edges = [envs * index // processes for index in range(processes + 1)]
    return [range(start, stop) for start, stop in itertools.pairwise(edges)]


class Pack:
    """Builds each environment in the process that keeps it, and runs them in lock step."""

    def __init__(
        self,
        env_fns: Iterable[EnvFn],
        new_shard: Callable[[int], Shard],
        processes: int | None,
        workers: int | None,
    ) -> None:
        functions = list(env_fns)
        _check(functions, processes, workers)
        self.size = len(functions)
        self._local = new_shard(0)
        self._workers: list[Worker] = []
        self._closed = False
        self._dismiss = weakref.finalize(self, dismiss, self._workers)  # also runs at exit
        with self.closed_on_error():
            count, with_parent = workers or processes or 0, workers is None
            if not count:
                count = self._choose(functions)
                with_parent = count == 1 or _sizing.workers_include_parent()
            shares = split(self.size, min(count, self.size))
            self.shares = [len(share) for share in shares]
            self._local_size = len(shares.pop(0)) if with_parent else 0
            self.descriptions = self._build(functions, new_shard, shares)

    @contextlib.contextmanager
    def closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _choose(self, env_fns: list[EnvFn]) -> int:
        limit = min(_sizing.workers(), self.size)
        if limit == 1:
            return 1
        if not (obstacle := _obstacle(env_fns)):
            self._resize(1)
            self._workers[0].send(encode("probe", dump_request(env_fns[0])))
            (answer,) = collect(self._workers)
            if not isinstance(answer, str):
                return _probe.worthwhile_processes(answer, self.size, limit)
            obstacle = answer
        message = f"all {self.size} environments stay in one process: {obstacle}"
        warnings.warn(message, RuntimeWarning, stacklevel=4)
        return 1

    def _resize(self, count: int) -> None:
        if not count:
            dismiss(self._workers)
            return
        known = len(self._workers)
        self._workers.extend(Worker() for _ in range(known, count))
        request = encode("prepare", sys.argv, _registry.export())
        for worker in self._workers[known:]:
            worker.send(request)
        collect(self._workers[known:])

    def _build(
        self, env_fns: list[EnvFn], new_shard: Callable[[int], Shard], shares: list[range]
    ) -> list[Description]:
        if shares and (obstacle := _obstacle(env_fns[self._local_size :])):
            raise WorkerError(f"cannot start workers: {obstacle}")
        self._resize(len(shares))
        for worker, rows in zip(self._workers, shares, strict=True):
            worker.rows = rows
            worker.send(encode("build", new_shard(rows.start), env_fns[rows.start : rows.stop]))
        local = self._local.build(env_fns[: self._local_size])
        return list(itertools.chain(local, *collect(self._workers)))

    def share(self, layout: Layout) -> None:
        """Set up the memory through which results travel. Call it once, before `advance`."""
        self._layout = layout
        self._shared = [worker.share(layout) for worker in self._workers]
        collect(self._workers)

    def advance(self, method: str, items: Sequence[Any], out: Columns) -> tuple[Any, list[Any]]:
        """Reset or step with one item for each environment. Return observations and infos."""
        self._check_open()
        if len(items) != self.size:
            raise ValueError(
                f"cannot {method} {_count(self.size, 'environment')} "
                f"with {_count(len(items), 'value')}: give one for each"
            )
        if self._workers:
            infos, loose = self._advance_all(method, items, out)
        else:
            infos, loose = self._local.advance(method, items, self._layout, out)
        return self._layout.assemble(out, loose), infos

    def _advance_all(
        self, method: str, items: Sequence[Any], out: Columns
    ) -> tuple[list[Any], list[list[Any]]]:
        for worker in self._workers:
            worker.send(encode_advance(method, items[worker.rows.start : worker.rows.stop]))
        answers = []
        if own := self._local_size:
            rows = [column[:own] for column in out]
            answers.append(self._local.advance(method, items[:own], self._layout, rows))
        answers += collect(self._workers)
        for worker, shared in zip(self._workers, self._shared, strict=True):
            for column, part in zip(out, shared, strict=True):
                column[worker.rows.start : worker.rows.stop] = part
        infos, loose = zip(*answers, strict=True)
        return _join(infos), [_join(parts) for parts in zip(*loose, strict=True)]

    def apply(self, function: Callable[..., Any], calls: Iterable[tuple[int, Any]]) -> list[Any]:
        """Return `function(env, *arguments)` for each pair of index and arguments, in order."""
        self._check_open()
        calls = [(range(self.size)[index], args) for index, args in calls]
        asked = []
        for worker in self._workers:
            if share := [call for call in calls if call[0] in worker.rows]:
                worker.send(encode("apply", function, share))
                asked.append(worker)
        own = range(self._local_size)
        local = self._local.apply(function, [call for call in calls if call[0] in own])
        results: dict[int, Any] = dict.fromkeys(own, iter(local))
        for worker, answer in zip(asked, collect(asked), strict=True):
            results.update(dict.fromkeys(worker.rows, iter(answer)))
        return [next(results[index]) for index, _ in calls]

    def apply_to_all(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        return self.apply(function, ((index, args) for index in range(self.size)))

    def _check_open(self) -> None:
        if self._closed:
            raise ValueError("cannot use a vector environment after close()")

    def close(self) -> None:
        self._closed = True
        self._shared = []
        try:
            self._dismiss()
        finally:
            self._local.close()


def _join(lists: Iterable[list[Any]]) -> list[Any]:
    return list(itertools.chain.from_iterable(lists))


def _obstacle(env_fns: list[EnvFn]) -> str | None:
    try:
        cloudpickle.dumps(env_fns)
    except Exception as error:  # an object's own hook may raise anything
        return (
            f"an environment's function cannot be pickled ({error}); "
            "create locks, files and connections inside it"
        )
    return _system.obstacle()


def _check(env_fns: list[EnvFn], processes: int | None, workers: int | None) -> None:
    if not env_fns:
        raise ValueError("cannot make a vector of no environments: give at least one function")
    for index, env_fn in enumerate(env_fns):
        if not callable(env_fn):
            raise TypeError(
                f"cannot build environment {index}: {type(env_fn).__name__} is not callable; "
                "give functions, such as `lambda: gymnasium.make(...)`"
            )
    if processes is not None and workers is not None:
        raise ValueError("cannot take both processes and workers: give one of them")
    for name, count in (("processes", processes), ("workers", workers)):
        if count is not None and operator.index(count) < 1:
            raise ValueError(f"cannot use {name}={count}: give 1 or more")
