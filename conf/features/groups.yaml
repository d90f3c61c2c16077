# @package _global_
features:
  name: groups
  kind: groups
  about: Neighbouring states share one value (state aggregation)
  groups: 10
