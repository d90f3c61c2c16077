# @package _global_
features:
  name: tiles
  kind: tiles
  about: Shifted grids, among which alpha is divided (tile coding)
  tiles: 8
  tilings: 8
