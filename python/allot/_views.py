"""Arrays that are views, such as `self.position = self.state[:2]`.

Pickle would give each its own compact copy. A change to one would then no longer show in the
other, and NumPy would add its numbers in another order.
"""

import contextlib
import ctypes
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class _Span(NamedTuple):
    """The addresses that an array covers."""

    low: int
    high: int
    array: NDArray[Any]
    owner: object  # what is pickled: the array itself, a tensor, or a stand-in for a field


class Reduced:
    """Unpickles as the result of a call."""

    def __init__(self, *reduction: Any) -> None:
        self.reduction = reduction

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reduction


class Views:
    """Notes the arrays in a first pass of pickling, and rebuilds the views in a second."""

    def __init__(self) -> None:
        self._arrays: list[tuple[NDArray[Any], object]] = []
        self._reductions: dict[int, Any] = {}  # by id; None for a view that cannot be rebuilt

    def reduce(self, value: Any) -> Any:
        """Return how to pickle a value, or None to leave that to its class."""
        if id(value) in self._reductions:
            if self._reductions[id(value)] is None:
                raise TypeError("it shares memory with another array, which a copy would not")
            return self._reductions[id(value)]
        kind, torch = type(value), sys.modules.get("torch")
        if issubclass(kind, np.ndarray):
            self._arrays.append((np.asarray(value), value))
        elif torch and kind is torch.Tensor:
            with contextlib.suppress(TypeError, RuntimeError):  # on a GPU, or of no NumPy type
                self._arrays.append((value.detach().numpy(), value))
        elif torch and kind is torch.nn.Parameter:
            # It is pickled as a new tensor, which the second pass must meet again.
            return self._reductions.setdefault(id(value), value.__reduce_ex__(4))
        return None

    def find(self, fields: Iterable[tuple[NDArray[Any], object]]) -> bool:
        """Tell whether there are views, and so whether a second pass is needed.

        `fields` are the arrays of a C library's objects. Each has an object that unpickles as it.
        """
        fixed = _spans(fields)
        is_field = {id(span.owner) for span in fixed}
        known = len(self._reductions)
        for cluster in _clusters(_spans(self._arrays) + fixed):
            views = [span for span in cluster if id(span.owner) not in is_field]
            if not views or (len(cluster) == 1 and not _is_strided(views[0])):
                continue
            if around := [span for span in cluster if id(span.owner) in is_field]:
                start, _, _, memory = max(around, key=lambda span: span.high - span.low)
            else:
                start, stop = cluster[0].low, max(span.high for span in cluster)
                memory = np.frombuffer(bytearray(ctypes.string_at(start, stop - start)), np.uint8)
            for _, _, view, owner in views:
                place = view.shape, view.dtype, memory, view.ctypes.data - start, view.strides
                self._reductions[id(owner)] = _rebuild(owner, Reduced(np.ndarray, place))
        return len(self._reductions) > known


def _is_strided(span: _Span) -> bool:
    return type(span.owner) is np.ndarray and not span.array.flags.forc


def _rebuild(owner: Any, view: Reduced) -> Any:
    if type(owner) is np.ndarray:
        return view.reduction
    torch = sys.modules.get("torch")
    if torch and type(owner) is torch.Tensor and not owner.requires_grad:
        return torch.from_numpy, (view,)
    return None


def _spans(arrays: Iterable[tuple[NDArray[Any], object]]) -> list[_Span]:
    spans = []
    for array, owner in arrays:
        if array.size and not array.dtype.hasobject:
            reach = [
                (size - 1) * step for size, step in zip(array.shape, array.strides, strict=True)
            ]
            low = array.ctypes.data + sum(step for step in reach if step < 0)
            spans.append(_Span(low, low + sum(map(abs, reach)) + array.itemsize, array, owner))
    return spans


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
