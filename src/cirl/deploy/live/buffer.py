"""The rows that a stream still holds, read by the same code that reads files."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cirl.errors import CirlError
from cirl.recordings import Recordings
from cirl.recordings.annotation.confounders import read_confounders
from cirl.recordings.annotation.metadata import Annotator
from cirl.recordings.columns.logs import Logs
from cirl.recordings.columns.roles import assign_roles
from cirl.recordings.columns.values import valid_values
from cirl.recordings.formats.text.body import Body, parse_bodies
from cirl.recordings.formats.text.dialect import CELL
from cirl.recordings.formats.text.header import Header
from cirl.recordings.notes import Notes
from cirl.recordings.segmentation.cutting import Pieces, ambient_rows, cut
from cirl.recordings.segmentation.grid import SHORT_GAP, Grid, lay_out
from cirl.recordings.settings import ReadingSettings, seconds_in
from cirl.recordings.table import Source, Table
from cirl.recordings.time.clock import read_clock
from cirl.recordings.time.resampling import PAUSE, put_in_order


@dataclass(frozen=True)
class Row:
    line: int
    text: str
    """Cells that `CELL` separates."""
    marked: bool
    restarted: bool
    """Whether a marker, or a header, before it starts a new recording."""


class Segment(NamedTuple):
    """A recording of at most `steps` from position `origin`, out of a buffer's rows from `first` to `stop`."""

    buffer: "RowBuffer"
    first: int
    stop: int
    origin: float
    steps: int


def table_from(name: str, head: Header, rows: list[Row], settings: ReadingSettings) -> Table:
    """The rows that the reader accepts. Its `lines` count from 1 in `rows`."""
    body = Body(Source(name, Path(name)), head, "".join(f"{row.text}\n" for row in rows), CELL)
    return parse_bodies([body], settings, Notes(guessing=True))


