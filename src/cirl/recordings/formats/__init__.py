"""Files to tables. A file's content decides its format: names such as `.XLS` and `.txt` often mislead."""

import os
import re
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa

from cirl.errors import CirlError
from cirl.recordings.formats.archives import unreadable_as
from cirl.recordings.formats.body import Body, table_of
from cirl.recordings.formats.bosch import bosch_table
from cirl.recordings.formats.delimited import body_of, sheets_of
from cirl.recordings.formats.instruments import cyranose_table, is_cyranose, pieces_by_maker
from cirl.recordings.formats.record_tables import record_tables, with_json_cells_opened
from cirl.recordings.formats.records import parse_json, pieces_of
from cirl.recordings.formats.stacked import unstacked
from cirl.recordings.formats.text import CELL, cleaned, decode
from cirl.recordings.formats.typed import npz_table, parquet_rows, table_from
from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Source, Table

WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]]|\[[-\d\s.,e]*\]\s*(\n|$))')
_JSON_LINES = re.compile(r'\n\{".*\}\s*\n\{".*\}\s*\n\{"')  # after a board's greeting
_WORKED_OUT = re.compile(r"(?i)\b(normali[sz]\w+|ratios?|summary|averages?|means?|charts?|graphs?|plots?|processed)\b")
_BATCH_CHARACTERS = 2**21


class TableReader:
    """Takes the contents of one file after another. Text with the same columns is kept back and read in one pass."""

    def __init__(self, settings: ReadingSettings, notes: Notes) -> None:
        self._settings, self._notes = settings, notes
        self._tables: list[Table | Future[tuple[Table, Notes]]] = []
        self._pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))  # Arrow works outside Python's lock
        self._waiting: list[Body] = []
        self._characters = 0

    def parse(self, name: str, file: Path, data: bytes) -> list[Body | Table]:
        """What one file holds. Raises `CirlError` where it cannot be read."""
        source, settings, notes = Source(name, file), self._settings, self._notes
        if data.startswith(b"PAR1"):
            return [*self._parquet(source, data)]
        if data.startswith(WORKBOOK) and b".npy" in data[:300]:
            return [npz_table(source, data, settings, notes)]
        if data.startswith(WORKBOOK):
            return [*self._workbook(source, data)]
        if name.lower().endswith(".bmerawdata") or b'"rawDataBody"' in data[:20000]:
            return [bosch_table(source, data, notes)]
        return self.parse_text(name, file, decode(name, data, settings.encoding))

    def parse_text(self, name: str, file: Path, text: str) -> list[Body | Table]:
        source, settings, notes, text = Source(name, file), self._settings, self._notes, cleaned(text)
        if (
            _JSON.match(text)
            or _JSON_LINES.search(text[:20000])
            or name.lower().endswith((".json", ".jsonl", ".ndjson"))
        ):
            pieces = pieces_by_maker(source, parse_json(name, text, notes))
            return [*record_tables(source, pieces, settings, notes)]
        body = body_of(source, text, settings, notes, self._waiting[-1].head if self._waiting else None)
        return [body] if body else []

    def add(self, parts: Iterable[Body | Table]) -> None:
        for part in parts:
            alike = isinstance(part, Body) and self._waiting and part.is_like(self._waiting[0])
            if not alike or self._characters > _BATCH_CHARACTERS:
                self._flush()
            if isinstance(part, Body):
                self._waiting.append(part)
                self._characters += len(part.text)
            else:
                self._tables.append(part)

    def tables(self) -> list[Table]:
        self._flush()
        self._pool.shutdown()
        tables = []
        for part in self._tables:
            table, notes = (part, Notes()) if isinstance(part, Table) else part.result()
            self._notes.extend(notes)
            tables += [unstacked(with_json_cells_opened(table, self._settings, self._notes))] if len(table) else []
        return tables

    def _flush(self) -> None:
        if self._waiting:
            self._tables.append(self._pool.submit(self._table_of, self._waiting))
        self._waiting, self._characters = [], 0

    def _table_of(self, bodies: list[Body]) -> tuple[Table, Notes]:
        notes = Notes(self._notes.guessing)  # its own, so that problems come in the files' order
        table = table_of(bodies, self._settings, notes)
        return cyranose_table(table, bodies, self._settings, notes) if is_cyranose(bodies[0]) else table, notes

    def _workbook(self, source: Source, data: bytes) -> list[Body]:
        bodies = {}
        for title, text in sheets_of(source.name, data, self._settings.sheet).items():
            sheet = Source(f"{source.name}[{title}]", source.file, {"sheet": title})
            if body := body_of(sheet, text, self._settings, self._notes, separator=CELL):
                bodies[title] = body
            elif text.strip():
                self._notes.add("other-sheets", "Sheets with no numbers were passed over", [sheet.name], "sheet")
        worked_out = [title for title in bodies if _WORKED_OUT.search(title)]
        for title in worked_out if len(worked_out) < len(bodies) else ():
            text = "Sheets whose names say that they hold results were passed over; --sheet reads one"
            self._notes.add("other-sheets", text, [bodies.pop(title).source.name], "sheet")
        if len(bodies) == 1:
            next(iter(bodies.values())).source.name = source.name
        return list(bodies.values())

    def _parquet(self, source: Source, data: bytes) -> list[Table]:
        rows = parquet_rows(source.name, data)
        with unreadable_as(source.name, "Parquet"):
            if any(map(pa.types.is_nested, rows.schema.types)):
                return record_tables(source, pieces_of(source.name, rows.to_pylist()), self._settings, self._notes)
            if not rows.num_rows:
                raise CirlError(f"{source.name}: holds no rows.")
            columns = {name: rows[at].combine_chunks() for at, name in enumerate(rows.column_names)}
            return [table_from(columns, [source], [rows.num_rows], self._settings, self._notes)]
