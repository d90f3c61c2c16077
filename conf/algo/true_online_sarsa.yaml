# @package _global_
defaults:
  - override /env: cliff_walking
algo:
  name: true_online_sarsa
  kind: control
  function: control.true_online_sarsa
  needs: [order]
  takes: [features]
  about: SARSA(lambda) with dutch traces
  rule: "z ← γλ z + (1 − αγλ zᵀx) x; w ← w + α (δ + Q − Q_old) z − α (Q − Q_old) x"
