"""Environments packed into processes: the core of `allot.vector` and `allot.sb3`."""

import contextlib
import itertools
import operator
import sys
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from . import _probe, _process, _registry, _sizing
from ._errors import StateError, WorkerError, _count
from ._layout import Columns, Layout
from ._pickling import dump_request
from ._placement import Share, check_arguments, obstacle, place, split
from ._process import Worker, collect, dismiss, encode, encode_advance
from ._shard import Answer, Description, EnvFn, Shard
from ._snapshot import Snapshot


class _Part(NamedTuple):
    """What one worker holds of one group."""

    worker: Worker
    rows: slice  # within the group
    columns: Columns  # in shared memory


class Pack:
    """Builds each environment in the process that keeps it, and runs them a group at a time.

    Every process that holds environments has a run of each group, so all work on the same group.
    """

    def __init__(
        self,
        env_fns: Iterable[EnvFn],
        new_shard: Callable[[], Shard],
        processes: int | None,
        workers: int | None,
        groups: int = 1,
    ) -> None:
        functions = list(env_fns)
        check_arguments(functions, processes, workers, groups)
        self.size = len(functions)
        self.groups = split(self.size, groups)
        self._local = new_shard()
        self._workers: list[Worker] = []
        self._begun: dict[int, tuple[Columns, list[Answer]]] = {}  # by group, with our own answer
        self._unfinished: set[int] = set()  # groups in which only some may have made the last step
        self._closed = False
        self._dismiss = weakref.finalize(self, dismiss, self._workers)  # also runs at exit
        with self.closed_on_error():
            count, with_parent = workers or processes or 0, workers is None
            if not count:
                planned, with_parent = _sizing.workers(), _sizing.workers_include_parent()
                if groups > 1 and not with_parent:  # then even one worker beside us is of use
                    planned, with_parent = planned + 1, True
                count = self._choose(functions, min(planned, self.size))
                with_parent = with_parent or count == 1
            self._local_runs, shares = place(self.groups, count, with_parent)
            self.shares = [sum(map(len, runs)) for runs in (self._local_runs, *shares) if runs]
            self.descriptions = self._build(functions, new_shard, shares)

    @contextlib.contextmanager
    def closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _choose(self, env_fns: list[EnvFn], limit: int) -> int:
        if limit == 1:
            return 1
        answer = obstacle(dict(enumerate(env_fns))) or self._time_a_step(env_fns)
        if not isinstance(answer, str):
            return _probe.worthwhile_processes(answer, self.size, limit)
        message = f"all {self.size} environments stay in one process: {answer}"
        warnings.warn(message, RuntimeWarning, stacklevel=4)
        return 1

    def _time_a_step(self, env_fns: list[EnvFn]) -> float | str:
        """Return the seconds that a step takes in a worker, or why no worker is of use."""
        try:
            self._resize(1)
        except OSError as error:
            return f"cannot start a worker ({error})"
        self._workers[0].send(encode("probe", dump_request(env_fns)))
        answer: float | str = self._workers[0].receive()
        return answer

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
        self, env_fns: list[EnvFn], new_shard: Callable[[], Shard], shares: list[Share]
    ) -> list[Description]:
        if shares and (reason := obstacle(_select(env_fns, _join(shares)))):
            raise WorkerError(f"cannot start workers: {reason}")
        self._resize(len(shares))
        for worker, runs in zip(self._workers, shares, strict=True):
            worker.runs = runs
            worker.send(encode("build", new_shard(), runs, _select(env_fns, runs)))
        local = self._local.build(self._local_runs, _select(env_fns, self._local_runs))
        return _in_order([local, *collect(self._workers)])

    def share(self, layout: Layout) -> None:
        """Set up the memory through which results travel. Call it once, before `advance`."""
        self._layout = layout
        self._parts: list[list[_Part]] = [[] for _ in self.groups]
        for worker in self._workers:
            for group, run, columns, parts in zip(
                self.groups, worker.runs, worker.share(layout), self._parts, strict=True
            ):
                rows = slice(run.start - group.start, run.stop - group.start)
                parts.append(_Part(worker, rows, columns))
        collect(self._workers)

    def advance(self, method: str, items: Sequence[Any], out: Columns) -> tuple[Any, list[Any]]:
        """Reset or step with one item for each environment. Return observations and infos."""
        self._check_items(method, items, self.size)
        self._begun.clear()
        if len(self.groups) == 1:
            return self._assemble(out, self._finish(0, out, self._begin(method, 0, items, out)))
        begun = []
        for group, rows in enumerate(self.groups):
            part = [column[rows.start : rows.stop] for column in out]
            begun.append(
                (group, part, self._begin(method, group, items[rows.start : rows.stop], part))
            )
        return self._assemble(out, _join(itertools.starmap(self._finish, begun)))

    def begin_step(self, group: int, actions: Sequence[Any]) -> None:
        """Start a step of one group, and return without waiting for the workers."""
        self._check_items("step", actions, len(self.groups[group]))
        if group in self._begun:
            raise ValueError(f"cannot step group {group} again: call its step_wait() first")
        out = self._layout.allocate(len(actions))
        self._begun[group] = out, self._begin("step", group, actions, out)

    def finish_step(self, group: int) -> tuple[Columns, Any, list[Any]]:
        """Wait for a group's step. Return its columns, observations and infos."""
        self._check_open()
        if group not in self._begun:
            raise ValueError(f"cannot wait for group {group}: call its step_async() first")
        out, own = self._begun.pop(group)
        return out, *self._assemble(out, self._finish(group, out, own))

    def check_no_step_begun(self, action: str) -> None:
        if self._begun:
            raise ValueError(
                f"cannot {action} while group {min(self._begun)} steps: call its step_wait() first"
            )

    def _begin(self, method: str, group: int, items: Sequence[Any], out: Columns) -> list[Answer]:
        """Set the workers going, and do our own share. `items` and `out` cover just this group."""
        self._unfinished.add(group)
        for worker, rows, _ in self._parts[group]:
            worker.send(encode_advance(method, group, items[rows]), group)
        if not self._local_runs:
            return []
        if self._workers:
            own = len(self._local_runs[group])
            items, out = items[:own], [column[:own] for column in out]
        return [self._local.advance(method, group, items, self._layout, out)]

    def _finish(self, group: int, out: Columns, own: list[Answer]) -> list[Answer]:
        answers = own + collect(self._workers, group)
        for _, rows, shared in self._parts[group]:
            for column, part in zip(out, shared, strict=True):
                column[rows] = part
        self._unfinished.discard(group)
        return answers

    def _assemble(self, out: Columns, answers: list[Answer]) -> tuple[Any, list[Any]]:
        infos, loose = answers[0]
        for more_infos, more_loose in answers[1:]:
            infos += more_infos
            loose = list(map(operator.add, loose, more_loose))
        return self._layout.assemble(out, loose), infos

    def apply(self, function: Callable[..., Any], calls: Iterable[tuple[int, Any]]) -> list[Any]:
        """Return `function(env, *arguments)` for each pair of index and arguments, in order."""
        self._check_open()
        calls = [(range(self.size)[index], args) for index, args in calls]

        def within(runs: Share) -> list[tuple[int, Any]]:
            return [call for call in calls if any(call[0] in run for run in runs)]

        asked = []
        for worker in self._workers:
            if share := within(worker.runs):
                worker.send(encode("apply", function, share))
                asked.append(worker)
        local = self._local.apply(function, within(self._local_runs))
        results: dict[int, Any] = dict.fromkeys(_join(self._local_runs), iter(local))
        for worker, answer in zip(asked, collect(asked), strict=True):
            results.update(dict.fromkeys(_join(worker.runs), iter(answer)))
        return [next(results[index]) for index, _ in calls]

    def apply_to_all(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        return self.apply(function, ((index, args) for index in range(self.size)))

    def capture(self) -> list[Snapshot]:
        self._check_open()
        self.check_no_step_begun("get the state")
        if self._unfinished:
            raise StateError(
                "cannot capture the state: an exception cut the last step short, so only some "
                "environments have made it; keep the last checkpoint"
            )
        for worker in self._workers:
            worker.send(encode("capture"))
        return _in_order([self._local.capture(), *collect(self._workers)])

    def restore(self, snapshots: list[Snapshot]) -> Any:
        """Return the last observations, or None if the snapshots are from before a reset."""
        self._check_open()
        for worker in self._workers:
            worker.send(encode("load", _select(snapshots, worker.runs)))
        self._local.load(_select(snapshots, self._local_runs))
        collect(self._workers)  # so a state that any process refuses changes none
        self._begun.clear()
        self._unfinished = set(range(len(self.groups)))
        for worker in self._workers:
            worker.send(encode("restore"))
        observed = all([self._local.restore(), *collect(self._workers)])
        self._unfinished.clear()
        if not observed:
            return None
        return self.advance("observe", [None] * self.size, self._layout.allocate(self.size))[0]

    def _check_items(self, method: str, items: Sequence[Any], envs: int) -> None:
        self._check_open()
        if len(items) != envs:
            raise ValueError(
                f"cannot {method} {_count(envs, 'environment')} "
                f"with {_count(len(items), 'value')}: give one for each"
            )

    def _check_open(self) -> None:
        if self._closed:
            raise ValueError("cannot use a vector environment after close()")

    def close(self) -> None:
        self._closed = True
        self._parts = []
        with contextlib.ExitStack() as stack:
            stack.callback(self._local.close)
            stack.callback(self._dismiss)
            if self._begun:  # nothing went wrong, so these steps may take their time
                _process.let_steps_end(self._workers)


def _join(lists: Iterable[Iterable[Any]]) -> list[Any]:
    return list(itertools.chain.from_iterable(lists))


def _select(items: Sequence[Any], runs: Share) -> dict[int, Any]:
    return {index: items[index] for run in runs for index in run}


def _in_order(shares: list[dict[int, Any]]) -> list[Any]:
    merged = {index: item for share in shares for index, item in share.items()}
    return [merged[index] for index in range(len(merged))]
