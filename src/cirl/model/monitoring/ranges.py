"""Whether a measured confounder lies outside what training supports, or its meter has frozen."""

from typing import Any

import numpy as np

from cirl.model.confounders.encoding import as_columns, as_measured, check_count, is_category
from cirl.model.confounders.response import label_basis, residuals
from cirl.model.core.arrays import present_mean
from cirl.model.data.training_set import TrainingSet
from cirl.model.monitoring.dead_sensors import trimmed_range

Ranges = dict[str, list[float] | None]
_WIDEST, _NARROWEST = 0.25, 0.03  # margins, as shares of the span that training saw
_LEAST_READINGS = 5  # fewer are often equal by chance
_LEAST_RECORDINGS = 20


def fit_ranges(data: TrainingSet, binned: tuple[np.ndarray, np.ndarray] | None = None) -> Ranges:
    """For each numeric confounder, the bounds past which a value is out of range.

    The more of the `binned` responses a confounder explains, the more a model must cancel, and the sooner it fails
    beyond training. The margin narrows accordingly.
    """
    ranges: Ranges = dict.fromkeys(data.columns)
    for name, cells in data.columns.items():
        values = np.empty((0, 1)) if is_category(cells) else as_measured(cells, data.raw.shape[2])
        values = values[np.isfinite(values).any(axis=1)]
        if len(values):
            frozen = _frozen(values)
            values = values[~frozen] if frozen.mean() < 0.5 else values
            lows, highs = np.nanmin(values, axis=1), np.nanmax(values, axis=1)
            low, high = map(float, trimmed_range(lows, highs))
            share = _WIDEST if binned is None else _WIDEST * (1 - _explained(data, name, binned))
            margin = max(share, _NARROWEST) * max(min(high - low, 4 * float(np.nanstd(values))), 0.4 * abs(high))
            # A failed meter reads next to nothing, which no margin should reach.
            ranges[name] = [max(low - margin, 0.2 * low) if low > 0 else low - margin, high + margin]
    return ranges


def lively_meters(data: TrainingSet) -> list[str]:
    """The confounders whose traces all but never stand still in training."""
    numeric = {name: cells for name, cells in data.columns.items() if not is_category(cells)}
    frozen = {name: _frozen(as_measured(cells, data.raw.shape[2])) for name, cells in numeric.items()}
    return [name for name, flags in frozen.items() if len(flags) >= _LEAST_RECORDINGS and flags.sum() <= 1]


def widened(ranges: Ranges, data: TrainingSet) -> Ranges:
    """The bounds that also hold these recordings' confounders."""
    more = _by_name(fit_ranges(data), ranges)
    pairs = {name: (bounds, more.get(name)) for name, bounds in ranges.items()}
    return {name: [min(*old, *new), max(*old, *new)] if old and new else old for name, (old, new) in pairs.items()}


def range_reasons(ranges: Ranges, lively: list[str], confounder: Any, count: int, steps: int) -> np.ndarray:
    """For each recording, why its confounder is out of range, or no text."""
    reasons = np.full(count, "", object)
    for name, cells in reversed(_by_name(as_columns(confounder), ranges).items()):
        check_count(name, cells, count)
        bounds = ranges.get(name)
        if bounds and not is_category(cells):
            values, (low, high) = as_measured(cells, steps), bounds
            # A tenth of the trace must be outside, so that one glitch of the meter is not enough.
            outside = ((values < low) | (values > high)).sum(axis=1) > 0.1 * np.isfinite(values).sum(axis=1)
            frozen = _frozen(values)
            for row in np.flatnonzero(outside | (frozen & (name in lively))):
                furthest = values[row, np.nanargmax(np.abs(values[row] - (low + high) / 2))]
                reasons[row] = (
                    f"{name} is frozen at {furthest:.4g}, so its meter may have failed"
                    if frozen[row]
                    else f"{name} reaches {furthest:.4g}, and training supports {low:.4g} to {high:.4g}"
                )
    return reasons


def _by_name(columns: dict[str, Any], ranges: Ranges) -> dict[str, Any]:
    """Confounders are matched by name or, where either side has no names, by position."""
    if not columns.keys() & ranges.keys() and any(name.startswith("confounder") for name in (*columns, *ranges)):
        return dict(zip(ranges, columns.values(), strict=False))
    return columns


def _frozen(traces: np.ndarray) -> np.ndarray:
    flat = np.fmin.reduce(traces, axis=1) == np.fmax.reduce(traces, axis=1)
    return flat & (np.isfinite(traces).sum(axis=1) >= _LEAST_READINGS)


def _explained(data: TrainingSet, name: str, binned: tuple[np.ndarray, np.ndarray]) -> float:
    """The share of the sensors' variance within classes that this confounder explains, less what chance would."""
    known = ~np.isnan(data.encoded[name]).any(axis=1)
    labels = label_basis(data.target[known])
    spare = known.sum() - labels.shape[1]
    if spare < _LEAST_RECORDINGS:
        return 0.0
    within = residuals(present_mean(*binned, 2)[known, :, 0], labels)
    confounder = residuals(data.encoded[name][known], labels)
    left = np.sum((within - confounder @ np.linalg.lstsq(confounder, within)[0]) ** 2) / (np.sum(within**2) + 1e-30)
    return float(np.clip(1 - left * spare / (spare - confounder.shape[1]), 0, 1))
