# @package _global_
env:
  name: episode_file
  builder: episode_file.read_episodes
  about: A CSV of logged episodes or transitions, given as env=FILE
  source: null
episodes: null
seeds: 1
