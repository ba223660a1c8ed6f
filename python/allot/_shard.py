"""The environments that one process holds. The parent and its workers run this same code.

Nothing here may import Stable-Baselines3, which would load PyTorch into every worker.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from . import _atari, _infos, _snapshot
from ._infos import Info
from ._layout import Columns, Layout, select
from ._snapshot import Snapshot

Env = gymnasium.Env[Any, Any]
EnvFn = Callable[[], Env]
Answer = tuple[list[Any], list[list[Any]]]  # infos, and the observations' loose parts

_IMMUTABLE = frozenset({bool, int, float, str, type(None), np.bool_, np.float32, np.float64})


class Description(NamedTuple):
    """What the parent must know of one environment."""

    observation_space: gymnasium.Space[Any]
    action_space: gymnasium.Space[Any]
    metadata: dict[str, Any]
    render_mode: str | None


@dataclass(slots=True)
class _Member:
    """One environment, and what the vector remembers of it."""

    index: int
    env: Env
    observation: Any = None
    ended: bool = False  # its episode is over, and it was not reset yet

    def __str__(self) -> str:
        spec = self.env.unwrapped.spec
        return f"environment {self.index}" + (f" ({spec.id})" if spec else "")

    def layers(self) -> list[object]:
        """Return all that holds its state: the wrappers, the environment, and any emulator."""
        layers = _layers(self.env)
        return [*layers, *_atari.recorders(layers[-1])]


class Shard:
    """Holds one run of neighbouring environments from each group.

    A subclass adds `reset` and `step`. They take a run's members, one item for each, and the
    columns to fill. They leave each observation in its member, and return a list of infos.
    """

    def __init__(self) -> None:
        self._members: dict[int, _Member] = {}
        self._groups: list[list[_Member]] = []
        self._loaded: list[tuple[_Member, _snapshot.Loaded]] = []

    def build(self, runs: list[range], env_fns: dict[int, EnvFn]) -> dict[int, Description]:
        for index, env_fn in env_fns.items():
            env = env_fn()
            if not isinstance(env, gymnasium.Env):
                raise TypeError(
                    f"cannot use environment {index}: "
                    f"its function returned {type(env).__name__}, not a gymnasium.Env"
                )
            self._members[index] = _Member(index, env)
            _atari.record(_layers(env))
        envs = {index: member.env for index, member in self._members.items()}
        if len({id(env.unwrapped) for env in envs.values()}) < len(envs):
            raise ValueError(
                "cannot use one environment twice: each function must build a new one, "
                "as `lambda: gymnasium.make(...)` does and `lambda: env` does not"
            )
        self._groups = [[self._members[index] for index in run] for run in runs]
        return {
            index: Description(
                env.observation_space, env.action_space, env.metadata, env.render_mode
            )
            for index, env in envs.items()
        }

    def advance(
        self, method: str, group: int, items: Sequence[Any], layout: Layout, out: Columns
    ) -> Answer:
        """Reset or step our part of a group, and fill `out`."""
        members = self._groups[group]
        infos = getattr(self, method)(members, items, out)
        observations = [member.observation for member in members]
        for path, column in zip(layout.fixed_paths, out, strict=False):
            self._store(select(observations, path), column)
        return infos, [select(observations, path) for path in layout.loose_paths]

    def observe(self, *_: object) -> list[Any]:
        """A method for `advance` that changes nothing, and so gives the last observations."""
        return []

    def _store(self, parts: list[Any], column: NDArray[Any]) -> None:
        raise NotImplementedError

    def apply(self, function: Callable[..., Any], calls: Sequence[tuple[int, Any]]) -> list[Any]:
        """Return `function(env, *arguments)` for each pair of index and arguments."""
        return [function(self._members[index].env, *args) for index, args in calls]

    def capture(self) -> dict[int, Snapshot]:
        pieces = _snapshot.Pieces()
        return {
            index: pieces.share(
                _snapshot.capture(str(member), member.layers(), (member.observation, member.ended))
            )
            for index, member in self._members.items()
        }

    def load(self, snapshots: dict[int, Snapshot]) -> None:
        """Check and unpickle the snapshots, but change nothing before `restore`."""
        self._loaded = [
            (member, _snapshot.Loaded(str(member), member.layers(), snapshots[index]))
            for index, member in self._members.items()
        ]

    def restore(self) -> bool:
        """Tell whether every environment then has an observation, as it does once it was reset."""
        while self._loaded:
            member, loaded = self._loaded.pop()
            loaded.put_back()
            member.observation, member.ended = loaded.notes
        return all(member.observation is not None for member in self._members.values())

    def close(self) -> None:
        self._groups, self._loaded = [], []
        with ExitStack() as stack:  # one that fails must not keep the others open
            while self._members:
                stack.callback(self._members.popitem()[1].env.close)


class GymnasiumShard(Shard):
    """Follows SyncVectorEnv. Its infos are what `_infos.merge` takes."""

    def __init__(self, mode: AutoresetMode) -> None:
        super().__init__()
        self._mode = mode

    def reset(
        self, members: list[_Member], requests: Sequence[Info | None], out: Columns
    ) -> list[_infos.Entry]:
        infos = []
        for member, request in zip(members, requests, strict=True):
            if request is not None:
                member.observation, info = member.env.reset(**request)
                member.ended = False
                infos.append((member.index, info))
        return _infos.condense(infos)

    def step(
        self, members: list[_Member], actions: Sequence[Any], out: Columns
    ) -> list[_infos.Entry]:
        rewards, terminations, truncations = out[-3:]
        terminations.fill(False)
        truncations.fill(False)
        infos = []
        for row, (member, action) in enumerate(zip(members, actions, strict=False)):
            env = member.env
            if member.ended:
                if self._mode is AutoresetMode.DISABLED:
                    raise ResetNeeded(
                        f"cannot step environment {member.index}: its episode is over and "
                        "autoreset is disabled; call reset(options={'reset_mask': mask}) first"
                    )
                member.observation, info = env.reset()
                rewards[row] = 0
                member.ended = False
            else:
                member.observation, rewards[row], terminated, truncated, info = env.step(action)
                if terminated or truncated:
                    terminations[row], truncations[row] = terminated, truncated
                    if self._mode is AutoresetMode.SAME_STEP:
                        final = {"final_obs": member.observation, "final_info": _copy(info)}
                        infos.append((member.index, final))
                        member.observation, info = env.reset()
                    else:
                        member.ended = True
            if info:
                infos.append((member.index, info))
        return _infos.condense(infos)

    def _store(self, parts: list[Any], column: NDArray[Any]) -> None:
        # Joining along the first axis casts as np.stack does, in a fraction of its time.
        if column.ndim > 1 and column.size and set(map(len, parts)) == {column.shape[1]}:
            np.concatenate(parts, out=column.reshape(-1, *column.shape[2:]))
        else:
            np.stack(parts, out=column)


class BaselinesShard(Shard):
    """Follows DummyVecEnv. A step's infos are pairs: the step's, and the reset's or None."""

    def reset(self, members: list[_Member], requests: Sequence[Info], out: Columns) -> list[Info]:
        infos = []
        for member, request in zip(members, requests, strict=True):
            member.observation, info = member.env.reset(**request)
            infos.append(info)
        return infos

    def step(
        self, members: list[_Member], actions: Sequence[Any], out: Columns
    ) -> list[tuple[Info, Info | None]]:
        rewards, dones = out[-3:-1]
        dones.fill(False)
        infos = []
        for row, (member, action) in enumerate(zip(members, actions, strict=False)):
            member.observation, rewards[row], terminated, truncated, info = member.env.step(action)
            info["TimeLimit.truncated"] = truncated and not terminated
            reset_info = None
            if terminated or truncated:
                dones[row] = True
                info["terminal_observation"] = member.observation
                member.observation, reset_info = member.env.reset()
            infos.append((_copy(info), reset_info))
        return infos

    def _store(self, parts: list[Any], column: NDArray[Any]) -> None:
        for row, part in enumerate(parts):
            column[row] = part


