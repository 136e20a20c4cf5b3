"""Putting each series of rows in order, and giving each row its position on the common grid."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cirl.errors import CirlError
from cirl.recordings.columns.logs import Logs
from cirl.recordings.columns.roles import Roles
from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings, seconds_in
from cirl.recordings.table import over, ranges
from cirl.recordings.time.clock import Clock

PAUSE = 100
"""A gap of more rows than this is a pause of the logger. It ends a run of windows, and is otherwise shortened."""
_SHORTENED = 8  # still too long to be interpolated


@dataclass(frozen=True)
class Series:
    """Rows in order of time. A series is a file, or one recording of a long table."""

    rows: np.ndarray
    """Their places in the logs. `seconds`, `position`, `paused` and `restarted` have a value for each."""
    seconds: np.ndarray
    position: np.ndarray
    """Steps of the grid since the series began."""
    paused: np.ndarray
    restarted: np.ndarray
    """Where the clock goes back to its first value for a new recording."""
    starts: np.ndarray
    names: list[str]
    spacing: np.ndarray
    """For each series, the grid steps between its rows."""
    step: float | None
    nearest: bool = False
    """Whether each step takes the nearest row. Interpolation lessens noise, and so would show a recording's rate."""

    @property
    def stops(self) -> np.ndarray:
        return np.r_[self.starts[1:], len(self.rows)]

    @property
    def sizes(self) -> np.ndarray:
        return self.stops - self.starts

    def count(self, rows: np.ndarray) -> np.ndarray:
        """How many rows of each series are under this mask."""
        return np.add.reduceat(rows, self.starts, dtype=int)

    def holding(self, places: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts, places, "right") - 1

    def steps_in(self, option: str, span: str | None, place: str) -> int | None:
        """A span of steps or time, in steps."""
        if span is None:
            return None
        seconds = seconds_in(span)
        if seconds is not None and self.step is None:
            raise CirlError(
                f"{place}: has no time column, so --{option} {span} cannot be measured. Give it in steps, "
                "name the column with --time, or give the time between rows with --step."
            )
        steps = int(span) if seconds is None else round(seconds / (self.step or 1))
        if steps < 1 and (option != "baseline" or seconds):
            raise CirlError(f"{place}: --{option} {span} is less than one step. Give more.")
        return steps


def put_in_order(logs: Logs, clock: Clock, roles: Roles, settings: ReadingSettings, notes: Notes) -> Series:
    step = seconds_in(settings.step or "")
    every = int(settings.step) if settings.step and step is None else None
    if 0 in (step, every):
        raise CirlError(f"--step cannot be {settings.step}: give a time such as 0.5s, or a count of rows.")
    rows, seconds, untimed = np.arange(len(logs.owner)), clock.seconds, np.isnan(clock.seconds)
    if untimed.any() and not untimed.all():
        timed = (np.bincount(logs.owner, untimed) <= logs.sizes / 2)[logs.owner]
        lost = untimed & timed
        notes.add("no-time", "Rows with no readable time were left out", logs.where(lost), "row", lost.sum())
        rows, seconds = np.flatnonzero(~lost), np.where(timed, seconds, np.nan)
    rows, starts, names = _series(logs, rows, roles, notes)
    stops, seconds = np.r_[starts[1:], len(rows)], seconds.take(rows)

    restarted = ~untimed if untimed.all() else _restarts(seconds, starts, stops - starts)
    spacing, nearest = np.full(len(starts), np.nan), settings.learned.get("nearest", False)
    if clock.name and every is None:
        gaps = np.diff(seconds, prepend=np.nan)
        gaps[starts] = np.nan
        least, most = over(np.fmin, gaps, starts, stops), over(np.fmax, gaps, starts, stops)
        spacing = (seconds[stops - 1] - seconds[starts]) / np.maximum(stops - starts - 1, 1)
        for at in np.flatnonzero((least <= 0) | (most > 1.5 * least)):
            part = slice(starts[at], stops[at])
            order, seconds[part], spacing[at] = _monotonic(seconds[part], names[at], notes)
            rows[part] = rows[part][order]
        spacing[~(spacing > 0)] = np.nan
        median = None if np.isnan(spacing).all() else _rounded(np.nanquantile(spacing, 0.5, method="lower"))
        if median and not settings.learned:
            fastest, slowest = _spacing_by_class(logs, roles, rows, starts, seconds, spacing)
            nearest = slowest > 1.002 * fastest
            median = _rounded(slowest) if slowest > 1.02 * median else median
            if step and slowest > 1.02 * max(step, fastest):
                text = f"Some classes were logged only every {slowest:g} s, which a shorter --step lets a model see"
                notes.add("rate-tells-label", text)
        step = step or median
    clockless = np.isnan(spacing)
    if step and (clock.name or settings.time not in (None, "none")):
        lacking = [names[at] for at in np.flatnonzero(clockless & (stops - starts > 1))]
        notes.add("no-clock", "With no running clock, each row was taken for one step", lacking, "file")
        other = [names[at] for at in np.flatnonzero(np.abs(spacing / step - 1) > 0.05)]
        notes.add("other-rate", f"Other sample rates were brought to a step of {step:g} s", other, "file")

    counts, spacing = stops - starts, np.nan_to_num(spacing / (step or 1), nan=1)
    position, paused = ranges(np.zeros_like(counts), counts) / (every or 1), np.zeros(len(rows), bool)
    if not clockless.all():
        by_time = (seconds - np.repeat(seconds[starts], counts)) / (step or 1)
        position = np.where(np.repeat(clockless, counts), position, by_time)
        apart, interval = np.diff(position, prepend=0), np.repeat(spacing.clip(1), counts)
        if (paused := apart > PAUSE * interval).any():
            shortened = np.cumsum(np.where(paused, apart - _SHORTENED * interval, 0).round())
            position -= shortened - np.repeat(shortened[starts], counts)
    return Series(rows, seconds, position.round(4), paused, restarted, starts, names, spacing, step, bool(nearest))


