"""A device's own humidity and temperature readings, as inputs to a quantity's model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from cirl.errors import CirlError
from cirl.model.confounders.encoding import as_matrix, as_measured, check_count, is_category
from cirl.model.core.arrays import Array, inverse_or_zero, present_mean, split_missing
from cirl.model.core.parts import Part

_SELDOM_FLAT = 0.1  # where fewer of training's traces than this are flat, a flat one is stuck
_STUCK_RUNS = 12, 300  # the least and the most recordings in a row that show a meter to be stuck


@dataclass(frozen=True, eq=False)
class Meter(Part):
    """Takes traces (batch, k, steps), NaN where nothing was measured, to standardised levels. Arrays are (k, 1)."""

    names: tuple[str, ...]
    """Of the k confounders that it reads."""
    given: tuple[str, ...]
    """Of all the confounders in training, in order."""
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    gain: np.ndarray
    lively: np.ndarray
    """1 where a healthy trace always moves."""
    stuck_runs: tuple[int, ...]
    """So many recordings in a row with the very same level are more than training makes likely."""

    @classmethod
    def fit(cls, columns: dict[str, list[Any]], steps: int) -> Self | None:
        """None if no confounder is a number that varies and that most recordings have."""
        names, figures, runs = [], [], []
        for name, cells in columns.items():
            traces = np.empty((0, 1)) if is_category(cells) else as_matrix(cells, steps)
            traces = traces[np.isfinite(traces).any(axis=1)]
            levels = np.nanmean(traces, axis=1)
            # One glitch of the meter must not set the scale.
            low, high = np.quantile(levels, [0.005, 0.995], method="nearest") if len(levels) else (0, 0)
            if len(levels) > len(cells) / 2 and low < high:
                lively = np.mean(np.nanmax(traces, axis=1) == np.nanmin(traces, axis=1)) < _SELDOM_FLAT
                names.append(name)
                figures.append([low, high, levels.clip(low, high).mean(), levels.clip(low, high).std(), lively])
                runs.append(int(np.clip(3 * np.unique(levels, return_counts=True)[1].max(), *_STUCK_RUNS)))
        if not names:
            return None
        low, high, centre, spread, lively = np.array(figures).T[:, :, None]
        return cls(tuple(names), tuple(columns), low, high, centre, inverse_or_zero(spread, 0), lively, tuple(runs))

    def __call__(self, traces: Array) -> tuple[Array, Array]:
        """The levels (batch, k), held to training's range, and (batch,) 1 where every meter can be believed."""
        xp = traces.__array_namespace__()
        values, present = split_missing(traces)
        level, count = present_mean(values, present, 2), xp.sum(present, axis=2, keepdims=True)
        greatest = xp.max(xp.where(present > 0, values, -3e38), axis=2, keepdims=True)
        least = xp.min(xp.where(present > 0, values, 3e38), axis=2, keepdims=True)
        stuck = (greatest == least) & (count > max(1, traces.shape[2] // 2)) & (self.lively > 0)
        span = self.high - self.low
        believed = (count > 0) & ~stuck & (level > self.low - span) & (level < self.high + span)
        standard = (xp.minimum(xp.maximum(level, self.low), self.high) - self.centre) * self.gain
        return xp.where(believed, standard, 0.0)[:, :, 0], xp.min(xp.astype(believed, traces.dtype), axis=(1, 2))

    def traces(self, columns: dict[str, list[Any]], count: int, steps: int) -> np.ndarray:
        """Confounders, as `as_columns` gives them, as this part's input."""
        traces = np.full((count, len(self.names), steps), np.nan, np.float32)
        columns = self._named(columns)
        for at, name in enumerate(self.names):
            if name not in columns:
                continue
            check_count(name, columns[name], count)
            values = as_measured(columns[name], steps).clip(-1e20, 1e20)
            traces[:, at, : values.shape[1]] = values
            traces[_run_lengths(traces[:, at]) >= self.stuck_runs[at], at] = np.nan
        return traces

    def _named(self, columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
        """Under training's names. An array has none, so it must hold all of training's confounders, in order."""
        if all(name in columns for name in self.names) and not _unnamed(columns):
            return columns
        if _unnamed(columns) and len(columns) == len(self.given):
            return dict(zip(self.given, columns.values(), strict=True))
        if _unnamed(columns) or not columns.keys() <= set(self.given):
            found = f"{len(columns)} without names" if _unnamed(columns) else ", ".join(columns)
            how = "as an array like training's" if _unnamed(self.given) else "by these names, or all in this order"
            raise CirlError(
                f"The model was trained with the confounders {', '.join(self.given)}, but was given {found}. "
                f"Give them {how}, or give none."
            )
        return columns


def _unnamed(names: Any) -> bool:
    return bool(names) and all(name.rstrip(" 0123456789") == "confounder" for name in names)


def _run_lengths(traces: np.ndarray) -> np.ndarray:
    """For each trace, how many in a row are flat at its value."""
    least, greatest = np.fmin.reduce(traces, axis=1), np.fmax.reduce(traces, axis=1)
    level = pd.Series(np.where(least == greatest, least, np.nan))
    run = (level != level.shift()).cumsum().to_numpy()
    return np.bincount(run)[run]
