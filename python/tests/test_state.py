"""A restart from `get_state` changes no bit. test_simulators.py has Atari and MuJoCo."""

import contextlib
import pickle
import re
import tempfile
import threading
from functools import partial
from multiprocessing import Pipe
from pathlib import Path

import allot
import gymnasium
import numpy as np
import pytest
import tasks
from envs import VECTOR, Faulty, InPlace, Random, Saveable
from gymnasium import spaces
from gymnasium.utils import EzPickle
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import TimeLimit, TransformReward
from gymnasium.wrappers import vector as wrappers
from hypothesis import given, settings
from hypothesis import strategies as st
from support import PATIENCE, assert_same, begin, play_on
from test_trajectories import EVERY_SPACE, NESTED_ACTIONS

pytestmark = pytest.mark.usefixtures("reused_workers")


@pytest.mark.parametrize(
    ("task", "before", "after"),
    [("cartpole", {"processes": 1}, {"processes": 3}), ("taxi", {"processes": 3}, {"workers": 2})],
    ids=str,
)
def test_a_restart_changes_no_bit(task, before, after, restarted):
    tasks.check_restart(restarted, task, before, after)


def check_handover(env_fn, steps=12):
    """Pass a state on from the parent to a worker and back, and compare with an unbroken run."""
    expected = play_on(begin(SyncVectorEnv([env_fn] * 2)), 3 * steps)
    seen, state = [], None
    for packing in ({"processes": 1}, {"workers": 1}, {"processes": 1}):
        with contextlib.closing(allot.vector.make([env_fn] * 2, **packing)) as envs:
            envs.set_state(pickle.loads(state)) if state else begin(envs)
            seen += play_on(envs, steps)
            state = pickle.dumps(envs.get_state())
    assert_same(seen, expected)


PACKINGS = st.fixed_dictionaries({"processes": st.integers(1, 3), "groups": st.integers(1, 3)})


def test_restarts_at_random_moments_in_any_packing():
    env_fns = [partial(Saveable, EVERY_SPACE, NESTED_ACTIONS, tag) for tag in range(5)]

    @settings(max_examples=15)
    @given(
        st.lists(st.tuples(PACKINGS, st.integers(0, 6)), min_size=2, max_size=3),
        st.sampled_from([AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP]),
    )
    def check(runs, mode):
        unbroken, state = begin(SyncVectorEnv(env_fns, autoreset_mode=mode)), None
        for packing, steps in runs:
            envs = allot.vector.make(env_fns, autoreset_mode=mode, **packing)
            with contextlib.closing(envs):
                envs.set_state(state) if state else begin(envs)
                assert_same(play_on(envs, steps), play_on(unbroken, steps))
                state = pickle.loads(pickle.dumps(envs.get_state()))

    check()


def test_an_episode_that_awaits_its_reset_and_the_last_observations(closing):
    env_fns = [lambda limit=limit: TimeLimit(InPlace(), limit) for limit in (1, 9)]
    first, second = (
        closing(allot.vector.make(env_fns, processes=count, autoreset_mode="Disabled"))
        for count in (1, 2)
    )
    assert second.set_state(first.get_state()) is None
    first.reset(seed=0)
    observations = first.step([1, 1])[0]
    assert_same(second.set_state(first.get_state()), observations)
    with pytest.raises(gymnasium.error.ResetNeeded, match="environment 0"):
        second.step([0, 0])
    second.set_state(first.get_state())
    options = {"reset_mask": np.array([True, False])}
    assert_same(second.reset(options=options), first.reset(options=options))


def test_one_state_can_be_set_again_and_again(closing):
    class Growing(Saveable):
        def step(self, action):
            self.steps = getattr(self, "steps", 0) + 1  # absent when the state is taken
            *result, info = super().step(action)
            return *result, info | {"steps": self.steps}

    envs = begin(closing(allot.vector.make([Growing] * 2, processes=2)))
    state, expected = envs.get_state(), play_on(envs, 10)
    for _ in range(2):
        envs.set_state(state)
        assert_same(play_on(envs, 10), expected)


