"""Restarts of Atari and MuJoCo. scripts/test runs these in the Python of simulators.yml."""

import copy
import pickle
from functools import partial

import ale_py
import allot
import gymnasium
import numpy as np
import pytest
import tasks
from gymnasium.envs.mujoco.hopper_v5 import HopperEnv
from gymnasium.vector import SyncVectorEnv
from support import assert_same, begin, play_on

pytestmark = pytest.mark.filterwarnings("error:the restart may not be exact")

THREE, ONE, TWO_BESIDE = {"processes": 3}, {"processes": 1}, {"workers": 2}


@pytest.mark.parametrize(
    ("task", "options", "before", "after"),
    [
        ("atari", {}, ONE, THREE),
        ("atari", {"repeat_action_probability": 0.8}, THREE, TWO_BESIDE),
        ("mujoco", {"name": "Ant-v5"}, THREE, ONE),
        ("mujoco", {"name": "Humanoid-v5"}, ONE, TWO_BESIDE),
        ("mujoco", {"name": "Reacher-v5"}, TWO_BESIDE, THREE),
    ],
    ids=str,
)
def test_a_restart_changes_no_bit(task, options, before, after, restarted):
    tasks.check_restart(restarted, task, before, after, **options)


def tetris(**options):
    return gymnasium.make("ALE/Tetris-v5", render_mode="rgb_array", **options)


@pytest.mark.parametrize(
    "options",
    [{"repeat_action_probability": 0.7, "max_episode_steps": 70}, {"frameskip": (1, 4)}],
    ids=str,
)
def test_atari_can_be_restored_after_every_step(options, closing):
    """Two vectors hand the game to each other, and the one that waits plays something else."""
    env_fns = [partial(tetris, **options)]
    playing, waiting = (closing(allot.vector.make(env_fns, processes=1)) for _ in range(2))
    unbroken = begin(SyncVectorEnv(env_fns))
    begin(playing), begin(waiting, seed=6)
    for step in range(150):
        play_on(waiting, 1)
        waiting.set_state(playing.get_state())
        playing, waiting = waiting, playing
        assert_same(playing.render(), unbroken.render())
        if step == 100:  # a seed loads the game again
            assert_same(playing.reset(seed=8), unbroken.reset(seed=8))
        assert_same(play_on(playing, 1), play_on(unbroken, 1))


def test_an_app_can_still_use_the_emulator(closing):
    def look_ahead(env):
        here = env.clone_state(include_rng=True)
        env.step(1)
        env.restore_state(here)
        return isinstance(env.ale, ale_py.ALEInterface), env.ale.getFrameNumber()

    envs, unbroken = begin(closing(allot.vector.make([tetris]))), begin(SyncVectorEnv([tetris]))
    seen = []
    for each in (envs, unbroken):
        play_on(each, 20)
        seen.append(look_ahead(each.get_attr("unwrapped")[0]))
    assert seen[0] == seen[1] == (True, 80)
    other = closing(allot.vector.make([tetris], workers=1))
    other.set_state(envs.get_state())
    assert_same(play_on(other, 20), play_on(unbroken, 20))


class Changing(HopperEnv):
    """Changes its model, keeps views of MuJoCo's memory, and reads contacts before it steps."""

    def __init__(self):
        super().__init__()
        self.height, self.masses = self.data.qpos[1:2], self.model.body_mass
        self.foot, self.torso = self.data.body("foot").xpos, self.data.body("torso")
        self.gravity = self.model.opt.gravity

    def get_state(self):
        return self.state_vector()  # with set_state(qpos, qvel), this is no pair of ours

    def reset_model(self):
        self.masses *= self.np_random.uniform(0.9, 1.1)
        self.gravity[2] = self.np_random.uniform(-12, -8)
        return super().reset_model()

    def step(self, action):
        depth = float(np.sum(self.data.contact.dist))
        *result, info = super().step(action)
        return *result, info | {
            "depth": depth,
            "views": [*self.height, *self.foot, *self.torso.xpos],
        }


def test_mujoco_keeps_its_model_its_contacts_and_views_of_its_arrays(closing):
    playing, waiting = (closing(allot.vector.make([Changing], processes=1)) for _ in range(2))
    expected = play_on(begin(SyncVectorEnv([Changing])), 80)
    assert any(infos.get("depth", 0) < 0 for _, infos in expected)
    begin(playing)
    for step in expected:
        waiting.set_state(playing.get_state())
        playing, waiting = waiting, playing
        assert_same(play_on(playing, 1), [step])
    (env,) = playing.get_attr("unwrapped")
    assert env.mujoco_renderer.data is env.data and env.mujoco_renderer.model is env.model


def test_a_model_that_all_share_is_stored_once(closing):
    def size(count):
        envs = begin(closing(allot.vector.make([tasks.mujoco] * count, processes=2)))
        return len(pickle.dumps(envs.get_state()))

    assert size(12) < 4 * size(1)


def test_an_inner_simulator_is_not_built_anew_in_silence(closing):
    def planning():
        env = gymnasium.make("CartPole-v1")
        env.unwrapped.simulator = HopperEnv()
        return env

    with pytest.raises(
        allot.StateError, match=r"CartPoleEnv.simulator is a .*HopperEnv \(EzPickle"
    ):
        closing(allot.vector.make([planning])).get_state()


@pytest.mark.parametrize("name", ["CartPole-v1", "Taxi-v3"])
def test_an_environment_that_has_drawn_with_pygame(name, closing, monkeypatch):
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env_fns = [partial(gymnasium.make, name, render_mode="rgb_array")]
    first, second = (closing(allot.vector.make(env_fns)) for _ in range(2))
    play_on(begin(first), 9)
    frames = copy.deepcopy(first.render())
    second.set_state(first.get_state())
    assert_same(second.render(), frames)
