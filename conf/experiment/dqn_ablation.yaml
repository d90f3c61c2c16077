# What experience replay and the target network each add to DQN
env: cartpole
algo: dqn
replay: [true, false]
lr: [0.002, 0.005, 0.012]
seeds: 16
raw: false
arms:
  - {}
  - {target_period: 1}
