"""The tidy tables of a finished sweep. Every row starts with its setting."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from rlbench.engine.block import Status, Update
from rlbench.engine.intervals import band, share_interval
from rlbench.families import is_share
from rlbench.store.gathered import Gathered
from rlbench.store.summary import Score, Summary
from rlbench.store.tables import column_of

CHUNK_ROWS = 200_000

Piece = tuple[int, dict[str, Any]]  # a setting's index, and equally long columns


class Frames:
    def __init__(
        self,
        settings: pd.DataFrame,
        outcomes: list[Gathered],
        summaries: list[Summary],
        updates: list[list[Update]],
    ) -> None:
        self._settings, self._outcomes = settings, outcomes
        self._summaries, self._updates = summaries, updates
        self._layouts = [outcome.layout for outcome in outcomes]
        self._axes = list(dict.fromkeys(layout.axis for layout in self._layouts))

    def _table(self, pieces: Iterable[Piece], columns: Iterable[str]) -> pd.DataFrame:
        """Columns that a piece lacks are empty in its rows."""
        pieces = list(pieces)
        lengths = [len(next(iter(piece.values()))) for _, piece in pieces]
        rows = np.repeat(np.array([index for index, _ in pieces], np.int64), lengths)
        data = {
            column_of(name, self._settings.columns): np.concatenate(
                [
                    piece[name] if name in piece else np.full(length, np.nan)
                    for (_, piece), length in zip(pieces, lengths, strict=True)
                ]
                or [[]]
            )
            for name in columns
        }
        setting = self._settings.take(rows).reset_index(drop=True)
        return pd.concat([setting, pd.DataFrame(data, copy=False)], axis=1)

    def curves(self) -> pd.DataFrame:
        def piece(outcome: Gathered) -> dict[str, Any]:
            layout, points = outcome.layout, outcome.points
            reached = np.tile(np.arange(len(layout.points)) < len(points), len(layout.metrics))
            return {
                layout.axis: np.tile(points, len(layout.metrics)),
                "metric": np.repeat(np.array(layout.metrics, object), len(points)),
                **{name: column[reached] for name, column in _estimates(outcome).items()},
            }

        columns = (*self._axes, "metric", *Score._fields)
        return self._table(enumerate(map(piece, self._outcomes)), columns)

    def runs(self) -> pd.DataFrame:
        names = np.array([status.name.lower() for status in Status], object)

        def piece(outcome: Gathered) -> dict[str, Any]:
            scores = dict(zip(outcome.layout.scores, outcome.scores.T, strict=True))
            return {"seed": outcome.seeds, "status": names[outcome.status], **scores}

        scores = dict.fromkeys(score for layout in self._layouts for score in layout.scores)
        return self._table(enumerate(map(piece, self._outcomes)), ("seed", "status", *scores))

    def values(self) -> pd.DataFrame:
        pieces = []
        for index, summary in enumerate(self._summaries):
            if summary.values:
                entries, mean, low, high = summary.values
                piece = {"state": entries.states, "value": mean, "exact": entries.exact}
                piece |= {"ci_low": low, "ci_high": high, "run_sd": self._outcomes[index].values.sd}
                actions = {} if entries.actions is None else {"action": entries.actions}
                pieces.append((index, piece | actions))
        columns = ("state", "action", "value", "exact", "ci_low", "ci_high", "run_sd")
        return self._table(pieces, columns)

    def run_values(self) -> pd.DataFrame:
        def pieces() -> Iterator[Piece]:
            for index, outcome in enumerate(self._outcomes):
                if (entries := outcome.layout.entries) is None:
                    continue
                shared = {
                    "state": entries.states,
                    "action": entries.actions,
                    "exact": entries.exact,
                }
                for seeds, values in outcome.by_seed("values"):
                    piece = {k: np.tile(v, len(seeds)) for k, v in shared.items() if v is not None}
                    yield (
                        index,
                        piece | {"seed": seeds.repeat(values.shape[1]), "value": values.ravel()},
                    )

        return self._table(pieces(), ("seed", "state", "action", "value", "exact"))

    def summary(self) -> pd.DataFrame:
        rows = [
            (index, name, *score[:-1], summary.diverged, summary.failed, score.run_sd)
            for index, summary in enumerate(self._summaries)
            for name, score in summary.scores.items()
        ]
        return self._from_rows(rows, ("score", *Score._fields[:-1], "diverged", "failed", "run_sd"))

    def truth(self) -> pd.DataFrame:
        rows = [(i, *line) for i, layout in enumerate(self._layouts) for line in layout.truth]
        return self._from_rows(rows, ("metric", "label", "value"))

    def updates(self) -> pd.DataFrame:
        rows = [
            (index, self._outcomes[index].seeds[0], *update)
            for index, updates in enumerate(self._updates)
            for update in updates
        ]
        # A method that plays no episodes counts along its own axis.
        counted = self._axes[0] if len(self._axes) == 1 and self._axes != ["step"] else "episode"
        return self._from_rows(rows, ("seed", counted, *Update._fields[1:]))

    def _from_rows(self, rows: list[tuple[Any, ...]], columns: tuple[str, ...]) -> pd.DataFrame:
        data = pd.DataFrame(
            rows, columns=["index", *(column_of(name, self._settings.columns) for name in columns)]
        )
        setting = self._settings.take(data.pop("index").to_numpy(np.int64))
        return pd.concat([setting.reset_index(drop=True), data], axis=1)

    def history(self) -> Iterator[pd.DataFrame]:
        """In chunks, so that it never has to be in memory whole."""
        metrics = dict.fromkeys(metric for layout in self._layouts for metric in layout.metrics)
        columns = ("seed", *self._axes, *metrics)
        pieces: list[Piece] = []
        rows = 0
        for index, outcome in enumerate(self._outcomes):
            layout, points = outcome.layout, outcome.points
            for seeds, history in outcome.by_seed("history"):
                if rows >= CHUNK_ROWS:
                    yield self._table(pieces, columns)
                    pieces, rows = [], 0
                reached = history[..., : len(points)]
                piece = {name: reached[:, m].ravel() for m, name in enumerate(layout.metrics)}
                piece["seed"] = np.repeat(seeds, len(points))
                piece[layout.axis] = np.tile(points, len(seeds))
                pieces.append((index, piece))
                rows += len(piece["seed"])
        yield self._table(pieces, columns)


def _estimates(outcome: Gathered) -> dict[str, Any]:
    layout, curves, count = outcome.layout, outcome.curves, len(outcome.seeds)
    limits = list(map(outcome.limits, layout.metrics))
    least, most = np.reshape(limits, (-1, 2)).repeat(len(layout.points), axis=0).T
    low, high = band(curves, count, (least, most))
    shares = np.array(list(map(is_share, layout.metrics)), bool).repeat(len(layout.points))
    low[shares], high[shares] = share_interval(curves.mean[shares], count)
    if not layout.has_variance:
        low[:] = high[:] = np.nan
    numbers = (curves.mean, low, high, np.full(len(low), count), curves.sd)
    return dict(zip(Score._fields, numbers, strict=True))
