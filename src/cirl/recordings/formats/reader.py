"""Reading one file after another into tables."""

import os
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

from cirl.recordings.formats.input_file import InputFile
from cirl.recordings.formats.registry import format_of
from cirl.recordings.formats.tables.long_format import pivoted
from cirl.recordings.formats.tables.record_tables import with_json_cells_opened
from cirl.recordings.formats.text.body import Body, parse_bodies
from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Source, Table

_BATCH_CHARACTERS = 2**21


class TableReader:
    """Takes the contents of one file after another. Text with the same columns is kept back and read in one pass."""

    def __init__(self, settings: ReadingSettings, notes: Notes) -> None:
        self._settings, self._notes = settings, notes
        self._tables: list[Table | Future[tuple[Table, Notes]]] = []
        self._pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))  # Arrow works outside Python's lock
        self._waiting: list[Body] = []
        self._characters = 0
        self._format, self._start = "", b""

    def parse(self, name: str, path: Path, content: bytes | str) -> list[Body | Table] | None:
        """What one file holds, or None if it is read along with another. Raises `CirlError` where it cannot be read."""
        settings, header = self._settings, self._waiting[-1].header if self._waiting else None
        if isinstance(content, str):
            content, settings = content.encode(errors="replace"), settings.model_copy(update={"encoding": "utf-8"})
        file = InputFile(Source(name, path), content, settings, self._notes, header)
        # A folder's files mostly share one header, and then their format need not be found again.
        if not (self._format == "delimited" and self._start and content.startswith(self._start)):
            self._format = format_of(file)
        parts = import_module(f"{__package__}.{self._format}").read(file)
        above = parts[0].header.text.count("\n") if parts and isinstance(parts[0], Body) else 0
        self._start = content[: sum(map(len, content[:20_000].split(b"\n", above)[:above])) + above]
        return parts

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
            tables += [pivoted(with_json_cells_opened(table, self._settings, self._notes))] if len(table) else []
        if sum(table.readings is not None for table in tables) > 1:
            from cirl.recordings.formats.home_assistant import with_entities_joined

            tables = with_entities_joined(tables, self._settings, self._notes)
        if listings := _edge_impulse_listings(tables):
            from cirl.recordings.formats.edge_impulse import with_listed_labels

            tables = with_listed_labels(tables, listings)
        return tables

    def _flush(self) -> None:
        if self._waiting:
            self._tables.append(self._pool.submit(self._parse_batch, self._waiting))
        self._waiting, self._characters = [], 0

    def _parse_batch(self, bodies: list[Body]) -> tuple[Table, Notes]:
        notes = Notes(self._notes.guessing)  # its own, so that problems come in the files' order
        table = parse_bodies(bodies, self._settings, notes)
        return (finish(table, bodies, self._settings, notes) if (finish := bodies[0].finish) else table), notes


def _edge_impulse_listings(tables: list[Table]) -> list[Path]:
    """The `info.labels` beside these files or one folder up, the nearer last."""
    names = {str(source.file).rpartition(os.sep)[0] or "." for table in tables for source in table.sources}
    folders = sorted(map(os.path.abspath, names))
    listings = dict.fromkeys(f"{folder}{os.sep}info.labels" for folder in (*map(os.path.dirname, folders), *folders))
    return list(map(Path, filter(os.path.isfile, listings)))
