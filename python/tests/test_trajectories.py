"""Packing changes no bit of what SyncVectorEnv returns."""

import contextlib
import copy
import os
from functools import partial

import allot
import gymnasium
import numpy as np
import pytest
from envs import IMAGE, VECTOR, InPlace, Random
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector as wrappers
from hypothesis import given, settings
from hypothesis import strategies as st
from support import WINDOWS, assert_same

pytestmark = pytest.mark.usefixtures("reused_workers")

EVERY_SPACE = spaces.Dict(
    image=IMAGE,
    scalar=spaces.Box(0, 1, (), np.float64),
    counts=spaces.Tuple([spaces.Discrete(5, start=-2), spaces.MultiDiscrete([[2, 3], [4, 5]])]),
    bits=spaces.MultiBinary(3),
    loose=spaces.Dict(
        text=spaces.Text(5),
        list=spaces.Sequence(VECTOR),
        graph=spaces.Graph(VECTOR, spaces.Discrete(2)),
        either=spaces.OneOf([VECTOR, spaces.Discrete(2)]),
    ),
)
NESTED_ACTIONS = spaces.Dict(move=VECTOR, say=spaces.Tuple([spaces.Discrete(2), spaces.Text(3)]))


def play(envs, steps=30, seed=5):
    """Return all that a caller sees. Only infos are copied: the rest must stay valid itself."""
    envs.action_space.seed(seed)
    seen = [envs.reset(seed=seed, options={"level": 2})]
    for _ in range(steps):
        *arrays, infos = envs.step(envs.action_space.sample())
        seen.append((arrays, copy.deepcopy(infos)))
        ended = arrays[2] | arrays[3]
        if envs.metadata["autoreset_mode"] is AutoresetMode.DISABLED and ended.any():
            seen.append(envs.reset(options={"reset_mask": ended}))
    return seen


@pytest.mark.parametrize("processes", [1, 2, 3] if WINDOWS else [1, 2, 3, 7, 32])
def test_cartpole_in_real_processes(processes, closing):
    env_fns = [lambda: gymnasium.make("CartPole-v1")] * 32
    ours = closing(allot.vector.make(env_fns, processes=processes))
    ours.set_attr("where", os.getpid)
    assert len(set(ours.call("where"))) == processes
    expected = play(SyncVectorEnv(env_fns), steps=100)
    assert any(arrays[2].any() for arrays, _ in expected[1:])
    assert_same(play(ours, steps=100), expected)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("packing", [{"processes": 1}, {"workers": 2}], ids=str)
def test_every_space_and_autoreset_mode(mode, packing, closing):
    env_fns = [partial(Random, EVERY_SPACE, NESTED_ACTIONS, tag) for tag in range(5)]
    ours = closing(allot.vector.make(env_fns, autoreset_mode=mode.value, **packing))
    theirs = SyncVectorEnv(env_fns, autoreset_mode=mode)
    for name in ("observation_space", "single_observation_space", "action_space", "metadata"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert_same(play(ours), play(theirs))
    assert_same(ours.render(), theirs.render())


@pytest.mark.parametrize("mode", AutoresetMode)
def test_environments_that_reuse_their_buffers(mode, closing):
    ours = closing(allot.vector.make([InPlace] * 4, processes=2, autoreset_mode=mode))
    assert_same(play(ours), play(SyncVectorEnv([InPlace] * 4, autoreset_mode=mode)))


LEAVES = st.one_of(
    st.builds(
        spaces.Box,
        st.just(0),
        st.just(1),
        st.lists(st.integers(0, 3), max_size=3).map(tuple),
        st.sampled_from([np.float32, np.float64, np.uint8, np.int32, np.bool_]),
    ),
    st.builds(spaces.Discrete, st.integers(1, 9)),
    st.builds(spaces.MultiBinary, st.integers(1, 4)),
    st.builds(spaces.MultiDiscrete, st.lists(st.integers(1, 5), min_size=1, max_size=3)),
    st.builds(spaces.Text, st.integers(1, 4)),
)
SPACES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from("abc"), inner, min_size=1).map(spaces.Dict)
    ),
    max_leaves=5,
)


@pytest.mark.parametrize(("processes", "examples"), [(1, 40), (2, 20)])
def test_random_spaces(processes, examples):
    @settings(max_examples=examples)
    @given(SPACES, SPACES, st.sampled_from(AutoresetMode), st.integers(2, 5))
    def check(observation_space, action_space, mode, count):
        env_fns = [partial(Random, observation_space, action_space)] * count
        ours = allot.vector.make(env_fns, processes=processes, autoreset_mode=mode)
        with contextlib.closing(ours):
            assert_same(play(ours, 8), play(SyncVectorEnv(env_fns, autoreset_mode=mode), 8))

    check()


def test_seeds_masks_and_action_types(closing):
    def script(envs):
        mask = np.array([True, False, False, True])
        seen = [envs.reset(seed=[4, 3, 2, 1])]
        for actions in (np.ones((4, 3)), np.ones((4, 3), np.int8), [[0.5, 0, 1]] * 4):
            seen += [envs.step(actions) for _ in range(5)]
            seen.append(envs.reset(seed=9, options={"reset_mask": mask, "level": 1}))
            mask = ~mask
        return [*seen, envs.reset(seed=[None, 1, None, 2]), envs.reset(), envs.np_random_seed]

    env_fns = [partial(Random, IMAGE, VECTOR)] * 4
    ours = closing(allot.vector.make(env_fns, processes=2))
    assert_same(script(ours), script(SyncVectorEnv(env_fns)))


def test_the_usual_wrappers(closing):
    def script(envs):
        envs = wrappers.RecordEpisodeStatistics(envs)
        for wrapper in (wrappers.NormalizeObservation, wrappers.NormalizeReward):
            envs = wrapper(envs)
        envs = wrappers.DictInfoToList(wrappers.RescaleAction(wrappers.ClipReward(envs, -1), 0, 1))
        seen = play(envs)
        episodes = [info["episode"] for _, infos in seen for info in infos if "episode" in info]
        assert episodes
        for episode in episodes:
            del episode["t"]  # wall time
        return seen

    env_fns = [lambda: gymnasium.make("Pendulum-v1", max_episode_steps=7)] * 4
    ours = closing(allot.vector.make(env_fns, processes=2))
    assert_same(script(ours), script(SyncVectorEnv(env_fns)))


def test_differing_bounds(closing):
    env_fns = [partial(Random, spaces.Box(0, high, (2,))) for high in (1, 2, 3)]
    ours = closing(allot.vector.make(env_fns, processes=2, observation_mode="different"))
    theirs = SyncVectorEnv(env_fns, observation_mode="different")
    assert ours.observation_space == theirs.observation_space
    assert_same(play(ours), play(theirs))


def test_without_copy_only_observations_are_reused(closing):
    ours = closing(allot.vector.make([Random] * 4, processes=2, copy=False))
    assert_same(play(ours), play(SyncVectorEnv([Random] * 4, copy=False)))
