# @package _global_
env:
  name: one_state_loop
  builder: examples.one_state_loop
  about: One state on which ordinary importance sampling has infinite variance (Example 5.5)
  stay: 0.9
policy: left
episodes: 10000
