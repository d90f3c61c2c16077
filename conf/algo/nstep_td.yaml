# @package _global_
algo:
  name: nstep_td
  kind: prediction
  function: prediction.nstep_td
  about: n-step temporal difference
