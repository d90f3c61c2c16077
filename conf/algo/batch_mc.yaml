# @package _global_
algo:
  name: batch_mc
  kind: prediction
  function: batch.batch_mc
  needs: [order, episodes]
  about: The mean return over all episodes so far
  rule: "V(s) = the mean of all returns that followed s"
