"""Which variants are worth trying on a function, and which of them are fair for it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from rlbench.families.tabular.algorithm import Algorithm
from rlbench.verification import rules
from rlbench.verification.linear_variants import LINEAR_VARIANTS
from rlbench.verification.variants import UNTAKEN, VARIANTS, Variant


class Freedom(NamedTuple):
    """What the function may settle for itself."""

    open: Collection[str]  # keys that it does not take, and that were not given
    held: Collection[str]  # keys that it does not take, but that were given
    may_choose: bool  # whether it may depart from the default of a key such as `visit`
    changes_epsilon: bool  # as its source shows
    has_features: bool  # some trials have


_TITLES = {"sarsa": "SARSA", "q_learning": "Q-learning", "expected_sarsa": "Expected SARSA"}
_TARGETS = {
    "sarsa": "Q[s_next, a_next], for the action that it takes next",
    "q_learning": "the max of Q[s_next]",
    "expected_sarsa": "the mean of Q[s_next] under its policy",
}


def variants_of(
    name: str, methods: Mapping[str, Algorithm], numbers: Iterable[float], freedom: Freedom
) -> list[Variant]:
    """Those worth trying for a reference, the fair ones first. `numbers` are in the user's code."""
    reference = methods[name]
    candidates = [
        *VARIANTS,
        *LINEAR_VARIANTS,
        *_other_methods(name, methods),
        UNTAKEN,
        *_fixed_values(numbers),
        *_schedules(name, reference, freedom),
    ]
    variants = [
        replace(variant, advice=variant.if_open[1], is_fair=True)
        if variant.if_open and _is_open(variant, variant.if_open[0], freedom)
        else variant
        for variant in candidates
        if variant.applies_to(name, reference)
        and (freedom.has_features or not variant.needs_features)
    ]
    # A variant sees the values that those before it have set.
    return sorted(variants, key=lambda variant: (not variant.is_fair, not _is_own_value(variant)))


def _is_open(variant: Variant, key: str, freedom: Freedom) -> bool:
    has_a_key = key in ("visit", "trace", "weighting") and key in variant.fixed
    return key in freedom.open and (freedom.may_choose or not has_a_key)


def _is_own_value(variant: Variant) -> bool:
    return variant.is_fair and bool(variant.fixed) and not variant.falling


def _other_methods(name: str, methods: Mapping[str, Algorithm]) -> Iterator[Variant]:
    title = _TITLES.get(name, name)
    rule = f"{title} bootstraps from {_TARGETS[name]}. " if name in _TARGETS else ""
    # The simplest first, as the others often contain it.
    for other, method in sorted(methods.items(), key=lambda item: len(item[1].parameters)):
        if other != name and method.kind == methods[name].kind:
            yield Variant(
                f"{_TITLES.get(other, other)} in place of {title}",
                f"{rule}If you meant {other}, use against={other}.",
                method=method,
                is_special_case=name == "off_policy_sarsa" and other in _TARGETS,
            )


def _fixed_values(numbers: Iterable[float]) -> Iterator[Variant]:
    for value in sorted(numbers):
        is_count = isinstance(value, int) and 1 < value <= 20
        rates = ("alpha", "gamma", "lam", "epsilon", "beta") if 0 < value < 1 else ()
        for key in ("n",) if is_count else rates:
            yield Variant(
                f"{key} fixed at {value:g}",
                f"Use an argument named {key}. To check just this value, add {key}={value:g}.",
                "expected_sarsa" if key == "epsilon" else key,
                fixed={key: value},
                if_open=(key, own_value_note(key, value)),
            )


def own_value_note(key: str, value: float) -> str:
    return f"It takes no {key}, so it was checked with its own {key}={value:g}."


def _schedules(name: str, reference: Algorithm, freedom: Freedom) -> Iterator[Variant]:
    """Without an alpha, Monte Carlo is a mean, and any other count than N is a slip."""
    is_mean = "visit" in reference.keys and "alpha" in freedom.open
    # off_policy_sarsa has a hidden choice in every target, which leaves no step size known.
    falls = {
        "alpha": not is_mean and name != "off_policy_sarsa",
        "epsilon": name == "expected_sarsa",
    }
    for key in (key for key in falls if falls[key] and key not in freedom.held):
        is_alpha = key == "alpha"
        yield Variant(
            f"{key} decays",
            f"Its {'step size' if is_alpha else 'epsilon in the target'} follows a schedule of "
            "its own and never rises, which is sound. The reference was given the same values.",
            "alpha",
            rule=None if is_alpha else rules.expected_sarsa_following,
            fixed={key: 1.0} if key in freedom.open else {},
            falling=key,
            is_fair=True,
        )
    if falls["epsilon"] and freedom.changes_epsilon and not falls.keys() & freedom.held:
        yield Variant(
            "alpha and epsilon decay",
            "Its step size and its epsilon both follow schedules of its own, which is sound. Each "
            "target was only checked to lie between the max and the mean of Q[s_next].",
            rule=rules.expected_sarsa_bounded,
            fixed={"alpha": 1.0} if "alpha" in freedom.open else {},
            falling="alpha",
            is_fair=True,
        )
