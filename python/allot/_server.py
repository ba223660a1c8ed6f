"""A worker's side of the conversation: one answer for each request."""

import contextlib
import pickle
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _probe, _registry, _system
from ._layout import Layout
from ._pickling import dump_answer, load_request
from ._shard import Answer, Description, EnvFn, Shard
from ._snapshot import Snapshot


class Failure(NamedTuple):
    """The answer to a request that raised."""

    traceback: str
    pickled_error: bytes  # empty if it cannot be pickled


class Server:
    """Each method but `serve` is a request."""

    def __init__(self) -> None:
        self._shard = Shard()

    def serve(self, channel: _system.Channel) -> None:
        """Answer requests until the parent hangs up."""
        with contextlib.closing(self), contextlib.suppress(EOFError, OSError):
            while True:
                channel.send_bytes(self._answer(channel.recv_bytes()))

    def _answer(self, request: bytes) -> bytes:
        try:
            method, args = load_request(request)
            return dump_answer(getattr(self, method)(*args))
        except Exception as error:  # the parent raises it again
            pickled = b""
            with contextlib.suppress(Exception):
                pickled = dump_answer(error)
            return pickle.dumps(Failure(traceback.format_exc(), pickled))

    def prepare(self, argv: list[str], registrations: list[bytes]) -> None:
        sys.argv[:] = argv
        _registry.adopt(registrations)

    def probe(self, pickled_env_fns: bytes) -> float | str:
        """Return what the first environment's step costs, or why a function is of no use here."""
        try:
            env_fns = load_request(pickled_env_fns)
        except Exception as error:  # such as a module that the app loaded by its path
            return f"a worker cannot load an environment's function ({error})"
        return _probe.step_seconds(env_fns[0])

    def build(
        self, shard: Shard, runs: list[range], env_fns: dict[int, EnvFn]
    ) -> dict[int, Description]:
        self._shard, self._runs = shard, runs
        return shard.build(runs, env_fns)

    def share(self, layout: Layout, key: str) -> None:
        self._layout = layout
        self._columns = layout.place(self._runs, _system.map_memory(key, layout.size(self._runs)))

    def advance(self, method: str, group: int, items: Sequence[Any]) -> Answer:
        return self._shard.advance(method, group, items, self._layout, self._columns[group])

    def advance_array(
        self, method: str, group: int, shape: tuple[int, ...], dtype: str, data: bytes
    ) -> Answer:
        items: Any = np.ndarray(shape, dtype, bytearray(data))  # an environment may write to it
        return self.advance(method, group, items)

    def capture(self) -> dict[int, Snapshot]:
        return self._shard.capture()

    def load(self, snapshots: dict[int, Snapshot]) -> None:
        self._shard.load(snapshots)

    def restore(self) -> bool:
        return self._shard.restore()

    def apply(self, function: Callable[..., Any], calls: Sequence[tuple[int, Any]]) -> list[Any]:
        return self._shard.apply(function, calls)

    def close(self) -> None:
        self._shard.close()
