"""A Stable-Baselines3 vector environment that packs its environments into the planned processes."""

import functools
import sys
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.preprocessing import check_for_nested_spaces
from stable_baselines3.common.vec_env.base_vec_env import (
    VecEnv,
    VecEnvIndices,
    VecEnvObs,
    VecEnvStepReturn,
    VecEnvWrapper,
)

from . import _shard, _state
from ._layout import Layout
from ._pack import Pack
from ._shard import EnvFn

__all__ = ["PackedVecEnv", "make"]

_KIND = "allot.sb3"
_STATE_METHODS = ("get_state", "set_state")
_LOOK_UPS = (VecEnvWrapper.__getattr__.__code__, VecEnvWrapper.getattr_recursive.__code__)


def make(
    env_fns: Iterable[EnvFn], *, processes: int | None = None, workers: int | None = None
) -> "PackedVecEnv":
    """Return a vector environment that gives DummyVecEnv's results in any number of processes.

    The arguments are those of `allot.vector.make`. Wrap the result in VecMonitor: a Monitor around
    each environment would make every worker import PyTorch.
    """
    pack = Pack(env_fns, _shard.BaselinesShard, processes, workers)
    with pack.closed_on_error():
        return PackedVecEnv(pack)


class PackedVecEnv(VecEnv):
    """What `make` returns. `shares` holds the number of environments in each process."""

    def __init__(self, pack: Pack) -> None:
        self._pack = pack
        first = pack.descriptions[0]
        check_for_nested_spaces(first.observation_space)
        super().__init__(pack.size, first.observation_space, first.action_space)
        self.shares = pack.shares
        self.metadata = first.metadata
        self._layout = Layout(first.observation_space, np.float32)
        pack.share(self._layout)

    def reset(self) -> VecEnvObs:
        requests = [
            {"seed": seed, "options": options} if options else {"seed": seed}
            for seed, options in zip(self._seeds, self._options, strict=True)
        ]
        columns = self._layout.allocate(self.num_envs)
        observations, self.reset_infos = self._pack.advance("reset", requests, columns)
        self._reset_seeds()
        self._reset_options()
        return _ordered(observations)

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions: Any = actions

    def step_wait(self) -> VecEnvStepReturn:
        columns = self._layout.allocate(self.num_envs)
        observations, pairs = self._pack.advance("step", self._actions, columns)
        for index, (_, reset_info) in enumerate(pairs):
            if reset_info is not None:
                self.reset_infos[index] = reset_info
        rewards, dones = columns[-3:-1]
        return _ordered(observations), rewards, dones, [info for info, _ in pairs]

    def get_state(self, wrapper: VecEnv | None = None) -> dict[str, Any]:
        """Return all that decides what the environments do next. It can be pickled.

        Called on a wrapper such as VecNormalize, it includes the state of the wrappers.
        """
        notes = self.reset_infos, self._seeds, self._options
        return _state.capture(self, wrapper, self._pack, _KIND, notes)

    def set_state(self, state: dict[str, Any], wrapper: VecEnv | None = None) -> VecEnvObs | None:
        """Go on from what `get_state` returned, in any number of processes.

        Return this vector's last observations, or None if it had not been reset.
        """
        observations, notes = _state.restore(self, wrapper, self._pack, _KIND, state)
        self.reset_infos, self._seeds, self._options = notes
        return _ordered(observations)

    def getattr_depth_check(self, name: str, already_found: bool) -> str | None:
        """Let a wrapper have methods of these names too. Ours would make them ambiguous."""
        return None if name in _STATE_METHODS else super().getattr_depth_check(name, already_found)

    def getattr_recursive(self, name: str) -> Any:
        """Answer a wrapper that lacks an attribute, and passes the question inwards."""
        if name not in _STATE_METHODS:
            return getattr(self, name)
        # The wrappers do not say who was asked, and without that their state would be lost.
        wrapper, frame = None, sys._getframe().f_back
        while frame and frame.f_code in _LOOK_UPS:
            wrapper, frame = frame.f_locals["self"], frame.f_back
        return functools.partial(getattr(self, name), wrapper=wrapper)

    def close(self) -> None:
        self._pack.close()

    def get_images(self) -> Sequence[NDArray[Any] | None]:
        if self.render_mode != "rgb_array":
            warnings.warn(
                f"cannot get images: render_mode is {self.render_mode!r}, not 'rgb_array'",
                stacklevel=2,
            )
            return [None] * self.num_envs
        return self.env_method("render")

    def has_attr(self, attr_name: str) -> bool:
        return all(self._pack.apply_to_all(_shard.has_attribute, attr_name))

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._apply(indices, _shard.get_attribute, attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._apply(indices, setattr, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        return self._apply(indices, _shard.call_method, method_name, args, kwargs)

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return self._apply(indices, _shard.is_wrapped, _shard.class_name(wrapper_class))

    def _apply(self, indices: VecEnvIndices, function: Callable[..., Any], *args: Any) -> list[Any]:
        return self._pack.apply(function, ((index, args) for index in self._get_indices(indices)))


def _ordered(observations: VecEnvObs) -> VecEnvObs:
    return OrderedDict(observations) if isinstance(observations, dict) else observations
