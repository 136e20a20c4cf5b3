"""Recognising a table of heater steps, and its columns."""

import re
from dataclasses import dataclass, replace

import numpy as np

from cirl.recordings.cells.dates import DAY, read_stamps
from cirl.recordings.cells.names import bare, distinct, find, select
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings, listed
from cirl.recordings.table import Table, unnamed

_STEP = re.compile(r"(heater|heaterprofile|profile|cycle|scan|hp)step(index|idx|no|number)?|(gas|heater)(index|idx)")
_ANY_STEP = re.compile(r"step(index|idx|no|number)?")
_COUNTER = re.compile(rf"{_ANY_STEP.pattern}|(profile)?(index|idx)")
_SENSOR = ("sensorindex", "sensoridx", "sensor", "sensorno", "sensornum", "sensornumber", "sensorid", "chip")
_PROFILE = ("heater", "heaterprofile", "heaterprofileid", "profile", "profileid")
_MOST_SENSORS = 64
BOSCH_STEPS = 10
# The order in which Bosch's examples print, with the range of each value that tells it.
_BOSCH_COLUMNS = {"temperature": (-40, 85), "pressure": (3e4, 11e4), "humidity": (0, 100), "gas resistance": (0, 2e9)}


@dataclass(frozen=True)
class ScanColumns:
    step: str
    sensor: str | None
    profile: str | None
    time: str | None

    def streams(self, table: Table) -> list[np.ndarray]:
        """The rows of each sensor in each source, in the order of the file."""
        keys = table.owner
        for name in filter(None, (self.sensor, self.profile)):
            codes = table.columns[name].words()[0]
            keys = keys * (codes.max() + 1) + codes
        order = np.argsort(keys, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)

    def times(self, table: Table) -> np.ndarray:
        """In any unit; 0 throughout where there is no clock."""
        if self.time is None:
            return np.zeros(len(table))
        if table.columns[self.time].is_numeric:
            return table.columns[self.time].numbers
        stamps = read_stamps(table.columns[self.time].cells)
        times = np.nan_to_num(stamps.days[0]) * DAY + stamps.clock
        return np.zeros(len(table)) if np.isnan(times).all() else times


def scan_columns(table: Table, settings: ReadingSettings) -> ScanColumns | None:
    """None for a table that has no heater step, or whose step does not run through a profile again and again."""
    names = {bare(name): name for name in reversed(table.columns)}
    kinds = [kind_of(name) for name in table.columns]
    bosch_like = {"pressure", "humidity"} <= set(kinds) and kinds.count("sensor") == 1
    steps = [
        name for word, name in names.items() if _STEP.fullmatch(word) or (bosch_like and _ANY_STEP.fullmatch(word))
    ]
    if not steps and kinds.count("sensor") == 1:  # any counter will do, if it keeps running through a few steps
        counters = [name for word, name in names.items() if _COUNTER.fullmatch(word)]
        trained = "scans" in settings.learned
        steps = [name for name in counters if trained or (not settings.learned and _cycles(table, name))]
    if not steps:
        return None
    sensor = next((names[word] for word in _SENSOR if word in names), None)
    sensor = sensor if sensor and len(table.columns[sensor].words()[1]) <= _MOST_SENSORS else None
    profile = next((names[word] for word in _PROFILE if word in names), None)
    profile = None if profile is None or (bare(profile) == "heater" and table.columns[profile].is_numeric) else profile
    clocks = [name for name, kind in zip(table.columns, kinds, strict=True) if kind == "time"]
    time = next((name for name in clocks if table.columns[name].is_numeric), next(iter(clocks), None))
    asked = settings.time and find(settings.time, list(table.columns))
    columns = ScanColumns(steps[-1], sensor, profile, None if settings.time == "none" else asked or time)
    if table.heater_profiles is not None or "scans" in settings.learned:
        return columns
    if select(settings.ignore or (), [columns.step])[0] or not table.columns[columns.step].is_numeric:
        return None
    step, measured = table.columns[columns.step].numbers, has_readings(table)
    moves = np.concatenate([np.diff(step[rows[measured[rows]]]) for rows in columns.streams(table)])
    return columns if (moves == 1).sum() > len(moves) / 3 and (moves < 0).any() else None


def names_a_step(line: str) -> bool:
    """Whether a line of text could be the header of a log of scans."""
    return any(_STEP.search(bare(cell)) or _COUNTER.fullmatch(bare(cell)) for cell in re.split("[,;\t|]", line[:2000]))


def has_readings(table: Table) -> np.ndarray:
    """The rows in which a gas sensor has a value."""
    gases = [
        column.numbers for name, column in table.columns.items() if kind_of(name) == "sensor" and column.is_numeric
    ]
    return np.isfinite(gases).sum(axis=0) > 0 if gases else np.ones(len(table), bool)


def with_names(table: Table, settings: ReadingSettings, notes: Notes) -> Table:
    """The table under the names of `--columns` or of training, or as Bosch's examples order it."""
    given, trained = listed(settings.columns), settings.learned.get("scans", {}).get("columns", ())
    width = len(table.columns)
    if len(given) == width and not (table.headed and set(map(bare, given)) & set(map(bare, table.columns))):
        names = distinct(name or unnamed(at) for at, name in enumerate(given))
    elif table.headed:
        return table
    elif len(trained) == width:
        names = trained
    elif given or not (step := next((name for name in table.columns if _cycles(table, name)), None)):
        return table
    elif _is_in_boschs_order(table, step):
        names = ["time (ms)", *_BOSCH_COLUMNS, *["status"] * (width - 6), "heater step"]
        text = f"With no header, the columns were taken for Bosch's: {', '.join(names)}"
        notes.add("by-position", text, [source.name for source in table.sources], "file")
    else:
        question = f"{step} counts up again and again. Name the columns with --columns, as 'heater step' if it is one."
        if not settings.channels:
            notes.doubt(table.sources[0].name, question, "it is not")
        return table
    return replace(table.renamed(names), headed=True)


def _cycles(table: Table, name: str) -> bool:
    values = table.columns[name].numbers[: min(table.sizes[0], 500)]
    if not (len(values) > 5 and 2 <= (top := values.max()) <= BOSCH_STEPS and values.min() in (0, 1)):
        return False
    wraps = (values[:-1] == top) & (values[1:] == values.min())
    return bool(wraps.any() and ((np.diff(values) == 1) | wraps).mean() > 0.8)


def _is_in_boschs_order(table: Table, step: str) -> bool:
    if len(table.columns) not in (6, 7) or step != list(table.columns)[-1]:
        return False
    time, *values = (column.numbers[: table.sizes[0]] for column in table.columns.values())
    medians = [np.quantile(np.nan_to_num(each), 0.5) for each in values[:4]]
    medians[1] *= 100 if medians[1] < 1100 else 1  # hectopascals
    inside = all(low < value <= high for value, (low, high) in zip(medians, _BOSCH_COLUMNS.values(), strict=True))
    return inside and (np.diff(time) > 0).mean() > 0.9
