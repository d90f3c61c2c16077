# What experience replay and the target network each add to DQN
env: cartpole
algo: dqn
seeds: 48
# Of the nine rates from 0.0003 to 0.16, each variant does best strictly inside those listed for it.
arms:
  - {replay: true, lr: [0.01, 0.02, 0.04, 0.08]}
  - {replay: false, lr: [0.005, 0.01, 0.02, 0.04, 0.08, 0.16]}
  - {replay: true, target_period: 1, lr: [0.0003, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.04]}
  - {replay: false, target_period: 1, lr: [0.0003, 0.001, 0.0025, 0.005, 0.01, 0.02]}
