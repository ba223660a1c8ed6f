"""Arrays that share memory, such as `self.position = self.state[:2]`.

Pickle would give each its own copy, and a change to one would no longer show in the other.
"""

import contextlib
import ctypes
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class _Field:
    """Unpickles as an attribute of another object."""

    def __init__(self, owner: object, name: str) -> None:
        self._place = owner, name

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, self._place


class _Span(NamedTuple):
    """The addresses that an array covers."""

    low: int
    high: int
    array: NDArray[Any]
    field: _Field | None


def reductions(arrays: Sequence[NDArray[Any]], structures: Sequence[object]) -> dict[int, Any]:
    """Return, by id, how to pickle each of the arrays that shares memory.

    `structures` are objects of a C library, such as MuJoCo's MjData, whose attributes are arrays.
    """
    spans = [_span(array, None) for array in arrays if array.size and not array.dtype.hasobject]
    for structure in structures:
        spans += (_span(array, _Field(structure, name)) for name, array in _arrays(structure))
    found = {}
    for cluster in _clusters(spans):
        views = [span for span in cluster if not span.field]
        if not views or len(cluster) == 1:
            continue
        memory: object
        if fields := [span for span in cluster if span.field]:
            whole = max(fields, key=lambda span: span.high - span.low)
            start, memory = whole.low, whole.field
        else:
            start, stop = cluster[0].low, max(span.high for span in cluster)
            memory = np.frombuffer(bytearray(ctypes.string_at(start, stop - start)), np.uint8)
        for _, _, view, _ in views:
            arguments = view.shape, view.dtype, memory, view.ctypes.data - start, view.strides
            found[id(view)] = np.ndarray, arguments
    return found


def _arrays(structure: object) -> Iterator[tuple[str, NDArray[Any]]]:
    for name in dir(structure):
        with contextlib.suppress(Exception):  # a field that this model does not have
            if isinstance(value := getattr(structure, name), np.ndarray) and value.size:
                yield name, value


def _span(array: NDArray[Any], field: _Field | None) -> _Span:
    reach = [(size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)]
    low = array.ctypes.data + sum(step for step in reach if step < 0)
    return _Span(low, low + sum(map(abs, reach)) + array.itemsize, array, field)


def _clusters(spans: list[_Span]) -> list[list[_Span]]:
    """Put spans that overlap, directly or through others, in one list."""
    clusters: list[list[_Span]] = []
    high = 0
    for span in sorted(spans, key=lambda span: span.low):
        if span.low >= high:
            clusters.append([])
        clusters[-1].append(span)
        high = max(high, span.high)
    return clusters
