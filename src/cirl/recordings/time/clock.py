"""Reading the time column as seconds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from cirl.errors import CirlError
from cirl.recordings.cells.dates import DAY, EXCEL_1970, read_stamps
from cirl.recordings.cells.names import bare
from cirl.recordings.cells.vocabulary import time_unit_in
from cirl.recordings.columns.logs import Logs
from cirl.recordings.columns.time_column import (
    UNIX,
    TimeColumns,
    finite,
    holds_dates,
    stamps_of,
    time_column,
    unix_unit,
)
from cirl.recordings.notes import Notes
from cirl.recordings.settings import SECONDS, ReadingSettings, listed, seconds_in
from cirl.recordings.table import over


@dataclass
class Clock(TimeColumns):
    seconds: np.ndarray
    """For each row; NaN where unknown."""
    days: np.ndarray
    """Each row's local date, in days since 1970; NaN where unknown."""
    dated: bool = False
    """Whether `seconds` count from 1970 in every source."""
    unit: float = 1.0
    """Seconds in one unit of a column of plain numbers."""
    learned: dict[str, Any] = field(default_factory=dict)


def read_clock(logs: Logs, settings: ReadingSettings, notes: Notes, predicting: bool) -> Clock:
    name = time_column(logs, settings, predicting)
    unread = [other for other in logs.names if logs.kinds[other] == "time" and logs.sizes.max() > 1]
    if unread and name is None and settings.time is None:
        text = f"'{unread[0]}' was not read as a clock, so each row is one step; see --time"
        notes.add("no-clock", text, [logs.place])
    date_column = next((one for one in logs.all_names if one != name and holds_dates(logs, one)), None)
    clock = Clock(name, date_column, *np.full((2, len(logs.owner)), np.nan))
    if name is None and date_column is None and all(source.began is None for source in logs.sources):
        return clock
    days = np.full((2, len(logs.owner)), np.nan)
    zone, absolute = np.zeros(len(logs.owner)), np.zeros(len(logs.owner), bool)
    if clock.date_column:
        words = logs.words(clock.date_column)
        days = read_stamps(pa.array([*words.values, ""]), dates=True).days[:, words.codes]

    of_day = np.zeros(len(logs.owner), bool)
    stops = np.cumsum([len(table) for table in logs.tables])
    for table, spelt, column, stop in zip(logs.tables, logs.spellings, logs.columns(name or ""), stops, strict=True):
        rows = slice(stop - len(table), stop)
        if name is None or column is None:
            continue
        worded = column.worded | ((column.numbers > 1.99e13) & (column.numbers < 2.1e13))  # 20240314100000
        filled = np.bincount(table.owner, worded | ~np.isnan(column.numbers))
        as_text = (2 * np.bincount(table.owner, worded) > filled)[table.owner]
        if not as_text.all():
            first = str(column.cells[int(np.isnan(column.numbers).argmin())])
            heading = f"{spelt[name]} ({first})" if time_unit_in(first) else spelt[name]  # as in `500 ms`
            unit = _units(column.numbers, table.owner, heading, clock, table.sources[0].name, settings, notes)
            seconds = finite(column.numbers) * unit
            serial = (unit == DAY) & (column.numbers > EXCEL_1970)
            clock.seconds[rows] = np.where(serial, (seconds - EXCEL_1970 * DAY).round(3), seconds)
            absolute[rows] = (clock.seconds[rows] > UNIX[0]) & (clock.seconds[rows] < UNIX[1])
        if as_text.any():
            stamps = stamps_of(column, logs.kinds[name] == "date")
            own = as_text & ~np.isnan(stamps.days).all(axis=0)
            days[:, rows] = np.where(own, stamps.days, days[:, rows])
            clock.seconds[rows][as_text] = np.where(own, np.nan_to_num(stamps.clock), stamps.clock)[as_text]
            # A stopwatch starts at 00:00, and counts minutes and seconds.
            stopwatch = stamps.two_parts & (stamps.clock[np.searchsorted(table.owner, table.owner)] <= 60)
            clock.seconds[rows][stopwatch & np.isnan(days[0, rows])] /= 60
            zone[rows], of_day[rows] = stamps.zone, as_text

    clock.days, settled = _day_or_month_first(days, logs, settings, notes, clock)
    clock.days[absolute & np.isnan(clock.days)] = clock.seconds[absolute & np.isnan(clock.days)] // DAY
    if of_day.any():
        # In a dated log, a row with a time and no date cannot be placed.
        in_dated_log = of_day & (np.bincount(logs.owner, ~np.isnan(clock.days)) > 0)[logs.owner]
        by_row = clock.date_column not in logs.metadata
        clock.seconds += np.where(in_dated_log, clock.days * DAY - zone, 0)
        _past_midnight(clock.seconds, of_day & ~(in_dated_log & by_row), logs)
        absolute |= in_dated_log
    for source, first, size in zip(logs.sources, logs.firsts, logs.sizes, strict=True):
        if source.began is not None and not absolute[first]:
            rows = slice(first, first + size)
            clock.seconds[rows] += source.began - np.nan_to_num(clock.seconds[first])
            clock.days[rows] = np.where(np.isnan(clock.days[rows]), clock.seconds[rows] // DAY, clock.days[rows])
            absolute[rows] = True
    clock.seconds[~(np.abs(clock.seconds) < 1e15)] = np.nan
    clock.dated = settled and bool(np.bincount(logs.owner, absolute).all())
    clock.stamps_recordings = bool(name) and not settings.learned and _is_one_stamp_each(clock.seconds, logs.owner)
    return clock


def _is_one_stamp_each(seconds: np.ndarray, owner: np.ndarray) -> bool:
    """Whether many rows share each time, and the times lie further apart than the ticks of a coarse clock would."""
    gaps = np.diff(seconds)[np.diff(owner) == 0]
    leaps = np.abs(gaps[np.abs(gaps) > 0])
    if not 0 < 4 * len(leaps) < len(gaps):
        return False
    tick = max(unit for unit in (1, 60, 3600, DAY) if unit == 1 or not (leaps % unit).any())
    return bool(np.quantile(leaps, 0.25) > max(15, 1.5 * tick))


def _units(
    values: np.ndarray, owner: np.ndarray, spelt: str, clock: Clock, place: str, settings: ReadingSettings, notes: Notes
) -> np.ndarray:
    """Seconds in a unit, for each row."""
    named = time_unit_in(spelt)
    unit = named if named and named != time_unit_in(clock.name or "") else settings.time_unit or named
    firsts = np.flatnonzero(np.r_[True, np.diff(owner) != 0])
    stops = np.r_[firsts[1:], len(values)]
    values = finite(values)
    low, high = over(np.fmin, values, firsts, stops), over(np.fmax, values, firsts, stops)
    serial = (low > 36526) & (high < 60000) & ((high - low) / (stops - firsts) < 0.045) & (high > low)
    evident = np.where(serial, DAY, unix_unit(high)) * (unit is None)
    if unit is None and not ((evident > 0) | np.isnan(high)).all():
        unit = settings.learned.get("time_unit") or clock.learned.get("time_unit")
        steps = np.diff(values)[(np.diff(owner) == 0) & (evident[owner[1:]] == 0)]
        unit = clock.learned["time_unit"] = unit or _guessed_unit(steps[steps > 0], spelt, place, settings, notes)
    clock.unit = SECONDS[unit or "s"]
    return np.where(evident > 0, evident, clock.unit)[owner]


def _guessed_unit(steps: np.ndarray, name: str, place: str, settings: ReadingSettings, notes: Notes) -> str:
    step = float(np.median(steps)) if len(steps) else 0.0
    if step < (10 if bare(name) == "timestamp" else 50):
        return "s"
    spans = (settings.baseline, settings.length, settings.window, settings.step)
    if bare(name) != "timestamp" and step % 60 == 0 and step % 100 != 0:
        return "s"
    if bare(name) != "timestamp" and any(span and seconds_in(span) for span in spans):
        notes.doubt(place, f"'{name}' rises by {step:g} a row, in no stated unit. Add --time-unit ms or s.", "it is ms")
    elif bare(name) != "timestamp":
        notes.add("time-unit", f"'{name}' rises by {step:g} a row, and was taken for milliseconds; see --time-unit")
    return "ms"


def _day_or_month_first(
    days: np.ndarray, logs: Logs, settings: ReadingSettings, notes: Notes, clock: Clock
) -> tuple[np.ndarray, bool]:
    """Choose day first or month first: by each file's own dates, else the option, else the other files'."""
    differ = (days[0] != days[1]) & ~np.isnan(days).all(axis=0)
    if not differ.any():
        return days[0], True
    lean = np.bincount(logs.owner, np.isnan(days[1]).astype(int) - np.isnan(days[0]))
    leaps = np.abs(np.diff(days, append=days[:, -1:])) > 1
    leaps[:, logs.firsts - 1] = False
    day_first, month_first = (np.bincount(logs.owner, row) > 0 for row in leaps)
    lean = np.sign(np.where(lean != 0, lean, month_first.astype(int) - day_first))  # a log skips no days
    order = settings.dates or settings.learned.get("dates")
    if settings.dates and (wrong := lean == (-1 if order == "day-first" else 1)).any() and not notes.guessing:
        raise CirlError(f"{logs.sources[wrong.argmax()].name}: its dates do not fit --dates {order}. Leave that out.")
    if order is None and lean.any() and lean.min() * lean.max() >= 0:
        order = clock.learned["dates"] = "day-first" if lean.max() > 0 else "month-first"
    open_rows = differ & (lean == 0)[logs.owner] & (order is None)
    if open_rows.any():
        place, question = logs.where(open_rows)[0], "its dates can be read day first or month first. Add --dates"
        by_month = "month" in listed([*(settings.group or ()), *(settings.label or ()), *(settings.confounder or ())])
        if by_month or (day_first & (lean == 0)).any():
            notes.doubt(place, f"{question} day-first or month-first.", "the day is first")
        else:
            text = "Dates can be read day first or month first, so files are not put in order; see --dates"
            notes.add("date-order", text, [place])
    chosen = np.where(lean != 0, lean > 0, order != "month-first")[logs.owner]
    return np.where(chosen, days[0], days[1]), len(np.unique(days[0, open_rows])) < 2


def _past_midnight(seconds: np.ndarray, rows: np.ndarray, logs: Logs) -> None:
    wraps = np.cumsum(np.r_[False, (np.diff(seconds) < -0.9 * DAY) & (np.diff(logs.owner) == 0)] & rows)
    seconds += DAY * (wraps - wraps[logs.firsts][logs.owner])
