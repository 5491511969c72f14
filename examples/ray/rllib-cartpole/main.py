"""PPO on CartPole: actors play episodes, and the driver learns from them."""

import argparse
import json
import os

from ray.rllib.algorithms.ppo import PPOConfig

MOST_ITERATIONS = 30

parser = argparse.ArgumentParser()
parser.add_argument("--env-runners", type=int, default=2)
parser.add_argument("--target-return", type=float, default=100)
options = parser.parse_args()

algorithm = (
    PPOConfig()
    .environment("CartPole-v1")
    .env_runners(num_env_runners=options.env_runners, sample_timeout_s=300)
    .training(train_batch_size_per_learner=2000, num_epochs=6, lr=3e-4, vf_loss_coeff=0.01)
    .debugging(seed=0)
    .build_algo()
)
returns = []
while len(returns) < MOST_ITERATIONS and max(returns, default=0) < options.target_return:
    returns.append(float(algorithm.train()["env_runners"]["episode_return_mean"]))
    print(f"Iteration {len(returns)}: a mean return of {returns[-1]:.0f}")
algorithm.save_to_path(f"{os.environ['STORE_CHECKPOINTS']}/cartpole")

result = {
    "env_runners": algorithm.env_runner_group.num_healthy_remote_workers(),
    "iterations": len(returns),
    "first_return": round(returns[0]),
    "last_return": round(returns[-1]),
}
algorithm.stop()
print(json.dumps(result))
