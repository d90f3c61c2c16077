# @package _global_
defaults:
  - override /env: cartpole

algo:
  name: dqn
  kind: dqn
  about: Q-learning with a neural network, experience replay and a target network
  rule: "descend the mean of [R + γ maxₐ Q(S′,a; ω⁻) − Q(S,A; ω)]² over replayed steps; every C steps, ω⁻ ← ω"
  # A rate this high steadies CartPole, but learns other problems badly.
  tuned_lr: {cartpole: 0.04, CartPole-v1: 0.04}
  ignores:
    buffer_size: {replay: false}
    epsilon_decay: {epsilon_final: null}

seeds: 32
steps: 50000
hidden: [32, 32]
lr: ${oc.select:'algo.tuned_lr.${env.name}',0.004}
lr_final: 0.0
batch_size: 128
buffer_size: 50000
learning_starts: 1000
train_every: 8
target_period: 200
replay: true
double: false
loss: mse
epsilon: 1.0
epsilon_final: 0.05
epsilon_decay: 10000
eval_episodes: null
eval_steps: null
solved_return: null
device: cpu
