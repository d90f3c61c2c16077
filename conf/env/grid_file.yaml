# @package _global_
env:
  name: grid_file
  builder: grid_file.read_grid
  about: A map drawn in text, given as env=FILE
  source: null
