"""Arrays to tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cirl.recordings import limits
from cirl.recordings.cells.names import distinct, tidy
from cirl.recordings.cells.numerals import as_columns
from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Column, Source, Table, ranges, unnamed


def table_from(
    columns: Mapping[str, Any], sources: list[Source], sizes: Sequence[int], settings: ReadingSettings, notes: Notes
) -> Table:
    """A table from Arrow or NumPy arrays of numbers, times or text."""
    limits.check_width(sources[0].name, len(columns))
    counts = np.array(sizes)
    owner = np.repeat(np.arange(len(sources)), counts)
    names = distinct(tidy(name) or unnamed(at) for at, name in enumerate(columns))
    numbers, texts = {}, {}
    for name, values in zip(names, columns.values(), strict=True):
        array = values if isinstance(values, pa.Array) else pa.array(values)
        if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
            numbers[name] = Column.of_arrow(array)
        else:
            texts[name] = array.cast(pa.string())
    read = numbers | as_columns(texts, owner, sources, settings.decimal, notes)
    for source, size in zip(sources, sizes, strict=True):
        source.rows = size
    table = Table({name: read[name] for name in names}, sources, owner, ranges(np.ones_like(counts), counts))
    return table.keep(np.ones(len(table), bool))
