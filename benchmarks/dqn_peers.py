"""Times a peer's DQN on CartPole for benchmarks/dqn.py, in the peer's own Python.

Usage: python dqn_peers.py {rejax,sb3,zoo} SETTING_AS_JSON SEEDS. Prints one line of JSON.
"""

import json
import sys
import time


def rejax(setting, seeds):
    import jax
    from rejax import DQN

    # With one environment for each step between updates, rejax takes all those steps in one call,
    # which is its fastest way to keep the schedule.
    algorithm = DQN.create(
        env="CartPole-v1",
        agent_kwargs={"activation": "relu"},  # its hidden layers are always 64 x 64
        num_envs=setting["train_every"],
        total_timesteps=setting["steps"],
        eval_freq=setting["steps"],
        learning_rate=setting["lr"],
        batch_size=setting["batch_size"],
        buffer_size=setting["buffer_size"],
        fill_buffer=setting["learning_starts"],
        target_update_freq=setting["target_period"],
        eps_start=setting["epsilon"],
        eps_end=setting["epsilon_final"],
        exploration_fraction=setting["epsilon_decay"] / setting["steps"],
        gamma=setting["gamma"],
        ddqn=setting["double"],
        skip_initial_evaluation=True,
    ).replace(eval_callback=lambda *_: ())
    keys = jax.random.split(jax.random.PRNGKey(0), seeds)
    train = jax.jit(jax.vmap(algorithm.train)).lower(keys).compile()
    start = time.process_time()
    jax.block_until_ready(train(keys))
    return {"seconds": time.process_time() - start}


def _stable_baselines3(seeds, steps, **options):
    import torch
    from stable_baselines3 import DQN
    from stable_baselines3.common.evaluation import evaluate_policy

    torch.set_num_threads(1)
    seconds, returns = 0.0, []
    for seed in range(seeds):
        model = DQN("MlpPolicy", "CartPole-v1", seed=seed, device="cpu", **options)
        start = time.process_time()
        model.learn(steps)
        seconds += time.process_time() - start
        returns.append(float(evaluate_policy(model, model.get_env())[0]))
    return {"seconds": seconds, "returns": returns}


def sb3(setting, seeds):
    return _stable_baselines3(
        seeds,
        setting["steps"],
        policy_kwargs={"net_arch": setting["hidden"]},
        learning_rate=setting["lr"],
        batch_size=setting["batch_size"],
        buffer_size=setting["buffer_size"],
        learning_starts=setting["learning_starts"],
        train_freq=setting["train_every"],
        target_update_interval=setting["target_period"],
        exploration_initial_eps=setting["epsilon"],
        exploration_final_eps=setting["epsilon_final"],
        exploration_fraction=setting["epsilon_decay"] / setting["steps"],
        gamma=setting["gamma"],
    )


def zoo(_setting, seeds):
    """RL Zoo's tuned CartPole-v1 setting, from its hyperparams/dqn.yml."""
    return _stable_baselines3(
        seeds,
        50_000,
        policy_kwargs={"net_arch": [256, 256]},
        learning_rate=2.3e-3,
        batch_size=64,
        buffer_size=100_000,
        learning_starts=1000,
        train_freq=256,
        gradient_steps=128,
        target_update_interval=10,
        exploration_final_eps=0.04,
        exploration_fraction=0.16,
        gamma=0.99,
    )


if __name__ == "__main__":
    peer = {"rejax": rejax, "sb3": sb3, "zoo": zoo}[sys.argv[1]]
    print(json.dumps(peer(json.loads(sys.argv[2]), int(sys.argv[3]))))
