# Prioritized sweeping solves a maze with fewer updates than Dyna-Q (Example 8.4)
env: dyna_maze
algo: [prioritized_sweeping, dyna_q]
alpha: 0.5
planning: 5
episodes: 100
# The greedy return is then the chance of reaching the goal within 16 steps.
measure: [eval_return]
eval_steps: 16
seeds: 1000
regret: false
