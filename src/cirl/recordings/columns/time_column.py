"""Finding the time column and the date column."""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from cirl.recordings.cells.dates import DAY, Stamps, read_stamps
from cirl.recordings.cells.names import bare, find, no_such_column, select
from cirl.recordings.cells.vocabulary import time_unit_in
from cirl.recordings.columns.logs import Logs
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Column, unnamed

UNIX = (9e8, 4e9)  # the years 1998 to 2096


@dataclass
class TimeColumns:
    name: str | None
    """The clock."""
    date_column: str | None
    """A separate column of dates."""
    stamps_recordings: bool = field(default=False, kw_only=True)
    """Whether the clock gives all the rows of a recording one time."""


def time_column(logs: Logs, settings: ReadingSettings, predicting: bool) -> str | None:
    if settings.time == "none":
        return None
    if settings.time:
        found = find(settings.time, logs.names)
        if found or predicting:
            return found
        raise no_such_column(logs.place, "time", settings.time, logs.names)
    taken = select([*(settings.channels or ()), *(settings.ignore or ()), *(settings.label or ())], logs.names)[0]
    parts = [name for name in logs.names if re.fullmatch("hours?|min(ute)?s?|sec(ond)?s?", bare(name))]
    taken += parts if len(parts) > 1 else []  # each part of a split-up clock keeps starting again
    ranks = {name: _rank(logs, name) for name in logs.names if name not in taken}
    best = max(ranks, key=lambda name: ranks[name], default=None)
    return best if best and ranks[best] else None


def _rank(logs: Logs, name: str) -> int:
    """How good a clock a column is, judged by the main table; 0 for none."""
    table, kind = logs.main, logs.kinds[name]
    column = logs.columns(name)[next(at for at, other in enumerate(logs.tables) if other is table)]
    if column is None or (kind not in ("time", "date", None) and bare(name) != "t"):
        return 0
    values, dated, has_clock = finite(column.numbers[:2000]), False, True
    if not column.is_numeric:
        stamps = stamps_of(column, kind == "date", 2000)
        days = np.fmin(*stamps.days)
        dated, has_clock = not np.isnan(days).all(), not np.isnan(stamps.clock).all()
        values = days * DAY + np.nan_to_num(stamps.clock) if dated else stamps.clock
    steps = np.diff(values)[np.diff(table.owner[:2000]) == 0]
    steps = steps[np.isfinite(steps)]
    if not steps.any() or np.isfinite(values).mean() <= 0.5:
        return 0
    if not column.is_numeric:
        by_day = not has_clock or not np.nan_to_num(stamps.clock).any()
        return int((steps != 0).mean() > 0.5) if by_day else 4 + dated
    unix = bool(unix_unit(values[np.isfinite(values)][:1]).any()) and (steps >= 0).mean() > 0.95
    if kind == "time" and len(bare(name)) > 3:
        return 3 + unix
    if kind in ("time", "date"):
        return (3 + unix) * int((steps > 0).mean() > 0.8)
    median = np.median(steps)
    steady = median > 0 and (steps > 0).mean() > 0.9 and (np.abs(steps - median) <= median / 4).mean() > 0.8
    if bare(name) == "t":  # and not a temperature that creeps up
        return 2 * int(steady and (name == "t" or values[0] <= median or unix or time_unit_in(name) is not None))
    counts = median == 1 and values[0] in (0, 1)
    return int(steady and len(steps) > 2 and (unix or (name == unnamed(0) and not counts)))


def holds_dates(logs: Logs, name: str) -> bool:
    if name in logs.metadata:
        return logs.kinds[name] == "date"
    column = next(filter(None, logs.columns(name)))
    if logs.kinds[name] != "date" and (column.is_numeric or logs.kinds[name] is not None):
        return False
    stamps = stamps_of(column, True, 20)
    dates = ~np.isnan(stamps.days).all(axis=0)
    # Unnamed, `10.03.04` could as well be a time of day: a date stays the same from row to row.
    return dates.mean() > 0.5 and (logs.kinds[name] == "date" or len(column.cells[:20].unique()) <= 2)


def unix_unit(values: np.ndarray) -> np.ndarray:
    """The unit in which each number is a Unix time of these decades, else 0."""
    units = np.array([1, 1e-3, 1e-6, 1e-9])
    return ((values[:, None] > UNIX[0] / units) & (values[:, None] < UNIX[1] / units)) @ units


def finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values) < 1e20, values, np.nan)


def stamps_of(column: Column, dates: bool = False, most: int | None = None) -> Stamps:
    return read_stamps(column.cells[:most].cast(pa.string()), dates=dates)