def test_wrappers_of_the_vector(closing):
    def make(vector):
        envs = wrappers.RecordEpisodeStatistics(
            vector([partial(gymnasium.make, "CartPole-v1")] * 4)
        )
        return closing(wrappers.NormalizeReward(wrappers.NormalizeObservation(envs)))

    first, second = (make(partial(allot.vector.make, processes=count)) for count in (2, 1))
    play_on(begin(first), 50)
    second.unwrapped.set_state(first.unwrapped.get_state(first), second)
    assert_same(play_on(second, 50), play_on(first, 50))
    with pytest.raises(ValueError, match="does not wrap this vector"):
        first.unwrapped.get_state(second)


class Counting(gymnasium.Env):
    """Observes what `advance` returns."""

    observation_space = spaces.Box(-np.inf, np.inf, (), np.float64)
    action_space = spaces.Discrete(3)
    count = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(()), {}

    def step(self, action):
        return np.array(self.advance() + self.np_random.random()), 0, False, False, {}

    def advance(self):
        self.count += 1
        return self.count


class Rebuilt(Counting, EzPickle):
    def __init__(self):
        EzPickle.__init__(self)


class Forgetful(Counting):
    def __reduce__(self):
        return Forgetful, ()


class Slotted(Counting):
    __slots__ = ("count", "never_set")

    def __init__(self):
        self.count = 0


class Viewing(Counting):
    def __init__(self):
        board = np.zeros((40, 50))
        self.row, self.backwards = board[3], board.T[::-1, 1:]

    def advance(self):
        self.row += 1
        return self.backwards.sum()


class Closing(Counting):
    def __init__(self):
        total = 0

        def advance():
            nonlocal total
            total += super(Closing, self).advance()
            return total if total % 2 else advance() + peek()

        def peek():
            return total

        self.advance = advance


class Strided(Counting):
    def __init__(self):
        self.column = np.random.default_rng(0).random((1000, 3))[:, 0]

    def advance(self):
        return self.column.strides[0] + self.column @ self.column


class Tile:
    pass


WALL, NOTHING = Tile(), {"at all": object()}


def chase():
    pass


class Comparing(Counting):
    DOOR = Tile()

    def __init__(self):
        self.grid = [WALL, Tile(), NOTHING["at all"], self.DOOR, chase]

    def advance(self):
        wanted = WALL, NOTHING["at all"], self.DOOR, chase
        return sum(self.grid.index(each) for each in wanted)


class OwnMethods(Counting):
    """Keeps its count where no pickle reaches, and forgets its generator."""

    def __init__(self):
        self.set_state(0)

    def advance(self):
        return next(self.numbers)

    def get_state(self):
        self.set_state(start := self.advance())
        return start

    def set_state(self, start):
        self.numbers = (number for number in range(start, 1000))


@pytest.mark.parametrize(
    "env_fn",
    [InPlace, Rebuilt, Forgetful, Slotted, Viewing, Strided, Closing, Comparing, OwnMethods],
    ids=lambda kind: kind.__name__,
)
def test_what_a_plain_pickle_would_lose(env_fn):
    check_handover(env_fn)


def test_own_methods_cover_only_their_own_layer():
    check_handover(lambda: TimeLimit(OwnMethods(), 5))

    class Outer(gymnasium.Wrapper):
        def get_state(self):
            return None

        def set_state(self, state):
            pass

    check_handover(lambda: Outer(Counting()))


def test_a_pair_of_methods_that_leaves_a_counter_out_gets_a_warning(closing):
    class Partial(Counting):
        def get_state(self):
            return None

        def set_state(self, state):
            pass

    first, second = (closing(allot.vector.make([Partial], processes=1)) for _ in range(2))
    play_on(begin(first), 3)
    with pytest.warns(RuntimeWarning, match="Partial.set_state did not restore count"):
        second.set_state(first.get_state())


