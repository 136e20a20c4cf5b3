"""Telling a stream's rows from its headers and its junk, a line at a time.

A file's reader sees every line before it decides. A stream must decide as each arrives, from what the model knows.
"""

import json
import re
from contextlib import suppress
from dataclasses import replace

from cirl.deploy.live.lines import LONGEST_LINE
from cirl.recordings.cells.names import distinct, pair
from cirl.recordings.cells.numerals import MISSING
from cirl.recordings.cells.vocabulary import TAKE_COLUMNS
from cirl.recordings.formats.tables.records import recordings_in
from cirl.recordings.formats.text.dialect import CELL, COMMENT, WRAPPED, cells_of, separator_of
from cirl.recordings.formats.text.header import Header, find_header, is_value
from cirl.recordings.formats.text.named_values import named_values_as_rows
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import unnamed

_BLANK = re.compile(MISSING, re.IGNORECASE)
_SEPARATORS = (";", "\t", "|", ",", " ")  # a comma may be a decimal mark, and a space only padding


class RowParser:
    def __init__(self, settings: ReadingSettings, channels: int) -> None:
        self.head: Header | None = None
        """The columns of the latest row or header."""
        self._settings, self._count = settings, channels
        self._channels = settings.channels if settings.learned else None
        given = [name.strip() for entry in settings.columns or () for name in entry.split(",")]
        trained = settings.learned.get("header", ())
        from_board = trained[: trained.index(TAKE_COLUMNS[0])] if set(TAKE_COLUMNS) <= set(trained) else ()
        headers = (from_board, trained, distinct(name or unnamed(at) for at, name in enumerate(given)))
        self.widths = {len(names): tuple(names) for names in headers if names}
        """Where there is no header, the columns of a row with so many cells."""
        self._separators = (separator_of([], settings),) if settings.separator else _SEPARATORS
        self._header = self._above = ""
        self._wrapped = False

    def read(self, line: str) -> list[str] | Header | None:
        """A row's cells, a header, or None for anything else."""
        if len(line) > LONGEST_LINE or CELL in line:
            return None
        if self._wrapped or not self.head:
            line, self._wrapped = WRAPPED.sub(r"\1\2\3", line), bool(self.head or WRAPPED.match(line))
        if line == self._header:
            return self.head
        if self.head and self.head.separator != CELL and (cells := self._row(line, self.head.separator)):
            return cells if 2 * len(cells) > len(self.head.names) else None
        if fields := _fields(line):
            return self._record(fields)
        for separator in self._separators:
            names = cells_of(line.lstrip("#/ "), separator)
            if self._are_channels(names) and self._take_header(line, separator):
                return self.head
        return None if self.head else self._first_row(line)

    def _row(self, line: str, separator: str) -> list[str] | None:
        if re.match(COMMENT, line):
            return None
        cells = cells_of(line, separator)
        numbers = sum(is_value(cell) or bool(_BLANK.fullmatch(cell)) for cell in cells)
        return cells if 2 * numbers > self._count and any(cells) else None

    def _first_row(self, line: str) -> list[str] | None:
        """With no header that names the model's channels: there is none, or it names others."""
        for separator in self._separators:
            cells = self._row(line, separator)
            if not cells or sum(map(is_value, cells)) < min(self._count, 2):
                continue
            above, width = cells_of(self._above, separator), len(cells) - (not cells[-1])
            prose = separator == " " and self._settings.learned.get("delimiter", " ") != " "
            if prose and 2 * sum(map(is_value, cells)) <= len(cells):  # a banner, such as `Nose v1.2 (c) 2024`
                continue
            named = len(above) == len(cells) > 1 and all(map(str.isprintable, above)) and not prose
            if named and not any(map(is_value, above)) and self._take_header(self._above, separator):
                return cells
            if names := self.widths.get(len(cells)) or self.widths.get(width):
                self.head = Header("", names, separator, headed=True)
            elif not self.widths and width >= self._count:
                self.head = Header("", tuple(map(unnamed, range(width))), separator, headed=False)
            if self.head:
                return cells
        self._above = line if line.strip() else self._above
        return None

    def _record(self, fields: dict[str, str]) -> list[str] | None:
        """A line that names its own values."""
        if not self.head and (self._are_channels(list(fields)) or (not self._channels and len(fields) >= self._count)):
            self.head = Header("", tuple(fields), CELL, headed=True)
        if not self.head or self.head.separator != CELL or 2 * len(fields.keys() & self.head.names) <= self._count:
            return None
        return [fields.get(name, "") for name in self.head.names]

    def _are_channels(self, names: list[str]) -> bool:
        return bool(self._channels) and len(pair(self._channels or (), names)) == len(self._channels or ())

    def _take_header(self, line: str, separator: str) -> bool:
        names = cells_of(line.lstrip("#/ "), separator)
        example = separator.join("7" for name in names if separator != " " or not name.startswith(("(", "[")))
        head = find_header("the header", f"{line}\n{example}\n", self._settings, separator)
        if head and head.headed:
            self.head, self._header = replace(head, text=""), line
        return self._header == line


def _fields(line: str) -> dict[str, str]:
    """The values of a JSON object, or of a line such as `MQ2: 301, MQ3: 1500`."""
    if line.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError, IndexError):
            row = recordings_in("the line", [{"": 0}, json.loads(line.strip().rstrip(","))])[0][1][1]
            return {_plain(name): "" if value is None else _plain(str(value)) for name, value in row.items()}
    elif table := named_values_as_rows(f"{line}\n{line}"):
        names, values = (row.split(CELL) for row in table.split("\n")[:2])
        return dict(zip(names, values, strict=False))
    return {}


def _plain(text: str) -> str:
    """JSON can spell a line break, and half of a surrogate pair."""
    return " ".join(text.encode(errors="replace").decode().split())
