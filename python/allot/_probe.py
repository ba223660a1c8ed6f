"""Whether environments cost enough to be worth sending to other processes.

A live environment cannot be moved: many pickle only their constructor's arguments. So the choice
is made before any real one is built, by timing a spare copy.
"""

import contextlib
import math
import statistics
import time

from ._shard import EnvFn

# Waking a worker and taking its answer can cost half of this on a busy virtual machine.
_WORTHWHILE_SHARE_SECONDS = 1e-3
_TRIAL_STEPS = 200
_TRIAL_SECONDS = 0.1


def step_seconds(env_fn: EnvFn) -> float:
    """Return what one step costs, or infinity if the environment refuses random play."""
    with contextlib.closing(env_fn()) as env:
        try:
            env.reset(seed=0)
            env.action_space.seed(0)
            actions = [env.action_space.sample() for _ in range(_TRIAL_STEPS)]
            env.step(actions.pop())  # the first step runs checks and fills caches
            env.reset()
            walls: list[float] = []
            total = longest = 0.0
            cpu_start = time.process_time()
            # The longest step may have been a pause. It must not cut the trial short, since
            # Windows counts CPU time in ticks of 16 ms, which say nothing about a few steps.
            while actions and (len(walls) < 3 or total - longest < _TRIAL_SECONDS):
                start = time.perf_counter()
                if any(env.step(actions.pop())[2:4]):
                    env.reset()
                wall = time.perf_counter() - start
                walls.append(wall)
                total, longest = total + wall, max(longest, wall)
        except Exception:  # a real fault will show again in a real step
            return math.inf
        # The median ignores time for which the task was held back, yet sees a wait for a simulator.
        # The mean of CPU time sees rare, costly steps.
        return max(statistics.median(walls), (time.process_time() - cpu_start) / len(walls))


def worthwhile_processes(seconds: float, envs: int, limit: int) -> int:
    """Return how many processes, up to `limit`, can each be given enough work."""
    return max(1, int(min(limit, envs * seconds / _WORTHWHILE_SHARE_SECONDS)))
