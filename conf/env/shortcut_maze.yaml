# @package _global_
env:
  name: shortcut_maze
  builder: changing_mazes.shortcut_maze
  about: A maze in which a shortcut opens (Example 8.3)
  change_at: 3000
gamma: 0.95
alpha: 1.0
steps: 6000
measure: [cumulative_reward]
