# Monte Carlo, SARSA(lambda) and coarse coding in Easy21 (Silver's assignment)
env: easy21
algo: sarsa_lambda
alpha: 1/N
epsilon: 100/(100+N)
seeds: 100
raw: false
arms:
  - {algo: glie_mc, episodes: 1000000, record_every: 100000, seeds: 6}
  # One run, to draw. Its own record_every keeps it apart from the first arm.
  - {algo: glie_mc, episodes: 1000000, record_every: 1000000, seed: 0}
  - &by_lambda
    lam: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
    episodes: 1000
    measure: q_rms
    record_every: 20
  - {<<: *by_lambda, features: easy21, alpha: 0.01, epsilon: 0.05}
  # The rest are for the discussion questions.
  - {env: blackjack, lam: [0, 1], episodes: 1000, record_every: 1000}
  - {env: [easy21, blackjack], lam: [0, 1], episodes: 10000, record_every: 10000, seeds: 200}
  - {lam: 0, episodes: 100000, record_every: 100000, seeds: 20}
  - {lam: 0, episodes: 100000, record_every: 100000, seeds: 20,
     features: easy21, alpha: 0.01, epsilon: 0.05}
  - {lam: 0, episodes: 100000, record_every: 100000, seeds: 20,
     features: fourier, features.order: 3, alpha: 0.01, epsilon: 0.05}