def _layers(env: Env) -> list[object]:
    """Return the wrappers, the outermost first, and then the environment inside them."""
    return [env, *_layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def _copy(info: Info) -> Info:
    """Copy an info, since an environment may reuse it."""
    if type(info) is dict and _IMMUTABLE.issuperset(map(type, info.values())):
        return info.copy()
    return deepcopy(info)


# What `Shard.apply` runs. They live here so that a worker can import them.


def get_attribute(env: Env, name: str) -> Any:
    return env.get_wrapper_attr(name)


def has_attribute(env: Env, name: str) -> bool:
    return env.has_wrapper_attr(name)


def set_attribute(env: Env, name: str, value: Any) -> None:
    env.set_wrapper_attr(name, value)


def call_method(env: Env, name: str, args: Sequence[Any], kwargs: Info) -> Any:
    return env.get_wrapper_attr(name)(*args, **kwargs)


def call_or_get(env: Env, name: str, args: Sequence[Any], kwargs: Info) -> Any:
    value = env.get_wrapper_attr(name)
    return value(*args, **kwargs) if callable(value) else value


def class_name(kind: type) -> tuple[str, str]:
    """Name a class without making a worker import it."""
    return kind.__module__, kind.__name__


def is_wrapped(env: Env, wrapper: tuple[str, str]) -> bool:
    return any(wrapper in map(class_name, type(layer).__mro__) for layer in _layers(env)[:-1])
