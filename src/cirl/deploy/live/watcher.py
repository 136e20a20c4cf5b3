"""Lines in, answers out, in constant memory."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from cirl.deploy.live.answers import plain_answer
from cirl.deploy.live.buffer import Row, RowBuffer, Segment, table_from
from cirl.deploy.live.meters import MeterHistory
from cirl.deploy.live.rows import RowParser
from cirl.deploy.live.scans import ScanWatcher
from cirl.deploy.live.segmentation import LEAST_SHARE, Segmenter
from cirl.errors import CirlError
from cirl.model.inference.predictor import Predictor
from cirl.recordings.formats.text.decoding import cleaned
from cirl.recordings.formats.text.dialect import CELL
from cirl.recordings.formats.text.header import Header
from cirl.recordings.segmentation.cutting import holds_marker
from cirl.recordings.settings import ReadingSettings
from cirl.workflow import answer
from cirl.workflow.drift import DriftAlarm

_CONTEXT_ROWS = 12  # the reader judges a row by its neighbours
_MOST_ROWS_A_STEP = 1000


class Watcher:
    """Answer for a stream of lines as `cirl predict` does for a file.

    Parameters
    ----------
    model : CIRLClassifier or CIRLRegressor
        A fitted model.
    name : str, default="input"
        The stream's name in messages and in the names of its recordings.
    tell : callable, default=print
        Called with a sentence whenever rows are left out, and when the sensors have drifted.
    **settings
        Data options, as in `cirl.read`. They override those that the model remembers. For heater scans,
        `together=True` gives one answer for each round of the board's sensors.

    Attributes
    ----------
    lines, rows, junk, answers : int
        How many lines have come, how many were rows and how many were not, and how many answers were given.
    state : str
        What the watcher is waiting for.

    Examples
    --------
    >>> import numpy as np
    >>> from cirl import CIRLClassifier
    >>> y = np.arange(40) % 2
    >>> X = np.random.default_rng(0).normal(100 + 20 * y[:, None, None], 1, (40, 2, 3))
    >>> watcher = Watcher(CIRLClassifier(random_state=0).fit(X, np.array(["air", "tea"])[y]))
    >>> watcher.feed(["120.4,119.2", "119.5,120.6"])
    []
    >>> [answer["prediction"] for answer in watcher.feed(["120.9,120.1"])]
    ['tea']
    """

    def __new__(cls, model: Predictor, *arguments: Any, **options: Any) -> Any:
        if "scans" in model.reading_.get("learned", {}) or options.get("together"):
            return ScanWatcher(model, *arguments, **options)
        return super().__new__(cls)

    def __init__(
        self, model: Predictor, name: str = "input", tell: Callable[[str], None] = print, **settings: Any
    ) -> None:
        self._model, self._name, self._tell = model, name, tell
        self._settings = ReadingSettings.of(model.reading_ | settings)
        if self._settings.sensor_rows:
            raise CirlError(
                f"{name}: a stream has a row a step, but the model's files had a row a sensor. Add --no-sensor-rows."
            )
        self._parser = RowParser(self._settings, len(model.channels_))
        self._segmenter = Segmenter(model.pipeline_, self._settings, tell)
        self._meters = MeterHistory(model.pipeline_)
        self._drift = DriftAlarm(model)
        self._head: Header | None = None
        self._rows: list[Row] = []
        self._marked = self._restarted = False
        self._rows_at_header = 0
        self.lines = self.rows = self.junk = self.answers = 0

    @property
    def state(self) -> str:
        return self._segmenter.state

    def feed(self, lines: Iterable[str]) -> list[dict[str, Any]]:
        """Take more lines, and return the row of `assess` for each recording that they complete.

        Each is a dictionary that also holds the recording's name, and the line on which it ends.
        """
        answers, before = [], self.rows
        for line in lines:
            self.lines += 1
            found = self._parser.read(line := cleaned(line).rstrip("\n"))
            if self._parser.head != self._head:
                answers += self._answer_complete() + self.end(broken=True)
                self._head = self._parser.head
            if isinstance(found, Header):
                self._note_header()
            elif found:
                self._rows.append(Row(self.lines, CELL.join(found), self._marked, self._restarted))
                self.rows, self._marked, self._restarted = self.rows + 1, False, False
            elif self._is_marker(line):
                self._marked = True
            elif line.strip(" \t,;|"):
                self._pass_over(self.lines)
        return answers + (self._answer_complete() if self.rows > before else [])

    def end(self, broken: bool = False) -> list[dict[str, Any]]:
        """Return the last answers. A `broken` stream's unfinished recording gets none. Later lines start afresh."""
        answers = self._answer_complete(ended=True, broken=broken)
        self._rows, self._segmenter = [], Segmenter(self._model.pipeline_, self._settings, self._tell)
        return answers

    def _answer_complete(self, ended: bool = False, broken: bool = False) -> list[dict[str, Any]]:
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
        if not self._settings.channels and len(table.columns) == len(self._model.channels_):
            # A model fitted to bare arrays needs every column, even one too quiet to pass for a sensor.
            self._settings = self._settings.model_copy(update={"channels": list(table.columns)})
        buffer = RowBuffer(table, accepted, self._settings, ended)
        if len(found := buffer.roles.channels) != len(self._model.channels_):
            if len(accepted) < _CONTEXT_ROWS and not ended:
                return []
            raise CirlError(
                f"{self._name}: has the channels {', '.join(found)}, but the model needs "
                f"{', '.join(self._model.channels_)}. Choose them with --channels."
            )
        segments = self._segmenter.segments(buffer, broken)
        done = sum(row.line < self._segmenter.needed_from for row in accepted)
        self._rows = accepted[max(0, done - _CONTEXT_ROWS) :]
        if len(self._rows) > _MOST_ROWS_A_STEP * (self._model.pipeline_.steps + 10) and not ended:
            self._tell(f"{len(self._rows):,} rows made no recording, and were left out. Check the time's unit.")
            self._rows, self._segmenter = [], Segmenter(self._model.pipeline_, self._settings, self._tell)
        return [
            row for held, some in groupby(segments, lambda each: each.buffer) for row in self._answer(held, list(some))
        ]

    def _answer(self, buffer: RowBuffer, segments: list[Segment]) -> list[dict[str, Any]]:
        names = [f"{self._name}#{self.answers + number + 1}" for number in range(len(segments))]
        recordings, lines = buffer.recordings(segments, names, self._name)
        self.answers += len(segments)
        if not self._settings.channels:  # a model fitted to bare arrays: keep to the first reading
            self._settings = self._settings.model_copy(update={"channels": list(recordings.channels)})
        table = answer(self._model, self._meters.without_stuck(recordings))
        if warning := self._drift.update(recordings, table["status"]):
            self._tell(warning)
        return [plain_answer(row) for row in table.assign(line=lines).to_dict("records")]

    def _note_header(self) -> None:
        """Where a file is a recording, a header that follows most of one starts the next. Otherwise it is ignored."""
        by_file = not self._settings.window and self._settings.phase in (None, "none")
        self._restarted |= by_file and self.rows - self._rows_at_header >= LEAST_SHARE * self._model.pipeline_.steps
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
        widths = " or ".join(map(str, sorted(self._parser.widths))) or f"at least {len(self._model.channels_)}"
        return (
            f"Without a header that names the model's channels, a row needs {widths} cells. "
            "Name other columns with --columns, and check --baud and --encoding."
        )
