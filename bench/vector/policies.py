"""What chooses the actions between two steps. Each runs on one thread."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray
from spin import spin
from workloads import ENVIRONMENTS

Policy = Callable[[NDArray[Any]], NDArray[Any]]


def make(name: str, observations: NDArray[Any], action_space: Space[Any], turns: int) -> Policy:
    if name == "network":
        return _network(observations, action_space)
    action_space.seed(0)
    batches = [np.array([action_space.sample() for _ in range(ENVIRONMENTS)]) for _ in range(97)]
    drawn = itertools.cycle(batches)

    def choose(seen: NDArray[Any]) -> NDArray[Any]:
        if name == "equal":  # as much work for each environment as its step is
            spin(turns * len(seen))
        return next(drawn)[: len(seen)]

    return choose


def _network(observations: NDArray[Any], action_space: Space[Any]) -> Policy:
    """Return an untrained network: that of DQN for a game, and two layers of 256 for a robot."""
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    if isinstance(action_space, spaces.Discrete):
        game = nn.Sequential(
            *(nn.Conv2d(4, 32, 8, 4), nn.ReLU(), nn.Conv2d(32, 64, 4, 2), nn.ReLU()),
            *(nn.Conv2d(64, 64, 3), nn.ReLU(), nn.Flatten(), nn.Linear(3136, 512), nn.ReLU()),
            *(nn.Linear(512, int(action_space.n)), nn.Softmax(1)),
        )
        return lambda seen: game(torch.from_numpy(seen) / 255).multinomial(1).numpy().ravel()
    robot = nn.Sequential(
        *(nn.Linear(observations.shape[1], 256), nn.Tanh(), nn.Linear(256, 256), nn.Tanh()),
        nn.Linear(256, len(action_space.sample())),
    )
    return lambda seen: torch.normal(robot(torch.from_numpy(seen).float()), 1).tanh().numpy()
