"""A board's lines as timed readings, where no model says what the columns are."""

import re
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cirl.deploy.live.buffer import Row, table_from
from cirl.deploy.live.rows import RowParser
from cirl.errors import CirlError
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.columns.logs import Logs
from cirl.recordings.columns.roles import assign_roles
from cirl.recordings.columns.values import valid_values
from cirl.recordings.formats.text.decoding import cleaned
from cirl.recordings.formats.text.dialect import CELL, cells_of
from cirl.recordings.formats.text.header import Header, is_value
from cirl.recordings.notes import Notes
from cirl.recordings.quality.faults import RAILS
from cirl.recordings.settings import ReadingSettings, seconds_in
from cirl.recordings.table import unnamed
from cirl.recordings.time.clock import read_clock

_RUN = 4  # rows in a row that are alike; a boot message can look like one
_NUMBER = re.compile(r"(?<![\w.])(?!0x)\d[\w.]*|\bnan\b", re.IGNORECASE)
_LINES_KEPT = 64
_TIMING_SECONDS = 3.0
_FASTEST = 2000  # rows a second; anything faster is a replay
_LONGEST_GAP = 10  # rows


@dataclass(frozen=True)
class Reading:
    """One row."""

    seconds: float
    """Since 1970."""
    values: np.ndarray
    """Of `Board.shown`, NaN where missing."""
    cells: dict[str, Any]
    """Every column."""
    follows_break: bool
    """Whether the board restarted, paused or was unplugged just before."""