def test_functions_of_the_main_module_see_its_globals(app):
    source = """
        import os, pathlib, pickle
        import allot, envs, gymnasium, support

        SCALE, log = 1, open("log", "w")

        def flee():
            pass

        class Hunting(envs.Saveable):
            def reset(self, **options):
                self.mode, self.size = flee, lambda: len(os.sep)
                return super().reset(**options)

            def step(self, action):
                observation, _, *rest = super().step(action)
                return observation, (self.mode is flee) * self.size(), False, False, {}

        packed = allot.vector.make([Hunting] * 2, **eval(os.environ["PACKING"]))
        vector = gymnasium.wrappers.vector.TransformReward(
            packed, lambda rewards: rewards * SCALE * log.write("x")
        )
        saved = pathlib.Path("state")
        if saved.exists():
            packed.set_state(pickle.loads(saved.read_bytes()), vector)
        else:
            vector.reset(seed=0)
        saved.write_bytes(pickle.dumps(packed.get_state(vector)))
        SCALE = 3
        print(*vector.step([0, 0])[1])
    """
    for packing in ({"processes": 2}, {"workers": 1}, {"processes": 1}):
        assert app(source, PACKING=str(packing)).communicate(timeout=PATIENCE)[0] == "3.0 3.0\n"


def test_classes_of_the_main_module_stay_the_apps_own(app):
    source = """
        import enum, os, pathlib, pickle
        import allot, envs, support

        class Wind(enum.Enum):
            CALM, STORM = 0, 1

        class Land:
            class Part:
                weight = 1

        class Sea:
            class Part:
                weight = 2

        class Note:  # reaches a worker only through set_attr
            text = "noted"

        def make():
            class Local:
                pass

            class Sailing(envs.Saveable):
                def step(self, action):
                    self.wind, self.local = Wind.STORM, Local()
                    self.parts = [Land.Part(), Sea.Part()]
                    return super().step(action)

                def describe(self):
                    weights = [part.weight for part in self.parts]
                    same = self.wind is Wind.STORM, type(self.local) is Local
                    return *same, type(self.parts[1]) is Sea.Part, weights, self.note.text

            return Sailing()

        vector = allot.vector.make([make] * 4, **eval(os.environ["PACKING"]))
        saved = pathlib.Path("state")
        if saved.exists():
            vector.set_state(pickle.loads(saved.read_bytes()))
        else:
            support.play_on(support.begin(vector), 1)
            vector.set_attr("note", Note())
        saved.write_bytes(pickle.dumps(vector.get_state()))
        print(*set(map(str, vector.call("describe"))))
    """
    for packing in ({"processes": 2}, {"workers": 1}, {"processes": 1}):
        output = app(source, PACKING=str(packing)).communicate(timeout=PATIENCE)[0]
        assert output == "(True, True, True, [1, 2], 'noted')\n"


def holding(make_value):
    def make():
        env = gymnasium.make("CartPole-v1")
        env.unwrapped.parts = {"held": [make_value()]}
        return env

    return make


def overlapping_records():
    plain = np.zeros(3, [("x", float)])
    return plain, plain.view(np.recarray)


class SlottedLock:
    __slots__ = ("lock",)

    def __init__(self):
        self.lock = threading.Lock()


class Compiled(Counting, dict):
    pass


class BadState(OwnMethods):
    def get_state(self):
        return {"numbers": self.numbers}


@pytest.mark.parametrize("processes", [1, 2])
@pytest.mark.parametrize(
    ("env_fn", "named"),
    [
        (holding(threading.Lock), "(CartPole-v1): CartPoleEnv.parts['held'][0] is a _thread.lock"),
        (holding(Pipe), "CartPoleEnv.parts['held'][0][0] is a multiprocessing.connection."),
        (holding(Rebuilt), "is a test_state.Rebuilt (EzPickle would build a new one)"),
        (holding(tempfile.TemporaryDirectory), "[0]._finalizer is a weakref.finalize"),
        (holding(overlapping_records), "[0][1] is a numpy.rec.recarray (it shares memory"),
        (holding(SlottedLock), "['held'][0].lock is a _thread.lock"),
        (Random, "Random refuses to be pickled (like most simulators"),
        (Compiled, "Compiled extends a compiled class"),
        (BadState, "BadState.get_state()['numbers'] is a generator"),
    ],
)
def test_a_state_that_cannot_be_captured_is_named(env_fn, named, processes, closing):
    def first():
        env, spaces_of = Counting(), env_fn()
        env.observation_space, env.action_space = (
            spaces_of.observation_space,
            spaces_of.action_space,
        )
        return env

    envs = closing(allot.vector.make([first, env_fn], processes=processes))
    with pytest.raises(allot.StateError, match=f"of environment 1.*{re.escape(named)}.*get_state"):
        envs.get_state()
    assert len(envs.get_attr("action_space")) == 2  # it can still be used


