"""How a batch of steps is laid out: one array, or column, for each part of the observation."""

import math
import mmap
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from gymnasium.vector.utils import concatenate, create_empty_array
from numpy.typing import DTypeLike, NDArray

Columns = list[NDArray[Any]]
Path = tuple[Any, ...]  # keys and indices that lead to one part of an observation

_FIXED_SIZE = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
_CACHE_LINE = 64


class Layout:
    """The columns are the observation's fixed-size parts, then reward, terminated and truncated.

    Parts of no fixed size (text, graphs, sequences) are "loose" and travel as Python objects.
    """

    def __init__(self, space: Space[Any], reward_type: DTypeLike) -> None:
        self._space = space
        leaves = list(_leaves(space, ()))
        fixed = [(path, leaf) for path, leaf in leaves if isinstance(leaf, _FIXED_SIZE)]
        self.fixed_paths = [path for path, _ in fixed]
        self.loose_paths = [path for path, leaf in leaves if not isinstance(leaf, _FIXED_SIZE)]
        self._formats: list[tuple[tuple[int, ...], np.dtype[Any]]] = [
            *((leaf.shape or (), np.dtype(leaf.dtype)) for _, leaf in fixed),
            *(((), np.dtype(kind)) for kind in (reward_type, bool, bool)),
        ]

    def allocate(self, rows: int) -> Columns:
        return [np.empty((rows, *shape), dtype) for shape, dtype in self._formats]

    def size(self, runs: Sequence[range]) -> int:
        """Return the bytes that `place` needs."""
        return sum(_padded(len(run), *each) for run in runs for each in self._formats)

    def place(self, runs: Sequence[range], memory: mmap.mmap) -> list[Columns]:
        """Return columns for each run of environments, in memory that another process maps too."""
        placed: list[Columns] = []
        offset = 0
        for run in runs:
            placed.append([])
            for shape, dtype in self._formats:
                placed[-1].append(np.ndarray((len(run), *shape), dtype, memory, offset))
                offset += _padded(len(run), shape, dtype)
        return placed

    def assemble(self, columns: Columns, loose: Sequence[list[Any]]) -> Any:
        """Return the batch of observations, nested as its space is."""
        return _assemble(self._space, iter(columns), iter(loose))


def select(observations: list[Any], path: Path) -> list[Any]:
    """Return the same part of each observation."""
    for key in path:
        observations = [observation[key] for observation in observations]
    return observations


def _padded(rows: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    return math.ceil(rows * math.prod(shape) * dtype.itemsize / _CACHE_LINE) * _CACHE_LINE


def _leaves(space: Space[Any], path: Path) -> Iterator[tuple[Path, Space[Any]]]:
    if isinstance(space, spaces.Dict):
        for key, part in space.spaces.items():
            yield from _leaves(part, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space.spaces):
            yield from _leaves(part, (*path, index))
    else:
        yield path, space


def _assemble(space: Space[Any], fixed: Iterator[Any], loose: Iterator[list[Any]]) -> Any:
    if isinstance(space, _FIXED_SIZE):
        return next(fixed)
    if isinstance(space, spaces.Dict):
        return {key: _assemble(part, fixed, loose) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_assemble(part, fixed, loose) for part in space.spaces)
    items = deepcopy(next(loose))
    return concatenate(space, items, create_empty_array(space, len(items)))
