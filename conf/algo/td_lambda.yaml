# @package _global_
algo:
  name: td_lambda
  kind: prediction
  function: prediction.td_lambda
  about: TD(lambda), backward view
