# @package _global_
algo:
  name: mc
  kind: prediction
  function: prediction.mc
  about: Monte Carlo, first or every visit
