"""Gymnasium's batch of infos, built a column at a time where the infos are alike.

MuJoCo gives up to a dozen NumPy numbers at every step. To pickle those one by one, and to add them
to the batch one by one, is slow, and the other processes are idle meanwhile.
"""

import contextlib
import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import VectorEnv

Info = dict[str, Any]

_NUMBERS = frozenset({bool, int, float, *(np.dtype(code).type for code in "?bhilqBHILQefd")})


class _Table(NamedTuple):
    """The infos of neighbouring environments, which hold numbers of the same names and types."""

    keys: tuple[str, ...]
    kinds: tuple[type, ...]
    records: bytes


Entry = tuple[int, Info | _Table]  # with the index of its first environment


def condense(infos: list[tuple[int, Info]]) -> list[Entry]:
    """Replace each run of infos that are alike with one table."""
    entries: list[Entry] = []
    for (_, keys, kinds), numbered in itertools.groupby(enumerate(infos), _likeness):
        run: list[Any] = [entry for _, entry in numbered]
        if len(run) > 1 and (record := _record_type(keys, kinds)):
            with contextlib.suppress(OverflowError):  # an integer beyond 64 bits
                records = np.array([tuple(info.values()) for _, info in run], record)
                run = [(run[0][0], _Table(keys, kinds, records.tobytes()))]
        entries += run
    return entries


def _likeness(
    numbered: tuple[int, tuple[int, Info]],
) -> tuple[int, tuple[str, ...], tuple[type, ...]]:
    position, (index, info) = numbered
    return index - position, tuple(info), tuple(map(type, info.values()))


@functools.lru_cache(maxsize=256)
def _record_type(keys: tuple[str, ...], kinds: tuple[type, ...]) -> np.dtype[Any] | None:
    # Gymnasium has rules of its own for "final_obs", and names its masks with an underscore.
    plain = all(type(key) is str and key != "final_obs" and key[:1] != "_" for key in keys)
    if keys and plain and _NUMBERS.issuperset(kinds):
        return np.dtype([("", kind) for kind in kinds])
    return None


def merge(entries: list[Entry], rows: range) -> Info:
    """Return what `VectorEnv._add_info` would make of the infos of the environments in `rows`."""
    batch: Info = {}
    add = _vector_of(len(rows))._add_info
    for index, entry in entries:
        row = index - rows.start
        if not isinstance(entry, _Table):
            add(batch, entry, row)
            continue
        records = np.frombuffer(entry.records, _record_type(entry.keys, entry.kinds))
        for key, kind, field in zip(
            entry.keys, entry.kinds, records.dtype.names or (), strict=True
        ):
            values = records[field]
            if key not in batch:
                add(batch, {key: kind(values[0])}, row)  # Gymnasium chooses the column's type
            column = batch[key]
            if type(column) is np.ndarray and column.ndim == 1 and column.dtype == values.dtype:
                column[row : row + len(values)] = values
                batch[f"_{key}"][row : row + len(values)] = True
            else:  # an earlier environment gave this name another type
                for each, value in enumerate(values, row):
                    add(batch, {key: kind(value)}, each)
    return batch


@functools.cache
def _vector_of(size: int) -> VectorEnv[Any, Any, Any]:
    vector: VectorEnv[Any, Any, Any] = VectorEnv()
    vector.num_envs = size
    return vector
