# Batch TD against batch Monte Carlo on the random walk (Figure 6.2)
env: random_walk
algo: [batch_td, batch_mc]
seeds: 1000
raw: false
