# What Monte Carlo and TD(0) change after one drive home (Example 6.1)
env: driving_home
algo: [mc, td0]
log_updates: true
raw: false
