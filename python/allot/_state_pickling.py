"""Pickling for a state that another interpreter loads into objects of its own.

A pickle refers to things outside itself with tuples, which are part of the stored format:

- ("live", N): the Nth of the objects that exist on both sides.
- ("bytes", N): the Nth of the long byte strings, which are stored beside the pickle.
- ("class", module, name, copy): a class that cannot be imported, such as one of the main module.
  The copy is its pickle, or None. It is used only if the loading side has no class of that name.
"""

import contextlib
import gc
import inspect
import io
import operator
import pickle
import sys
import types
from collections import deque
from collections.abc import Sequence
from typing import Any

import cloudpickle
import numpy as np
from gymnasium.utils import EzPickle

from . import _views

_PROTOCOL = 5
_LONG = 4096  # bytes


class Dumper:
    """Pickles one value. After a failure, `culprit` is the object that caused it."""

    def __init__(self, live: Sequence[object]) -> None:
        self._live = live
        self.culprit: object = None

    def dump(self, value: Any) -> dict[str, Any]:
        pickler = self._attempt(value, {})
        if views := _views.reductions(pickler.arrays, pickler.structures):
            pickler = self._attempt(value, views)
        return {
            "pickle": pickler.file.getvalue(),
            "bytes": pickler.strings,
            "buffers": pickler.buffers,
            "bytecode": pickler.bytecode,
        }

    def _attempt(self, value: Any, views: dict[int, Any]) -> "_Pickler":
        pickler = _Pickler(self._live, views)
        try:
            pickler.dump(value)
        except Exception:
            self.culprit = pickler.latest
            raise
        return pickler


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, live: Sequence[object], views: dict[int, Any]) -> None:
        self.file = io.BytesIO()
        self.strings: list[bytes] = []
        self.buffers: list[bytes] = []
        self.arrays: list[Any] = []
        self.structures: list[object] = []
        self.bytecode: str | None = None  # the kind of Python that can load the functions in it
        self.latest: object = None
        self._references: dict[int, Any] = {id(each): ("live", n) for n, each in enumerate(live)}
        self._views = views
        super().__init__(self.file, _PROTOCOL, self._keep_short_buffer)

    def _keep_short_buffer(self, buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _LONG:
            return True
        self.buffers.append(bytes(buffer.raw()))
        return False

    def persistent_id(self, value: Any) -> Any:
        if id(value) in self._references:
            return self._references[id(value)]
        if type(value) is bytes and len(value) >= _LONG:
            self._references[id(value)] = "bytes", len(self.strings)
            self.strings.append(value)
        elif isinstance(value, type) and not _is_importable(value):
            copy = None
            with contextlib.suppress(Exception):
                copy, self.bytecode = cloudpickle.dumps(value), sys.implementation.cache_tag
            self._references[id(value)] = "class", value.__module__, value.__qualname__, copy
        return self._references.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        self.latest, kind = value, type(value)
        if kind is np.ndarray:
            self.arrays.append(value)
            return self._views.get(id(value), NotImplemented)
        if kind is types.CodeType:
            self.bytecode = sys.implementation.cache_tag
        elif kind.__module__ == "mujoco._structs" and kind.__name__ in ("MjData", "MjModel"):
            self.structures.append(value)
        elif kind.__name__ == "MujocoRenderer":  # it opens its viewers again at the next frame
            return object.__new__, (kind,), vars(value) | {"viewer": None, "_viewers": {}}
        elif issubclass(kind, EzPickle):
            raise TypeError("EzPickle would build a new one")
        elif inspect.isfunction(getattr(kind, "__del__", None)) and not _pickles_itself(kind):
            raise TypeError("it has a __del__, so it owns something that a copy would not have")
        return super().reducer_override(value)


def _pickles_itself(kind: type) -> bool:
    hooks = ("__getstate__", "__reduce__", "__reduce_ex__")
    return any(getattr(kind, hook, None) is not getattr(object, hook, None) for hook in hooks)


def _is_importable(kind: type) -> bool:
    module = kind.__module__
    return module == "builtins" or (
        module != "__main__" and _look_up(module, kind.__qualname__) is kind
    )


def _look_up(module: str, name: str) -> Any:
    try:
        return operator.attrgetter(name)(sys.modules[module])
    except (KeyError, AttributeError):
        return None


def load(dumped: dict[str, Any], live: Sequence[object]) -> Any:
    """Return the value that a Dumper pickled."""
    if dumped["bytecode"] not in (None, sys.implementation.cache_tag):
        raise ValueError(
            f"it holds functions of {dumped['bytecode']}, and this is "
            f"{sys.implementation.cache_tag}; load it with the Python that saved it"
        )
    return _Unpickler(dumped, live).load()


class _Unpickler(pickle.Unpickler):
    def __init__(self, dumped: dict[str, Any], live: Sequence[object]) -> None:
        super().__init__(io.BytesIO(dumped["pickle"]), buffers=map(bytearray, dumped["buffers"]))
        self._tables = {"live": live, "bytes": dumped["bytes"]}
        self._classes: dict[tuple[str, str], type] = {}

    def persistent_load(self, reference: Any) -> Any:
        if reference[0] != "class":
            return self._tables[reference[0]][reference[1]]
        _, module, name, copy = reference
        if (module, name) not in self._classes:
            # With a copy, `isinstance` and comparisons of enums would fail in the app's own code.
            kind = _look_up(module, name) or _nearest_class(self._tables["live"], module, name)
            if not (kind or copy):
                raise LookupError(f"this process has no class {module}.{name}")
            self._classes[module, name] = kind or pickle.loads(copy)
        return self._classes[module, name]


def _nearest_class(roots: Sequence[object], module: str, name: str) -> type | None:
    """Find a class that no module lists. A function may have made one for each environment."""
    queue, seen = deque(roots), set(map(id, roots))
    while queue:
        value: Any = queue.popleft()
        is_class = issubclass(type(value), type)  # `isinstance` can run a proxy's code
        if is_class and (value.__qualname__, getattr(value, "__module__", "")) == (name, module):
            return value  # type: ignore[no-any-return]
        for part in gc.get_referents(value):
            if id(part) not in seen and gc.is_tracked(part):
                seen.add(id(part))
                queue.append(part)
    return None
