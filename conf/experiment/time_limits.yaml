# Tabular methods learn the same values when a time limit cuts their episodes short
env: random_walk
gamma: 0.9
max_episode_steps: [4, 1000]
episodes: 1000
record_every: 100
seeds: 200
raw: false
arms:
  - {algo: [batch_mc, batch_td, lstd]}
  - {algo: [mc, td0, nstep_td, lambda_return, td_lambda, true_online_td], alpha: 0.02}
  - {algo: td_lambda, alpha: 0.05, lam: 0.95, trace: replacing}
  - {algo: [off_policy_td, off_policy_mc], alpha: 0.02, policy: optimal, weighting: [ordinary, weighted]}
  - algo: [glie_mc, sarsa, expected_sarsa, nstep_sarsa, lambda_return_sarsa, sarsa_lambda, q_learning, double_q]
    alpha: 0.1
    epsilon: 1
    epsilon_final: 0.8
    trace: [accumulating, replacing]
  - {algo: [q_lambda, off_policy_mc_control, mc_es], alpha: 0.1, epsilon: 1, epsilon_final: 0.8}
  - {algo: [expected_sarsa, off_policy_sarsa], policy: uniform, alpha: 0.1, epsilon: 0.8}
