# @package _global_
env:
  name: car_rental
  builder: car_rental.car_rental
  about: Jack's two lots of rental cars (Example 4.2)
gamma: 0.9
policy: move_nothing
steps: 200000
seeds: 20