def test_a_state_that_does_not_fit_is_refused(closing):
    def make(env_fn=Saveable, count=2, **options):
        return closing(allot.vector.make([env_fn] * count, processes=1, **options))

    state = make().get_state()
    with_function = make(lambda: TransformReward(Saveable(), lambda reward: -reward))
    of_another_python = with_function.get_state()
    assert of_another_python["environments"][0]["bytecode"]
    of_another_python["environments"][0]["bytecode"] = "cpython-39"
    small, large, renamed = (
        make(partial(gymnasium.make, name, map_name=size))
        for name, size in [
            ("FrozenLake-v1", "4x4"),
            ("FrozenLake-v1", "8x8"),
            ("FrozenLake8x8-v1", "8x8"),
        ]
    )
    for envs, given_state, message in [
        (make(count=3), state, "it holds 2 environments, and this vector has 3"),
        (make(autoreset_mode="SameStep"), state, "autoreset_mode=NextStep, and this is"),
        (with_function, state, "is TransformReward around Saveable: .* which was Saveable"),
        (small, large.get_state(), r"the space Discrete\(64\), and this is Discrete\(16\)"),
        (large, renamed.get_state(), r"\(FrozenLake-v1\).*\(FrozenLake8x8-v1\)"),
        (with_function, of_another_python, "functions of cpython-39"),
        (make(), state | {"version": 2}, "version 2"),
        (make(), None, "this NoneType is not what get_state"),
        (make(), {"agent": 1}, "this dict is not what get_state"),
    ]:
        with pytest.raises(allot.StateError, match=message):
            envs.set_state(given_state)


def test_a_state_that_one_process_refuses_changes_nothing(closing):
    def make(last):
        return begin(closing(allot.vector.make([Saveable, last], processes=2)))

    other, envs, twin = make(lambda: TimeLimit(Saveable(), 9)), make(Saveable), make(Saveable)
    play_on(other, 5)
    with pytest.raises(allot.StateError, match="environment 1"):
        envs.set_state(other.get_state())
    assert_same(play_on(envs, 5), play_on(twin, 5))


def test_a_restored_environment_keeps_its_own_render_mode(closing):
    def make(mode):
        return closing(allot.vector.make([partial(gymnasium.make, "Taxi-v3", render_mode=mode)]))

    watched = make("ansi")
    watched.set_state(begin(make(None)).get_state())
    assert "+---" in watched.render()[0]


def test_half_a_step_is_no_state(closing):
    class Failing(Faulty, Saveable):
        pass

    envs = begin(closing(allot.vector.make([Failing] * 2, processes=2)))
    envs.set_attr("fault", [None, "raise"])
    with pytest.raises(ZeroDivisionError):
        envs.step([0, 0])
    with pytest.raises(allot.StateError, match="cut the last step short"):
        envs.get_state()
    assert_same(envs.reset(seed=0)[0], envs.set_state(envs.get_state()))


def test_a_stored_state_of_version_1_still_loads(closing):
    """The file holds `get_state()` after `play_on(begin(envs), 7)`. Never write it again."""
    env_fns = [lambda: TimeLimit(Saveable(spaces.Box(0, 1, (1024,)), VECTOR, bytes(5000)), 9)] * 2
    unbroken = begin(SyncVectorEnv(env_fns))
    envs = closing(allot.vector.make(env_fns, processes=2))
    envs.set_state(pickle.loads(Path(__file__).with_name("state_1.pickle").read_bytes()))
    assert_same(play_on(envs, 20), play_on(unbroken, 27)[7:])