class RowBuffer:
    """Each stretch between two resets, pauses or markers is read as a file of its own."""

    def __init__(self, table: Table, rows: list[Row], settings: ReadingSettings, ended: bool) -> None:
        self._settings, self._notes = settings, Notes(guessing=True)
        self.ended = ended
        self._read(table)
        seconds, step = self.clock.seconds, seconds_in(settings.step or "") or np.inf
        opens = np.array([row.marked or row.restarted for row in rows]) | _resets(
            seconds, step, settings.phase in (None, "none")
        )
        opens[0] = False
        sure = np.ones(len(rows), bool)
        sure[-1] = ended or not _jumps_last(seconds, step)
        if opens.any() or not sure.all():
            sources = [replace(table.sources[0]) for _ in range(opens.sum() + 1)]
            self._read(replace(table, sources=sources, owner=np.cumsum(opens)).keep(sure))
        self.roles = assign_roles(self._logs, self.clock, settings, self._notes, True)
        series = put_in_order(self._logs, self.clock, self.roles, settings, self._notes)
        # Positions come rounded, and a stream that counts on from them would drift off the grid.
        began = np.repeat(series.seconds[series.starts], series.stops - series.starts)
        exact = (series.seconds - began) / (series.step or 1)
        self.position = np.where(np.abs(exact - series.position) < 1e-3, exact, series.position)
        self.series = replace(series, position=self.position)
        self.rows = [rows[at] for at in series.rows]
        if (np.diff(series.rows) < 0).any():
            raise CirlError(f"{self._logs.place}: holds the rows of several recordings in turn. Use `cirl predict`.")

    def _read(self, table: Table) -> None:
        self._logs = Logs([table], self._settings, self._notes, True)
        self.clock = read_clock(self._logs, self._settings, self._notes, True)

    def pieces(self) -> list[tuple[int, int]]:
        """The stretches that no recording crosses, as their first rows and their stops."""
        if self.roles.phase:
            first = np.union1d(self.series.starts, np.flatnonzero(self.ambient & ~np.roll(self.ambient, 1)))
            return list(pairwise([*first.tolist(), len(self.rows)]))
        pieces = cut(self._logs, self.series, self.roles, self._settings, self._notes, True)
        return list(zip(pieces.first.tolist(), pieces.stop.tolist(), strict=True))

    @cached_property
    def ambient(self) -> np.ndarray:
        return ambient_rows(self._logs, self.series, self.roles.phase or "", self._settings)

    def steps_from(self, origin: float, stop: int, closed: bool) -> int:
        """How many steps the rows before `stop` cover. In an open piece, a step counts once a row has reached it."""
        return int(np.floor(self.position[stop - 1] - origin + (0.25 if closed else 0.04))) + 1

    def row_at(self, origin: float, first: int, stop: int) -> int:
        """The last row at or before a position."""
        return first + max(0, int(np.searchsorted(self.position[first:stop], origin + 1e-4, "right")) - 1)

    def values(self, piece: Segment) -> np.ndarray:
        return self._sampled(self._grid([piece]))

    def recordings(self, segments: list[Segment], names: list[str], source: str) -> tuple[Recordings, list[int]]:
        """The recordings, and the line on which each ends."""
        grid = self._grid(segments)
        # A file's reader sees past the model's last step, and so knows a long gap there from a short one.
        spare = 0 if self._settings.window or self._settings.length else SHORT_GAP + 1
        wide = self._grid([each._replace(steps=each.steps + spare) for each in segments])
        pieces = Pieces(grid.first, grid.stop, np.full(len(segments), -1))
        describer = Annotator(self._logs, self.clock, self.series, pieces, self._settings, self._notes, True)
        recordings = Recordings(
            [values[:, : each.steps] for values, each in zip(wide.split(self._sampled(wide)), segments, strict=True)],
            tuple(self.roles.channels),
            pd.DataFrame({"recording": names, "source": source, "duplicate": range(len(names))}),
            read_confounders(self.roles.confounders, describer, grid)[0],
        )
        return recordings, [self.rows[stop - 1].line for stop in grid.stop]

    def _grid(self, segments: list[Segment]) -> Grid:
        firsts = np.array([self.row_at(each.origin, each.first, each.stop) for each in segments])
        ends = [self.row_at(each.origin + each.steps, each.first, each.stop) + 2 for each in segments]
        stops, origins, steps = map(
            np.array, zip(*((each.stop, each.origin, each.steps) for each in segments), strict=True)
        )
        stops = np.minimum(stops, ends)
        # The reader lays a recording out backwards from its onset: here, from its last row.
        lead: Any = self.position[stops - 1] - origins
        grid = lay_out(self.series, Pieces(firsts, stops, stops - 1), lead, len(self.roles.channels))
        grid = grid.part(np.arange(len(segments)), np.zeros_like(steps), np.minimum(grid.sizes, steps))
        return replace(grid, first=firsts, stop=grid.left[grid.starts + grid.sizes - 1] + 1)

    def _sampled(self, grid: Grid) -> np.ndarray:
        return np.stack([grid.sample(column, self.series.rows) for column in self._columns])

    @cached_property
    def _columns(self) -> list[np.ndarray]:
        return [valid_values(self._logs, name, self._settings, self._notes) for name in self.roles.channels]


def _resets(seconds: np.ndarray, step: float, at_pauses: bool) -> np.ndarray:
    """Where the clock goes back or leaps on, and stays there: one garbled time is no reset."""
    resets, timed = np.zeros(len(seconds), bool), np.flatnonzero(~np.isnan(seconds))
    times = seconds[timed]
    before, here, after = times[:-2], times[1:-1], times[2:]
    times[1:-1] = np.where((before < after) & ((here < before) | (here > after)), before, here)
    gaps = np.diff(times)
    typical = max(step, np.median(gaps)) if len(gaps) else step
    resets[timed[1:]] = (gaps < 0) | ((gaps > PAUSE * typical) & at_pauses)
    return resets


def _jumps_last(seconds: np.ndarray, step: float) -> bool:
    """Whether only the next row can tell if the last one's time is true."""
    gaps = np.diff(seconds[-3:])
    return len(gaps) > 0 and bool(gaps[-1] < 0 or gaps[-1] > 2 * np.fmax(step, gaps[0] * (len(gaps) > 1)))
