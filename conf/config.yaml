# Defaults. The environment's file overrides these, then the algorithm's, then the command line.
defaults:
  - _self_
  - env: random_walk
  - algo: td0

alpha: 0.1
epsilon: 0.1
epsilon_final: null
epsilon_decay: null
temperature: 1.0
bonus: 2.0
gamma: 1.0
init: 0.0
n: 4
lam: 0.8
visit: every
trace: accumulating
weighting: ordinary
policy: uniform
behavior: null

episodes: 500
max_episode_steps: null
seeds: 100
seed: null

record_every: null
burn_in: null
watch_state: null
watch_action: null
flip_at: null
regret: true

out: null
overwrite: false
raw: true
plot: true
style: null
log_updates: false
progress: true
n_jobs: -1
backend: auto
address: null
