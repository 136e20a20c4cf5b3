"""A few plain numbers a recording. Each comes from that recording alone, so nothing here is fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cirl.model.confounders.encoding import ConfounderEncoder, as_measured, is_category
from cirl.recordings.recordings import Recordings
from cirl.study.dataset.factors import Factor
from cirl.study.metrics import nanmean, ratio
from cirl.study.units import numbered


def window_means(values: np.ndarray, windows: int) -> np.ndarray:
    """Means of equal stretches of the last axis. Where there are fewer steps than windows, steps repeat."""
    starts = np.arange(windows) * values.shape[-1] // windows
    known = np.isfinite(values)
    totals = np.add.reduceat(np.where(known, values, 0), starts, axis=-1)
    return ratio(totals, np.add.reduceat(known, starts, axis=-1, dtype=int))


def standardised(table: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
    """Each column less its mean and over its spread, or those of `like`. What is missing or constant becomes 0."""
    like = table if like is None else like
    mean = np.nan_to_num(nanmean(like, 0))
    spread = np.nan_to_num(like - mean).std(0)
    return ratio(np.nan_to_num(table - mean), spread * (spread > 1e-12 * abs(mean)), 0)


def compressed(values: np.ndarray) -> np.ndarray:
    """A logarithm for large readings that is linear near zero, so that ohms and zeroed data both work."""
    return np.arcsinh(values, dtype=float)


def response(recording: np.ndarray, baseline: int | None) -> np.ndarray:
    """Compressed readings, less their ambient level where there is one: nearly the relative change."""
    values = compressed(recording)
    return values - nanmean(values[:, :baseline], 1)[:, None] if baseline else values


def sensor_features(recordings: Recordings, steps: int) -> np.ndarray:
    """`(recordings, channels, windows)`: up to eight means of the response."""
    return np.array([window_means(response(x[:, :steps], recordings.baseline), min(8, steps)) for x in recordings.X])


def ambient_features(recordings: Recordings) -> np.ndarray:
    """Each sensor's level, slope and noise before any odour arrives."""
    rows = []
    for x in recordings.X:
        ambient = compressed(x[:, : recordings.baseline])
        early, late = window_means(ambient, 2).T
        rows.append(np.concatenate([nanmean(ambient, 1), late - early, nanmean(abs(np.diff(ambient)), 1)]))
    return np.array(rows)


@dataclass(frozen=True)
class Confounder:
    """One column of `Recordings.confounders`, as the checks see it. Missing values are NaN."""

    name: str
    measures: dict[str, np.ndarray]
    """`(recordings, k)` arrays by name: a trace's level and its rise, a number, or a category one-hot."""
    features: np.ndarray
    """All that it could tell of the label, its being missing or stuck included."""
    cells: pd.Series
    categories: np.ndarray | None = None

    @property
    def level(self) -> np.ndarray:
        return self.measures[self.name][:, 0]

    @property
    def factors(self) -> list[Factor]:
        if self.categories is not None:
            return [Factor(self.name, self.cells)]
        return [Factor(name, pd.Series(values[:, 0])) for name, values in self.measures.items()]

    @classmethod
    def of(cls, name: str, cells: pd.Series, baseline: int | None, steps: int) -> "Confounder":
        if is_category(list(cells)):
            hot = ConfounderEncoder().fit(cells).transform(cells)
            features = np.column_stack([hot, cells.isna()])
            return cls(name, {name: hot}, features, cells.map(str, "ignore").astype(object), numbered(cells))

        traces = [as_trace(cell)[:steps] for cell in cells]
        table = np.array([_summary(trace, baseline) for trace in traces])
        measures = {name: table[:, :1]}
        if baseline and max(map(len, traces)) > baseline:
            measures[f"the rise in {name}"] = table[:, 1:2]
        return cls(name, measures, table, cells)


def as_trace(cell: Any) -> np.ndarray:
    return as_measured([cell], None)[0]


def _summary(trace: np.ndarray, baseline: int | None) -> list[float]:
    """After an ambient phase, the level is that of the sample: the tenth of the steps furthest from ambient."""
    known, ambient = trace[np.isfinite(trace)], nanmean(trace[: baseline or 1])
    level = nanmean(trace)
    if baseline and len(known) > baseline and np.isfinite(ambient):
        level = known[np.argsort(-abs(known - ambient))[: -(-len(known) // 10)]].mean()
    stuck = len(known) > 1 and np.ptp(known) == 0
    return [float(level), float(level - ambient), *window_means(trace, 4), 1 - len(known) / len(trace), stuck]
