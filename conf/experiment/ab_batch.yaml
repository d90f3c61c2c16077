# Batch Monte Carlo and batch TD disagree on eight episodes (Example 6.4)
env: ab
algo: [batch_mc, batch_td]
raw: false
