"""Runs the trials, compares, and looks for the variant that explains a difference."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rlbench.configure.request import Request
from rlbench.errors import InputError
from rlbench.families.tabular import CONTROL
from rlbench.families.tabular.algorithm import is_estimate
from rlbench.verification.candidates import own_value_note, variants_of
from rlbench.verification.choices import judge_choices, judge_following
from rlbench.verification.difference import described, first_difference, shown_weights
from rlbench.verification.experience import Trial
from rlbench.verification.explaining import MOST_MISTAKES, Explainer, Reading
from rlbench.verification.inference import (
    implied_step,
    implied_target,
    inferred_rule,
    stray_updates,
)
from rlbench.verification.recording import Played, Record
from rlbench.verification.replaying import disagreement, fits
from rlbench.verification.trials import Setup
from rlbench.verification.verdict import Mistake, Verification

# Replaying tries each of their hidden choices from the episode's start: too slow in a long one.
_CHOOSING_UNSEEN = ("double_q", "off_policy_sarsa")
_BOUND = re.compile("clip|clamp|bound|huber|cap", re.I)  # in the name of an argument
_OVERRUN = Mistake(
    "time limit ignored",
    "Leave the loop when `terminated` or `truncated` is true. Otherwise it steps on after the "
    "episode is over, and may never stop. It was checked on episodes that all terminate.",
    "It took another step after a time limit.",
)


def run_verification(request: Request, strict: bool) -> Verification:
    setup = Setup(request)
    cases = [_Case(setup, name) for name in setup.candidates()]
    case = cases[0] if len(cases) == 1 else _guess(setup, cases)
    result = case.verdict(strict)
    if setup.against is None:
        result.notes.append(f"against={case.name} is a guess. Give against= for another method.")
    return result


def _guess(setup: Setup, cases: list[_Case]) -> _Case:
    """The method that it is, or else is the fewest known mistakes away from."""
    explainers = {
        case: Explainer(case.reference, [v for v in case.variants if not v.method], case.scripted)
        for case in cases
    }
    for count in range(MOST_MISTAKES + 1):
        readings = {case: explainer.explanation(count) for case, explainer in explainers.items()}
        if lengths := {case: len(each) for case, each in readings.items() if each is not None}:
            return min(lengths, key=lambda case: lengths[case])
    for case in cases:  # it may go wrong on features alone
        tabular = [each for each in case.scripted if not each.trial.coding]
        if len(tabular) < len(case.scripted) and fits(case.reference, (), tabular):
            return case
    for case in cases:
        if any(each.error for each in case.scripted):
            return case
    names = [name for name, method in setup.methods.items() if method.kind == setup.solution.kind]
    raise InputError(
        f"Say what {setup.solution.name} should be, with against= and one of: {', '.join(names)}."
    )


class _Case:
    """The user's function against one reference."""

    def __init__(self, setup: Setup, name: str) -> None:
        self.setup, self.name, self.reference = setup, name, setup.methods[name]
        self.variants = variants_of(name, setup.methods, setup.numbers(), setup.freedom(name))
        self.trials = setup.scripted_trials(name)
        self.records: list[Record] = []  # of every trial so far
        self.scripted = [self._record(trial) for trial in self.trials]

    def _record(self, trial: Trial) -> Record:
        tables = tuple(filter(is_estimate, self.reference.parameters))
        record = self.setup.solution.record(trial, tables)
        if record.overran:
            record = self.setup.solution.record(trial.without_time_limits(), tables)
            record.warnings.append(_OVERRUN)
        self.records.append(record)
        return record

    def verdict(self, strict: bool) -> Verification:
        setup = self.setup
        own = [self._record(trial) for trial in setup.own_trials(self.name, self.trials[0])]
        result = Verification(setup.solution.name, self.name, _episodes(self.records))
        reading = self._judge_updates(result, own)
        if not (result.difference or result.mistakes or any(each.error for each in self.records)):
            self._judge_extremes(result, reading)
        self._add_what_showed(result, own + self.records)
        result.on_features = _episodes([each for each in self.records if each.trial.coding])
        result.updates = _grade(bool(result.difference or result.error), result, strict)

        is_given_policy = setup.solution.is_whole_loop and "policy" in setup.names
        if self.reference.kind == CONTROL or is_given_policy:
            result.choice = "not judged"
            if not any(each.error for each in self.scripted):
                self._judge_choices(result, strict)
        if strict:
            result.mistakes, result.warnings = result.mistakes + result.warnings, []
        result.notes += self._notes(result, reading, own)
        return result

    def _judge_updates(self, result: Verification, own: list[Record]) -> Reading:
        evidence = self.scripted + own
        explainer = Explainer(self.reference, self.variants, evidence)
        reading = explainer.explanation(0)
        if reading is None:
            tabular = [each for each in evidence if not each.trial.coding]
            found = self._diagnose(evidence)
            # Some mistakes can be imitated only on a table.
            reading, evidence = (
                found if found[0] or len(tabular) == len(evidence) else self._diagnose(tabular)
            )
            reading = reading or explainer.nearest()
            # A difference is shown on their own episodes if it can be, and else on weights.
            scripted = sorted(self.scripted, key=lambda each: not each.trial.coding)
            self._show_difference(result, own + scripted, reading)
        elif not any(each.error for each in evidence):
            special = ((*reading, each) for each in self.variants if each.is_special_case)
            fitting = (each for each in special if fits(self.reference, each, self.scripted[:2]))
            reading = next(fitting, reading)
        mistakes = [variant for variant in reading if not variant.is_fair]
        proof = (
            f"{self.name} makes the same updates as yours in all {_episodes(evidence)} episodes."
        )
        with_them = f"With {'both mistakes' if len(mistakes) > 1 else 'this mistake'}, {proof}"
        result.mistakes += [Mistake(each.name, each.advice, with_them) for each in mistakes]
        for variant in (each for each in reading if each.is_fair):
            if variant.is_warning:
                proof_of_it = f"With this change, {proof}" * bool(evidence)
                result.warnings.append(Mistake(variant.name, variant.advice, proof_of_it))
            else:
                result.notes.append(variant.advice)
        return reading

    def _diagnose(self, records: list[Record]) -> tuple[Reading, list[Record]]:
        """The mistakes that explain it, if any do, and the records that they were tested on."""
        # Once values overflow, or alpha follows a schedule, most mistakes cannot be imitated.
        finite = [
            replace(each, played=list(itertools.takewhile(_is_tame, each.played)))
            for each in records
        ]
        constant = [each for each in finite if not isinstance(each.trial.keys["alpha"], str)]
        for evidence in (constant, finite):
            explainer = Explainer(self.reference, self.variants, evidence)
            if explainer.explanation(0) is None:
                if reading := explainer.explanation(MOST_MISTAKES):
                    return reading, evidence
                break
        return (), []

    def _judge_extremes(self, result: Verification, reading: Reading) -> None:
        """Only the long episode must be played out, as large values may overflow a softmax."""
        long = self._record(self.setup.long_trial(self.name, self.trials[0]))
        result.episodes += len(long.played)
        if long.error or any(variant.falling for variant in reading):
            return
        if self.name not in _CHOOSING_UNSEEN and not fits(self.reference, reading, [long]):
            wrong, name = long, "long episodes go wrong"
            advice = "Look for a cap on the steps, a buffer of fixed size, or a cut-off."
            where = f"one of {len(long.trial.log.state):,} steps"
        else:
            wrong = self.setup.solution.record(self.setup.large_trial(self.trials[0]), long.tables)
            result.episodes += len(wrong.played)
            if fits(self.reference, reading, [wrong]):
                return
            if bound := next(filter(_BOUND.search, self.setup.solution.defaults), None):
                advice = "Values beyond it are learnt more slowly, or never."
                evidence = f"Its updates are right until rewards reach the thousands, with {bound}="
                evidence += f"{self.setup.solution.defaults[bound]}."
                result.warnings.append(Mistake("a bound of its own", advice, evidence))
                return
            name = "large values or late episodes go wrong"
            advice = "Look for clipping, a search for the max that starts from a number such as "
            advice += "-999, or a limit on the episodes that it learns from."
            where = f"a run of {len(wrong.played)} whose rewards are in the thousands"
        self._show_difference(
            result, [self._record(replace(wrong.trial, is_watched=True))], reading
        )
        evidence = f"Its updates are right in the first episodes, but not in {where}."
        result.mistakes.append(Mistake(name, advice, evidence))

    def _judge_choices(self, result: Verification, strict: bool) -> None:
        solution, earlier = self.setup.solution, len(self.records)
        if self.reference.kind == CONTROL:
            own_epsilon = self.setup.own_values.get("epsilon")
            found = judge_choices(solution, self.trials[0], own_epsilon, self._record)
        else:
            key = "behavior" if "behavior" in self.reference.keys else "policy"
            found = judge_following([each for each in self.records if not each.trial.source], key)
        own = Verification("", "", mistakes=found.mistakes, warnings=found.warnings)
        if not result.error:  # or a cap on the steps would count against both
            self._add_what_showed(own, [each for each in self.records[earlier:] if each.error])
        if found.is_judged or own.error:
            result.choice = _grade(bool(own.error), own, strict)
        result.error, result.where = result.error or own.error, result.where or own.where
        result.mistakes = _unique(result.mistakes + own.mistakes)
        result.warnings = _unique(result.warnings + own.warnings)
        result.notes += found.notes

    def _show_difference(
        self, result: Verification, records: list[Record], reading: Reading
    ) -> None:
        styles = [variant for variant in reading if variant.is_fair]
        for each in records:
            if found := disagreement(self.reference, styles, each, with_updates=True):
                result.difference = first_difference(each, found)
                episode = each.played[found.number].episode
                if self.reference.kind != CONTROL and "behavior" not in self.reference.keys:
                    episode = episode._replace(actions=episode.actions[:0])
                own = {key: value for variant in styles for key, value in variant.fixed.items()}
                trial = replace(each.trial, keys={**each.trial.keys, **own})
                keys = self.setup.keys_shown(self.name, trial)
                result.where = described(trial, keys, found.number, episode, result.difference.step)
                if trial.coding:
                    result.where += shown_weights(each, found.number)
                    if len(styles) == len(reading) and "alpha" in self.reference.keys:
                        result.notes += implied_step(result.difference)
                    return
                if len(styles) == len(reading) and "model" not in self.reference.parameters:
                    result.notes += stray_updates(each)
                if len(styles) == len(reading) and "E" not in self.reference.parameters:
                    result.notes += implied_target(result.difference)
                    if not any(variant.falling for variant in styles):
                        result.notes += inferred_rule(self.name, replace(each, trial=trial))
                return

    def _add_what_showed(self, result: Verification, records: list[Record]) -> None:
        """What needed no reference to be seen."""
        result.mistakes = _unique(result.mistakes + [m for each in records for m in each.mistakes])
        result.warnings = _unique(result.warnings + [w for each in records for w in each.warnings])
        for each in (each for each in records if each.error):
            episodes = list(each.trial.episodes())
            number = min(len(each.played), len(episodes) - 1)
            keys = self.setup.keys_shown(self.name, each.trial)
            unplayed = episodes[number]._replace(actions=episodes[number].actions[:0])
            result.error = each.error
            result.where = result.where or described(each.trial, keys, number, unplayed, None)
            return

    def _notes(self, result: Verification, reading: Reading, own: list[Record]) -> Iterator[str]:
        if result.difference and not result.mistakes:
            yield "No known mistake, nor any pair of them, gives these updates."
        replaced = {key for variant in reading for key in (*variant.fixed, variant.falling)}
        for key, value in self.setup.own_values.items():
            if key in self.reference.keys and key not in replaced:
                yield own_value_note(key, value)
        styles = [variant for variant in reading if variant.is_fair]
        is_helped = not self.setup.solution.is_whole_loop
        for each in own:
            source = each.trial.source
            if not source:
                continue
            if each.left_the_log:
                yield (
                    f"It could not be checked on {source}, as it took other actions than the "
                    "logged ones." + " Only env.epsilon_greedy knows those." * is_helped
                )
            elif not each.error and fits(self.reference, styles, [each]):
                yield f"It agrees with {self.name} on all the episodes of {source}."
        last = self.scripted[-1]
        if result.passed and last.tables:
            mean = last.played[-1].after.mean(axis=0)
            table = last.main_table
            if table is not None and np.ptp(table) > 0 and not np.allclose(table, mean):
                tables = " and ".join(last.tables)
                yield f"Sweeps report Q if you change it, so keep it at the mean of {tables}."


def _grade(has_failed: bool, found: Verification, strict: bool) -> str:
    if has_failed or found.mistakes or (strict and found.warnings):
        return "failed"
    return "warning" if found.warnings else "passed"


def _unique(mistakes: list[Mistake]) -> list[Mistake]:
    first = {mistake.name: mistake for mistake in reversed(mistakes)}
    return [first[name] for name in dict.fromkeys(mistake.name for mistake in mistakes)]


def _episodes(records: Sequence[Record]) -> int:
    return sum(len(each.played) for each in records)


def _is_tame(played: Played) -> bool:
    return bool((np.abs(played.after) < 1e100).all())
