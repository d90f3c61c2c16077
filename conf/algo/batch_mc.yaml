# @package _global_
algo:
  name: batch_mc
  kind: prediction
  function: batch.batch_mc
  about: The mean return over all episodes so far
  rule: "V(s) = the mean of all returns that followed s"
