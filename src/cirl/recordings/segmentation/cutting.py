"""Cutting series into pieces: at label changes, at marker lines or by a phase column."""

import re
from dataclasses import dataclass, field

import numpy as np

from cirl.errors import CirlError
from cirl.recordings.cells.names import bare, folded, key
from cirl.recordings.cells.vocabulary import SUBJECT
from cirl.recordings.columns.logs import Logs
from cirl.recordings.columns.roles import Roles, is_ambient
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import over
from cirl.recordings.time.resampling import Series

_REPEAT = re.compile(f"(rep|replicate|repeat|repetition|take)(id|no|nr|number)?|{SUBJECT.pattern}")
_CYCLE = re.compile("(cycle|ciclo|zyklus|siklus)(id|no|nr|num|number|index|count)?")
_SHORTEST_CYCLE = 10  # shorter cycles are sweeps of the electronics, not exposures


@dataclass(frozen=True)
class Pieces:
    """Stretches of a `Series`' rows."""

    first: np.ndarray
    stop: np.ndarray
    onset: np.ndarray
    """The first row after the ambient phase, where that is known; else -1."""
    metadata: dict[str, list[str]] = field(default_factory=dict)
    """A value for each piece, from a sheet of exposures."""
    recovery: bool = False
    """Whether each exposure keeps the ambient air that follows it."""


def row_codes(logs: Logs, series: Series, name: str) -> tuple[np.ndarray, list[str]]:
    """A column's words in the series' order. Blanks are filled where they cannot mean "no label"."""
    words = logs.words(name)
    codes = words.codes[series.rows]
    if (codes >= 0).all():
        return codes, words.values
    places, counts = np.arange(len(codes)), series.sizes
    above = np.maximum.accumulate(np.where(codes >= 0, places, -1))
    below = np.minimum.accumulate(np.where(codes >= 0, places, len(codes))[::-1])[::-1]
    has_above, has_below = above >= np.repeat(series.starts, counts), below < np.repeat(series.stops, counts)
    after = codes[below.clip(max=len(codes) - 1)]
    written_once = series.count((codes >= 0) & (np.roll(codes, 1) == codes)) == 0
    slip = (below - above <= 3) & (~has_below | (after == codes[above]))
    codes = np.where(has_above & (np.repeat(written_once, counts) | slip), codes[above], codes)
    blank_first_row = ~has_above & has_below & (below - np.repeat(series.starts, counts) == 1)
    return np.where(blank_first_row, after, codes), words.values


def cut(logs: Logs, series: Series, roles: Roles, settings: ReadingSettings, notes: Notes, predicting: bool) -> Pieces:
    new = np.zeros(len(series.rows), bool)
    new[series.starts] = True
    if roles.phase:
        return _by_phase(logs, series, new, roles.phase, settings, notes, predicting)
    if settings.marker:
        new |= _marked(logs, series, settings.marker, predicting)
    elif roles.recording is None and not roles.rows_each and settings.recording != "none":
        pauses = np.repeat(series.count(series.paused), series.sizes)
        new |= series.restarted | (series.paused & (pauses > 1)) | _changes(logs, series, roles, settings, notes)
    if settings.window:
        new |= series.paused
    first = np.flatnonzero(new)
    stop = np.r_[first[1:], len(new)]
    whole = np.ones(len(first), bool) if settings.window else _not_fragments(series, first, stop, bool(settings.marker))
    text = "Fragments far shorter than the recordings beside them were left out"
    notes.add("fragments", text, logs.where(series.rows[first[~whole]]), "row", (stop - first)[~whole].sum())
    return Pieces(first[whole], stop[whole], np.full(whole.sum(), -1))


def cut_at_scans(logs: Logs, series: Series) -> Pieces:
    first = np.flatnonzero(np.hstack([np.asarray(table.scan_starts) for table in logs.tables])[series.rows])
    return Pieces(first, np.r_[first[1:], len(series.rows)], np.full(len(first), -1))


def _changes(logs: Logs, series: Series, roles: Roles, settings: ReadingSettings, notes: Notes) -> np.ndarray:
    changed = np.zeros(len(series.rows), bool)
    counts, labels = series.sizes, [] if roles.regression and settings.window else roles.labels
    for name in [name for name in dict.fromkeys([*roles.groups, *labels]) if name in logs.names]:
        found = _lasting_changes(row_codes(logs, series, name)[0], name, logs, series, notes)
        unsteady = (3 * series.count(found) > counts) & (counts > 20)
        if name in labels and roles.regression and len(counts) > 1:
            found &= ~np.repeat(unsteady, counts)  # each file is a recording, with its mean as its target
        elif unsteady.any() and name in labels and settings.window != "1":
            mend = "--window to average it" if roles.regression else "--recording to name what parts the recordings"
            question = f"the label '{name}' changes at almost every row. Add {mend}, or --rows-each 1."
            notes.doubt(series.names[unsteady.argmax()], question, "the log is one recording")
            found &= ~np.repeat(unsteady, counts)
        changed |= found
    for name in logs.names:
        cycles = _CYCLE.fullmatch(bare(name)) and not settings.window
        if cycles or _REPEAT.fullmatch(bare(name)):
            found = _lasting_changes(row_codes(logs, series, name)[0], name, logs, series, notes)
            found[series.starts] = True
            mean_run = counts / series.count(found)
            changed |= found & np.repeat(mean_run >= _SHORTEST_CYCLE if cycles else mean_run > 3, counts)
    return changed


