"""Tables with a row for each sensor at each moment: `time, sensor, value`."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from cirl.recordings import limits
from cirl.recordings.cells.names import bare, distinct, tidy
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.table import Column, Table

_NAMING = re.compile("(sensor|channel|variable|parameter|field|metric|pollutant|value)(name|id|type)?|name|topic|key")
_VALUES = ("value", "val", "reading", "response")


def pivoted(table: Table) -> Table:
    """The same table with a column a sensor. Any other table is returned as it is."""
    values = next((name for name in table.columns if bare(name) in _VALUES), None)
    changes = {
        name: np.count_nonzero(np.diff(column.words()[0])[np.diff(table.owner) == 0])
        for name, column in table.columns.items()
        if values not in (None, name) and _NAMING.fullmatch(bare(name))
    }
    if values is None or not any(changes.values()):
        return table
    naming = max(changes, key=changes.__getitem__)
    sensor, names = table.columns[naming].words()
    limits.check_width(table.sources[0].name, len(names))
    others = [name for name in table.columns if name not in (naming, values)]
    keys = {name: table.columns[name].words()[0] for name in others if kind_of(name) in ("recording", "label", "date")}
    times = {name: table.columns[name].words()[0] for name in others if kind_of(name) == "time"}
    frame = pd.DataFrame({"": table.owner} | keys | times)
    # Sensors that are read in turn each have a time of their own; their rounds are then counted instead.
    by = list(frame) if frame.duplicated().mean() > 0.3 else ["", *keys]
    rounds = frame.groupby([*by, sensor]).cumcount()
    row = frame.groupby([*by, rounds], sort=False).ngroup().to_numpy()
    first = np.zeros(len(table), bool)
    first[np.unique(row, return_index=True)[1]] = True
    limits.check_size(f"{table.sources[0].name}, with a column a sensor", 8 * len(names) * first.sum())
    wide = np.full((len(names), first.sum()), np.nan)
    wide[sensor, row] = table.columns[values].numbers
    kept = [table.columns[name].keep(first, pa.array(first)) for name in others]
    titles = [f"sensor {name}" if name.isdecimal() else tidy(name) or "sensor" for name in names.to_pylist()]
    columns = dict(zip(distinct([*others, *titles]), [*kept, *map(Column.of_numbers, wide)], strict=True))
    return replace(table, columns=columns, owner=table.owner[first], lines=table.lines[first])
