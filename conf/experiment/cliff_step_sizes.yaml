# SARSA, Q-learning and Expected SARSA on the cliff, by step size (Figure 6.3)
env: cliff_walking
algo: [sarsa, q_learning, expected_sarsa]
alpha: range(0.1,1.01,0.05)
regret: false
raw: false
arms:
  - {episodes: 100, record_every: 100, seeds: 1000}
  # These seeds are pinned, so that seeds=50000 gives the book's size for both arms.
  - {episodes: 100000, record_every: 100000, seed: "range(0,10)"}
