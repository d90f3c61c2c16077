"""Which settings belong side by side, what tells them apart, and which are best."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial

from rlbench.engine.keys import spelled
from rlbench.engine.quantities import EPISODIC, split
from rlbench.families import leading_metric, quantity, ranking_metrics, ranking_score
from rlbench.store.summary import Summary


def bunched[T, K: Hashable](items: Iterable[T], by: Callable[[T], K]) -> dict[K, list[T]]:
    bunches: dict[K, list[T]] = {}
    for item in items:
        bunches.setdefault(by(item), []).append(item)
    return bunches


def main_metric(group: Sequence[Summary]) -> str | None:
    """The leading one that all have. None for prediction whose truth is unknown."""
    return leading_metric([s for s in common_scores(group) if not is_repeat(split(s)[1], group)])


def main_score(group: Sequence[Summary]) -> str | None:
    metric = main_metric(group)
    return metric and ranking_score(metric, common_scores(group))


def common_scores(group: Sequence[Summary]) -> set[str]:
    return set.intersection(*(set(summary.scores) for summary in group))


def is_repeat(metric: str, group: Sequence[Summary]) -> bool:
    """Whether it says nothing new: the discounted return at gamma 1, a stream's one episode, a
    bandit's episodes of one step, or the return in a maze that pays the same for any way out.
    """
    is_undiscounted = all(summary.setting.get("gamma") in (1, None) for summary in group)
    if metric == "discounted_return" and is_undiscounted:
        return True
    if metric == "episode_length" and _constant(metric, group) == 1:
        return True
    if metric == "episode_return" and _constant(metric, group) is not None and not is_undiscounted:
        return _constant("discounted_return", group) is None or all(map(_is_stream, group))
    return metric in EPISODIC and all(map(_is_stream, group))


def _constant(metric: str, group: Sequence[Summary]) -> float | None:
    """The mean that every run of every setting has, if there are several runs and they agree."""
    scores = [summary.scores.get(f"mean_{metric}") for summary in group]
    means = {score.mean if score and score.run_sd == 0 else None for score in scores}
    return means.pop() if len(means) == 1 else None


def _is_stream(summary: Summary) -> bool:
    return "mean_reward_rate" in summary.scores and summary.scores["total_episodes"].mean == 1


def groups_of(summaries: Iterable[Summary]) -> list[list[Summary]]:
    """Settings that can be compared: they share an environment, an axis and a ranking metric."""

    def commonest(summary: Summary) -> str | None:
        priorities = ranking_metrics(summary.scores)
        return min(priorities, key=priorities.__getitem__, default=None)

    return list(bunched(summaries, lambda s: (s.setting["env"], s.axis, commonest(s))).values())


def spellings(summary: Summary, keys: Iterable[str]) -> tuple[str, ...]:
    return tuple(spelled(summary.setting[key]) for key in keys)


def varying_keys(group: Sequence[Summary]) -> list[str]:
    """A key with one value, which only some of the algorithms use, does not vary."""

    def varies(key: str) -> bool:
        pairs = {(summary.setting["algo"], repr(summary.setting[key])) for summary in group}
        values = {value for _, value in pairs} - {"None"}
        is_unset = any(summary.config.get(key, 0) is None for summary in group)  # but used
        return len(values) + is_unset > 1 or len(pairs) > len({algo for algo, _ in pairs})

    return list(filter(varies, group[0].setting))


def telling_keys(group: Sequence[Summary], keys: Sequence[str]) -> list[str]:
    """`keys`, less those that follow from the ones before them."""
    kept: list[str] = []
    count = 1
    for key in keys:
        if (more := len({spellings(summary, (*kept, key)) for summary in group})) > count:
            kept, count = [*kept, key], more
    return kept


def label(summary: Summary, keys: Iterable[str]) -> str:
    """Such as "td0, alpha=0.1"."""
    return ", ".join(
        spelled(value) if key in ("algo", "env") else f"{key}={spelled(value)}"
        for key in keys
        if (value := summary.setting[key]) is not None
    )


def trouble(summary: Summary) -> str:
    """Such as "3 diverged"; empty if every run was sound."""
    counts = {"diverged": summary.diverged, "failed": summary.failed}
    return ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)


def rank(score: str | None, summary: Summary) -> tuple[bool, float]:
    """Smaller is better, with unsound settings last."""
    mean = summary.scores[score].mean if score else 0.0
    mean *= -1 if score and quantity(score).better == "higher" else 1
    return bool(trouble(summary)), math.inf if math.isnan(mean) else mean


def best(group: Sequence[Summary], count: int) -> list[Summary]:
    """All if they are few. Otherwise each algorithm's best, then its next best, and so on."""
    if len(group) <= count:
        return list(group)
    seen: Counter[str] = Counter()
    places, key = [], partial(rank, main_score(group))
    for summary in sorted(group, key=key):
        places.append((seen[summary.setting["algo"]], summary))
        seen[summary.setting["algo"]] += 1
    places.sort(key=lambda place: place[0])
    return sorted((summary for _, summary in places[:count]), key=key)


def abridgement(shown: int, group: Sequence[Summary]) -> str:
    """Says how `best` chose."""
    score = main_score(group)
    each = " for each algorithm" * (len({summary.setting["algo"] for summary in group}) > 1)
    how = f"the best{each} by {score}" if score else f"the first{each}"
    return f"{shown} of {len(group):,} settings: {how}"


def shared_by(group: Sequence[Summary], what: Callable[[Summary], Hashable]) -> list[str]:
    """The fewest keys found that settle `what`, such as epsilon for an exact return."""
    keys = varying_keys(group)
    for key in reversed(keys):
        rest = [other for other in keys if other != key]
        pairs = {(spellings(summary, rest), what(summary)) for summary in group}
        if len(pairs) == len({values for values, _ in pairs}):
            keys = rest
    return keys
