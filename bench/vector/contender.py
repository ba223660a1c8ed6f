"""One vector environment, which runs for as long as it is told to, and measures itself."""

import functools
import os
import socket
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import policies
import workloads
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
from workloads import ENVIRONMENTS

WARM_UP_SECONDS = 0.25  # also spends the burst that a limiter allows after a rest


def build(name: str, workload: str, turns: int) -> Any:
    """Import only what this contender needs: its memory is measured."""
    env_fns: list[Any] = [functools.partial(workloads.make, workload, turns)] * ENVIRONMENTS
    kind, _, start_method = name.partition("-")
    if kind == "sync":
        return SyncVectorEnv(env_fns)
    if kind == "native":
        return workloads.make_native(workload)
    if kind == "async":
        return AsyncVectorEnv(env_fns, context=start_method)
    if kind == "dummy":
        from stable_baselines3.common.vec_env import DummyVecEnv

        return DummyVecEnv(env_fns)
    if kind == "subproc":
        from stable_baselines3.common.vec_env import SubprocVecEnv

        return SubprocVecEnv(env_fns, start_method)
    import allot

    if kind == "allot.sb3":
        return allot.sb3.make(env_fns)
    return allot.vector.make(env_fns, groups=2 if kind == "allot.groups" else 1)


def family(pid: int) -> Iterator[int]:
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from family(int(child))


def cpu_seconds(pids: list[int]) -> float:
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)  # Linux's CPU clock of a process


def pss_bytes(pid: int) -> int:
    words = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
    return int(words[words.index("Pss:") + 1]) * 1024


def lock_step(envs: Any, policy: policies.Policy, observations: Any) -> Iterator[None]:
    """Yield after each step of all environments."""
    while True:
        observations = envs.step(policy(observations))[0]
        yield


def overlap(envs: Any, policy: policies.Policy, observations: Any) -> Iterator[None]:
    for group in envs.groups:
        group.step_async(policy(observations[group.rows]))
    while True:
        for group in envs.groups:
            group.step_async(policy(group.step_wait()[0]))
        yield


def run(loop: Iterator[None], seconds: float) -> int:
    steps, deadline = 0, time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        next(loop)
        steps += ENVIRONMENTS
    return steps


def main(address: str, name: str, workload: str, turns: str, policy: str) -> None:
    """Answer each line, a number of seconds, with a line of figures for that long a turn."""
    with socket.socket(socket.AF_UNIX) as channel:
        channel.connect(address)
        driver = channel.makefile("rw")
        envs = build(name, workload, int(turns))
        is_gymnasium = hasattr(envs, "single_action_space")
        observations = envs.reset(seed=0)[0] if is_gymnasium else envs.reset()
        action_space = envs.single_action_space if is_gymnasium else envs.action_space
        choose = policies.make(policy, observations, action_space, int(turns))
        loop = (overlap if name == "allot.groups" else lock_step)(envs, choose, observations)
        pids = list(family(os.getpid()))
        print(len(pids), file=driver, flush=True)
        while seconds := float(driver.readline() or 0):
            run(loop, WARM_UP_SECONDS)
            cpu, start = cpu_seconds(pids), time.perf_counter()
            steps = run(loop, seconds)
            wall, cpu = time.perf_counter() - start, cpu_seconds(pids) - cpu
            pss = sum(map(pss_bytes, pids)) / 1e6
            print(steps / wall, steps / cpu, pss, file=driver, flush=True)
        envs.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
