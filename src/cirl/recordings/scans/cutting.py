"""Finding each sensor's whole scans among a log's rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from cirl.errors import CirlError
from cirl.recordings.cells.names import bare
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some
from cirl.recordings.scans.columns import BOSCH_STEPS, ScanColumns, has_readings, scan_columns, with_names
from cirl.recordings.scans.labels import TAG, with_labels, with_tag_named
from cirl.recordings.scans.profiles import Profiles
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Column, Table, ranges

# Two halves of different scans lie a whole scan apart, so together they take twice as long as one.
_LONGEST = 1.5
_IMPLIED = {"step": "1", "baseline": "0", "phase": "none", "recording": "none"}


@dataclass(frozen=True)
class Scans:
    tables: list[Table]
    """One scan after another, in the order in which they began, with the columns `heater` and `sensor`."""
    learned: dict[str, Any]
    """What a model needs in order to find the same scans and profiles in new files."""
    other_rows: int
    """The rows of files that hold no whole scan."""


@dataclass(frozen=True)
class _Stream:
    """One sensor's rows in one file."""

    rows: np.ndarray
    step: np.ndarray
    sensor: str
    profile: str | None

    @property
    def steps(self) -> int:
        """How many steps its profile has, or 0 if it never shows the end of one."""
        reached = int(self.step[1:][np.diff(self.step) == 1].max(initial=0)) + 1
        return reached if reached > 1 and (reached == BOSCH_STEPS or (np.diff(self.step) < 0).any()) else 0


def find_scans(tables: list[Table], settings: ReadingSettings, notes: Notes) -> Scans | None:
    """None where the tables are not logs of heater scans, or the options or a model's training cut them otherwise."""
    trained = settings.learned.get("scans", {})
    cut_otherwise = settings.window or settings.marker or settings.exposures or settings.step not in (None, "1")
    sought = trained or not (settings.learned or cut_otherwise or settings.recording not in (None, "none"))
    named = [with_names(table, settings, notes) if sought else table for table in tables]
    found = [scan_columns(each, settings) if sought or each.heater_profiles is not None else None for each in named]
    logs = [(with_tag_named(table), columns) for table, columns in zip(named, found, strict=True) if columns]
    others = [
        source.name for table, columns in zip(named, found, strict=True) if not columns for source in table.sources
    ]
    from_board = any(table.heater_profiles is not None for table in tables)
    if trained and not logs:
        raise CirlError(f"{others[0]}: has no heater step, and the model reads heater scans. Name it with --columns.")
    if not (trained or from_board) and sum(len(table.sources) for table, _ in logs) < max(len(others), 1):
        return None
    notes.add("other-table", "Tables with no heater step were passed over", others, "file")

    streams = [_streams(table, columns) for table, columns in logs]
    lengths = {stream.sensor: stream.steps for each in streams for stream in each if stream.steps}
    profiles = Profiles(trained.get("profiles", {}))
    cut = [_scans_of(*log, own, lengths, profiles, settings, notes) for log, own in zip(logs, streams, strict=True)]
    cut = with_labels([table for table, _ in logs], [table for table in cut if len(table)], notes)
    kept = {id(source) for table in cut for source in table.sources}
    lacking = [source for table, _ in logs for source in table.sources if id(source) not in kept]
    if not kept:
        mend = "" if from_board else f" To read it as a plain log, add --ignore '{logs[0][1].step}'."
        raise CirlError(f"{lacking[0].name}: holds no whole scan, in which a sensor takes each heater step once.{mend}")
    notes.add("no-data", "Files that hold no whole scan were passed over", [each.name for each in lacking], "file")
    steps = sorted({each["steps"] for each in profiles.known.values()})
    for name, fitting in (("window", [None, *map(str, steps)]), ("step", [None, "1"])):
        if (given := getattr(settings, name)) not in fitting:
            scan = f"one scan of {some(steps)} heater steps"
            raise CirlError(
                f"{logs[0][0].sources[0].name}: a recording is {scan}, which --{name} {given} does not fit."
            )
    if len(profiles.known) > 1 and not settings.learned:
        text = f"The sensors run the heater profiles {some(profiles.known)}, and each profile gets a model of its own"
        notes.add("heater-profiles", text)
    learned = {"profiles": profiles.known, "columns": list(logs[0][0].columns)}
    return Scans(cut, learned, sum(source.rows for source in lacking))