def _series(logs: Logs, rows: np.ndarray, roles: Roles, notes: Notes) -> tuple[np.ndarray, np.ndarray, list[str]]:
    if roles.rows_each:
        number = (rows - logs.firsts[logs.owner[rows]]) // roles.rows_each
        starts = np.flatnonzero(np.diff(number, prepend=-1) | np.diff(logs.owner[rows], prepend=-1))
        both = zip(logs.owner[rows[starts]].tolist(), number[starts].tolist(), strict=True)
        return rows, starts, [f"{logs.sources[source].name}#{at + 1}" for source, at in both]
    if roles.recording is None:
        starts = np.unique(np.searchsorted(rows, logs.firsts))
        starts = starts[starts < len(rows)]
        return rows, starts, [logs.sources[source].name for source in logs.owner[rows[starts]]]
    words = logs.words(roles.recording)
    # A blank continues the recording above, as under a merged cell.
    written = (words.codes >= 0) | (np.diff(logs.owner, prepend=-1) > 0)
    known = np.maximum.accumulate(np.where(written, np.arange(len(written)), 0))
    keys = np.stack([logs.owner, words.codes[known]])
    # Each class may count its trials from 1.
    if roles.label in logs.names and roles.phase is None and not roles.regression:
        labels = logs.words(roles.label or "").codes
        keys = np.vstack([keys, _without_slips(labels, keys, logs, notes)]) if (labels >= 0).all() else keys
    changed = np.diff(keys[:, rows], prepend=-2).any(axis=0)
    runs = np.bincount(logs.owner[rows], changed, len(logs.sizes))
    interleaved = (3 * runs > logs.sizes)[logs.owner[rows]]
    if interleaved.any():
        _, first, which = np.unique(keys[:, rows], axis=1, return_index=True, return_inverse=True)
        rows = rows[np.argsort(np.where(interleaved, first[which], np.arange(len(rows))), kind="stable")]
        changed = np.diff(keys[:, rows], prepend=-2).any(axis=0)
    starts = np.flatnonzero(changed)
    ids = [*words.values, ""]
    names = [f"{logs.sources[source].name}#{ids[code]}".rstrip("#") for source, code in keys[:2, rows[starts]].T]
    return rows, starts, names


def _without_slips(labels: np.ndarray, keys: np.ndarray, logs: Logs, notes: Notes) -> np.ndarray:
    """The labels, with one that only a single row of a longer recording has replaced by the recording's commonest."""
    cells = pd.DataFrame({"file": keys[0], "recording": keys[1], "label": labels})
    counts = cells.groupby([*cells])["label"].transform("size")
    mode = counts.groupby([*keys]).transform("idxmax").to_numpy()
    slips = (counts.to_numpy() == 1) & (counts.to_numpy()[mode] > 3)
    text = "Lone labels that differ from the rest of their recording were taken for slips"
    notes.add("label-slip", text, logs.where(slips), "cell", slips.sum())
    return np.where(slips, labels[mode], labels)


