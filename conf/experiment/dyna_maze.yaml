# Planning shortens the way through a maze in a few episodes (Figure 8.2)
env: dyna_maze
algo: dyna_q
planning: [0, 5, 50]
seeds: 1000
regret: false
raw: false