def _streams(table: Table, columns: ScanColumns) -> list[_Stream]:
    step, measured = table.columns[columns.step].numbers, has_readings(table)
    if table.heater_profiles is None and not (step == 0).any():  # counted from 1
        step = step - 1

    def cell(name: str | None, rows: np.ndarray) -> str | None:
        return str(table.columns[name].cells[rows[0]].as_py()).removesuffix(".0") if name else None

    return [
        _Stream(rows, step[rows], cell(columns.sensor, rows) or "0", cell(columns.profile, rows) or None)
        for rows in (rows[measured[rows]] for rows in columns.streams(table))
        if len(rows)
    ]


def _scans_of(
    table: Table,
    columns: ScanColumns,
    streams: list[_Stream],
    lengths: dict[str, int],
    profiles: Profiles,
    settings: ReadingSettings,
    notes: Notes,
) -> Table:
    times, valid = columns.times(table), np.ones(len(table), bool)
    for name in (name for name in table.columns if bare(name) == "errorcode"):
        valid &= np.nan_to_num(table.columns[name].numbers) == 0
    found = []
    for stream in streams:
        heating = (table.heater_profiles or {}).get(stream.profile or "", [])
        trained = profiles.trained_steps(stream.sensor)
        steps = (
            len(heating) or max(stream.steps, trained) or lengths.get(stream.sensor) or max(lengths.values(), default=0)
        )
        if steps and len(scans := _whole_scans(stream, steps, valid, times)):
            gaps = np.diff(times[scans], axis=1).mean(axis=0)
            found.append((scans, stream.sensor, profiles.name_of(stream.profile, heating, stream.sensor, gaps)))

    rows, firsts, owners = (
        np.concatenate([np.zeros(0, int), *parts])
        for parts in (
            [scans.ravel() for scans, _, _ in found],
            [np.repeat(scans[:, 0], scans.shape[1]) for scans, _, _ in found],
            [np.full(scans.size, at) for at, (scans, _, _) in enumerate(found)],
        )
    )
    order = np.argsort(firsts, kind="stable")
    rows, firsts, owners = rows[order], firsts[order], owners[order]
    text = "Rows of unfinished scans, and of scans with an error code, were left out"
    lost = table.sizes - np.bincount(table.owner[rows], minlength=len(table.sources))
    notes.add("incomplete-scans", text, [table.sources[at].name for at in np.flatnonzero(lost)], "row", lost.sum())

    # A scan has one time and one tag, those of its first row.
    cells = {name: each.take(firsts if name in (columns.time, TAG) else rows) for name, each in table.columns.items()}
    if kind_of(columns.step) == "sensor":  # Bosch's `gas index` is a step, and Sensirion's a reading
        del cells[columns.step]
    for name, own, position in (("sensor", columns.sensor, 1), ("heater", columns.profile, 2)):
        if name in cells and name != own:
            cells[f"{name} (2)"] = cells[name]
        cells[name] = Column.of_texts(pa.array([each[position] for each in found], pa.string()).take(owners))
    gases = [name for name, column in cells.items() if kind_of(name) == "sensor" and column.is_numeric]
    if settings.learned and len(gases) == len(settings.channels or ()) == 1:  # each firmware has its own name for it
        cells[(settings.channels or gases)[0]] = cells.pop(gases[0])
    scanned = replace(table, columns=cells, owner=table.owner[rows], lines=table.lines[rows])
    return replace(scanned.keep(np.ones(len(rows), bool)), implied=table.implied | _IMPLIED, scan_starts=rows == firsts)


def _whole_scans(stream: _Stream, steps: int, valid: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The rows, `(scans, steps)`, in which the sensor takes every heater step in turn, without error or delay."""
    good, gaps = (
        (valid & np.isfinite(times))[stream.rows],
        np.diff(np.nan_to_num(times[stream.rows], posinf=0, neginf=0)),
    )
    follows = np.r_[False, (np.diff(stream.step) == 1) & good[1:] & good[:-1] & (gaps >= 0)]
    starts = np.flatnonzero(~follows)
    starts = starts[(np.diff(starts, append=len(follows)) == steps) & (stream.step[starts] == 0) & good[starts]]
    scans = stream.rows[ranges(starts, np.full(len(starts), steps))].reshape(-1, steps)
    if not len(scans):
        return scans
    durations, tick = times[scans[:, -1]] - times[scans[:, 0]], gaps[gaps > 0].min(initial=np.inf)
    return scans[durations <= _LONGEST * np.quantile(durations, 0.25, method="lower") + tick]
