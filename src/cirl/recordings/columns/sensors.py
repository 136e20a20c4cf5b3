"""Which columns are sensors. Any other column can leak the label, so it needs asking for."""

import re

import numpy as np

from cirl.errors import CirlError
from cirl.recordings.cells.names import bare, key, no_such_column, pair, select
from cirl.recordings.columns.boundaries import row_names
from cirl.recordings.columns.logs import Logs
from cirl.recordings.columns.values import holds_codes
from cirl.recordings.columns.weather import possibly_weather
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import unnamed

_SAMPLE = 10_000
_SETTING = "setting or reference value"
_ELECTRICAL = re.compile("(bus|load|shunt|board|input)?(voltage|volts?|current|power)([muμ]?[vaw])?")


def choose_sensors(
    logs: Logs, taken: set[str | None], ignored: list[str], settings: ReadingSettings, notes: Notes, predicting: bool
) -> tuple[list[str], dict[str, str]]:
    """The channels, and for each column that has no role, the reason."""
    reasons = {name: "ignored" if name in ignored else _by_name(logs, name) for name in logs.names if name not in taken}
    if settings.channels:
        channels = _asked_for(logs, settings, predicting)
        channels = channels if predicting else [name for name in channels if name not in ignored]
    else:
        if None not in reasons.values():  # the instrument gives nothing but `delta_R1`, `NH3 conc` or `gas_step0`
            reasons |= {name: None for name, kind in reasons.items() if _is_last_resort(logs, name, kind)}
        reasons |= _by_values(logs, [name for name, reason in reasons.items() if reason is None], notes)
        reasons |= possibly_weather(logs, [name for name, why in reasons.items() if why in (None, _SETTING)], notes)
        left = [name for name, reason in reasons.items() if reason is None]
        if any(logs.kinds[name] == "sensor" for name in left):  # with no sensor named, `Voltage` is the signal
            reasons |= {name: "power supply" for name in left if _ELECTRICAL.fullmatch(key(name))}
        channels = [name for name, reason in reasons.items() if reason is None]
        for name in reasons:
            if reasons[name] == _SETTING and logs.kinds[name] == "sensor":
                notes.add(
                    "not-a-sensor", "Taken for a dose that was set, and not used: {}; see --channels", column=name
                )
    if not channels:
        roles = some(f"{name} ({reasons.get(name) or 'in use'})" for name in logs.names)
        raise CirlError(f"{logs.place}: no column looks like a sensor: {roles}. Name the sensors with --channels.")
    _check_orientation(logs, channels, settings, notes)
    return channels, {name: reason or "not asked for" for name, reason in reasons.items() if name not in channels}


def _asked_for(logs: Logs, settings: ReadingSettings, predicting: bool) -> list[str]:
    asked = settings.channels or []
    remembered = set(asked) <= set(settings.training_columns)
    # A remembered name is matched as a whole: `1` is then no position, and `S*` no pattern.
    if remembered:
        found = pair(asked, logs.names)
        channels, unknown = [found[n] for n in asked if n in found], [n for n in asked if n not in found]
    else:
        channels, unknown = select(asked, logs.names)
    if unknown and predicting:
        raise CirlError(
            f"{logs.place}: lacks the channel{'s' * (len(unknown) > 1)} {some(map(repr, unknown))}, which the model "
            f"needs. Its columns are {some(logs.names, 40)}. Rename them, or name header-less ones with --columns."
        )
    if unknown:
        raise no_such_column(logs.place, "channels", unknown[0], logs.names)
    return channels


def _by_name(logs: Logs, name: str) -> str | None:
    kind = logs.kinds[name]
    if kind not in (None, "sensor"):
        return kind
    if not logs.is_numeric(name):
        text = any(column and not column.is_numeric for column in logs.columns(name))
        return "text" if text else None if kind else "empty"
    spelt = [(table, own[name]) for table, own in zip(logs.tables, logs.spellings, strict=True) if name in own]
    nameless = all(
        table.headed and own.startswith("column ") and own in map(unnamed, range(len(table.columns)))
        for table, own in spelt
    )
    return "no name" if nameless else None


def _is_last_resort(logs: Logs, name: str, reason: str | None) -> bool:
    named = reason not in ("ignored", "text") and re.fullmatch(r"(gas|sensor)\w*\d|\w+conc(entration)?", bare(name))
    return bool(named or reason == "derived") and logs.is_numeric(name)


