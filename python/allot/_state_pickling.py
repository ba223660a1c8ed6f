"""Pickling for a state that another interpreter loads into objects of its own.

A pickle refers to things outside itself with tuples, which are part of the stored format:

- ("live", N): the Nth of the objects that exist on both sides.
- ("bytes", N): the Nth of the long byte strings, which are stored beside the pickle.
- ("constant", name, copy): one of `_definitions.constants`.
- ("class", module, name, copy): a class that cannot be imported, such as one of the main module.
- ("globals", module, names, copy): the globals of a function that cannot be imported.

A copy is a pickle, or None. It is used only if the loading side has no such thing of its own.
"""

import contextlib
import importlib
import inspect
import io
import pickle
import sys
import types
import weakref
from collections.abc import Sequence
from typing import Any

import cloudpickle
from gymnasium.utils import EzPickle

from . import _definitions, _mujoco, _views

_PROTOCOL = 5
_LONG = 4096  # bytes


class Dumper:
    """Pickles one value. After a failure, `culprit` is the object that caused it."""

    def __init__(self, live: Sequence[object]) -> None:
        self._live = live
        self.culprit: object = None

    def dump(self, value: Any) -> dict[str, Any]:
        views = _views.Views()
        pickler = self._attempt(value, views)
        fields = (field for each in pickler.structures for field in _mujoco.arrays(each))
        if views.find(fields):
            pickler = self._attempt(value, views)
        return {
            "pickle": pickler.file.getvalue(),
            "bytes": pickler.strings,
            "buffers": pickler.buffers,
            "bytecode": pickler.bytecode,
        }

    def _attempt(self, value: Any, views: _views.Views) -> "_Pickler":
        pickler = _Pickler(self._live, views)
        try:
            pickler.dump(value)
        except Exception:
            self.culprit = pickler.latest
            raise
        return pickler


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, live: Sequence[object], views: _views.Views) -> None:
        self.file = io.BytesIO()
        self.strings: list[bytes] = []
        self.buffers: list[bytes] = []
        self.structures: list[object] = []
        self.bytecode: str | None = None  # the kind of Python that can load the functions in it
        self.latest: object = None
        self._references: dict[int, Any] = {id(each): ("live", n) for n, each in enumerate(live)}
        self._constants = {id(each): name for name, each in _definitions.constants(live).items()}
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
        elif isinstance(value, type) and not _definitions.is_importable(value):
            name = value.__module__, value.__qualname__
            self._references[id(value)] = "class", *name, self._copy(value)
        elif id(value) in self._constants:
            self._references[id(value)] = "constant", self._constants[id(value)], self._copy(value)
        elif type(value) is _Globals:
            return self._refer_to_globals(value.function)
        return self._references.get(id(value))

    def _refer_to_globals(self, function: types.FunctionType) -> Any:
        module, used = function.__globals__.get("__name__"), _definitions.used_globals(function)
        imported = module != "__main__" and module in sys.modules
        return "globals", module, list(used), None if imported else self._copy(used)

    def _copy(self, value: object) -> bytes | None:
        with contextlib.suppress(Exception):
            copy: bytes = cloudpickle.dumps(value)
            self.bytecode = sys.implementation.cache_tag
            return copy
        return None

    def reducer_override(self, value: Any) -> Any:
        self.latest, kind = value, type(value)
        if (reduction := self._views.reduce(value)) is not None:
            return reduction
        if kind is types.FunctionType and not _definitions.is_importable(value):
            self.bytecode = sys.implementation.cache_tag
            return _reduce_function(value)
        if kind is types.CellType:  # made empty first, as a function may be in its own closure
            with contextlib.suppress(ValueError):
                return kind, (), (None, {"cell_contents": value.cell_contents})
            return kind, ()
        if _mujoco.is_structure(kind):
            self.structures.append(value)
        elif issubclass(kind, EzPickle):
            raise TypeError("EzPickle would build a new one")
        elif _cleans_up(kind) and not _pickles_itself(kind):
            raise TypeError("it owns something outside Python, which a copy would not have")
        return _mujoco.reduce(value, self.structures) or super().reducer_override(value)


class _Globals:
    """Stands for a function's globals."""

    def __init__(self, function: types.FunctionType) -> None:
        self.function = function


def _reduce_function(function: types.FunctionType) -> Any:
    """Keep a function's closure, which may be state, but leave out the globals."""
    arguments = function.__code__, _Globals(function), function.__name__, None, function.__closure__
    names = ("__module__", "__qualname__", "__defaults__", "__kwdefaults__", "__dict__")
    return types.FunctionType, arguments, (None, {name: getattr(function, name) for name in names})


def _cleans_up(kind: type) -> bool:
    return kind is weakref.finalize or inspect.isfunction(getattr(kind, "__del__", None))


def _pickles_itself(kind: type) -> bool:
    hooks = ("__getstate__", "__reduce__", "__reduce_ex__")
    return any(getattr(kind, hook, None) is not getattr(object, hook, None) for hook in hooks)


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
        self._live, self._strings = live, dumped["bytes"]
        self._constants = _definitions.constants(live)
        self._classes: dict[tuple[str, str], type] = {}

    def persistent_load(self, reference: Any) -> Any:
        match reference:
            case "live", number:
                return self._live[number]
            case "bytes", number:
                return self._strings[number]
            case "constant", name, copy:
                if name not in self._constants:
                    self._constants[name] = _load_copy(copy, name)
                return self._constants[name]
            case "class", module, name, copy:
                if (module, name) not in self._classes:
                    own = _definitions.find_class(self._live, module, name)
                    self._classes[module, name] = own or _load_copy(copy, f"{module}.{name}")
                return self._classes[module, name]
            case "globals", module, names, copy:
                if own := _definitions.find_globals(self._live, module, names):
                    return own
                if copy is None and module != "__main__":
                    return vars(importlib.import_module(module))
                return _load_copy(copy, f"globals of {module}") | {"__name__": module}
        raise pickle.UnpicklingError(f"it holds an unknown reference, {reference[0]!r}")


def _load_copy(copy: bytes | None, name: str) -> Any:
    if copy is None:
        raise LookupError(f"this process has no {name}")
    return pickle.loads(copy)
