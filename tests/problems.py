"""Loads a problem as the command line would, for the tests of rlbench.envs."""

from pathlib import Path

from omegaconf import OmegaConf

from rlbench.envs.catalog import config_for, load_problem
from rlbench.sources import CONF

DATA = Path(__file__).parent / "data"
CONFIGS = {
    file.stem: OmegaConf.to_container(OmegaConf.load(file).env)
    for file in sorted((CONF / "env").glob("*.yaml"))
}
KINDS = {file.stem: OmegaConf.load(file).algo.kind for file in sorted(CONF.glob("algo/*.yaml"))}
TABULAR = [name for name, kind in KINDS.items() if kind in ("prediction", "control")]
TABULAR.remove("differential_sarsa")  # it has no gamma, and test_average_reward.py has it


def load(env, **options):
    if env in CONFIGS:
        return load_problem(CONFIGS[env] | options)
    return load_problem(CONFIGS[config_for(env)] | {"name": str(env), "source": env} | options)


def outcomes(mdp, state, action):
    """The (next state, probability, reward, terminated) of a state and action, all by name."""
    s = mdp.states.index(state)
    pair = s * mdp.legal.shape[1] + list(mdp.action_ids[s]).index(mdp.actions.index(action))
    return [
        (mdp.states[mdp.next_state[k]], mdp.probability[k], mdp.reward[k], mdp.terminated[k])
        for k in range(mdp.first_outcome[pair], mdp.first_outcome[pair + 1])
    ]
