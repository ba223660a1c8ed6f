"""Real environments with the usual wrappers. A new interpreter imports this to go on with one."""

import contextlib
from functools import partial

import allot
import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.vector import SyncVectorEnv
from support import assert_same, begin, play_on

ENVIRONMENTS = 6


def cartpole():
    env = wrappers.StickyAction(gymnasium.make("CartPole-v1", max_episode_steps=30), 0.3)
    env = wrappers.NormalizeObservation(wrappers.TimeAwareObservation(env))
    env = wrappers.FrameStackObservation(wrappers.DelayObservation(env, 2), 3)
    return wrappers.NormalizeReward(wrappers.RecordEpisodeStatistics(env))


def taxi():
    env = gymnasium.make("Taxi-v3", max_episode_steps=33, is_rainy=True)
    return wrappers.RecordEpisodeStatistics(wrappers.FlattenObservation(env))


def atari(**options):
    env = gymnasium.make("ale_py:ALE/Tetris-v5", frameskip=1, max_episode_steps=500, **options)
    env = wrappers.AtariPreprocessing(wrappers.RecordEpisodeStatistics(env))
    return wrappers.FrameStackObservation(wrappers.ClipReward(env, -1, 1), 4)


def mujoco(name="Ant-v5"):
    env = wrappers.RecordEpisodeStatistics(gymnasium.make(name, max_episode_steps=60))
    env = wrappers.NormalizeObservation(wrappers.RescaleAction(env, -1, 1))
    env = wrappers.TransformObservation(env, lambda seen: np.clip(seen, -10, 10), None)
    return wrappers.NormalizeReward(env)


def go_on(state, task, options, packing):
    env_fns = [partial(globals()[task], **options)] * ENVIRONMENTS
    with contextlib.closing(allot.vector.make(env_fns, **packing)) as envs:
        return envs.set_state(state), play_on(envs, 100)


def check_restart(restarted, task, before, after, **options):
    """Compare 100 steps, a new interpreter and 100 more with SyncVectorEnv's 200."""
    env_fns = [partial(globals()[task], **options)] * ENVIRONMENTS
    unbroken = play_on(begin(SyncVectorEnv(env_fns)), 200)
    assert any((arrays[2] | arrays[3]).any() for arrays, _ in unbroken[100:])  # episodes end
    with contextlib.closing(allot.vector.make(env_fns, **before)) as envs:
        assert_same(play_on(begin(envs), 100), unbroken[:100])
        state = envs.get_state()
        assert_same(play_on(envs, 100), unbroken[100:])  # to capture it changed nothing
    last, seen = restarted(state, "tasks", f"tasks.go_on(state, {task!r}, {options}, {after})")
    assert_same(last, unbroken[99][0][0])
    assert_same(seen, unbroken[100:])
