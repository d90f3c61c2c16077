# @package _global_
algo:
  name: batch_td
  kind: prediction
  function: batch.batch_td
  needs: [discount]
  about: The values of the maximum-likelihood model
  rule: "V(s) = r(s) + γ Σ p(s′ | s) V(s′), where r and p are fitted to the episodes"
