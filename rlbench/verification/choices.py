"""Tests a control method's choice of actions against the values that it held at the time."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from rlbench.arrays import Bools, Floats, Ints
from rlbench.verification.chances import at_most, binomial, linked, trend
from rlbench.verification.experience import LAST, Trial, as_log
from rlbench.verification.recording import Record, Solution
from rlbench.verification.verdict import Mistake

FALSE_ALARM = 1e-6  # of each test
_LIKELY = 1e-4  # a chance below this is enough to excuse a rate, or to rule out a name for it
_EPSILON, _NO_EPSILON = 0.6, 1e-30  # some functions refuse 0
_LENGTHS, _EPISODES = (2, 4, 4, 30), 160  # of the run that explores
_LAST_LENGTHS = (250, 250, 250)  # late, when an epsilon that falls at every step has settled
_PATIENT_EPISODES = 3000  # of a run that waits for a slow decay
_TIE_EPISODES, _FEWEST_CHOICES = 500, 200
_LOW_EPSILON, _SMALL_EPISODES = 0.2, 300  # above the floors that decays have
_GAINS, _LOSSES = np.linspace(0.1, 2, 50), np.linspace(-400, -100, 50)

_ADVICE = {
    "reseeding": "Seed once, before training. A generator that is seeded again for each episode "
    "or step gives the same draws every time.",
    "no exploration": "With probability epsilon, take a random action.",
    "never greedy": "With probability 1 - epsilon, take the best action.",
    "epsilon inverted": "Epsilon is the probability of exploring, not of being greedy.",
    "exploration skips the greedy action": "Explore uniformly among all the actions.",
    "wrong rate of exploration": "At each step, explore with probability epsilon, and otherwise "
    "take the best action by the values as they then stand.",
    "argmin in place of argmax": "The greedy action has the highest value.",
    "next action chosen in the old state": "Choose a_next from Q[s_next].",
    "acts on one table": "Choose actions by Q1 + Q2.",
    "one coin for a whole episode": "Decide afresh at every step whether to explore.",
    "first action chosen differently": "An episode's first action is epsilon-greedy too.",
    "exploration changes within an episode": "Epsilon may fall as training goes on, but it must "
    "not start again with each episode.",
    "uneven exploration": "When it explores, draw afresh and evenly among all the actions, from "
    "a generator that was seeded only once.",
    "greedy choice fails on negative values": "Start the search for the best action from the "
    "first value or from -inf, not from 0.",
    "ties lead to worse actions": "Break a tie among the best actions only.",
    "biased ties": "Choose evenly among the best actions: argmax always takes the first. While "
    "values are equal, as they are at the start, it then keeps to one action, and can be far "
    "slower to find a reward.",
    "random behaviour": "Its actions could not be told from random ones, so its episodes will "
    "not improve as it learns. That is no fault if its own epsilon is still near 1.",
}
_WARNINGS = ("biased ties", "random behaviour")


class Judgement(NamedTuple):
    mistakes: list[Mistake]
    warnings: list[Mistake]
    notes: list[str]
    is_judged: bool = True


class _Choices(NamedTuple):
    """A row for each action taken."""

    episode: Ints
    step: Ints
    state: Ints
    action: Ints
    values: Floats  # of the state, when the action was chosen
    # The greedy action of the state before, of the episode's first, and by each table alone.
    rivals: Ints

    def where(self, chosen: Any) -> _Choices:
        return _Choices(*(column[chosen] for column in self))

    def joined(self, other: _Choices) -> _Choices:
        columns: list[Any] = [np.concatenate(pair) for pair in zip(self, other, strict=True)]
        return _Choices(*columns)

    @property
    def greedy(self) -> Ints:
        best: Ints = self.values.argmax(axis=1)
        return best

    @property
    def strayed(self) -> Bools:
        taken = self.values[np.arange(len(self.action)), self.action]
        is_worse: Bools = taken < self.values.max(axis=1)
        return is_worse

    def with_one_best(self) -> _Choices:
        *_, second, best = np.sort(self.values, axis=1).T
        return self.where(best - second > 1e-4 * (1 + np.abs(best)))


def _choices(record: Record) -> _Choices:
    """SARSA chooses before its update and Q-learning after, so the better fit of the two."""
    played = [each for each in record.played if each.before_steps]
    lengths = [len(each.before_steps) for each in played]
    step = np.concatenate([np.arange(length) for length in lengths])
    state = np.concatenate([each.episode.states[:-1] for each in played])
    action = np.concatenate([each.episode.actions for each in played])
    parts = np.array([table for each in played for table in each.before_steps])
    tables = parts.mean(axis=1)
    now, episode = np.arange(len(step)), np.repeat(np.arange(len(played)), lengths)
    earlier = now - (step > 0)
    fits = []
    for time in (now, earlier):
        old = [tables[time, state[t]].argmax(axis=1) for t in (earlier, now - step)]
        rivals = np.column_stack([*old, parts[time, :, state].argmax(axis=2)])
        choices = _Choices(episode, step, state, action, tables[time, state], rivals)
        fits.append(choices.where(np.isfinite(choices.values).all(axis=1)))
    return min(fits, key=lambda choices: choices.strayed.sum())


def judge_choices(
    solution: Solution, template: Trial, own_epsilon: float | None, run: Callable[[Trial], Record]
) -> Judgement:
    """`own_epsilon` is the one that its code sets, if it is not told one."""
    lengths = np.resize(_LENGTHS, _EPISODES).tolist()
    trials = (_GAINS, [*lengths, *_LAST_LENGTHS]), (_LOSSES, lengths[: _EPISODES // 4])
    records = [run(_exploring(template, *each)) for each in trials]
    if not all(record.played and record.played[0].before_steps for record in records):
        return Judgement([], [], [], is_judged=False)
    gains, losses = (_choices(record).with_one_best() for record in records)
    if len(gains.action) < _FEWEST_CHOICES:
        return Judgement([], [], [], is_judged=False)
    both = gains.joined(losses)
    is_told, notes = solution.is_told_epsilon, []
    falls = _falls(both)
    epsilon = _EPSILON if is_told else own_epsilon
    if not falls and _wrong_rate(both, falls, is_told, epsilon):
        patient = run(_exploring(template, _GAINS, [2] * _PATIENT_EPISODES))
        falls = bool(patient.played) and _falls(_choices(patient).with_one_best())
    found = (
        _wrong_favourite(gains)
        or _repeated_draws(gains, solution)
        or _wrong_timing(gains)
        or _uneven(gains)
        or _misled_by_sign(gains, losses)
        or _wrong_rate(both, falls, is_told, epsilon)
        or _seldom_exploring(run(_small(template)), is_told and not falls)
    )
    if found and _has_another_rule(solution, both):
        found = None
        notes.append("It explores by a rule of its own, such as softmax, not epsilon-greedily.")
    elif falls and not found:
        notes.append(
            "Its epsilon decays as training goes on, which is sound. The reference keeps epsilon "
            "fixed unless a sweep gives it a schedule."
        )
    findings = [found] if found else []
    if not (found and found[0] == "reseeding") and (tied := run(_tied(template))).played:
        findings += _tie_faults(_choices(tied), is_told and not (found or falls))
    named = [Mistake(name, _ADVICE[name], evidence) for name, evidence in findings]
    warnings = [each for each in named if each.name in _WARNINGS]
    return Judgement([each for each in named if each not in warnings], warnings, notes)


def judge_following(records: Sequence[Record], key: str) -> Judgement:
    """For a prediction loop, which must act by the policy that it is given."""
    taken, shares = [], []
    for record in records:
        table = np.asarray(record.trial.policies[key])
        for episode, *_ in record.played:
            taken += (episode.actions == table.argmax(axis=1)[episode.states[:-1]]).tolist()
            shares += table.max(axis=1)[episode.states[:-1]].tolist()
    if not taken:
        return Judgement([], [], [], is_judged=False)
    hits, share = np.array(taken), float(np.mean(shares))
    if binomial(hits, share) > FALSE_ALARM:
        return Judgement([], [], [])
    evidence = f"It took the likeliest action in {_percent(hits)} choices, not in {share:.0%}."
    return Judgement([Mistake(f"{key} not followed", f"Take a = {key}(s).", evidence)], [], [])


def _exploring(template: Trial, rewards: Floats, lengths: list[int]) -> Trial:
    """Random rewards keep changing which action is best."""
    rng = np.random.default_rng(0)
    paths = [[*rng.integers(LAST, size=length).tolist(), LAST] for length in lengths]
    log = as_log(paths, template.log.actions, rewards.tolist(), rng)
    keys = {**template.keys, "epsilon": _EPSILON, "alpha": 0.25, "gamma": 0.5}
    start = rng.choice(rewards, log.legal.shape)
    return replace(template, log=log, keys=keys, start=start, is_watched=False)


def _small(template: Trial) -> Trial:
    trial = _exploring(template, _GAINS / 100, [2] * _SMALL_EPISODES)
    return replace(trial, keys={**trial.keys, "epsilon": _LOW_EPSILON})


def _tied(template: Trial) -> Trial:
    """A and B keep equal values. In C and D, the first actions taken become worse than the rest."""
    paths = [[0, 1, LAST], [2, 3, LAST]] * (_TIE_EPISODES // 2)
    log = as_log(paths, template.log.actions, [0.0], np.random.default_rng(0))
    log.reward[2:4] = -1
    keys = {**template.keys, "epsilon": _NO_EPSILON, "alpha": 0.25, "init": 0.0}
    return replace(template, log=log, keys=keys, is_watched=False)


_Finding = tuple[str, str] | None  # a name, and the evidence


def _falls(choices: _Choices) -> bool:
    """One that falls at once leaves few random actions to go by."""
    strayed = choices.strayed
    return trend(choices.episode, strayed) < (_LIKELY if strayed.sum() > 40 else 0.03)


def _percent(hits: Bools) -> str:
    return f"{hits.mean():.0%} of {len(hits):,}"


def _wrong_favourite(choices: _Choices) -> _Finding:
    old = "next action chosen in the old state"
    rivals = [
        ("argmin in place of argmax", "the worst action", choices.values.argmin(axis=1)),
        (old, "the best action of the state before", choices.rivals[:, 0]),
        (old, "the best action of the episode's first state", choices.rivals[:, 1]),
    ]
    for alone in choices.rivals.T[2:]:
        rivals.append(("acts on one table", "the best action of one table alone", alone))
    name, what, rival = max(rivals, key=lambda rival: (rival[2] == choices.action).sum())
    differ = rival != choices.greedy
    took_rival, took_best = (choices.action == rival)[differ], ~choices.strayed[differ]
    if at_most(took_best[took_rival | took_best], 0.5) < FALSE_ALARM:
        return name, (
            f"It took {what} in {_percent(took_rival)} choices, "
            f"and the best one in {took_best.mean():.0%}."
        )
    return None


def _repeated_draws(choices: _Choices, solution: Solution) -> _Finding:
    """With the same draws, some steps of every episode explore and their neighbours never do."""
    names = solution.snapshot.names
    if not {"seed", "default_rng", "RandomState", "Random"} & names:
        return None
    counts = np.bincount(choices.step, choices.strayed, max(_LENGTHS))[4 : max(_LENGTHS)]
    one, next_one = counts.reshape(-1, 2).T
    chance = chdtrc(len(one), ((one - next_one) ** 2 / (one + next_one + 1e-9)).sum())
    # A seed at every step makes all steps alike. A whole loop may well set its seed just once.
    never_explores = "seed" in names and not (solution.is_whole_loop or choices.strayed.any())
    has_one_action = np.ptp(choices.action) == 0 and choices.strayed.any()
    if chance < FALSE_ALARM or never_explores or has_one_action:
        return "reseeding", "Its episodes all made the same random draws at the same steps."
    return None


def _wrong_timing(choices: _Choices) -> _Finding:
    strayed, episode, is_first = choices.strayed, choices.episode, choices.step == 0
    sizes, counts = np.bincount(episode), np.bincount(episode, strayed)
    is_long = sizes > max(_LENGTHS) / 2
    sizes, rates = sizes[is_long], counts[is_long] / sizes[is_long]
    # Only rises from one episode to the next count, as epsilon may fall.
    pooled = (rates[1:] + rates[:-1]) / 2
    variance = pooled * (1 - pooled) * (1 / sizes[1:] + 1 / sizes[:-1])
    rises = np.maximum(np.diff(rates), 0) ** 2 / np.maximum(variance, 1e-9)
    if len(rises) and chdtrc(len(rises), rises.sum()) < FALSE_ALARM:
        return "one coin for a whole episode", (
            f"Of {len(rates)} long episodes, {(rates == 0).sum()} were greedy throughout, and "
            f"{(rates > 0.5).sum()} took other actions at most of their steps."
        )
    later = choices.where(~is_first)
    if linked(later.strayed, later.step, later.episode) < FALSE_ALARM:
        is_early = choices.step < np.median(choices.step)
        return "exploration changes within an episode", (
            f"It left the best action in {_percent(strayed[is_early])} early steps, "
            f"and in {_percent(strayed[~is_early])} later ones."
        )
    if linked(strayed, is_first, episode) < FALSE_ALARM:
        return "first action chosen differently", (
            f"It left the best action in {_percent(strayed[is_first])} first steps, "
            f"and in {_percent(strayed[~is_first])} others."
        )
    return None


def _uneven(choices: _Choices) -> _Finding:
    """Whatever epsilon is, each action but the best is as likely as any other."""
    strays, width = choices.where(choices.strayed), choices.values.shape[1]
    greedy, is_first = strays.greedy, strays.step == 0
    suspects = {f"action number {a}": np.full(len(greedy), a) for a in range(width)}
    for a in range(width):
        suspects[f"action number {a} at an episode's start"] = np.where(is_first, a, greedy)
    suspects["the worst action"] = strays.values.argmin(axis=1)
    suspects["the action after the best"] = (greedy + 1) % width
    suspects["the same action as the time before"] = np.append(greedy[:1], strays.action[:-1])
    hits = {
        what: (strays.action == suspect)[suspect != greedy] for what, suspect in suspects.items()
    }
    what = min(hits, key=lambda what: binomial(hits[what], 1 / (width - 1)))
    if binomial(hits[what], 1 / (width - 1)) < FALSE_ALARM:
        return "uneven exploration", (
            f"When it left the best action, it took {what} in {_percent(hits[what])} chances; "
            f"expected about {1 / (width - 1):.0%}."
        )
    return None


def _misled_by_sign(gains: _Choices, losses: _Choices) -> _Finding:
    both = gains.joined(losses)
    is_gain = np.arange(len(both.action)) < len(gains.action)
    if linked(both.strayed, is_gain, both.episode) < FALSE_ALARM:
        return "greedy choice fails on negative values", (
            f"It took the best action in {_percent(~gains.strayed)} choices among positive "
            f"values, and in {_percent(~losses.strayed)} among negative ones."
        )
    return None


def _wrong_rate(choices: _Choices, falls: bool, is_told: bool, epsilon: float | None) -> _Finding:
    strayed, others = choices.strayed, 1 - 1 / choices.values.shape[1]
    early, late = (strayed[choices.episode // (_EPISODES / 4) == part] for part in (0, 3))
    evidence = f"It took another action than the best in {_percent(strayed)} choices"
    if epsilon is not None:
        evidence += f"; with epsilon={epsilon:g}, expected about {epsilon * others:.0%}"
    evidence += "."
    if not strayed.any():
        return "no exploration", evidence
    if trend(choices.episode.max() - choices.episode, strayed) < FALSE_ALARM:
        return "epsilon inverted", "It explored more and more as training went on."
    if epsilon is not None and binomial(strayed, epsilon * others) < FALSE_ALARM:
        usual = epsilon * others
        is_high = at_most(~early, 1 - usual) < FALSE_ALARM
        if not falls and binomial(strayed, (1 - epsilon) * others) > _LIKELY:
            return "epsilon inverted", evidence
        if is_told and is_high and falls and at_most(late, usual) < _LIKELY:
            return "exploration skips the greedy action", evidence
        if is_told and not falls:
            rates = {"exploration skips the greedy action": epsilon, "never greedy": others}
            fitting = (name for name in rates if binomial(strayed, rates[name]) > _LIKELY)
            return next(fitting, "wrong rate of exploration"), evidence
    if not falls and at_most(strayed, others) > _LIKELY:
        return "random behaviour", evidence
    return None


def _seldom_exploring(record: Record, has_that_rate: bool) -> _Finding:
    """A low epsilon shows faults that much exploration hides."""
    if not record.played or not len((choices := _choices(record).with_one_best()).action):
        return None
    usual = _LOW_EPSILON * (1 - 1 / choices.values.shape[1])
    is_high = has_that_rate and at_most(~choices.strayed, 1 - usual) < FALSE_ALARM
    evidence = (
        f"With epsilon={_LOW_EPSILON:g} and values near 0.01, it took another action than the best "
        f"in {_percent(choices.strayed)} choices; expected about {usual:.0%}."
    )
    return _wrong_timing(choices) or (("wrong rate of exploration", evidence) if is_high else None)


def _has_another_rule(solution: Solution, choices: _Choices) -> bool:
    """Softmax or an upper confidence bound, with no epsilon, that does favour the best action."""
    has_epsilon = solution.is_told_epsilon or re.search("(?<![a-z])eps", solution.source, re.I)
    is_drawn_to_best = at_most(choices.strayed, 1 - 1 / choices.values.shape[1]) < FALSE_ALARM
    is_named = {"softmax", "exp", "log", "sqrt"} & solution.snapshot.names
    return bool(is_named and not has_epsilon and is_drawn_to_best and choices.strayed.any())


def _tie_faults(choices: _Choices, is_greedy: bool) -> Iterator[tuple[str, str]]:
    best = choices.values == choices.values.max(axis=1, keepdims=True)
    is_partial = (best.sum(axis=1) > 1) & ~best.all(axis=1)
    if is_greedy and at_most(~choices.strayed[is_partial], 0.8) < FALSE_ALARM:
        strayed = _percent(choices.strayed[is_partial])
        yield "ties lead to worse actions", f"With epsilon=0 it took one in {strayed} choices."
    kinds = np.unique(np.column_stack([choices.state, best]), axis=0, return_inverse=True)[1]
    for kind in np.unique(kinds):
        tied, actions = best[kinds == kind][0], choices.action[kinds == kind]
        actions = actions[tied[actions]]  # only these, so that its own exploration does no harm
        chances = (binomial(actions == a, 1 / tied.sum()) for a in np.flatnonzero(tied))
        if min(chances) < FALSE_ALARM:
            counts = ", ".join(map(str, np.bincount(actions, minlength=len(tied))[tied]))
            yield "biased ties", f"It took {tied.sum()} equally good actions {counts} times."
            return
