"""The values of a given policy."""

import numpy as np

from rlbench.arrays import Bools, Floats
from rlbench.envs.model import Mdp
from rlbench.errors import InputError
from rlbench.exact.chains import Chain, chain_values, components, sums
from rlbench.exact.graphs import spread
from rlbench.exact.table import chain_of, table_of


def reachable(mdp: Mdp, policy: Floats | None = None) -> Bools:
    """The states with actions that an episode can visit, under `policy` or under any actions."""
    table = table_of(mdp)
    taken = slice(None) if policy is None else policy.ravel()[table.pair] > 0
    return spread(table.source[taken], table.target[taken], mdp.start > 0) & (mdp.action_counts > 0)


def policy_values(mdp: Mdp, policy: Floats, gamma: float) -> Floats:
    """v of `policy`. A value that is not finite is refused if the policy reaches it, else NaN."""
    chain = chain_of(table_of(mdp), policy)
    v = chain_values(chain, gamma)
    if not np.isfinite(v).all():
        refuse_unbounded(mdp, chain, v, reachable(mdp, policy), gamma, "the policy loops")
    return v


def action_values(mdp: Mdp, v: Floats, gamma: float) -> Floats:
    """q from one step of look-ahead on `v`; -inf for illegal actions."""
    table = table_of(mdp)
    onward = sums(table.pair, table.probability * v[table.target], mdp.legal.size)
    return np.where(mdp.legal, (table.reward + gamma * onward).reshape(mdp.legal.shape), -np.inf)


def refuse_unbounded(
    mdp: Mdp, chain: Chain, v: Floats, matters: Bools, gamma: float, who_loops: str
) -> None:
    """Raise if a value that matters is not finite, naming a state on the loop that causes it."""
    lost = matters & ~np.isfinite(v)
    if not lost.any():
        return
    on_loop = lost & components(chain)[1] & (chain.reward != 0)
    if gamma == 1 and on_loop.any():
        raise InputError(
            f"gamma=1 leaves values unbounded or undefined: {who_loops} for ever through state "
            f"{mdp.states[int(on_loop.argmax())]!r}, where rewards are not 0. Use a gamma below 1."
        )
    raise InputError(
        f"gamma={gamma:g} makes the value of state {mdp.states[int(lost.argmax())]!r} too large "
        "to compute. Use a smaller gamma or smaller rewards."
    )
