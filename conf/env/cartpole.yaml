# @package _global_
env:
  name: cartpole
  builder: from_gymnasium.gymnasium_problem
  about: Gymnasium's CartPole-v1, with bins for tabular methods
  source: CartPole-v1
  # Cart position and velocity, pole angle and angular velocity.
  bins: [1, 4, 8, 12]
  low: [-2.4, -3.0, -0.21, -2.0]
  high: [2.4, 3.0, 0.21, 2.0]
gamma: 0.99
