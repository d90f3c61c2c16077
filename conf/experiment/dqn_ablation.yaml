# What experience replay and the target network each add to DQN
env: cartpole
algo: dqn
replay: [true, false]
lr: [0.005, 0.015, 0.04]
seeds: 16
raw: false
arms:
  - {}
  - {target_period: 1}
