# @package _global_
env:
  name: easy21
  builder: easy21.easy21
  about: Blackjack in which cards may also subtract (Silver's assignment)
alpha: 0.05
episodes: 10000
