"""Whether a measured confounder lies far outside what training saw."""

from typing import Any

import numpy as np

from cirl.errors import CirlError
from cirl.model.confounders.encoding import as_columns, as_matrix, as_measured, is_category

Ranges = dict[str, list[float] | None]
_MARGIN = 0.25  # of the span that training saw


def fit_ranges(columns: dict[str, list[Any]], steps: int) -> Ranges:
    """For each numeric confounder, the bounds past which a value is out of range."""
    ranges: Ranges = dict.fromkeys(columns)
    for name, cells in columns.items():
        values = np.empty(0) if is_category(cells) else as_matrix(cells, steps)
        if np.isfinite(values).any():
            low, high = float(np.nanmin(values)), float(np.nanmax(values))
            margin = _MARGIN * max(min(high - low, 4 * float(np.nanstd(values))), 0.4 * abs(high))
            ranges[name] = [low - margin, high + margin]
    return ranges


def widened(ranges: Ranges, more: Ranges) -> Ranges:
    """The bounds that hold both."""
    pairs = {name: (bounds, more.get(name)) for name, bounds in ranges.items()}
    return {name: [min(*old, *new), max(*old, *new)] if old and new else old for name, (old, new) in pairs.items()}


def out_of_range(ranges: Ranges, confounder: Any, count: int, steps: int) -> np.ndarray:
    """Confounders are matched by name or, where either side has no names, by position."""
    columns = as_columns(confounder)
    if not columns.keys() & ranges.keys() and any(name.startswith("confounder") for name in (*columns, *ranges)):
        columns = dict(zip(ranges, columns.values(), strict=False))
    outside = np.zeros(count, bool)
    for name, cells in columns.items():
        if len(cells) != count:
            raise CirlError(f"There are {count} recordings, but {name!r} has {len(cells)} values.")
        bounds = ranges.get(name)
        if bounds and not is_category(cells):
            values = as_measured(cells, steps)
            # A tenth of the trace must be outside, so that one glitch of the meter is not enough.
            outside |= ((values < bounds[0]) | (values > bounds[1])).sum(axis=1) > 0.1 * np.isfinite(values).sum(axis=1)
    return outside
