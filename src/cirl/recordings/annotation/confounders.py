"""Each recording's confounders: traces on its grid, numbers or categories."""

from typing import Any

import numpy as np
import pandas as pd

from cirl.recordings.annotation.metadata import Annotator
from cirl.recordings.columns.values import valid_values
from cirl.recordings.segmentation.grid import Grid
from cirl.recordings.table import over

_STUCK_ROWS = 60


def read_confounders(names: list[str], annotator: Annotator, grid: Grid) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The table, and what to remember so that new files are read alike."""
    logs, learned = annotator.logs, annotator.settings.learned
    kinds = {name: learned.get("kinds", {}).get(name) or _kind(name, annotator, grid) for name in names}
    remembered: dict[str, Any] = {"kinds": kinds}
    table: dict[str, Any] = {}
    stuck = np.zeros(len(logs.owner), bool)
    for name, kind in kinds.items():
        if kind == "category":
            table[name] = pd.Series(annotator.words(name, grid), dtype=object)
        elif kind == "number":
            table[name] = annotator.means(name, grid)
        else:
            values = valid_values(logs, name, annotator.settings, annotator.notes)
            if logs.kinds.get(name) == "humidity":
                values, stuck = _valid_humidity(name, values, annotator, remembered)
            elif logs.kinds.get(name) == "temperature":  # one chip measures both, and they stick together
                values = np.where(stuck & np.equal(*logs.extremes(values))[logs.owner], np.nan, values)
            trace = grid.sample(values, annotator.series.rows)
            table[name] = np.fromiter(grid.split(trace), object)
        if not annotator.predicting:
            absent = np.logical_and.reduceat(np.isnan(trace), grid.starts) if kind == "trace" else pd.isna(table[name])
            text, places = "Some recordings have no valid value of {}", annotator.files(grid, np.asarray(absent))
            annotator.notes.add("missing-confounder", text, places, "file", column=name)
    return pd.DataFrame(table, pd.RangeIndex(len(grid.sizes))), remembered


def _kind(name: str, annotator: Annotator, grid: Grid) -> str:
    """`category`, `number`, or `trace` for a number that changes within recordings."""
    logs = annotator.logs
    if annotator.is_category(name, grid):
        return "category"
    if name in logs.metadata or not logs.is_numeric(name):
        return "number"
    if logs.kinds[name] in ("humidity", "temperature"):
        return "trace"
    values = logs.numbers(name)[annotator.series.rows]
    moves = over(np.fmax, values, grid.first, grid.stop) > over(np.fmin, values, grid.first, grid.stop)
    return "trace" if moves.any() else "number"


def _valid_humidity(
    name: str, values: np.ndarray, annotator: Annotator, remembered: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Humidity without its impossible and stuck values, and the rows where it is stuck."""
    logs, learned, notes = annotator.logs, annotator.settings.learned, annotator.notes
    lowest, highest = logs.extremes(values)
    flat, measured = lowest == highest, ~np.isnan(highest)
    # A meter's raw counts are no percentage, and a value written once for the whole file is not stuck.
    percent = learned.get("humidity_in_percent", bool((values > 100).sum() <= (values <= 100).sum()))
    moves = learned.get("humidity_moves", bool((measured & ~flat).sum() > flat.sum()))
    remembered |= {"humidity_in_percent": percent, "humidity_moves": moves}
    impossible = ((values < 0) | (values > 100)) & percent
    text = f"Values of '{name}' outside 0 to 100 count as missing"
    notes.add("impossible-humidity", text, logs.where(impossible), "cell", impossible.sum())

    railed = (highest == 0) | ((highest >= 99.9) & (highest <= 100) & percent)
    frozen = moves & (logs.sizes >= _STUCK_ROWS) & (highest % 1 != 0)  # a coarse meter can truly hold still
    stuck = (flat & (railed | frozen))[logs.owner]
    # The meter can also fail part-way through, or for a stretch of a long log.
    full = (values == 100) & percent
    run = np.cumsum((np.diff(full, prepend=False) != 0) | (np.diff(logs.owner, prepend=-1) != 0))
    leaps = np.abs(np.diff(values, prepend=np.nan)) > 20
    leaps[logs.firsts] = False
    sudden = np.bincount(run, leaps | np.roll(leaps, -1)) > 0
    stuck |= full & (sudden & (np.bincount(run) > 1))[run]
    text = f"'{name}' is stuck at one value, and counts as missing there"
    notes.add("stuck-humidity", text, logs.where(stuck), "file")
    return np.where(impossible | stuck, np.nan, values), stuck
