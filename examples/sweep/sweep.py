"""Sweep the exploration rate of a bandit agent, one rate for each unit of Allot's queue."""

import argparse
import json
import random
from pathlib import Path

import allot

PAYOFFS = (0.30, 0.50, 0.45, 0.55, 0.20)


def play(exploration: float, pulls: int, seed: int) -> float:
    """Return the mean reward of an epsilon-greedy agent."""
    rng = random.Random(seed)
    tried, won = [1] * len(PAYOFFS), [0] * len(PAYOFFS)
    arms = range(len(PAYOFFS))
    for _ in range(pulls):
        explores = rng.random() < exploration
        arm = rng.choice(arms) if explores else max(arms, key=lambda a: won[a] / tried[a])
        tried[arm] += 1
        won[arm] += rng.random() < PAYOFFS[arm]
    return sum(won) / pulls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, required=True)
    parser.add_argument("--pulls", type=int, default=100_000)
    parser.add_argument("--pick", type=Path, help="play nothing, and write the best run here")
    args = parser.parse_args()
    if args.pick:
        runs = [json.loads(Path(f"runs/{unit}.json").read_text()) for unit in range(args.runs)]
        best = max(runs, key=lambda run: run["reward"])
        args.pick.write_text(json.dumps({"runs": len(runs), "best": best}) + "\n")
        return
    for unit in allot.queue(default_units=args.runs):
        exploration = 10 ** (-4 * unit / args.runs)
        reward = play(exploration, args.pulls, seed=unit)
        print(json.dumps({"exploration": exploration, "reward": reward}))


if __name__ == "__main__":
    main()
