# @package _global_
algo:
  name: true_online_td
  kind: prediction
  function: prediction.true_online_td
  about: TD(lambda) with dutch traces
