"""Packing changes no bit of what DummyVecEnv returns."""

import copy
import os
import pickle
import sys
from functools import partial

import allot
import gymnasium
import numpy as np
import pytest
import torch
from envs import IMAGE, VECTOR, InPlace, Random, Saveable
from gymnasium import spaces
from gymnasium.wrappers import ClipAction, TimeLimit
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)
from support import assert_same

pytestmark = pytest.mark.usefixtures("reused_workers")


def play(envs, steps=40):
    envs.seed(3)
    envs.action_space.seed(3)
    seen = [envs.reset()]
    for _ in range(steps):
        actions = np.array([envs.action_space.sample() for _ in range(envs.num_envs)])
        seen += [envs.step(actions), copy.deepcopy(envs.unwrapped.reset_infos)]
    return [*seen, envs.reset()]


@pytest.mark.parametrize("processes", [1, 2, 3, 7, 32])
def test_cartpole_in_real_processes(processes, closing):
    env_fns = [lambda: gymnasium.make("CartPole-v1", max_episode_steps=20)] * 32
    ours = closing(allot.sb3.make(env_fns, processes=processes))
    ours.set_attr("where", os.getpid)
    assert len(set(ours.env_method("where"))) == processes
    assert_same(play(ours), play(DummyVecEnv(env_fns)))


@pytest.mark.parametrize(
    "space",
    [spaces.Dict(b=IMAGE, a=spaces.Discrete(4)), spaces.Tuple([VECTOR, spaces.MultiBinary(2)])],
    ids=["dict", "tuple"],
)
def test_nested_observations_options_and_images(space, closing):
    def script(envs):
        envs.set_options([{"level": 1}, {}, {"level": 3}])
        return play(envs), envs.reset_infos, envs.get_images(), envs.render(), envs.metadata

    env_fns = [partial(Random, space, VECTOR, tag) for tag in range(3)]
    ours = closing(allot.sb3.make(env_fns, processes=2))
    assert_same(script(ours), script(DummyVecEnv(env_fns)))


def test_wrappers_around_environments_that_reuse_their_buffers(closing):
    def script(envs):
        seen = play(VecFrameStack(VecNormalize(envs), 2))
        return seen[1::2]  # the steps; a reused info makes reset_infos change under the caller

    ours = closing(allot.sb3.make([InPlace] * 4, processes=2))
    assert_same(script(ours), script(DummyVecEnv([InPlace] * 4)))


def test_attributes_by_index_without_torch_in_workers(closing):
    env_fns = [lambda tag=tag: TimeLimit(Random(tag=tag), 9) for tag in range(4)]
    envs = closing(allot.sb3.make(env_fns, processes=2))
    assert envs.get_attr("tag", [3, 0, -2, 3]) == [3, 0, 2, 3]
    envs.set_attr("tag", 8, indices=2)
    assert envs.get_attr("tag") == [0, 1, 8, 3]
    assert envs.has_attr("run") and not envs.has_attr("missing")
    assert envs.env_is_wrapped(TimeLimit) == envs.env_is_wrapped(gymnasium.Wrapper) == [True] * 4
    assert envs.env_is_wrapped(ClipAction) == envs.env_is_wrapped(Monitor) == [False] * 4
    loaded = envs.env_method("run", lambda _: "torch" in sys.modules, indices=[0, 3])
    assert loaded == [True, False]
    with pytest.raises(IndexError):
        envs.get_attr("tag", 4)


def play_on(envs, steps):
    seen = []
    for _ in range(steps):
        actions = np.array([envs.action_space.sample() for _ in range(envs.num_envs)])
        seen += [envs.step(actions), copy.deepcopy(envs.unwrapped.reset_infos)]
        for info in seen[-2][3]:
            info.get("episode", {}).pop("t", None)  # wall time
    return seen


@pytest.mark.parametrize(("before", "after"), [(1, 3), (2, 1)])
def test_a_state_includes_the_wrappers_that_it_was_asked_through(before, after, closing, tmp_path):
    def make(vector, **packing):
        env_fns = [lambda: gymnasium.make("CartPole-v1", max_episode_steps=30)] * 4
        monitor = VecMonitor(vector(env_fns, **packing), str(tmp_path / "log"))
        return closing(VecFrameStack(VecNormalize(monitor), 3))

    first, second = make(allot.sb3.make, processes=before), make(allot.sb3.make, processes=after)
    unbroken = make(DummyVecEnv)
    for envs in (first, unbroken):
        envs.seed(3)
        envs.action_space.seed(3)
        envs.reset()
        play_on(envs, 100)
    last = second.set_state(pickle.loads(pickle.dumps(first.get_state())))
    assert_same(last, unbroken.get_original_obs())
    assert_same(play_on(second, 100), play_on(unbroken, 100))
    with pytest.raises(allot.StateError, match="which was VecFrameStack around VecNormalize"):
        second.unwrapped.set_state(first.get_state())


def test_a_state_holds_the_seeds_and_options_of_the_next_reset(closing):
    first, second = (closing(allot.sb3.make([Saveable] * 2, processes=n)) for n in (1, 2))
    first.seed(7)
    first.set_options({"level": 3})
    assert second.set_state(first.get_state()) is None
    assert_same([second.reset(), second.reset_infos], [first.reset(), first.reset_infos])
    with pytest.raises(allot.StateError, match="from allot.sb3, and this is allot.vector"):
        closing(allot.vector.make([Saveable] * 2, processes=1)).set_state(first.get_state())


def test_a_monitor_around_each_environment_keeps_its_counts_and_its_file(closing, tmp_path):
    def make(name):
        def env_fn():
            return Monitor(gymnasium.make("CartPole-v1"), str(tmp_path / name))

        return closing(allot.sb3.make([env_fn], processes=1))

    first, second = make("first"), make("second")
    first.seed(0)
    first.action_space.seed(0)
    first.reset()
    play_on(first, 5)
    second.set_state(first.get_state())
    assert_same(play_on(second, 100), play_on(first, 100))
    assert len((tmp_path / "second.monitor.csv").read_text().splitlines()) > 2


def test_a_wrapper_may_have_a_pair_of_methods_too(closing):
    class Curriculum(VecEnvWrapper):
        level = 0

        def reset(self):
            return self.venv.reset()

        def step_wait(self):
            return self.venv.step_wait()

        def get_state(self):
            return self.level

        def set_state(self, level):
            self.level = level

    first, second = (
        closing(VecMonitor(Curriculum(allot.sb3.make([Saveable], processes=1)))) for _ in range(2)
    )
    first.set_state(3)
    second.unwrapped.set_state(first.unwrapped.get_state(first), second)
    assert second.get_state() == 3


def test_tensors_that_share_memory_still_do(closing):
    class Torchy(InPlace):
        def __init__(self):
            super().__init__()
            self.action_space = spaces.Discrete(2, seed=0)  # the two vectors must not share one
            self.whole = torch.from_numpy(self.state)
            self.part, self.network = self.whole[1:], torch.nn.Linear(2, 2)
            self.bias = self.network.bias.detach().numpy()

        def step(self, action):
            self.bias += 1
            self.part += self.network.bias[0].item()
            return super().step(action)

    first, second = (closing(allot.sb3.make([Torchy], processes=1)) for _ in range(2))
    first.seed(0)
    first.reset()
    second.set_state(first.get_state())
    assert_same(play_on(second, 10)[::2], play_on(first, 10)[::2])  # the steps, without reset_infos