def _restarts(seconds: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A lone restart is taken for a reset in mid-recording, unless it parts two runs of about one length."""
    gaps = np.diff(seconds, prepend=np.nan)
    gaps[starts] = np.nan
    falls = np.flatnonzero(gaps < 0)
    owner = np.searchsorted(starts, falls, "right") - 1
    first, size = starts[owner], counts[owner]
    in_order = 3 * np.bincount(owner)[owner] < size
    lasting = np.append(seconds, -np.inf)[falls + 1] < seconds[falls - 1]  # not one garbled time
    back = in_order & lasting & (np.abs(seconds[falls] - seconds[first]) <= gaps[first + 1] / 2)
    halfway = np.abs((falls - first) / size - 0.5) <= 0.1
    restarted = np.zeros(len(seconds), bool)
    restarted[falls] = back & (halfway | (np.bincount(owner, back)[owner] > 1))
    return restarted


def _monotonic(seconds: np.ndarray, name: str, notes: Notes) -> tuple[np.ndarray, np.ndarray, float]:
    """The order of the rows, times that rise in that order, and the typical time between rows."""
    order, gaps = np.arange(len(seconds)), np.diff(seconds)
    if np.count_nonzero(gaps < 0) > max(1, 0.3 * np.count_nonzero(gaps)) or (gaps <= 0).all():
        if gaps.any():
            notes.add("clock-backwards", "Rows that were not in order of time were sorted", [name], "file")
            order = order[::-1] if (gaps <= 0).all() else np.argsort(seconds, kind="stable")
        seconds = seconds[order]
    elif (gaps < 0).any():
        text = (
            "The clock runs backwards. The rows keep their order, and are one recording unless the clock restarts "
            "repeatedly or halfway; see --recording and --marker"
        )
        notes.add("clock-backwards", text, [name], "place", (gaps < 0).sum())
        before, here, after = seconds[:-2], seconds[1:-1], seconds[2:]
        stray = (before < after) & ((here < before) | (here > after))
        seconds = np.r_[seconds[0], np.where(stray, (before + after) / 2, here), seconds[-1]]
    gaps = np.diff(seconds)
    if not (gaps > 0).any():
        return order, seconds, np.nan
    tick = np.quantile(gaps[gaps > 0], 0.5, method="lower")
    interval = gaps[(gaps > tick / 2) & (gaps <= 1.5 * tick)].mean()
    if (gaps == 0).mean() > 0.2:  # several rows to a tick of a coarse clock
        ticks = np.flatnonzero(gaps > 0)
        interval /= np.diff(ticks).mean() if len(ticks) > 1 else len(seconds) / 2
        gaps = np.where(gaps > 1.5 * tick, gaps - tick + interval, interval)
    gaps = np.where(gaps < 0, interval, gaps)
    if not np.array_equal(gaps, np.diff(seconds)):
        seconds = seconds[0] + np.r_[0, np.cumsum(gaps)]
    return order, seconds, interval


def _spacing_by_class(
    logs: Logs, roles: Roles, rows: np.ndarray, starts: np.ndarray, seconds: np.ndarray, spacing: np.ndarray
) -> tuple[float, float]:
    """The shortest and the longest time between rows that is common, overall or in any one class."""
    common = np.nanquantile(spacing, [0.1, 0.9], method="nearest" if len(spacing) > 10 else "lower")
    if roles.label is None or roles.regression or (len(starts) == 1 and roles.label not in logs.names):
        return common[0], common[1]
    labels = logs.words(roles.label).codes[rows]
    first = np.union1d(starts, np.flatnonzero(np.diff(labels)) + 1)
    if len(first) > len(starts):  # a log may change its rate with its label
        sizes = np.diff(first, append=len(rows))
        run, gaps = np.repeat(np.arange(len(first)), sizes), pd.Series(np.diff(seconds, prepend=np.nan))
        gaps.iloc[first] = np.nan
        steady = gaps.where(gaps <= 2.5 * gaps.groupby(run).transform("median"))
        spacing = np.where(sizes > 5, steady.groupby(run).mean(), np.nan)
    by_class = pd.Series(spacing).where(labels[first] >= 0).groupby(labels[first]).quantile(0.75, interpolation="lower")
    return np.fmin(common[0], by_class.min()), np.fmax(common[1], by_class.max())


def _rounded(step: float) -> float | None:
    for digits, tolerance in ((1, 2e-3), (2, 5e-4), (3, 1e-4), (5, 1)):  # a clock that jitters about 1 s means 1 s
        if abs((short := float(f"{step:.{digits}g}")) / step - 1) < tolerance:
            break
    return short if 1e-9 < short < 1e9 else None
