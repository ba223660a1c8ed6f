"""Names the object that made pickling fail. Pickle's own message gives only its type."""

import contextlib
import functools
import inspect
import types
from collections import deque
from collections.abc import Iterator, Mapping

from . import _definitions


def blame(roots: Mapping[str, object], culprit: object, error: Exception) -> str:
    """Say by which names `culprit` is reached from one of the named `roots`, and what it raised."""
    module = getattr(type(culprit), "__module__", "builtins")  # SWIG's classes have none
    kind = f"{module}.{type(culprit).__qualname__}".removeprefix("builtins.")
    return f"{_path(roots, culprit) or 'a part of it'} is a {kind} ({error})"


def _path(roots: Mapping[str, object], target: object) -> str | None:
    queue, seen = deque(roots.items()), {}
    while queue:
        path, value = queue.popleft()
        if value is target:
            return path
        if id(value) not in seen and not isinstance(value, types.ModuleType):
            seen[id(value)] = value
            queue.extend((path + step, part) for step, part in _parts(value))
    return None


def _parts(value: object) -> Iterator[tuple[str, object]]:
    """Yield what a value holds, each with the text that leads to it."""
    named = dict(getattr(value, "__dict__", {}))
    if isinstance(value, dict):
        yield from ((f"[{key!r}]", part) for key, part in value.items())
    elif isinstance(value, list | tuple | deque | set | frozenset):
        yield from ((f"[{index}]", part) for index, part in enumerate(value))
    elif isinstance(value, functools.partial):
        named |= {"func": value.func, "args": value.args, **value.keywords}
    elif isinstance(value, types.MethodType | types.BuiltinMethodType):
        named |= {"__self__": value.__self__}
    elif isinstance(value, types.FunctionType):
        named |= _definitions.used_globals(value)
        with contextlib.suppress(ValueError):  # a variable that has no value yet
            named |= inspect.getclosurevars(value).nonlocals
        parameters = inspect.signature(value, follow_wrapped=False).parameters
        named |= {name: parameter.default for name, parameter in parameters.items()}
    elif isinstance(value, type):
        yield from (("", base) for base in value.__bases__)
    else:
        named |= _definitions.attributes(value)
        yield "", type(value)
    yield from ((f".{name}", part) for name, part in named.items())
