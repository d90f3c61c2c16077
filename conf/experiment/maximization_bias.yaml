# Q-learning is misled by noise, and double Q-learning is not (Figure 6.5)
env: maximization_bias
algo: [q_learning, double_q]
watch_action: left
seeds: 10000
raw: false
