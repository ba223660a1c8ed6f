"""The state of a whole vector environment, as `get_state` returns it. Users store this format."""

import copy
from typing import Any

from . import _snapshot
from ._errors import StateError, _count
from ._pack import Pack

State = dict[str, Any]

_VERSION = 1
_SPACES = ("observation_space", "action_space", "single_observation_space", "single_action_space")


def capture(vector: object, wrapper: object, pack: Pack, kind: str, notes: Any = None) -> State:
    """Return the state of a vector, and of its wrappers from `wrapper` inwards.

    `kind` names the rules by which the vector steps. `notes` are what else it wants back.
    """
    notes = [copy.copy(space) for space in _single_spaces(pack)], notes
    own = _snapshot.capture("the vector", _layers(vector, wrapper), notes, [vector])
    pieces = _snapshot.Pieces()
    return {
        "version": _VERSION,
        "kind": kind,
        "vector": pieces.share(own),
        "environments": list(map(pieces.share, pack.capture())),
    }


def restore(
    vector: object, wrapper: object, pack: Pack, kind: str, state: State
) -> tuple[Any, Any]:
    """Return the last observations, and the notes."""
    if reason := _misfit(state, kind, pack.size):
        raise StateError(f"cannot set the state: {reason}")
    own = _snapshot.Loaded("the vector", _layers(vector, wrapper), state["vector"], [vector])
    spaces, notes = own.notes
    for saved, space in zip(spaces, _single_spaces(pack), strict=True):
        if saved != space and space == copy.copy(space):  # a space need not be comparable
            raise StateError(f"cannot set the state: it has the space {saved}, and this is {space}")
    observations = pack.restore(state["environments"])
    own.put_back()
    return observations, notes


def _single_spaces(pack: Pack) -> list[object]:
    return [pack.descriptions[0].observation_space, pack.descriptions[0].action_space]


def _layers(vector: object, wrapper: object) -> list[object]:
    """Return the vector's wrappers, and its spaces, each of which has a generator."""
    wrappers, layer = [], vector if wrapper is None else wrapper
    while layer is not vector:
        wrappers.append(layer)
        attributes = getattr(layer, "__dict__", {})
        if (layer := attributes.get("venv", attributes.get("env"))) is None:
            raise ValueError(f"cannot use a {type(wrapper).__name__}: it does not wrap this vector")
    return [*wrappers, *(vars(vector)[name] for name in _SPACES if name in vars(vector))]


def _misfit(state: State, kind: str, size: int) -> str | None:
    if isinstance(state, dict) and state.get("version", _VERSION) != _VERSION:
        return f"it has version {state['version']}; load it with the allot package that saved it"
    if not (isinstance(state, dict) and state.keys() >= {"kind", "vector", "environments"}):
        return f"this {type(state).__name__} is not what get_state() returns"
    if state["kind"] != kind:
        return f"it is from {state['kind']}, and this is {kind}"
    if (saved := len(state["environments"])) != size:
        return f"it holds {_count(saved, 'environment')}, and this vector has {size}"
    return None
