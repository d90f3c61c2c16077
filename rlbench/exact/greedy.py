"""Greedy policies, and how good the ones that learners end with are."""

import numpy as np

from rlbench.arrays import Bools, Floats
from rlbench.compiling import Kernel, inlined
from rlbench.envs.model import Mdp
from rlbench.exact.chains import Chain, solve_components
from rlbench.exact.evaluation import reachable
from rlbench.exact.solving import chain_values
from rlbench.exact.table import Table, chain_of, table_of

TIE = 1e-11  # of the state's own value
NOISE = 5e-13  # of the largest value of any state
UNSOLVED = -np.inf  # in place of a regret that is quicker to get from scipy


def greedy_policy(mdp: Mdp, q: Floats, epsilon: float = 0.0) -> Floats:
    """The epsilon-greedy policy of `q`. Actions tied to within rounding error share equally."""
    return with_exploration(mdp.legal & (shortfalls(mdp, q)[1] == 0), mdp.legal, epsilon)


def with_exploration(greedy: Bools, legal: Bools, epsilon: float) -> Floats:
    """Uniform over the `legal` actions with probability epsilon, else over the `greedy` ones."""
    return (1 - epsilon) * _uniform(greedy) + epsilon * _uniform(legal)


def _uniform(among: Bools) -> Floats:
    shares: Floats = among / np.maximum(among.sum(axis=1, keepdims=True), 1)
    return shares


def shortfalls(mdp: Mdp, q: Floats) -> tuple[Floats, Floats]:
    """Each state's best value, and each action's shortfall; 0 where that is rounding error."""
    q = np.where(mdp.legal & ~np.isnan(q), q, -np.inf)
    best = q.max(axis=1, keepdims=True)
    size = np.where(np.isfinite(best), np.abs(best), 0.0)
    noise = NOISE * size.max()
    with np.errstate(invalid="ignore"):
        gaps = np.where(q >= best - TIE * size - noise, 0.0, best - q)
    return np.where(size > noise, best, 0.0).ravel(), gaps


class GreedyJudge:
    """Judges the greedy policy of each run's final Q, whose exact ties share equally."""

    def __init__(self, mdp: Mdp, q_star: Floats, gamma: float) -> None:
        v_star, gaps = shortfalls(mdp, q_star)
        self._truth = (table_of(mdp), mdp.start, v_star, gaps.ravel(), float(gamma))
        self._mdp, self._shape = mdp, mdp.legal.shape
        self._judge = _judge_kernel.specialised(np.empty((0, *self._shape)), *self._truth)

    def __call__(self, Q: Floats) -> tuple[Floats, Floats, Floats]:
        """From Q[run, s, a], by run: is optimal (0 or 1), terminates (0 or 1), and regret.

        All three are from the start. At gamma 1, a policy that may not terminate has NaN regret.
        A Q with NaN or infinity for a legal action gets 0, 0 and NaN.
        """
        if Q.shape[1:] != self._shape:
            raise ValueError(f"Q has shape {Q.shape}, but each run's should be {self._shape}")
        Q = np.require(Q, np.float64, ["C", "W"])
        optimal, terminates, regret = self._judge(Q, *self._truth)
        for run in np.flatnonzero(regret == UNSOLVED):
            regret[run] = self._regret(Q[run])
        return optimal, terminates, regret

    def _regret(self, q: Floats) -> float:
        table, start, _, gaps, gamma = self._truth
        q = np.where(self._mdp.legal, q, -np.inf)
        policy = _uniform(self._mdp.legal & (q == q.max(axis=1, keepdims=True)))
        policy[~reachable(self._mdp, policy)] = 0.0
        regret = chain_values(chain_of(table._replace(reward=gaps), policy), gamma)
        return float((start * regret).sum())


def _judge(
    Q: Floats, table: Table, start: Floats, v_star: Floats, gaps: Floats, gamma: float
) -> Floats:
    """Regret is the value of the policy when each action pays its gap to the best one."""
    n, edges = len(start), len(table.target)
    verdicts = np.zeros((3, len(Q)))
    first, target = np.zeros(n + 1, np.int64), np.empty(edges, np.int64)
    probability, stop, gap, regret = np.empty(edges), np.empty(n), np.empty(n), np.empty(n)
    # The chain numbers the states in the order in which they are found, the starts first.
    state, number = np.empty(n, np.int64), np.empty(n, np.int64)
    starts = 0
    for s in range(n):
        number[s] = -1
        if start[s] > 0 and table.action_counts[s] > 0:
            state[starts], number[s] = s, starts
            starts += 1
    for run in range(len(Q)):
        verdicts[2, run] = np.nan
        q = Q[run]
        if not _is_finite(q, table):
            continue
        found, row, kept, optimal = starts, 0, 0, True
        while row < found:
            s = state[row]
            best, ties = _best(q, s, table.action_counts[s])
            stop[row] = gap[row] = regret[row] = 0.0
            for a in range(table.action_counts[s]):
                if q[s, a] != best:
                    continue
                pair = s * table.width + a
                stop[row] += table.stop[pair] / ties
                gap[row] += gaps[pair] / ties
                for edge in range(table.first[pair], table.first[pair + 1]):
                    t = table.target[edge]
                    if number[t] < 0:
                        state[found], number[t] = t, found
                        found += 1
                    target[kept], probability[kept] = number[t], table.probability[edge] / ties
                    kept += 1
            optimal = optimal and gap[row] == 0
            row += 1
            first[row] = kept
        chain = Chain(first[: found + 1], target, probability, stop, gap)
        endless, solved = solve_components(chain, gamma, regret[:found], False)
        terminates, at_start = True, 0.0
        for row in range(found):
            s = state[row]
            if endless[row]:
                terminates = False
                # Undiscounted, each step of a loop can keep the best value without collecting it.
                optimal = optimal and (gamma < 1 or v_star[s] == 0)
            if row < starts:
                at_start += start[s] * regret[row]
            else:
                number[s] = -1
        verdicts[0, run], verdicts[1, run] = optimal or (gamma == 0 and at_start == 0), terminates
        if terminates or gamma < 1:
            verdicts[2, run] = at_start if solved else UNSOLVED
    return verdicts


@inlined
def _is_finite(q: Floats, table: Table) -> bool:
    finite = True
    for s in range(len(q)):
        for a in range(table.action_counts[s]):
            finite &= np.isfinite(q[s, a])
    return finite


@inlined
def _best(q: Floats, s: int, actions: int) -> tuple[float, int]:
    """The highest value in state s, and how many actions have it."""
    best, ties = -np.inf, 0
    for a in range(actions):
        if q[s, a] > best:
            best, ties = q[s, a], 0
        ties += q[s, a] == best
    return best, ties


_judge_kernel = Kernel(_judge)
