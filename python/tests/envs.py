"""Environments for tests. Workers import this module, so it must stay light."""

import copy
import ctypes
import os
import signal
import time

import gymnasium
import numpy as np
from gymnasium import spaces

VECTOR = spaces.Box(-1, 1, (3,), np.float32)
IMAGE = spaces.Box(0, 255, (6, 5, 3), np.uint8)


class Random(gymnasium.Env):
    """Draws everything from its own generator, and lets every action change what follows."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}
    render_mode = "rgb_array"

    def __init__(self, observation_space=VECTOR, action_space=None, tag=0):
        self.observation_space = copy.deepcopy(observation_space)
        self.action_space = copy.deepcopy(action_space or spaces.Discrete(3))
        self.tag = tag

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
        self.age = 0
        return self.observation_space.sample(), {"options": repr(options), "tag": self.tag}

    def step(self, action):
        self.age += 1
        draw = self.np_random.random(4)
        info = {"action": repr(action)}  # shows the action's type as well as its value
        if draw[0] < 0.5:
            info |= {"age": self.age, "draw": draw, "nested": {"half": np.float32(draw[0])}}
        reward = draw[1] + sum(info["action"].encode())
        return self.observation_space.sample(), reward, draw[2] < 0.15, draw[3] < 0.1, info

    def render(self):
        return np.full((2, 2, 3), self.age + self.tag, np.uint8)

    def pid(self):
        return os.getpid()

    def run(self, function):
        return function(self)

    def __getstate__(self):
        raise TypeError("like most simulators, this one cannot be moved")


class Saveable(Random):
    def __getstate__(self):
        return vars(self)


class InPlace(gymnasium.Env):
    """Reuses its observation and its info, as environments written in C often do."""

    observation_space = spaces.Box(0, np.inf, (2,), np.float32)
    action_space = spaces.Discrete(2)

    def __init__(self):
        self.state, self.info = np.zeros(2), {}  # wider than the space's type

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state[:] = self.np_random.random(2)
        self.info["sum"] = 0.0
        return self.state, self.info

    def step(self, action):
        self.state += action
        self.info["sum"] = float(self.state.sum())
        return self.state, 1, self.state[0] > 3, False, self.info


class Costly(Random):
    def step(self, action):
        time.sleep(0.005)
        return super().step(action)


class Stubborn(Exception):
    """Pickles, but cannot be unpickled."""

    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


class Faulty(Random):
    """Does what `fault` names at each step."""

    fault = None

    def step(self, action):
        if self.fault == "raise":
            raise ZeroDivisionError("the pole fell over")
        if self.fault == "stubborn":
            raise Stubborn("this", "that")
        if self.fault == "exit":
            os._exit(7)
        if self.fault == "kill":
            signal.raise_signal(signal.SIGKILL)
        if self.fault == "crash":
            ctypes.windll.kernel32.ExitProcess(0xC0000005)  # how Windows ends a bad access
        if self.fault == "hang":
            os.write(1, b"stuck\n")
            sleep = ctypes.PyDLL("kernel32").Sleep if os.name == "nt" else ctypes.PyDLL(None).sleep
            while True:
                sleep(3_600_000)  # holds the GIL, so no thread can help
        return super().step(action)
