"""Records to tables."""

from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from cirl.recordings import limits
from cirl.recordings.cells.names import distinct
from cirl.recordings.cells.numerals import matches
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.formats.input_file import InputFile
from cirl.recordings.formats.tables.arrays import table_from
from cirl.recordings.formats.tables.records import Row, flat_row, lenient_json
from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Source, Table, unnamed


def record_tables(file: InputFile, recordings: list[tuple[Row, list[Row]]]) -> list[Table]:
    source, settings, notes = file.source, file.settings, file.notes
    recordings = [(metadata, rows) for metadata, rows in recordings if rows]
    made = []
    for number, (metadata, rows) in enumerate(recordings, 1):
        fields = dict.fromkeys(field for row in rows for field in row)
        limits.check_width(source.name, len(fields))
        known = {_valid(field): _text(value) for field, value in metadata.items() if field not in fields}
        name = f"{source.name}#{number}" if len(recordings) > 1 else source.name
        made.append((tuple(fields), Source(name, source.file, source.metadata | known), rows))
    tables = []
    for names, alike in groupby(made, key=lambda piece: piece[0]):
        _, sources, rows_of = zip(*alike, strict=True)
        columns = {_valid(field): _array([row.get(field) for rows in rows_of for row in rows]) for field in names}
        table = table_from(columns, list(sources), list(map(len, rows_of)), settings, notes)
        tables.append(replace(table, headed=names != tuple(map(unnamed, range(len(names))))))
    return tables


def _array(values: list[Any]) -> pa.Array:
    if set(map(type, values)) <= {int, float, type(None)}:
        with suppress(pa.ArrowInvalid, OverflowError):  # whole numbers past 64 bits
            return pa.array(values)
    return pa.array(list(map(_text, values)), pa.string())


def _text(value: Any) -> str:
    return "" if value is None else "(nested)" if isinstance(value, dict | list) else _valid(str(value))


def _valid(text: str) -> str:
    """JSON can spell half of a surrogate pair, which is no character."""
    return text.encode(errors="replace").decode()


def _fields_in(cell: str, column: str, place: str) -> Row:
    """A cell's object, as JSON or as pandas writes it, or its list of readings. Any other text has no fields."""
    with suppress(ValueError, RecursionError):
        match lenient_json(cell.replace("'", '"') if cell.startswith("{'") else cell):
            case dict(record):
                return flat_row(place, record, 0)
            case [int() | float(), _, *_] as readings if kind_of(column) in (None, "sensor"):
                return flat_row(place, {column: readings}, 0)
    return {}


def with_json_cells_opened(table: Table, settings: ReadingSettings, notes: Notes) -> Table:
    """Replace each column of JSON objects or lists by their fields."""
    for name, column in table.columns.items():
        if column.is_numeric or not matches(column.cells.take(np.flatnonzero(column.worded)[:9]), r"^[{\[]").any():
            continue
        place = table.sources[0].name
        rows = [_fields_in(cell or "", name, place) for cell in column.cells.to_pylist()]
        if not (fields := dict.fromkeys(field for row in rows for field in row)):
            continue
        limits.check_width(place, len(fields))
        arrays = {_valid(field): _array([row.get(field) for row in rows]) for field in fields}
        opened = table_from(arrays, table.sources, table.sizes.tolist(), settings, notes).columns
        kept = {other: values for other, values in table.columns.items() if other != name}
        table = replace(
            table, columns=dict(zip(distinct([*kept, *opened]), [*kept.values(), *opened.values()], strict=True))
        )
    return table
