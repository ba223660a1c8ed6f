"""Pickling between the parent and its workers.

A class that a worker cannot import, such as one of the main module, goes there by value. It must
come back by reference: cloudpickle would overwrite the original's attributes with the copy's, and
tie its methods to a snapshot of the app's globals.
"""

import contextlib
import io
import pickle
from multiprocessing import connection
from typing import Any

import cloudpickle

from ._blame import blame
from ._errors import WorkerError

_originals: dict[int, type] = {}  # in a parent, by id
_copies: dict[type, int] = {}  # in a worker, with the original's id


class _RequestPickler(cloudpickle.Pickler):  # type: ignore[misc]
    sent: dict[int, tuple[type, str]]  # with its qualified name, which a copy would lack

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        if (
            reduced is not NotImplemented
            and isinstance(value, type)
            and value.__module__ != "builtins"
        ):
            _originals[id(value)] = value
            self.sent[id(value)] = value, value.__qualname__
        return reduced


class _TrialPickler(cloudpickle.Pickler):  # type: ignore[misc]
    latest: object = None

    def reducer_override(self, value: Any) -> Any:
        self.latest = value
        if isinstance(value, connection._ConnectionBase):  # it would arrive as a bare number
            raise TypeError("a connection works only in the process that opened it")
        return super().reducer_override(value)


class _RequestUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        try:
            return super().find_class(module, name)
        except (ImportError, AttributeError) as error:
            raise WorkerError(
                f"cannot import {module}.{name} in a worker: {error}; define it in the main "
                "module, or at the top level of a module that is on sys.path"
            ) from error


class _AnswerPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and value in _copies:
            return _original, (_copies[value],)
        return super().reducer_override(value)


def _original(key: int) -> type:
    return _originals[key]


def why_unpicklable(function: Any) -> str | None:
    """Name what keeps a function from travelling to a worker, if anything does."""
    pickler = _TrialPickler(io.BytesIO())
    try:
        pickler.dump(function)
    except Exception as error:  # an object's own hook may raise anything
        name = getattr(function, "__name__", type(function).__name__)
        return blame({name: function}, pickler.latest, error)
    return None


def dump_request(request: Any) -> bytes:
    file = io.BytesIO()
    pickler = _RequestPickler(file)
    pickler.sent = {}
    pickler.dump((request, pickler.sent))  # the first fills the second before its turn comes
    return file.getvalue()


def dump_plain_request(request: Any) -> bytes:
    """Like `dump_request`, but faster and for built-in types only."""
    return pickle.dumps((request, {}))


def load_request(data: bytes) -> Any:
    try:
        request, sent = pickle.loads(data)
    except (ImportError, AttributeError):  # the slower unpickler can say what was missing
        request, sent = _RequestUnpickler(io.BytesIO(data)).load()
    for key, (copy, name) in sent.items():
        _copies[copy], copy.__qualname__ = key, name
    return request


def dump_answer(answer: Any) -> bytes:
    with contextlib.suppress(Exception):  # faster, but it cannot find a copied class or a lambda
        return pickle.dumps(answer)
    file = io.BytesIO()
    _AnswerPickler(file).dump(answer)
    return file.getvalue()
