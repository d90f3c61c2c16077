# @package _global_
features:
  name: table
  about: One value for each state, or each state and action
