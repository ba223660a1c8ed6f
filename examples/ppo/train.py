"""Stable-Baselines3 PPO learns Acrobot on 32 packed environments."""

import argparse
import hashlib
import io
import json
import math
import os
import pickle
import sys
import zipfile
from pathlib import Path
from statistics import fmean
from typing import BinaryIO

import allot
import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

TASK = "Acrobot-v1"
ENVIRONMENTS = 32
ROLLOUT = 64  # steps of each environment between updates
ROUND = 2 * ROLLOUT * ENVIRONMENTS  # steps between the moments that a checkpoint can hold
STATE_ENTRY = "environments.pickle"
INTERRUPTED = 143


class ScaledRewards(VecEnvWrapper):
    """Keeps values near 1."""

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, rewards / 50, dones, infos


def new_model(envs: VecEnv, seed: int) -> PPO:
    # The device is "auto": the GPU that Allot leaves visible, or else the CPU.
    return PPO(
        "MlpPolicy",
        envs,
        n_steps=ROLLOUT,
        batch_size=256,
        n_epochs=4,
        learning_rate=2e-3,
        gae_lambda=0.94,
        ent_coef=0.01,
        seed=seed,
    )


def snapshot(model: PPO, envs: VecEnvWrapper) -> bytes:
    """Return the model's zip file, with one more entry for the environments and their wrappers."""
    buffer = io.BytesIO()
    model.save(buffer)
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(STATE_ENTRY, pickle.dumps(envs.get_state()))
    return buffer.getvalue()


def resume(saved: bytes, envs: VecEnvWrapper) -> PPO:
    with zipfile.ZipFile(io.BytesIO(saved)) as archive:
        whole = STATE_ENTRY in archive.namelist()  # with a model alone, the episodes start again
        model = PPO.load(io.BytesIO(saved), envs, force_reset=not whole)
        if whole:
            envs.set_state(pickle.loads(archive.read(STATE_ENTRY)))
    return model


def train(
    model: PPO, envs: VecEnvWrapper, checkpoint: allot.Checkpoint, steps: int, seed: int
) -> None:
    """Train in rounds. Each seeds the agent anew, so a checkpoint need not hold its generators."""

    def on_step(*_: object) -> bool:
        allot.progress(model.num_timesteps, steps)
        return not allot.should_stop()

    # A slow host may not finish a round within the grace, so a stop saves the one before.
    last_round = snapshot(model, envs)

    def write(file: BinaryIO) -> None:
        file.write(last_round)

    while model.num_timesteps < steps:
        set_random_seed((seed * 1_000_003 + model.num_timesteps) % 2**31)
        model.learn(min(ROUND, steps - model.num_timesteps), on_step, reset_num_timesteps=False)
        if not allot.should_stop():
            last_round = snapshot(model, envs)
            returns = [episode["r"] for episode in model.ep_info_buffer or []] or [math.nan]
            print(f"{model.num_timesteps} steps: mean return {fmean(returns):.0f}", flush=True)
        if not checkpoint.keep_going(write):
            sys.exit(INTERRUPTED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=24 * ROUND)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--result", type=Path, default=Path("result.json"))
    parser.add_argument("--model", type=Path, default=Path("model.zip"))
    args = parser.parse_args()
    if args.steps < 1 or args.seed < 0:
        parser.error("--steps must be 1 or more, and --seed 0 or more")

    checkpoint = allot.Checkpoint()
    # Without `processes`, a fast host would find Acrobot too cheap to send out.
    env_fns = [lambda: gymnasium.make(TASK)] * ENVIRONMENTS
    packed = allot.sb3.make(env_fns, processes=allot.workers())
    envs = ScaledRewards(VecMonitor(packed))
    saved = checkpoint.load(lambda file: file.read())
    model = resume(saved, envs) if saved else new_model(envs, args.seed)
    model.set_logger(Logger(None, []))  # the default makes a temporary folder in every round
    resumed_from = model.num_timesteps
    print(f"environments per process: {packed.shares}; device {model.device}; step {resumed_from}")
    train(model, envs, checkpoint, args.steps, args.seed)

    envs.seed(args.seed)
    mean_return, _ = evaluate_policy(model, envs, n_eval_episodes=ENVIRONMENTS)
    envs.close()
    weights = model.policy.parameters_to_vector().tobytes()
    result = {
        "version": 1,
        "processes": len(packed.shares),
        "device": str(model.device),
        "steps": model.num_timesteps,
        "mean_return": mean_return,
        "resumed": resumed_from > 0,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
    }
    model.save(output := io.BytesIO())
    args.model.write_bytes(output.getvalue())
    args.result.write_text(json.dumps(result, indent=2, default=float) + "\n")
    if allot.should_stop():  # a step that was told to quit runs again, whatever its status
        checkpoint.save(lambda file: file.write(output.getvalue()))
    else:
        checkpoint.path.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
    # PyTorch is slow to shut down, and a quit meanwhile would find the checkpoint gone.
    sys.stdout.flush()
    os._exit(0)
