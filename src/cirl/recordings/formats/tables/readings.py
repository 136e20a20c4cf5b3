"""Sensors that each report at times of their own, brought to one clock."""

from typing import Any

import numpy as np
import pandas as pd

from cirl.errors import CirlError
from cirl.recordings import limits
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.formats.input_file import InputFile
from cirl.recordings.formats.tables.arrays import table_from
from cirl.recordings.table import Source, Table

_EPOCH = pd.Timestamp(0, tz="UTC")


def seconds_since_1970(stamps: Any) -> np.ndarray:
    """ISO 8601 times as numbers; NaN for anything else."""
    times = pd.to_datetime(pd.Series(stamps), utc=True, format="ISO8601", errors="coerce")
    return (times - _EPOCH).dt.total_seconds().to_numpy()


def table_of_readings(file: InputFile, source: Source, readings: pd.DataFrame, *, on_change: bool = False) -> Table:
    """A column for each `name` in a frame of `seconds`, `name` and `value`, on the clock of the busiest sensor.

    Each row takes every sensor's nearest reading. Where values are logged only `on_change`, the rows are evenly spaced
    and each value holds until the next. So does any text, such as a label.
    """
    timed = np.isfinite(readings["seconds"])
    file.notes.add("no-time", "Rows with no readable time were left out", [source.name], "row", (~timed).sum())
    unique = readings[timed].drop_duplicates(["name", "seconds"], keep="last")
    series = {
        str(name): rows.set_index("seconds")["value"].sort_index() for name, rows in unique.groupby("name", sort=False)
    }
    if not series:
        raise CirlError(f"{source.name}: holds no readings with a time.")
    limits.check_width(source.name, len(series))
    clock = series[max(series, key=lambda name: (kind_of(name) == "sensor", len(series[name])))].index.to_numpy()
    step = _spacing(clock)
    if on_change:
        steps = (unique["seconds"].max() - clock[0]) / step + 0.5
        limits.check_size(f"{source.name}, with a row every {step:g} s", int(8 * steps * len(series)))
        clock = clock[0] + step * np.arange(int(steps) + 1)
    columns: dict[str, Any] = {"time": np.datetime_as_string((clock * 1000).round().astype("datetime64[ms]"))}
    for name, values in series.items():
        if on_change or pd.to_numeric(values, errors="coerce").isna().all():
            taken = values.reindex(clock + step / 2, method="ffill")
        else:
            taken = values.reindex(clock, method="nearest", tolerance=max(step, _spacing(values.index.to_numpy())))
        columns[f"{name} (2)" if name == "time" else name] = taken.fillna("").astype(str).tolist()
    return table_from(columns, [source], [len(clock)], file.settings, file.notes)


def _spacing(times: np.ndarray) -> float:
    return float(np.median(np.diff(times))) if len(times) > 1 else 1.0
