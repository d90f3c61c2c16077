"""Cliff walking"""

from rlbench.analysis.claims import Evidence, claim, mean
from rlbench.analysis.selection import scores
from rlbench.sweeps.tables import Tables


@claim("SARSA earns more than Q-learning while it learns.", "Sutton and Barto, Example 6.6")
def sarsa_earns_more(tables: Tables) -> Evidence:
    sarsa, q = (scores(tables, "mean_episode_return", algo=a) for a in ("sarsa", "q_learning"))
    return mean(sarsa - q).above(0, "SARSA's return less Q-learning's, episodes 101 to 500")