def _lasting_changes(codes: np.ndarray, name: str, logs: Logs, series: Series, notes: Notes) -> np.ndarray:
    """Where a column changes, but for one garbled cell inside a long run."""
    changed = np.diff(codes, prepend=-2) != 0
    first = np.union1d(np.flatnonzero(changed), series.starts)
    sizes, value, owner = np.diff(first, append=len(codes)), codes[first], series.holding(first)
    inside = (value[:-2] == value[2:]) & (owner[:-2] == owner[2:]) & (sizes[:-2] + sizes[2:] >= 10)
    slips = first[1:-1][inside & (sizes[1:-1] == 1)]
    text = f"Lone cells of '{name}' that differ from those on both sides were taken for slips"
    notes.add("label-slip", text, logs.where(series.rows[slips]), "cell", len(slips))
    changed[slips] = changed[slips + 1] = False
    return changed


def _not_fragments(series: Series, first: np.ndarray, stop: np.ndarray, marked: bool) -> np.ndarray:
    """Which segments to keep: not those of a row or two, nor the lead-in before a log's first marker."""
    whole, sizes, owner = np.ones(len(first), bool), stop - first, series.holding(first)
    for at in np.flatnonzero(np.bincount(owner) > 1):
        part = slice(*np.searchsorted(owner, [at, at + 1]))
        typical = np.quantile(sizes[part], 0.75)
        whole[part] = (sizes[part] > 2) | (sizes[part] > typical / 4)
        whole[part.start] &= not marked or sizes[part.start] >= typical / 2
    return whole


def holds_marker(line: str, marker: str) -> bool:
    spelling = key if key(marker) else folded
    return spelling(marker) in spelling(line[:1000])


def _marked(logs: Logs, series: Series, marker: str, predicting: bool) -> np.ndarray:
    lines = np.concatenate([table.lines for table in logs.tables])
    marks = np.zeros(len(lines), int)
    for source, first, size in zip(logs.sources, logs.firsts, logs.sizes, strict=True):
        found = [line for line, text in source.remarks if holds_marker(text, marker)]
        marks[first : first + size] = np.searchsorted(found, lines[first : first + size])
    if not marks.any() and not predicting:
        remarks = dict.fromkeys(text.strip("# ")[:40] for source in logs.sources for _, text in source.remarks)
        hint = f"There are: {some(remarks, 4)}." if remarks else "Every line is data."
        raise CirlError(f"{logs.place}: no line between its rows holds the --marker '{marker}'. {hint}")
    return np.diff(marks[series.rows], prepend=-1) != 0


def ambient_rows(logs: Logs, series: Series, phase: str, settings: ReadingSettings) -> np.ndarray:
    """Which rows the phase column calls ambient air."""
    codes, values = row_codes(logs, series, phase)
    return np.array([*(is_ambient(value, settings) for value in values), False])[codes]


def _by_phase(
    logs: Logs, series: Series, new: np.ndarray, name: str, settings: ReadingSettings, notes: Notes, predicting: bool
) -> Pieces:
    ambient = ambient_rows(logs, series, name, settings)
    if not ambient.any() and not predicting:
        values = logs.words(name).values
        raise CirlError(f"{logs.place}: which of {some(values)} in '{name}' is ambient air? Say so with --ambient.")
    first = np.flatnonzero(new | (ambient & ~np.roll(ambient, 1)))
    stop = np.r_[first[1:], len(new)]
    onset = first + over(np.add, ambient, first, stop)
    owner = series.holding(first)
    exposed = (onset > first) & (onset < stop)
    exposures = np.bincount(owner, exposed)[owner]
    follows = np.roll(exposed, 1) & ~new[first]
    # Where most files hold one exposure, the ambient air after it is its recovery. All are then read alike.
    alone = exposures == 1
    recovers = settings.learned.get("recovery", bool((follows & alone).any() and alone[exposed].mean() >= 0.5))
    recovery = follows & (onset == stop) & recovers
    stop[np.flatnonzero(follows & recovers) - 1] = onset[follows & recovers]
    uncut = (exposures == 0) & new[first] & (predicting | (onset == stop))
    stop[uncut] = series.stops[owner[uncut]]
    kept = exposed | uncut
    lost = ~kept & ~recovery & ~np.isin(owner, owner[uncut])
    text = "Rows that are not an ambient phase followed by an exposure were left out"
    notes.add("no-ambient", text, logs.where(series.rows[first[lost]]), "row", (stop - first)[lost].sum())
    text = "With no ambient phase before an exposure, the first steps stand for it"
    notes.add("no-ambient", text, logs.where(series.rows[first[uncut]]), "file")
    if not kept.any():
        question = f"no ambient phase in '{name}' comes before an exposure. Add --phase none."
        notes.doubt(logs.place, question, "the phases cut nothing")
        return Pieces(series.starts, series.stops, np.full(len(series.starts), -1))
    return Pieces(first[kept], stop[kept], np.where(exposed, onset, -1)[kept], recovery=recovers)