class Board:
    """Learns the columns and the rate from the first rows, which are held back until it has."""

    def __init__(self, name: str, settings: ReadingSettings, tell: Callable[[str], None]) -> None:
        self.name, self._settings, self._tell = name, settings, tell
        self.sensors: list[str] = []
        self.climate: dict[str, str] = {}
        """The columns of humidity and temperature, by those words."""
        self.columns: tuple[str, ...] = ()
        self.clock: str | None = None
        self.period = seconds_in(settings.step or "")
        """Seconds between rows. None for a replay that has no clock."""
        if settings.step and not self.period:
            raise CirlError(f"--step cannot be {settings.step}: give the time between rows, such as 0.5s.")
        self.last_line, self.rows = "", 0
        self._parser: RowParser | None = None
        self._lines = deque[str](maxlen=_LINES_KEPT)
        self._headed = True
        self._held: list[list[str]] = []
        self._arrivals: list[tuple[int, float]] = []
        self._previous = self._offset = np.nan

    @property
    def shown(self) -> list[str]:
        return [*self.sensors, *self.climate.values()]

    def feed(self, lines: list[str], arrival: float, last: bool = False) -> list[Reading]:
        """The readings in these lines, which came at this time, and are perhaps the `last`."""
        for line in filter(str.strip, map(cleaned, lines)):
            self.last_line = line
            self._held += self._rows_in([line]) if self._parser else self._find_columns(line)
        if not self._held or not (self.rows or self._is_timed(arrival, last)):
            return []
        rows, self._held = self._held, []
        return self._readings(rows)

    def disconnect(self) -> None:
        self._previous = np.nan

    def _rows_in(self, lines: list[str]) -> list[list[str]]:
        """Whole rows only, with their cells in the order of `columns`."""
        assert self._parser
        rows = []
        for line in lines:
            cells, head = self._parser.read(line), self._parser.head
            if isinstance(cells, list) and head and _is_whole(cells, head):
                named = dict(zip(head.names, cells, strict=False))
                rows.append([named.get(name, "") for name in self.columns])
        return rows

    def _find_columns(self, line: str) -> list[list[str]]:
        """Once there are a few rows of one kind, take their columns and return them."""
        self._lines.append(line)
        numbers = len(_NUMBER.findall(line))
        # Messages may stand between the rows, and a row may lack a value.
        alike = [each for each in self._lines if abs(len(_NUMBER.findall(each)) - numbers) <= numbers / 3]
        run, least_numbers = alike[-_RUN:], min(max(numbers, 1), 2)
        earlier = list(self._lines)[: self._lines.index(run[0])]
        parser = RowParser(self._settings, least_numbers)
        rows, head = [parser.read(each) for each in run], parser.head
        if not head or sum(isinstance(cells, list) and _is_whole(cells, head) for cells in rows) < _RUN:
            return []
        if numbers == 1 and not is_value(line.strip()) and kind_of(head.names[0]) != "sensor":
            return []  # a countdown, such as `Calibrating: 30`
        head = head if head.headed else self._header_among(earlier, run[0], head, least_numbers)
        self.columns, self._headed, known = head.names, head.headed, {"header": head.names, "delimiter": head.separator}
        settings = self._settings.model_copy(update={"channels": list(head.names), "learned": known})
        self._parser = RowParser(settings, least_numbers)
        found = self._rows_in(run)
        self._assign_roles(found)
        return found

    def _header_among(self, lines: list[str], row: str, plain: Header, least_numbers: int) -> Header:
        """The last line that names the row's cells. Messages may stand between the two."""
        for line in reversed(lines):
            parser = RowParser(self._settings, least_numbers)
            parser.read(line)
            parser.read(row)
            named = not any(map(is_value, cells_of(line, plain.separator)))
            if named and parser.head and parser.head.headed and parser.head.separator == plain.separator:
                return parser.head
        return plain

    def _logs(self, rows: list[list[str]], notes: Notes) -> Logs:
        texts = [Row(line, CELL.join(cells), False, False) for line, cells in enumerate(rows)]
        table = table_from(self.name, Header("", self.columns, CELL, self._headed), texts, self._settings)
        return Logs([table], self._settings, notes, True)

    def _assign_roles(self, rows: list[list[str]]) -> None:
        logs = self._logs(rows, notes := Notes())
        clock = read_clock(logs, self._settings, notes, True)
        roles = assign_roles(logs, clock, self._settings, notes, True)
        # A few rows cannot tell a warming sensor from a counter, nor a dead one from an empty column.
        doubtful = [name for name, why in roles.unused.items() if why in ("counter", "empty") and not logs.kinds[name]]
        doubtful = [name for name in doubtful if not (self._headed and name == unnamed(self.columns.index(name)))]
        self.sensors = [name for name in self.columns if name in (*roles.channels, *doubtful)]
        for kind in ("humidity", "temperature"):
            if found := [name for name in self.columns if logs.kinds[name] == kind]:
                self.climate[kind] = found[0]
        self.clock, unit = clock.name, self._settings.time_unit or clock.learned.get("time_unit")
        self._settings = self._settings.model_copy(update={"time": clock.name or "none", "time_unit": unit})
        for problem in notes.problems():
            self._tell(f"Note: {problem.message}")
        if "humidity" not in self.climate:
            cure = "" if self._headed else " The rows have no header, so every column is a sensor: see --columns."
            self._tell(f"No column is called humidity. Without it, a model cannot be made humidity-proof.{cure}")

    def _is_timed(self, arrival: float, last: bool) -> bool:
        """Whether `period` is now settled: by --step, by the board's clock, or by how fast the rows come."""
        if self.period:
            return True
        self._arrivals.append((len(self._held), arrival))
        counts, times = np.array(self._arrivals).T
        if self.clock:
            seconds = read_clock(self._logs(self._held, Notes(True)), self._settings, Notes(True), True).seconds
            ticks = np.flatnonzero(np.diff(seconds) > 0)  # a coarse clock ticks once in several rows
            if len(ticks) >= _RUN - 1:
                self.period = float(f"{np.median(np.diff(seconds[ticks]) / np.diff(ticks)):.3g}")
            return bool(self.period or last or counts[-1] > _FASTEST)
        if times[-1] - times[0] >= _TIMING_SECONDS and counts[-1] >= counts[0] + 2:
            new = np.diff(counts, prepend=0) > 0
            self.period = float(f"{np.polyfit(counts[new], times[new] - times[0], 1)[0]:.3g}")
        return bool(self.period or last or counts[-1] > _FASTEST * _TIMING_SECONDS)

    def _readings(self, rows: list[list[str]]) -> list[Reading]:
        logs = self._logs(rows, notes := Notes(guessing=True))
        values = np.column_stack([valid_values(logs, name, self._settings, notes) for name in self.shown])
        # Among so few rows, a reading at the top of its range would pass for a sentinel.
        for at, name in enumerate(self.shown):
            values[:, at] = np.where(np.isin(logs.numbers(name), RAILS), logs.numbers(name), values[:, at])
        columns = {
            name: each.numbers if each.is_numeric else each.cells.to_pylist()
            for name, each in logs.main.columns.items()
        }
        counted = (self.rows + np.arange(len(values))) * (self.period or 0)
        seconds = read_clock(logs, self._settings, notes, True).seconds if self.clock else counted
        self.rows += len(values)
        readings = []
        for row in np.flatnonzero(~np.isnan(seconds)):
            broken = not 0 <= seconds[row] - self._previous <= max(_LONGEST_GAP * (self.period or 0), 2.0)
            if broken:
                self._offset = np.fmax(time.time(), self._previous + self._offset) - seconds[row]
            self._previous = seconds[row]
            cells = {name: column[row] for name, column in columns.items()}
            readings.append(Reading(seconds[row] + self._offset, values[row], cells, broken))
        return readings


def _is_whole(cells: list[str], head: Header) -> bool:
    return len(cells) >= len(head.names) and not any(cells[len(head.names) :])
