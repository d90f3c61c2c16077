"""Runs the trials, compares, and looks for the variant that explains a difference."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rlbench.configure.request import Request
from rlbench.engine.locations import AlgorithmError
from rlbench.errors import InputError
from rlbench.families.tabular import CONTROL
from rlbench.verification.choices import choice_mistakes
from rlbench.verification.difference import described, first_difference
from rlbench.verification.recording import Played, Record, record
from rlbench.verification.replaying import disagreement, fits
from rlbench.verification.trials import Setup
from rlbench.verification.variants import Variant, variants_of
from rlbench.verification.verdict import Mistake, Verification

_MOST_MISTAKES = 2  # at once

Reading = tuple[Variant, ...]


def run_verification(request: Request) -> Verification:
    setup = Setup(request)
    cases = [_Case(setup, name) for name in setup.candidates()]
    case = cases[0] if len(cases) == 1 else _guess(setup, cases)
    result = case.verdict()
    if setup.against is None:
        result.notes.append(f"against={case.name} is a guess. Give against= for another method.")
    return result


def _guess(setup: Setup, cases: list["_Case"]) -> "_Case":
    """The method that it is, or else is the fewest known mistakes away from."""
    for count in range(_MOST_MISTAKES + 1):
        for case in cases:
            if case.explanation(case.scripted, count, other_methods=False) is not None:
                return case
    for case in cases:
        if any(each.error for each in case.scripted):
            return case
    names = [name for name, method in setup.methods.items() if method.kind == setup.algorithm.kind]
    raise InputError(
        f"Say what {setup.algorithm.name} should be, with against= and one of: {', '.join(names)}."
    )


class _Case:
    """The user's function against one reference."""

    def __init__(self, setup: Setup, name: str) -> None:
        self.setup, self.name, self.reference = setup, name, setup.methods[name]
        self.variants = variants_of(name, setup.methods, setup.algorithm.snapshot.constants)
        self.trials = setup.scripted_trials(name)
        self.scripted = [record(setup.algorithm, self.reference, trial) for trial in self.trials]

    def _readings(self, count: int, other_methods: bool) -> Iterator[Reading]:
        fair = [variant for variant in self.variants if variant.is_fair]
        wrong = [v for v in self.variants if not v.is_fair and (other_methods or not v.method)]
        for size in range(len(fair) + 1):
            for styles in itertools.combinations(fair, size):
                for mistakes in itertools.combinations(wrong, count):
                    pairs = itertools.combinations(reading := styles + mistakes, 2)
                    if all(one.goes_with(other) for one, other in pairs):
                        yield reading

    def explanation(
        self, records: Sequence[Record], count: int, other_methods: bool = True
    ) -> Reading | None:
        """The first reading with so many mistakes that makes the same updates as the function."""
        readings = self._readings(count, other_methods)
        return next((each for each in readings if fits(self.reference, each, records)), None)

    def verdict(self) -> Verification:
        setup = self.setup
        own_trials = setup.own_trials(self.name, self.trials[0])
        own = [record(setup.algorithm, self.reference, trial) for trial in own_trials]
        records = own + self.scripted  # a difference is shown on their own episodes if it can be
        result = Verification(setup.algorithm.name, self.name, _episodes(records))

        reading = self.explanation(self.scripted + own, 0)
        evidence = self.scripted
        if reading is None:
            reading, evidence = self._diagnose(self.scripted + own)
            styles = [variant for variant in reading if variant.is_fair]
            self._show_difference(result, records, styles)
        elif not any(each.error for each in records):
            special = ((variant,) for variant in self.variants if variant.is_special_case)
            reading += next((each for each in special if fits(self.reference, each, evidence)), ())
        proof = f"With this mistake, {self.name} makes the same updates as yours in all "
        proof += f"{_episodes(evidence)} episodes."
        mistakes = [variant for variant in reading if not variant.is_fair]
        proof = proof.replace("this mistake", "both mistakes") if len(mistakes) > 1 else proof
        result.mistakes += [Mistake(variant.name, variant.advice, proof) for variant in mistakes]
        result.notes += [variant.advice for variant in reading if variant.is_fair]

        self._show_error(result, records)
        if self.reference.kind == CONTROL and not result.error:
            try:
                result.mistakes += choice_mistakes(setup.algorithm, self.trials[0])
            except AlgorithmError as error:
                result.error = str(error)
        result.notes += self._notes(result, own, mistakes)
        return result

    def _diagnose(self, records: list[Record]) -> tuple[Reading, list[Record]]:
        """The mistakes that explain it, if any do, and the records that they were tested on."""
        # Once values overflow, or alpha follows a schedule, most mistakes cannot be imitated.
        finite = [
            replace(each, played=list(itertools.takewhile(_is_tame, each.played)))
            for each in records
        ]
        constant = [each for each in finite if not isinstance(each.trial.keys["alpha"], str)]
        for evidence in (constant, finite):
            if self.explanation(evidence, 0) is None:
                for count in range(1, _MOST_MISTAKES + 1):
                    if reading := self.explanation(evidence, count):
                        return reading, evidence
                break
        return (), []

    def _show_difference(
        self, result: Verification, records: list[Record], styles: list[Variant]
    ) -> None:
        for each in records:
            if found := disagreement(self.reference, styles, each, with_updates=True):
                result.difference = first_difference(each, found)
                episode = each.played[found.number].episode
                if self.reference.kind != CONTROL and "behavior" not in self.reference.keys:
                    episode = episode._replace(actions=episode.actions[:0])
                keys = self.setup.keys_shown(self.name, each.trial)
                step = result.difference.step
                result.where = described(each.trial, keys, found.number, episode, step)
                return

    def _show_error(self, result: Verification, records: list[Record]) -> None:
        for each in (each for each in records if each.error):
            number = len(each.played)
            episode = list(each.trial.episodes())[number]
            keys = self.setup.keys_shown(self.name, each.trial)
            unplayed = episode._replace(actions=episode.actions[:0])
            result.error = each.error
            result.where = result.where or described(each.trial, keys, number, unplayed, None)
            if "outside an episode" in each.error and not episode.terminated:
                advice = "Leave the loop when `terminated` or `truncated` is true."
                evidence = "It took another step after a time limit."
                result.mistakes.append(Mistake("time limit ignored", advice, evidence))
            return

    def _notes(
        self, result: Verification, own: list[Record], mistakes: list[Variant]
    ) -> Iterator[str]:
        if result.difference and not mistakes:
            yield "No known mistake, nor any pair of them, gives these updates."
        for each in own:
            source = each.trial.source
            if each.left_the_log:
                yield (
                    f"It could not be checked on {source}, as it took other actions than the "
                    "logged ones. Only env.epsilon_greedy knows those."
                )
            elif not each.error and self.explanation([each], 0) is not None:
                yield f"It agrees with {self.name} on all the episodes of {source}."
        last = self.scripted[-1]
        if result.passed and last.tables:
            mean = last.played[-1].after.mean(axis=0)
            table = last.main_table
            if table is not None and np.ptp(table) > 0 and not np.allclose(table, mean):
                tables = " and ".join(last.tables)
                yield f"Sweeps report Q if you change it, so keep it at the mean of {tables}."


def _episodes(records: Sequence[Record]) -> int:
    return sum(len(each.played) for each in records)


def _is_tame(played: Played) -> bool:
    return bool((np.abs(played.after) < 1e100).all())
