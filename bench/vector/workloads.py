"""The benchmark's environments."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers
from numpy.typing import NDArray
from spin import spin

Observation = NDArray[Any]
ENVIRONMENTS = 32
EPISODE = 200
GAME = "ale_py:ALE/Tetris-v5"  # the one game that every build of ale-py brings


class Synthetic(gymnasium.Env[Observation, np.int64]):
    """Does a fixed amount of work at each step, and changes one byte of its observation."""

    def __init__(self, shape: tuple[int, ...], turns: int) -> None:
        self.observation_space = spaces.Box(0, 255, shape, np.uint8)
        self.action_space = spaces.Discrete(2)
        self._frame = np.ones(shape, np.uint8)
        self._turns = turns
        self._age = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._age = 0
        return self._frame, {}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        spin(self._turns)
        self._age += 1
        self._frame.flat[0] = self._age
        return self._frame, 1.0, False, self._age == EPISODE, {}


def make(name: str, turns: int) -> gymnasium.Env[Any, Any]:
    if name == "cartpole":
        return gymnasium.make("CartPole-v1")
    if name == "mujoco":
        return gymnasium.make("Ant-v5")
    if name == "atari":
        game = wrappers.AtariPreprocessing(gymnasium.make(GAME, frameskip=1))
        return wrappers.FrameStackObservation(game, 4)
    return Synthetic((84, 84, 3), 0) if name == "images" else Synthetic((16,), turns)


def make_native(name: str) -> gymnasium.vector.VectorEnv[Any, Any, Any]:
    """Return the vector that an environment's own makers wrote, set to do the same work."""
    if name == "cartpole":
        return gymnasium.make_vec("CartPole-v1", ENVIRONMENTS, "vector_entry_point")
    return gymnasium.make_vec(
        GAME,
        ENVIRONMENTS,
        "vector_entry_point",
        num_threads=2,
        repeat_action_probability=0.25,
        reward_clipping=False,
        use_fire_reset=False,
    )
