"""Groups that step while the agent works give the trajectories of lock step."""

import contextlib
import os
from functools import partial

import allot
import numpy as np
import pytest
from envs import VECTOR, Costly, Faulty, InPlace, Random, Saveable
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, children, wait_until
from test_trajectories import EVERY_SPACE, NESTED_ACTIONS, play

pytestmark = pytest.mark.usefixtures("reused_workers")


def check_groups(envs, env_fns, order, **options):
    """Give each group its turns in `order`. Each must match a SyncVectorEnv of its own."""
    envs.reset(seed=3)
    twins = [SyncVectorEnv(env_fns[group.rows], **options) for group in envs.groups]
    for group, twin in zip(envs.groups, twins, strict=True):
        twin.reset(seed=3 + group.rows.start)
        twin.action_space.seed(0)
    under_way = {}
    for number in [each % len(twins) for each in order]:
        group, twin = envs.groups[number], twins[number]
        if number in under_way:
            assert_same(group.step_wait(), twin.step(under_way[number]))
        under_way[number] = twin.action_space.sample()
        group.step_async(under_way[number])
    for number, actions in under_way.items():
        assert_same(envs.groups[number].step_wait(), twins[number].step(actions))


def test_any_order_of_groups_in_any_packing():
    @settings(max_examples=25)
    @given(
        st.integers(3, 7),
        st.integers(1, 3),
        st.integers(1, 3),
        st.lists(st.integers(0, 5), min_size=10, max_size=40),
        st.sampled_from([AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP]),
    )
    def check(count, groups, processes, order, mode):
        env_fns = [partial(Random, EVERY_SPACE, NESTED_ACTIONS, tag) for tag in range(count)]
        envs = allot.vector.make(env_fns, processes=processes, groups=groups, autoreset_mode=mode)
        with contextlib.closing(envs):
            check_groups(envs, env_fns, order, autoreset_mode=mode)

    check()


@pytest.mark.parametrize("processes", [1, 3])
def test_environments_that_reuse_their_buffers(processes, closing):
    envs = closing(allot.vector.make([InPlace] * 5, processes=processes, groups=2, copy=False))
    check_groups(envs, [InPlace] * 5, range(30))


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_grouped_vector_still_steps_as_a_whole(mode, closing):
    env_fns = [partial(Random, EVERY_SPACE, VECTOR, tag) for tag in range(7)]
    envs = closing(allot.vector.make(env_fns, processes=3, groups=3, autoreset_mode=mode))
    assert_same(play(envs), play(SyncVectorEnv(env_fns, autoreset_mode=mode)))
    assert envs.get_attr("tag") == tuple(range(7))


@pytest.mark.parametrize(
    ("packing", "shares", "started"),
    [
        ({"processes": 1}, [7], 0),
        ({"processes": 2}, [7], 1),
        ({"processes": 3}, [3, 4], 2),
        ({"workers": 9}, [2, 2, 3], 3),
        ({}, [7], 1),
    ],
)
def test_groups_are_fixed_and_the_parent_is_left_to_the_agent(
    packing, shares, started, monkeypatch, closing
):
    monkeypatch.setenv("ALLOT_WORKERS", "2")
    envs = closing(allot.vector.make([Costly] * 7, groups=2, **packing))
    assert [group.rows for group in envs.groups] == [slice(0, 3), slice(3, 7)]
    assert envs.shares == shares
    assert len(children()) == started
    assert (os.getpid() in envs.call("pid")) == (started == 0)


def test_one_planned_worker_beside_the_agent_is_used(monkeypatch, closing):
    monkeypatch.setenv("ALLOT_WORKERS", "1")
    monkeypatch.setenv("ALLOT_PACKED", "0")
    assert os.getpid() not in closing(allot.vector.make([Costly] * 4, groups=2)).call("pid")
    assert len(children()) == 1


def test_a_group_steps_while_the_caller_goes_on(closing, tmp_path):
    class Gated(Random):
        def step(self, action):
            (tmp_path / f"stepping {self.tag}").touch()
            wait_until((tmp_path / f"go {self.tag}").exists)
            return super().step(action)

    envs = closing(allot.vector.make([Gated, partial(Gated, tag=1)], processes=2, groups=2))
    first, second = envs.groups
    envs.reset(seed=0)
    actions = np.array([2])
    first.step_async(actions)
    second.step_async(actions)
    actions[0] = 1  # the caller may use its array again at once
    (tmp_path / "go 0").touch()
    wait_until((tmp_path / "stepping 1").exists)  # with no call from us in between
    assert "2" in first.step_wait()[4]["action"][0]
    (tmp_path / "go 1").touch()
    assert "2" in second.step_wait()[4]["action"][0]


def test_large_actions_and_large_answers_do_not_block_each_other(closing):
    class Echo(Random):
        def step(self, action):
            return *super().step(0)[:4], {"echo": action}

    env_fns = [partial(Echo, VECTOR, spaces.Box(0, 1, (300_000,)))] * 3
    check_groups(closing(allot.vector.make(env_fns, workers=1, groups=3)), env_fns, range(9))


def test_an_error_belongs_to_its_group_and_a_reset_clears_it(closing):
    envs = closing(allot.vector.make([Faulty] * 4, workers=2, groups=2))
    first, second = envs.groups
    envs.reset(seed=0)
    envs.set_attr("fault", ["raise", None, None, None])
    for _ in range(2):
        first.step_async([0, 0])
        second.step_async([0, 0])
        assert second.step_wait()[0].shape == (2, 3)
        second.step_async([0, 0])
        with pytest.raises(ZeroDivisionError) as caught:
            first.step_wait()
        assert "environments 0 to 0 and 2 to 2" in str(caught.value.__cause__)
        envs.reset(seed=0)
    envs.set_attr("fault", None)
    check_groups(envs, [Faulty] * 4, range(6))


@pytest.mark.parametrize("processes", [1, 2])
def test_calls_out_of_turn(processes, closing):
    envs = closing(allot.vector.make([Saveable] * 4, processes=processes, groups=2))
    first, second = envs.groups
    envs.reset(seed=0)
    state = envs.get_state()
    second.step_async([0, 0])
    for call, message in [
        (first.step_wait, r"group 0: call its step_async\(\) first"),
        (lambda: first.step_async([0] * 4), "2 environments with 4 values"),
        (lambda: second.step_async([0, 0]), "cannot step group 1 again"),
        (lambda: envs.step([0] * 4), "while group 1 steps"),
        (envs.get_state, "cannot get the state while group 1 steps"),
        (lambda: envs.reset(options={"reset_mask": np.ones(4, bool)}), "while group 1 steps"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert envs.get_attr("age") == (0, 0, 1, 1)
    expected = second.step_wait()
    second.step_async([1, 1])
    envs.set_state(state)
    second.step_async([0, 0])
    assert_same(second.step_wait(), expected)


def test_closing_while_groups_step_closes_every_environment(app):
    process = app("""
        import time
        import allot, envs

        class Noting(envs.Random):
            def step(self, action):
                time.sleep(0.7)  # together, longer than a step may take after an error
                return super().step(action)

            def close(self):
                print("closed")

        made = allot.vector.make([Noting] * 4, workers=1, groups=2)
        made.reset()
        for group in made.groups:
            group.step_async([0, 0])
        made.close()
    """)
    assert process.communicate()[0] == "closed\n" * 4
