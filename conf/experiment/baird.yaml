# Baird's counterexample, with TDC and emphatic TD (Figures 11.2, 11.5, 11.6)
env: baird
watch_weights: true
raw: false
arms:
  - {algo: tdc, alpha: 0.01, beta: 0, label: semi-gradient TD}  # nothing is left to correct
  - {algo: tdc, alpha: 0.005, beta: 0.05}
  - {algo: emphatic_td, alpha: 0.03}
