# @package _global_
algo:
  name: batch_td
  kind: prediction
  function: batch.batch_td
  about: The values of the maximum-likelihood model
