"""Parquet. Nested columns are read as JSON records are."""

from io import BytesIO

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from cirl.errors import CirlError
from cirl.recordings import limits
from cirl.recordings.formats.input_file import InputFile, unreadable_as
from cirl.recordings.formats.tables.arrays import table_from
from cirl.recordings.formats.tables.record_tables import record_tables
from cirl.recordings.formats.tables.records import recordings_in
from cirl.recordings.table import Table


def read(file: InputFile) -> list[Table]:
    with unreadable_as(file.name, "Parquet"):
        parquet = ParquetFile(BytesIO(file.data))
        limits.check_width(file.name, parquet.metadata.num_columns)
        limits.check_size(f"{file.name}, unpacked", 4 * parquet.metadata.num_rows * parquet.metadata.num_columns)
        rows = parquet.read()
        rows.validate(full=True)
        if any(map(pa.types.is_nested, rows.schema.types)):
            return record_tables(file, recordings_in(file.name, rows.to_pylist()))
        if not rows.num_rows:
            raise CirlError(f"{file.name}: holds no rows.")
        columns = {name: rows[at].combine_chunks() for at, name in enumerate(rows.column_names)}
        return [table_from(columns, [file.source], [rows.num_rows], file.settings, file.notes)]
