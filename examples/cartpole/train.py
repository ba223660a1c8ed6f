"""Learn CartPole in alternating collect and learn phases, with environments in subprocesses."""

import argparse
import hashlib
import json
import math
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import allot
import gymnasium
import numpy as np
from allot.vector import Group, PackedVectorEnv
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

ENVIRONMENTS = 32
HORIZON = 500  # CartPole's longest episode
CHECKPOINT_VERSION = 2
INTERRUPTED = 143

HIDDEN = 32
DISCOUNT = 0.98
TRACE_DECAY = 0.9
CLIP = 0.2
EPOCHS = 6
BATCH = 512
LEARNING_RATE = 3e-3

Array = NDArray[Any]


@dataclass
class Rollout:
    """What one collect phase saw. Every array is indexed by time, then by environment."""

    observations: Array
    actions: Array
    rewards: Array
    next_observations: Array  # an episode's last observation, where one ended
    terminated: Array
    ended: Array


class Network:
    """One hidden layer and one output, trained with Adam."""

    def __init__(self, inputs: int, rng: np.random.Generator) -> None:
        self.weights = [
            rng.normal(0, 1, (inputs, HIDDEN)),
            np.zeros(HIDDEN),
            np.zeros(HIDDEN),
            np.zeros(1),
        ]
        self.means = [np.zeros_like(weight) for weight in self.weights]
        self.squares = [np.zeros_like(weight) for weight in self.weights]
        self.updates = 0

    def _hidden(self, inputs: Array) -> Array:
        return np.asarray(np.tanh(inputs @ self.weights[0] + self.weights[1]))

    def __call__(self, inputs: Array) -> Array:
        return np.asarray(self._hidden(inputs) @ self.weights[2] + self.weights[3])

    def climb(self, inputs: Array, slopes: Array) -> None:
        """Take one step up an objective whose slope at each output is given."""
        hidden = self._hidden(inputs)
        inner = np.outer(slopes, self.weights[2]) * (1 - hidden**2)
        gradients = [inputs.T @ inner, inner.sum(0), slopes @ hidden, slopes.sum()]
        self.updates += 1
        rate = LEARNING_RATE * np.sqrt(1 - 0.999**self.updates) / (1 - 0.9**self.updates)
        for weight, mean, square, gradient in zip(
            self.weights, self.means, self.squares, gradients, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            weight += rate * mean / (np.sqrt(square) + 1e-8)


class Agent:
    """Proximal policy optimisation for two actions."""

    def __init__(self, inputs: int, rng: np.random.Generator) -> None:
        self.policy = Network(inputs, rng)
        self.value = Network(inputs, rng)  # scaled so that 1 is an episode that never ends

    def chance(self, observations: Array) -> Array:
        """Return the probability of action 1."""
        return np.asarray(0.5 + 0.5 * np.tanh(self.policy(observations) / 2))

    def learn(self, rollout: Rollout, rng: np.random.Generator) -> None:
        advantages = self._advantages(rollout).ravel()
        observations = rollout.observations.reshape(len(advantages), -1)
        actions = rollout.actions.ravel()
        targets = advantages + self.value(observations)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        old = abs(1 - actions - self.chance(observations))  # of the action that was taken
        for _ in range(EPOCHS):
            for rows in np.array_split(rng.permutation(len(old)), max(1, len(old) // BATCH)):
                inputs, gains = observations[rows], advantages[rows]
                chance = self.chance(inputs)
                ratio = abs(1 - actions[rows] - chance) / old[rows]
                unclipped = np.where(gains > 0, ratio < 1 + CLIP, ratio > 1 - CLIP)
                self.policy.climb(inputs, unclipped * gains * ratio * (actions[rows] - chance))
                self.value.climb(inputs, targets[rows] - self.value(inputs))

    def _advantages(self, rollout: Rollout) -> Array:
        future = DISCOUNT * self.value(rollout.next_observations) * ~rollout.terminated
        errors: Array = (1 - DISCOUNT) * rollout.rewards + future - self.value(rollout.observations)
        for time in reversed(range(len(errors) - 1)):
            errors[time] += DISCOUNT * TRACE_DECAY * ~rollout.ended[time] * errors[time + 1]
        return errors


@dataclass
class State:
    """All that a restart needs. Nothing in it depends on the number of workers."""

    agent: Agent
    steps: int = 0
    environments: dict[str, Any] | None = None  # None outside training, and in version 1
    version: int = CHECKPOINT_VERSION


def collect(
    envs: PackedVectorEnv, agent: Agent, observations: Array, length: int, rng: np.random.Generator
) -> Rollout:
    """Play on from `observations`, which is kept up to date."""
    shape = (length, ENVIRONMENTS)
    rollout = Rollout(
        observations=np.empty((length, *observations.shape), observations.dtype),
        actions=np.empty(shape, int),
        rewards=np.empty(shape),
        next_observations=np.empty((length, *observations.shape), observations.dtype),
        terminated=np.empty(shape, bool),
        ended=np.empty(shape, bool),
    )

    def act(group: Group, time: int) -> None:
        seen = rollout.observations[time, group.rows] = observations[group.rows]
        rollout.actions[time, group.rows] = rng.random(len(seen)) < agent.chance(seen)
        group.step_async(rollout.actions[time, group.rows])

    def observe(group: Group, time: int) -> None:
        at = time, group.rows
        following, rollout.rewards[at], terminated, truncated, infos = group.step_wait()
        observations[group.rows] = rollout.next_observations[at] = following
        rollout.terminated[at], rollout.ended[at] = terminated, terminated | truncated
        for index in np.flatnonzero(rollout.ended[at]):
            rollout.next_observations[at][index] = infos["final_obs"][index]

    # While the agent chooses one group's actions, the workers step the other group.
    for group in envs.groups:
        act(group, 0)
    for time in range(length):
        for group in envs.groups:
            observe(group, time)
            if time + 1 < length:
                act(group, time + 1)
    return rollout


def train(
    envs: PackedVectorEnv, state: State, checkpoint: allot.Checkpoint, steps: int, seed: int
) -> None:
    if state.environments:  # every episode goes on from where it was
        observations = envs.set_state(state.environments)
    else:
        observations, _ = envs.reset(seed=seed * ENVIRONMENTS)
    while state.steps < steps:
        # The agent has a new generator in each round, so a checkpoint need not hold it.
        rng = np.random.default_rng([seed, 1, state.steps])
        length = min(HORIZON, math.ceil((steps - state.steps) / ENVIRONMENTS))
        rollout = collect(envs, state.agent, observations, length, rng)
        state.agent.learn(rollout, rng)
        state.steps += length * ENVIRONMENTS
        falls = rollout.terminated.sum()
        print(f"{state.steps} steps: {falls} poles fell in this round", flush=True)
        allot.progress(state.steps, steps)
        if not checkpoint.keep_going(lambda file: save(file, state, envs)):
            sys.exit(INTERRUPTED)


def save(file: BinaryIO, state: State, envs: PackedVectorEnv) -> None:
    pickle.dump(State(state.agent, state.steps, envs.get_state()), file)


def evaluate(envs: PackedVectorEnv, agent: Agent, seed: int) -> float:
    """Return the mean return of one new episode in each environment."""
    rng = np.random.default_rng([seed, 2])
    observations, _ = envs.reset(seed=int(rng.integers(2**31)))
    rollout = collect(envs, agent, observations, HORIZON, rng)
    over = np.cumsum(rollout.ended, axis=0) > rollout.ended
    return float((rollout.rewards * ~over).sum(axis=0).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=256_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int, default=allot.workers())
    parser.add_argument("--result", type=Path, default=Path("result.json"))
    args = parser.parse_args()
    if args.steps < 1 or args.workers < 1 or args.seed < 0:
        parser.error("--steps and --workers must be 1 or more, and --seed 0 or more")

    checkpoint = allot.Checkpoint()
    state = checkpoint.load(pickle.load) or State(Agent(4, np.random.default_rng(args.seed)))
    if state.version > CHECKPOINT_VERSION:
        sys.exit(f"cannot load {checkpoint.path}: a later version wrote it; delete it")
    resumed_from = state.steps
    print(f"workers: {args.workers}; starting from step {resumed_from}", flush=True)
    allot.progress(state.steps, args.steps)

    # CartPole is so cheap that the default would keep it in this process. It stands for a costly
    # simulator here, so we ask for real workers.
    envs = allot.vector.make(
        [lambda: gymnasium.make("CartPole-v1")] * ENVIRONMENTS,
        workers=args.workers,
        groups=2,
        autoreset_mode=AutoresetMode.SAME_STEP,
    )
    train(envs, state, checkpoint, args.steps, args.seed)
    mean_return = evaluate(envs, state.agent, args.seed)
    envs.close()

    weights = b"".join(weight.tobytes() for weight in state.agent.policy.weights)
    result = {
        "version": 1,
        "workers": len(envs.shares),
        "steps": state.steps,
        "mean_return": mean_return,
        "resumed": resumed_from > 0,
        "resumed_from": resumed_from,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
    }
    args.result.write_text(json.dumps(result, indent=2) + "\n")
    if allot.should_stop():  # a step that was told to quit runs again, whatever its status
        checkpoint.save(lambda file: pickle.dump(State(state.agent, state.steps), file))
    else:
        checkpoint.path.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
