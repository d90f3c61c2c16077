# Differential SARSA on the access-control queue (Figure 10.5)
algo: differential_sarsa
env: access_control
alpha: 0.01
beta: 0.01
epsilon: 0.1
steps: 2000000
burn_in: 1000000
record_every: 10000
seeds: 60
raw: false
