"""Finds the app's own classes, globals and constants in a process that loads a state.

A copy of one would be wrong in silence: `isinstance`, `is` and the comparison of enums would fail,
and a function would not see a global change.
"""

import contextlib
import dis
import functools
import gc
import inspect
import itertools
import operator
import sys
import types
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

_LIBRARIES = ("allot", "builtins", "gymnasium", "stable_baselines3", "typing")
_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME")
_LONGEST_TABLE = 1000  # a longer tuple or dict is data, and is not searched for constants


def is_importable(definition: type | types.FunctionType) -> bool:
    module = definition.__module__
    return module == "builtins" or (
        module != "__main__" and _look_up(module, definition.__qualname__) is definition
    )


def _look_up(module: str, name: str) -> Any:
    try:
        return operator.attrgetter(name)(sys.modules[module])
    except (KeyError, AttributeError):
        return None


def is_compiled(kind: type) -> bool:
    """Tell whether a class's objects hold more than their attributes."""
    return inspect.isbuiltin(kind.__new__) and kind.__new__ is not object.__new__


def slots(kind: type) -> dict[str, Any]:
    members = (item for base in kind.__mro__ for item in vars(base).items())
    return {name: member for name, member in members if inspect.ismemberdescriptor(member)}


def attributes(value: object) -> dict[str, Any]:
    """Return an object's own attributes, those in `__slots__` too."""
    found = dict(getattr(value, "__dict__", {}))
    for name, slot in slots(type(value)).items():
        with contextlib.suppress(AttributeError):  # it has no value yet
            found[name] = slot.__get__(value)
    return found


def used_globals(function: types.FunctionType) -> dict[str, Any]:
    scope = function.__globals__
    return {name: scope[name] for name in _global_names(function.__code__) if name in scope}


@functools.cache
def _global_names(code: types.CodeType) -> list[str]:
    loads = (step for step in dis.get_instructions(code) if step.opname in _GLOBAL_LOADS)
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return [*(step.argval for step in loads), *itertools.chain(*map(_global_names, inner))]


def constants(layers: Sequence[object]) -> dict[str, object]:
    """Return, by name, what the layers' own code can compare by identity.

    Those are the functions and plain objects that it reaches through globals and class
    attributes, such as `WALL = Tile()`.
    """
    classes = [kind for layer in layers for kind in type(layer).__mro__]
    modules = {kind.__module__ for kind in classes}
    modules = {module for module in modules if module.partition(".")[0] not in _LIBRARIES}
    queue: deque[tuple[str, Any]] = deque((kind.__qualname__, kind) for kind in classes)
    found: dict[str, object] = {}
    searched = set()
    while queue:
        name, value = queue.popleft()
        kind: Any = type(value)
        if kind is types.FunctionType or (kind.__eq__ is object.__eq__ and not is_compiled(kind)):
            found.setdefault(name, value)
        if id(value) not in searched:
            searched.add(id(value))
            # Sorted, since a worker's copy of a class lists its attributes in another order.
            queue.extend(sorted(_named_parts(name, value, modules), key=operator.itemgetter(0)))
    return found


def _named_parts(name: str, value: Any, modules: set[str]) -> list[tuple[str, Any]]:
    kind = type(value)
    # Not lists, in which an object's place may depend on how many environments were built before.
    if kind in (tuple, dict) and len(value) <= _LONGEST_TABLE:
        items = value.items() if kind is dict else enumerate(value)
        return [(f"{name}[{key!r}]", part) for key, part in items if type(key) in (int, str)]
    if kind in (staticmethod, classmethod, property):
        return [(name, value.fget if kind is property else value.__func__)]
    if kind is types.FunctionType and value.__module__ in modules:
        return [(f"{value.__module__}.{key}", part) for key, part in used_globals(value).items()]
    if issubclass(kind, type) and getattr(value, "__module__", "") in modules:
        return [(f"{value.__qualname__}.{key}", part) for key, part in vars(value).items()]
    return []


def find_class(layers: Sequence[object], module: str, name: str) -> Any:
    """Return the class of that name, or None. A function may have made one for each environment."""

    def fits(value: Any) -> bool:
        is_class = issubclass(type(value), type)  # `isinstance` can run a proxy's code
        return (
            is_class and value.__qualname__ == name and getattr(value, "__module__", "") == module
        )

    return _look_up(module, name) or _nearest(layers, fits)


def find_globals(layers: Sequence[object], module: str, names: Sequence[str]) -> Any:
    """Return the globals for a function of a module, which uses these names, or None."""
    is_worker = "allot._worker" in sys.modules
    if module in sys.modules and not (is_worker and module == "__main__"):
        return vars(sys.modules[module])

    def fits(value: Any) -> bool:
        """A worker has no main module, only the globals that came with the app's functions."""
        scope = value.__globals__ if type(value) is types.FunctionType else {}
        return scope.get("__name__") == module and all(name in scope for name in names)

    function = _nearest(layers, fits)
    return function and function.__globals__


def _nearest(roots: Sequence[object], fits: Callable[[Any], bool]) -> Any:
    queue, seen = deque(roots), set(map(id, roots))
    while queue:
        if fits(value := queue.popleft()):
            return value
        for part in gc.get_referents(value):
            if id(part) not in seen and gc.is_tracked(part):
                seen.add(id(part))
                queue.append(part)
    return None
