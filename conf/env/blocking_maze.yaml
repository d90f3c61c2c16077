# @package _global_
env:
  name: blocking_maze
  builder: changing_mazes.blocking_maze
  about: A maze whose short way closes, as a long one opens (Example 8.2)
  change_at: 1000
gamma: 0.95
alpha: 1.0
steps: 3000
measure: [cumulative_reward]
