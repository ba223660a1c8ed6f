"""A Gymnasium vector environment that packs its environments into the planned processes."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from gymnasium import Space, spaces
from gymnasium.spaces.utils import is_space_dtype_shape_equiv
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_differing_spaces, batch_space, iterate
from numpy.typing import NDArray

from . import _infos, _shard, _state
from ._errors import _count
from ._infos import Info
from ._layout import Columns, Layout
from ._pack import Pack
from ._shard import EnvFn

__all__ = ["Group", "PackedVectorEnv", "make"]

_ObservationMode = Literal["same", "different"] | tuple[Space[Any], Space[Any]]
_Step = tuple[Any, NDArray[Any], NDArray[Any], NDArray[Any], Info]
_ARRAY_SPACES = (spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary)


def make(
    env_fns: Iterable[EnvFn],
    *,
    processes: int | None = None,
    workers: int | None = None,
    groups: int = 1,
    copy: bool = True,
    observation_mode: _ObservationMode = "same",
    autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
) -> "PackedVectorEnv":
    """Return a vector environment that gives SyncVectorEnv's results in any number of processes.

    By default it uses up to `allot.workers()` processes, and fewer if the environments are cheap.
    `processes` fixes their number, this one included. `workers` instead fixes a number of other
    processes, and leaves this one no share. With `groups` above 1, each of the result's `groups`
    can step while the agent works on another. The other arguments are SyncVectorEnv's.
    """
    mode = AutoresetMode(autoreset_mode)
    if observation_mode not in ("same", "different") and not isinstance(observation_mode, tuple):
        raise ValueError(
            f"cannot use observation_mode={observation_mode!r}: "
            "give 'same', 'different', or a pair of batched and single space"
        )
    pack = Pack(env_fns, functools.partial(_shard.GymnasiumShard, mode), processes, workers, groups)
    with pack.closed_on_error():
        return PackedVectorEnv(pack, copy, observation_mode, mode)


class PackedVectorEnv(VectorEnv[Any, Any, NDArray[Any]]):
    """What `make` returns. `shares` holds the number of environments in each process."""

    def __init__(
        self, pack: Pack, copy: bool, observation_mode: _ObservationMode, mode: AutoresetMode
    ) -> None:
        self._pack = pack
        first = pack.descriptions[0]
        self.num_envs = pack.size
        self.shares = pack.shares
        self.autoreset_mode = mode
        self.metadata = {**first.metadata, "autoreset_mode": mode}
        self.render_mode = first.render_mode
        self.single_action_space = first.action_space
        self.action_space = batch_space(first.action_space, pack.size)
        self.observation_space, self.single_observation_space = _observation_spaces(
            pack.descriptions, observation_mode
        )
        self._layout = Layout(self.single_observation_space, np.float64)
        self._reused = None if copy else self._layout.allocate(pack.size)
        self.groups = tuple(Group(pack, number) for number in range(len(pack.groups)))
        pack.share(self._layout)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, Info]:
        """Reset all environments, or those that `options["reset_mask"]` marks."""
        if seed is None:
            seed = [None] * self.num_envs
        elif isinstance(seed, int | np.integer):
            seed = range(seed, int(seed) + self.num_envs)
        elif len(seed) != self.num_envs:
            raise ValueError(
                f"cannot reset {_count(self.num_envs, 'environment')} "
                f"with {_count(len(seed), 'seed')}: give one for each, or one integer"
            )
        mask = np.ones(self.num_envs, dtype=bool)
        if options is not None and "reset_mask" in options:
            options = dict(options)
            mask = np.asarray(options.pop("reset_mask"))
            if mask.shape != (self.num_envs,) or mask.dtype != bool:
                raise ValueError(
                    f"cannot use a reset_mask of shape {mask.shape} and type {mask.dtype}: "
                    f"give {_count(self.num_envs, 'boolean')}"
                )
            self._pack.check_no_step_begun("reset some environments")
        requests = [
            {"seed": each, "options": options} if wanted else None
            for each, wanted in zip(seed, mask, strict=True)
        ]
        return self._advance("reset", requests, self._columns())

    def step(self, actions: Any) -> _Step:
        self._pack.check_no_step_begun("step all environments")
        actions = _each_action(self.action_space, actions)
        columns = self._columns()
        observations, infos = self._advance("step", actions, columns)
        rewards, terminations, truncations = columns[-3:]
        if self._reused is not None:  # copy=False is only about observations
            return observations, rewards.copy(), terminations.copy(), truncations.copy(), infos
        return observations, rewards, terminations, truncations, infos

    def _columns(self) -> Columns:
        return self._reused or self._layout.allocate(self.num_envs)

    def _advance(self, method: str, items: Sequence[Any], columns: Columns) -> tuple[Any, Info]:
        observations, infos = self._pack.advance(method, items, columns)
        return observations, _infos.merge(infos, range(self.num_envs))

    def get_state(self, wrapper: VectorEnv[Any, Any, Any] | None = None) -> dict[str, Any]:
        """Return all that decides what the environments do next. It can be pickled.

        If this vector is wrapped, give the outermost `wrapper` to include the wrappers' state.
        """
        return _state.capture(self, wrapper, self._pack, self._kind())

    def set_state(
        self, state: dict[str, Any], wrapper: VectorEnv[Any, Any, Any] | None = None
    ) -> Any:
        """Go on from what `get_state` returned, in any number of processes and groups.

        Return this vector's last observations, or None if it had not been reset.
        """
        return _state.restore(self, wrapper, self._pack, self._kind(), state)[0]

    def _kind(self) -> str:
        return f"allot.vector with autoreset_mode={self.autoreset_mode.value}"

    def render(self) -> tuple[Any, ...]:
        return self.call("render")

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each environment. An attribute that is not callable is returned."""
        return tuple(self._pack.apply_to_all(_shard.call_or_get, name, args, kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each environment. A list or tuple holds one value for each."""
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(
                f"cannot set {name} of {_count(self.num_envs, 'environment')} "
                f"to {_count(len(values), 'value')}: give one for each"
            )
        self._pack.apply(_shard.set_attribute, enumerate((name, value) for value in values))

    @property
    def np_random_seed(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.get_attr("np_random_seed")

    @property  # type: ignore[misc]
    def np_random(self) -> tuple[np.random.Generator, ...]:  # type: ignore[override]
        """The environments' generators. Those of other processes are copies."""
        return self.get_attr("np_random")

    def close_extras(self, **kwargs: Any) -> None:
        self._pack.close()


class Group:
    """A fixed part of a vector's environments, which steps while the agent works on another.

    `rows` is its slice of the whole vector's observations, actions and rewards.
    """

    def __init__(self, pack: Pack, number: int) -> None:
        self._pack, self._number = pack, number
        self._rows = pack.groups[number]
        self._action_space = batch_space(pack.descriptions[0].action_space, len(self._rows))
        self.rows = slice(self._rows.start, self._rows.stop)

    def step_async(self, actions: Any) -> None:
        """Start a step, with an action for each of this group's environments."""
        self._pack.begin_step(self._number, _each_action(self._action_space, actions))

    def step_wait(self) -> _Step:
        """Return what the vector's `step` would, for this group's environments alone."""
        columns, observations, infos = self._pack.finish_step(self._number)
        rewards, terminations, truncations = columns[-3:]
        return observations, rewards, terminations, truncations, _infos.merge(infos, self._rows)


def _each_action(batched_space: Space[Any], actions: Any) -> Any:
    """Return a batch of actions as a sequence with one item for each environment."""
    if isinstance(actions, np.ndarray) and isinstance(batched_space, _ARRAY_SPACES):
        return actions
    return list(iterate(batched_space, actions))


def _observation_spaces(
    descriptions: list[_shard.Description], mode: _ObservationMode
) -> tuple[Space[Any], Space[Any]]:
    """Check that the environments agree, and return the batched and the single space."""
    first = descriptions[0]
    single = mode[1] if isinstance(mode, tuple) else first.observation_space
    for index, (observation_space, action_space, *_) in enumerate(descriptions):
        if action_space != first.action_space:
            raise ValueError(
                f"cannot batch environment {index}: its action space is {action_space}, "
                f"not {first.action_space}"
            )
        alike = is_space_dtype_shape_equiv
        if not (
            observation_space == single if mode == "same" else alike(observation_space, single)
        ):
            raise ValueError(
                f"cannot batch environment {index}: its observation space is {observation_space}, "
                f"not {single}; only bounds may differ, and only with observation_mode='different'"
            )
    if isinstance(mode, tuple):
        return mode
    if mode == "same":
        return batch_space(single, len(descriptions)), single
    return batch_differing_spaces([each.observation_space for each in descriptions]), single
