"""The state of an environment and its wrappers, which are its layers.

A layer is never pickled itself: many would be built anew from their constructor's arguments.
Its attributes are, and go back into a layer that the app's own function has built.
"""

import inspect
import warnings
from collections.abc import Sequence
from typing import Any

from gymnasium.utils import EzPickle

from . import _definitions, _state_pickling
from ._blame import blame
from ._errors import StateError

Snapshot = dict[str, Any]  # of built-in types only

_PIECE = 1 << 15  # bytes
# Saved even for a layer with its own methods, which easily forget them.
_GENERATORS = ("_np_random", "_np_random_seed", "action_space", "observation_space")


def capture(
    name: str, layers: Sequence[object], notes: Any, fixed: Sequence[object] = ()
) -> Snapshot:
    """Capture the layers and any `notes`. They may refer to `fixed` objects, which are left out."""
    contents = [_content(name, layer) for layer in layers]
    dumper = _state_pickling.Dumper([*layers, *fixed])
    try:
        dumped = dumper.dump((contents, notes))
    except Exception as error:  # an object's own hook may raise anything
        roots: dict[str, object] = {}
        for layer, content in zip(layers, contents, strict=True):
            parts = content["attributes"] | {"get_state()": content.get("own")}
            roots |= {f"{type(layer).__name__}.{key}": part for key, part in parts.items()}
        raise _refusal(name, blame(roots, dumper.culprit, error)) from error
    for key in ("bytes", "buffers"):
        dumped[key] = [
            [data[start : start + _PIECE] for start in range(0, len(data), _PIECE)]
            for data in dumped[key]
        ]
    return dumped | {"name": name, "layers": _class_names(layers)}


class Loaded:
    """A snapshot that was checked and unpickled. Its layers change only at `put_back`."""

    def __init__(
        self, name: str, layers: Sequence[object], snapshot: Snapshot, fixed: Sequence[object] = ()
    ) -> None:
        if (snapshot["name"], snapshot["layers"]) != (name, _class_names(layers)):
            raise StateError(
                f"cannot restore {name}, which is {' around '.join(_class_names(layers))}: "
                f"the state is of {snapshot['name']}, which was "
                f"{' around '.join(snapshot['layers'])}; "
                "build it as the run that saved the state did"
            )
        joined = {key: list(map(b"".join, snapshot[key])) for key in ("bytes", "buffers")}
        try:
            contents, self.notes = _state_pickling.load(snapshot | joined, [*layers, *fixed])
        except Exception as error:
            raise StateError(f"cannot restore {name}: {error}") from error
        self._contents = list(zip(layers, contents, strict=True))

    def put_back(self) -> None:
        for layer, content in self._contents:
            _put_back(layer, content)


class Pieces:
    """Makes snapshots share equal pieces, such as a model's meshes, so that pickle stores one."""

    def __init__(self) -> None:
        self._known: dict[bytes, bytes] = {}

    def share(self, snapshot: Snapshot) -> Snapshot:
        for pieces in snapshot["bytes"] + snapshot["buffers"]:
            pieces[:] = [self._known.setdefault(piece, piece) for piece in pieces]
        return snapshot


def _class_names(layers: Sequence[object]) -> list[str]:
    return [type(layer).__name__ for layer in layers]


def _refusal(name: str, reason: str) -> StateError:
    return StateError(
        f"cannot capture the state of {name}: {reason}; "
        "give that environment or wrapper the methods get_state() and set_state(state)"
    )


def _content(name: str, layer: Any) -> dict[str, Any]:
    attributes = _definitions.attributes(layer)
    if _has_own_methods(layer):
        generators = {key: attributes[key] for key in _GENERATORS if key in attributes}
        numbers = {key: value for key, value in attributes.items() if type(value) in (bool, int)}
        return {"own": layer.get_state(), "attributes": generators, "numbers": numbers}
    if reason := _hidden_state(layer):
        raise _refusal(name, f"{type(layer).__name__} {reason}")
    left = [key for key, value in attributes.items() if _is_no_state(layer, key, value)]
    return {
        "attributes": {key: attributes[key] for key in attributes if key not in left},
        "left": left,
    }


def _put_back(layer: Any, content: dict[str, Any]) -> None:
    saved, slots = content["attributes"], _definitions.slots(type(layer))
    if "own" in content:
        layer.set_state(content["own"])
        _warn_of_lost_numbers(layer, content["numbers"])
    else:
        for key in _definitions.attributes(layer).keys() - saved.keys() - set(content["left"]):
            object.__delattr__(layer, key)  # it was made after the state was saved
    for key, value in saved.items():
        if key in slots:
            slots[key].__set__(layer, value)
        else:
            vars(layer)[key] = value


def _warn_of_lost_numbers(layer: object, saved: dict[str, int]) -> None:
    """A pair of methods that was written for another purpose often leaves a counter out."""
    now = _definitions.attributes(layer)
    lost = [key for key in saved if key not in _GENERATORS and now.get(key) != saved[key]]
    if lost:
        message = f"{type(layer).__name__}.set_state did not restore {', '.join(lost)}"
        warnings.warn(f"the restart may not be exact: {message}", RuntimeWarning, stacklevel=1)


def _has_own_methods(layer: Any) -> bool:
    # A static look-up, since a wrapper may pass unknown names on to what it wraps.
    if not all(inspect.getattr_static(layer, key, None) for key in ("get_state", "set_state")):
        return False
    try:
        inspect.signature(layer.get_state).bind()
        inspect.signature(layer.set_state).bind(None)
    except TypeError:  # such as MuJoCo's set_state(qpos, qvel)
        return False
    except ValueError:  # a method in C need not tell its signature
        pass
    return True


def _hidden_state(layer: object) -> str | None:
    """Say why a layer's attributes may not be all of its state."""
    if _definitions.is_compiled(type(layer)):
        return "extends a compiled class, whose state is not in its attributes"
    if not isinstance(layer, EzPickle):
        try:
            layer.__reduce_ex__(4)  # runs the class's own hooks, and pickles nothing yet
        except Exception as error:
            return f"refuses to be pickled ({error})"
    return None


def _is_no_state(layer: object, key: str, value: object) -> bool:
    """Tell whether an attribute only draws or logs. The restored layer then keeps its own."""
    kind = type(value[0] if type(value) is list and value else value)
    if kind.__name__ in ("Surface", "Clock") and kind.__module__.startswith("pygame"):
        # Gymnasium's own classes draw each frame anew. Another's surface may be its state.
        modules = (each.__module__ for each in type(layer).__mro__)
        return any(name.startswith(("gymnasium.envs.", "gymnasium.wrappers.")) for name in modules)
    if key == "class_attributes":  # a wrapper of Stable-Baselines3 lists its class's members
        return "venv" in vars(layer)
    return key == "render_mode" or kind.__name__ == "ResultsWriter"  # that holds a Monitor's file
