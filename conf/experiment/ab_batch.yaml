# Batch Monte Carlo and batch TD disagree on eight episodes (Example 6.4)
env: ab
algo: [batch_mc, batch_td]
init: 0.5  # from 0, a method that learns nothing would also give V(A) = 0
raw: false
