# Ways to explore a bandit: epsilon-greedy, optimism and UCB (Figures 2.2 to 2.4)
env: bandit
algo: q_learning
seeds: 2000
raw: false
arms:
  - {epsilon: [0, 0.01, 0.1]}
  - {epsilon: 0, alpha: 0.1, init: 5}
  - {epsilon: 0.1, alpha: 0.1}
  - {explore: ucb, bonus: 2}
