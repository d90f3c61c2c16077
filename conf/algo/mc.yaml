# @package _global_
algo:
  name: mc
  kind: prediction
  function: prediction.mc
  needs: [order, episodes]
  takes: [features]
  about: Monte Carlo, first or every visit
  rule: "V(S) ← V(S) + α [G − V(S)], where G is the return that followed S"
