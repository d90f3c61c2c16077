# What experience replay and the target network each add to DQN
env: cartpole
algo: dqn
replay: [true, false]
# On seeds 10000 to 10031, every variant did best inside this range.
lr: [0.0003, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16]
seeds: 48
arms:
  - {}
  - {target_period: 1}
