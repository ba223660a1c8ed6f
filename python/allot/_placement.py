"""Which process holds which environments."""

import itertools
import operator

from . import _process
from ._pickling import why_unpicklable
from ._shard import EnvFn

Share = list[range]  # what one process holds: a run of neighbouring environments from each group


def split(envs: int, parts: int, start: int = 0) -> list[range]:
    """Divide environments evenly. The first, the parent's share, is never a larger one."""
    edges = [start + envs * index // parts for index in range(parts + 1)]
    return [range(*pair) for pair in itertools.pairwise(edges)]


def place(groups: list[range], count: int, with_parent: bool) -> tuple[Share, list[Share]]:
    """Return the parent's share, which may be empty, and each worker's.

    `count` is a number of processes, and `with_parent` tells whether the parent is one of them.
    """
    if len(groups) > 1 and with_parent and count > 1:  # the parent's CPU is for the agent
        count, with_parent = count - 1, False
    count = min(count, len(groups[0]))
    by_group = [split(len(group), count, group.start) for group in groups]
    shares = [list(runs) for runs in zip(*by_group, strict=True)]
    return (shares[0], shares[1:]) if with_parent else ([], shares)


def obstacle(env_fns: dict[int, EnvFn]) -> str | None:
    """Say why these functions cannot be given to workers, if they cannot."""
    # Together first, as one at a time would pickle the data that they share again for each.
    suspects = env_fns if why_unpicklable(env_fns) else {}
    for index, env_fn in suspects.items():
        if reason := why_unpicklable(env_fn):
            return (
                f"the function of environment {index} cannot be pickled: {reason}; "
                "create locks, files and connections inside the function"
            )
    return _process.obstacle()


def check_arguments(
    env_fns: list[EnvFn], processes: int | None, workers: int | None, groups: int
) -> None:
    if not env_fns:
        raise ValueError("cannot make a vector of no environments: give at least one function")
    for index, env_fn in enumerate(env_fns):
        if not callable(env_fn):
            raise TypeError(
                f"cannot build environment {index}: {type(env_fn).__name__} is not callable; "
                "give functions, such as `lambda: gymnasium.make(...)`"
            )
    if processes is not None and workers is not None:
        raise ValueError("cannot take both processes and workers: give one of them")
    for name, count in (("processes", processes), ("workers", workers)):
        if count is not None and operator.index(count) < 1:
            raise ValueError(f"cannot use {name}={count}: give 1 or more")
    if not 1 <= operator.index(groups) <= len(env_fns):
        raise ValueError(f"cannot use groups={groups}: give 1 to {len(env_fns)}")
