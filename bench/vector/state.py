"""Prints what a checkpoint of one workload costs: ms to get its state, ms to set it, and its MB."""

import functools
import pickle
import sys
import time

import allot
import workloads


def main(workload: str) -> None:
    env_fns = [functools.partial(workloads.make, workload, 0)] * workloads.ENVIRONMENTS
    envs = allot.vector.make(env_fns, processes=2)
    envs.reset(seed=0)
    for _ in range(100):
        envs.step(envs.action_space.sample())
    start = time.perf_counter()
    saved = pickle.dumps(envs.get_state())
    middle = time.perf_counter()
    envs.set_state(pickle.loads(saved))
    print((middle - start) * 1e3, (time.perf_counter() - middle) * 1e3, len(saved) / 1e6)
    envs.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
