# @package _global_
algo:
  name: lambda_return
  kind: prediction
  function: prediction.lambda_return
  needs: [order]
  takes: [features]
  about: TD(lambda), forward view
  rule: "V(S) ← V(S) + α [G(λ) − V(S)], where G(λ) = R + γ [(1 − λ) V(S′) + λ G′(λ)]"
