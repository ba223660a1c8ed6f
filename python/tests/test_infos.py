"""Infos that are merged a column at a time come out as Gymnasium's own do."""

import numpy as np
from allot import _infos
from gymnasium.vector import VectorEnv
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same

KINDS = st.sampled_from(
    [bool, int, float, np.float32, np.float64, np.int8, np.uint64, np.bool_, str]
    + [lambda n: None, lambda n: 2**70 + n, lambda n: np.full(2, n), lambda n: {"a": n}]
)
SHAPES = st.dictionaries(st.sampled_from(["a", "b", "c", "_a", "final_obs", 3]), KINDS, max_size=3)


def outcome(function):
    try:
        return function()
    except (TypeError, ValueError, OverflowError, IndexError, AttributeError) as error:
        return type(error)


@settings(max_examples=400)
@given(st.lists(st.tuples(SHAPES, st.integers(1, 3), st.integers(0, 1)), max_size=4))
def test_any_mix_of_infos(runs):
    infos, index = [], 0
    for shape, length, gap in runs:
        index += gap
        for _ in range(length):
            infos.append((index, {key: kind(index) for key, kind in shape.items()}))
            index += 1
    vector = VectorEnv()
    vector.num_envs = index

    def theirs():
        batch = {}
        for row, info in infos:
            batch = vector._add_info(batch, info, row)
        return batch

    ours = outcome(lambda: _infos.merge(_infos.condense(infos), range(index)))
    assert_same(ours, outcome(theirs))


def test_infos_that_are_alike_travel_as_one():
    infos = [(index, {"x": np.float64(index), "lives": 3}) for index in range(4, 20)]
    assert len(_infos.condense(infos)) == 1
