# SARSA(lambda) on the mountain car, by lambda and by kind of trace (Figures 12.10, 12.11)
env: mountain_car
features: tiles
algo: sarsa_lambda
eval_episodes: 1
seeds: 30
raw: false
arms:
  - {episodes: 50, trace: replacing, lam: [0, 0.68, 0.84, 0.92], alpha: [0.4, 0.7, 1, 1.25, 1.5, 1.7]}
  - {episodes: 50, trace: replacing, lam: [0.96, 0.99], alpha: [0.4, 0.7, 1, 1.25, 1.5]}
  - {episodes: 20, lam: 0.9, trace: [replacing, clearing], alpha: &steps [0.2, 0.4, 0.6, 1, 1.4, 1.8], seeds: 60}
  - {episodes: 20, lam: 0.9, algo: true_online_sarsa, alpha: *steps, seeds: 60}
  - {episodes: 20, lam: 0.9, trace: accumulating, alpha: [0.2, 0.3, 0.4, 0.5]}
  - {episodes: 20, lam: 0.9, trace: accumulating, alpha: 1, seeds: 10}