def _by_values(logs: Logs, candidates: list[str], notes: Notes) -> dict[str, str]:
    """Judge columns by how they move beside the others. A sensor's name gets the benefit of the doubt."""
    if not candidates:
        return {}
    rows = np.flatnonzero(np.diff(logs.owner) == 0)
    if len(rows) > _SAMPLE:
        rows = rows[np.sort(np.random.default_rng(0).integers(len(rows), size=_SAMPLE))]
    samples, moves = {}, {}
    for name in candidates:
        values = logs.numbers(name)[np.stack([rows, rows + 1])]
        samples[name] = values = values[:, (np.abs(values) < 1e30).all(axis=0)]
        moves[name] = np.count_nonzero(values[1] != values[0]) / max(values.shape[1], 1)
    sensors_move = float(np.quantile(list(moves.values()), 0.75)) if len(rows) >= 20 else 0.0
    unknown = [name for name in candidates if samples[name].size and logs.kinds[name] != "sensor"]
    named = 2 * len(unknown) < len(candidates)
    counters = [name for name in unknown if _is_ramp(np.diff(samples[name], axis=0)[0])]
    reasons = dict.fromkeys(counters if len(counters) < len(candidates) else (), "counter")
    swept = [name for name in unknown if _is_sweep(samples[name])]
    reasons |= dict.fromkeys(swept if len(swept) < len(candidates) else (), _SETTING)
    for name, values in samples.items():
        if name in reasons or not values.size or not np.ptp(values):
            continue
        if moves[name] < sensors_move / 25 and _is_set(logs, name, notes):
            reasons[name] = _SETTING
        elif name in unknown and ((sensors_move > 0.5 and _is_switch(values)) or (named and holds_codes(values))):
            reasons[name] = "status"
    return reasons


def _is_set(logs: Logs, name: str, notes: Notes) -> bool:
    """Whether a column that seldom changes is a setting. A sensor leaves its floor over several steps in a row."""
    values = logs.numbers(name)
    values = np.where(np.abs(values) < 2e9, values, np.nan)
    steps = np.where(np.diff(logs.owner) == 0, np.abs(np.nan_to_num(np.diff(values))), 0)
    moved = steps > 0
    moves, in_a_row = np.count_nonzero(moved), np.count_nonzero(moved[1:] & moved[:-1])
    levels = len(np.unique(np.r_[values[1:][moved], values[:-1][moved]]))
    if 2 * in_a_row > moves and levels > 3:
        return False
    if logs.kinds[name] != "sensor":
        if 2 * in_a_row >= moves and levels > 2:
            question = f"'{name}' may be a setting, or a sensor that soon saturates. Add --ignore, or --channels."
            notes.doubt(logs.place, question, "it is not used")
        return True
    # A quiet sensor changes by small steps, and a set dose by large ones or not at all.
    span = np.fmax.reduce(values) - np.fmin.reduce(values)
    return bool((steps[moved] > span / 20).all() and span > 0.2 * np.fmax.reduce(np.abs(values)))


def _is_sweep(pairs: np.ndarray) -> bool:
    """Whether a column goes round and round a few values, always in one order. `pairs` are neighbouring readings."""
    changes = pairs[:, pairs[0] != pairs[1]]
    before = np.unique(changes[0])
    if not 3 <= len(before) <= changes.shape[1] / 3 or not np.array_equal(before, np.unique(changes[1])):
        return False
    return np.unique(changes, axis=1).shape[1] == len(before)


def _is_ramp(steps: np.ndarray) -> bool:
    """Whether a column moves one way, by equal steps or by random ones, as no sensor does."""
    moving = steps[steps != 0]
    if len(moving) < 20:
        return len(steps) > 3 and bool((steps == 1).mean() > 0.9)
    if len(steps) >= 50 and (steps > 0).all() and np.mean(np.diff(steps) ** 2) > 1.5 * steps.var():
        return True
    median = np.median(moving)
    return bool((moving * median > 0).mean() > 0.9 and (np.abs(moving - median) <= abs(median) / 5).mean() > 0.85)


def _is_switch(values: np.ndarray) -> bool:
    """Two states such as 0 and 1, and not two neighbouring readings of a quiet sensor."""
    low, high = np.percentile(values, [1, 99])
    return low in (-1, 0, 1) and high > low and len(np.unique(values)) == 2


def _check_orientation(logs: Logs, channels: list[str], settings: ReadingSettings, notes: Notes) -> None:
    rows = int(logs.main.sizes[0])
    settled = settings.sensor_rows is not None or settings.rows_each or settings.channels
    if settled or logs.kinds[logs.names[0]] == "label" or not 1 < rows < len(channels) > 8:
        return
    if (names := row_names(logs)) or (not logs.main.headed and len(channels) > max(64, 2 * rows)):
        question = (
            f"may have a row a sensor ({some(names, 3) or f'{rows} rows'}). "
            "Add --sensor-rows if so, --rows-each 1 if a row is a recording, or else --no-sensor-rows."
        )
        notes.doubt(logs.place, question, "a column is a sensor")
