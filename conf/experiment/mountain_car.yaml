# One-step and n-step SARSA with tiles on the mountain car (Figures 10.1 to 10.4)
env: mountain_car
features: tiles
algo: nstep_sarsa
eval_episodes: 1
seeds: 100
raw: false
arms:
  - {algo: sarsa, alpha: 0.3, steps: 428, seed: 0}
  - {algo: sarsa, alpha: 0.3, episodes: [12, 104, 1000, 9000], seed: 0}
  - {algo: sarsa, alpha: [0.1, 0.2, 0.5]}
  - {n: 8, alpha: 0.3}
  # Each n stops short of the step sizes at which it diverges.
  - {episodes: 50, n: 1, alpha: [0.4, 0.5, 0.75, 1, 1.25, 1.5, 1.6]}
  - {episodes: 50, n: 2, alpha: [0.3, 0.4, 0.5, 0.75, 1, 1.25, 1.5]}
  - {episodes: 50, n: 4, alpha: [0.2, 0.3, 0.4, 0.5, 0.75, 1, 1.25]}
  - {episodes: 50, n: 8, alpha: [0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1]}
  - {episodes: 50, n: 16, alpha: [0.1, 0.2, 0.3, 0.4, 0.5, 0.75]}
