# DQN learns q* on a problem small enough to know it, with or without a time limit
env: ring
algo: dqn
gamma: 0.9
steps: 3000
lr: 0.012
lr_final: 0
double: false
loss: mse
learning_starts: 100
train_every: 2
target_period: 50
hidden: [32]
batch_size: 32
epsilon_final: 0.8
epsilon_decay: 1000
record_every: 500
seeds: 32
raw: false
arms:
  - {max_episode_steps: [2, 1000]}
  - {max_episode_steps: 2, double: true}
  - {max_episode_steps: 2, loss: huber}
