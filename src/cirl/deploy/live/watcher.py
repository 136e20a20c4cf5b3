"""Lines in, answers out, in constant memory."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

import pandas as pd

from cirl.deploy.live.cutter import ENOUGH, Cutter
from cirl.deploy.live.rows import Rows
from cirl.deploy.live.view import Cut, Row, View, table_from
from cirl.errors import CirlError
from cirl.model import CIRLEstimator
from cirl.recordings.formats.head import Head
from cirl.recordings.formats.text import CELL, cleaned
from cirl.recordings.segmentation.cutting import holds_marker
from cirl.recordings.settings import ReadingSettings
from cirl.workflow import answer

_CONTEXT_ROWS = 12  # the reader judges a row by its neighbours
_MOST_ROWS_A_STEP = 1000


class Watcher:
    """Answers for a stream as `cirl predict` does for a file. `settings` override those that the model remembers.

    `feed` and `end` return the rows of `assess` for each recording that is now complete, as dictionaries that
    also give its name and the line on which it ends. `tell` hears of whatever is left out.
    """

    def __init__(
        self, model: CIRLEstimator, name: str = "input", tell: Callable[[str], None] = print, **settings: Any
    ) -> None:
        self._model, self._name, self._tell = model, name, tell
        self._settings = ReadingSettings.of(model.reading_ | settings)
        if self._settings.sensor_rows:
            raise CirlError(
                f"{name}: a stream has a row a step, but the model's files had a row a sensor. Add --no-sensor-rows."
            )
        self._reader = Rows(self._settings, len(model.channels_))
        self._cutter = Cutter(model.pipeline_, self._settings, tell)
        self._head: Head | None = None
        self._rows: list[Row] = []
        self._marked = self._restarted = False
        self._rows_at_header = 0
        self.lines = self.rows = self.junk = self.answers = 0

    @property
    def state(self) -> str:
        return self._cutter.state

    def feed(self, lines: Iterable[str]) -> list[dict[str, Any]]:
        answers, before = [], self.rows
        for line in lines:
            self.lines += 1
            found = self._reader.read(line := cleaned(line).rstrip("\n"))
            if self._reader.head != self._head:
                answers += self._look() + self.end(broken=True)
                self._head = self._reader.head
            if isinstance(found, Head):
                self._note_header()
            elif found:
                self._rows.append(Row(self.lines, CELL.join(found), self._marked, self._restarted))
                self.rows, self._marked, self._restarted = self.rows + 1, False, False
            elif self._is_marker(line):
                self._marked = True
            elif line.strip(" \t,;|"):
                self._pass_over(self.lines)
        return answers + (self._look() if self.rows > before else [])

    def end(self, broken: bool = False) -> list[dict[str, Any]]:
        """The stream has ended, or is `broken` off. Lines may follow, and start afresh."""
        answers = self._look(ended=True, broken=broken)
        self._rows, self._cutter = [], Cutter(self._model.pipeline_, self._settings, self._tell)
        return answers

    def _look(self, ended: bool = False, broken: bool = False) -> list[dict[str, Any]]:
        if not (self._rows and self._head):
            return []
        table = table_from(self._name, self._head, self._rows, self._settings)
        accepted = [self._rows[line - 1] for line in table.lines]
        for row in sorted(set(self._rows) - set(accepted), key=lambda row: row.line):
            self.rows -= 1
            self._pass_over(row.line)
        self._rows = accepted
        if not accepted:
            return []
        view = View(table, accepted, self._settings, ended)
        cuts = self._cutter.cuts(view, broken)
        done = sum(row.line < self._cutter.needed_from for row in accepted)
        self._rows = accepted[max(0, done - _CONTEXT_ROWS) :]
        if len(self._rows) > _MOST_ROWS_A_STEP * (self._model.pipeline_.steps + 10) and not ended:
            self._tell(f"{len(self._rows):,} rows made no recording, and were left out. Check the time's unit.")
            self._rows, self._cutter = [], Cutter(self._model.pipeline_, self._settings, self._tell)
        return [row for seen, alike in groupby(cuts, lambda cut: cut.view) for row in self._answer(seen, list(alike))]

    def _answer(self, view: View, cuts: list[Cut]) -> list[dict[str, Any]]:
        names = [f"{self._name}#{self.answers + number + 1}" for number in range(len(cuts))]
        recordings, lines = view.recordings(cuts, names, self._name)
        self.answers += len(cuts)
        if not self._settings.channels:  # a model fitted to bare arrays: keep to the first reading
            self._settings = self._settings.model_copy(update={"channels": list(recordings.channels)})
        return [_plain(row) for row in answer(self._model, recordings).assign(line=lines).to_dict("records")]

    def _note_header(self) -> None:
        """Where a file is a recording, a header after most of one starts the next. Elsewhere it is only a remark."""
        by_file = not self._settings.window and self._settings.phase in (None, "none")
        self._restarted |= by_file and self.rows - self._rows_at_header >= ENOUGH * self._model.pipeline_.steps
        self._rows_at_header = self.rows

    def _is_marker(self, line: str) -> bool:
        marker = self._settings.marker
        return bool(marker and self._settings.phase in (None, "none") and holds_marker(line, marker))

    def _pass_over(self, line: int) -> None:
        self.junk += 1
        if self.junk == 1:
            self._tell(f"Line {line} is not a row of data. Such lines are passed over.")
        elif not self.rows and str(self.junk).rstrip("0") == "1":
            self._tell(f"{self.junk:,} lines have held no row. {self.expectation}")

    @property
    def expectation(self) -> str:
        """What a row must be like."""
        widths = " or ".join(map(str, sorted(self._reader.widths))) or f"at least {len(self._model.channels_)}"
        return (
            f"Without a header that names the model's channels, a row needs {widths} cells. "
            "Name other columns with --columns, and check --baud and --encoding."
        )


def _plain(row: dict[str, Any]) -> dict[str, Any]:
    """The same keys for a recording whatever it was answered beside, and none of them NaN."""
    faulty = row.pop("faulty_channels", "")
    row = {name: None if pd.isna(value) else value for name, value in row.items()}
    row["prediction"] = "unknown" if row["prediction"] is None else row["prediction"]
    return row | ({"faulty_channels": faulty} if faulty else {})
