# @package _global_
env:
  name: access_control
  builder: access_control.access_control
  about: A queue of customers of four priorities, for ten servers (Example 10.2)
  servers: 10
  free_probability: 0.06
gamma: 0.95
alpha: 0.01
steps: 200000
