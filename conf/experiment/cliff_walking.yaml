# SARSA takes the safe path and Q-learning the short one (Example 6.6)
env: cliff_walking
algo: [sarsa, q_learning, expected_sarsa]
burn_in: 100
seeds: 1000
raw: false
