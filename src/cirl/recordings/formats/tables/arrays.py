"""Arrays to tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from cirl.errors import CirlError
from cirl.recordings import limits
from cirl.recordings.cells.names import distinct, tidy
from cirl.recordings.cells.numerals import as_columns
from cirl.recordings.formats.input_file import InputFile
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


def series_table(file: InputFile, series: Sequence[np.ndarray], metadata: Sequence[dict[str, str]]) -> Table:
    """A recording from each `(channels, steps)` array."""
    if not len(series) or len({len(each) for each in series}) > 1:
        raise CirlError(f"{file.name}: holds no recordings, or some with more channels than others.")
    limits.check_width(file.name, len(series[0]))
    columns = {f"ch{number}": values for number, values in enumerate(np.concatenate(series, axis=1), 1)}
    sizes = [each.shape[1] for each in series]
    return table_from(columns, sources_within(file, metadata), sizes, file.settings, file.notes)


def sources_within(file: InputFile, metadata: Sequence[dict[str, str]]) -> list[Source]:
    """A source for each of a file's recordings."""
    if len(metadata) == 1:
        return [replace(file.source, metadata=metadata[0])]
    return [Source(f"{file.name}#{number}", file.source.file, each) for number, each in enumerate(metadata, 1)]


def a_recording_a_row(table: Table) -> Table:
    """The table of one file, with each row as a source of its own."""
    (source,) = table.sources
    sources = [
        Source(f"{source.name}#{at + 1}", source.file, {"file": source.name}, rows=1) for at in range(len(table))
    ]
    return replace(table, sources=sources, owner=np.arange(len(table)))


def numbers_between_commas(text: str) -> np.ndarray:
    """One channel as ARFF and `.ts` files list it, where `?` is a missing value."""
    return np.array(text.replace("?", "nan").split(","), float)
