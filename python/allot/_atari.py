"""The exact state of an Atari emulator.

ALE's `cloneState` leaves out the screen, and the last action, which sticky actions repeat. No call
reads or sets that action. So we note the emulator's latest calls, and restore both by playing those
again. Whether an action sticks depends only on ALE's generator, which `cloneState` does hold.
"""

import sys
from collections import deque
from typing import Any

_Call = tuple[str, tuple[Any, ...], dict[str, Any]]
_Stretch = tuple[Any, list[_Call]]  # an ALEState, and the calls that followed it

_STRETCH_CALLS = 64
# Playing the first stretch again gives ALE the right last action, unless every action in it stuck.
# Only from the second on is the game itself played as it was, and so the right screen drawn.
_KEPT_CALLS = 2 * _STRETCH_CALLS


def record(layers: list[object]) -> None:
    """If these are an Atari environment and its wrappers, put a Recorder before their emulator."""
    ale_py, emulator = sys.modules.get("ale_py"), vars(layers[-1]).get("ale")
    if ale_py and issubclass(type(emulator), ale_py.ALEInterface):
        recorder = Recorder(emulator)
        for attributes in map(vars, layers):
            attributes.update(
                {name: recorder for name in attributes if attributes[name] is emulator}
            )


def recorders(env: object) -> list["Recorder"]:
    emulator = vars(env).get("ale")
    return [emulator] if type(emulator) is Recorder else []


class Recorder:
    """Stands in for an ALEInterface, and passes every call on to it."""

    def __init__(self, emulator: Any) -> None:
        self._emulator = emulator
        self._stretches: deque[_Stretch] = deque()
        self._calls: list[_Call] | None = None  # those of the stretch that is still open

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Keep `isinstance(env.ale, ALEInterface)` true."""
        return type(self._emulator)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        method = getattr(self._emulator, name)
        if name in ("loadROM", "restoreState", "restoreSystemState"):
            return lambda *args, **kwargs: self._jump(method, args, kwargs)
        setattr(self, name, method)  # the next call skips this slow path
        return method

    def act(self, *args: Any, **kwargs: Any) -> Any:
        return self._play(("act", args, kwargs))

    def reset_game(self) -> Any:
        return self._play(("reset_game", (), {}))

    def _jump(self, method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Make a call that can replace ALE's generator, so that a stretch cannot go on."""
        self._calls = None
        return method(*args, **kwargs)

    def _play(self, call: _Call) -> Any:
        if self._calls is None or len(self._calls) == _STRETCH_CALLS:
            self._calls = self._begin_stretch()
        name, args, kwargs = call
        result = getattr(self._emulator, name)(*args, **kwargs)
        self._calls.append(call)
        return result

    def _begin_stretch(self) -> list[_Call]:
        stretches = self._stretches
        kept = sum(len(calls) for _, calls in stretches)
        while stretches and (kept := kept - len(stretches[0][1])) >= _KEPT_CALLS:
            stretches.popleft()
        stretches.append((self._emulator.cloneState(include_rng=True), []))
        return stretches[-1][1]

    def get_state(self) -> list[_Stretch]:
        return [*self._stretches, (self._emulator.cloneState(include_rng=True), [])]

    def set_state(self, stretches: list[_Stretch]) -> None:
        for state, calls in stretches:
            self._emulator.restoreState(state)
            for name, args, kwargs in calls:
                getattr(self._emulator, name)(*args, **kwargs)
        self._stretches, self._calls = deque(stretches[:-1]), None
