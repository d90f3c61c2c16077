# @package _global_
env:
  name: blackjack
  builder: blackjack.blackjack
  about: Blackjack with an infinite deck and no naturals (Example 5.1)
policy: stick20
episodes: 10000
