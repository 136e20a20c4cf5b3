"""Live answers for heater scans."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from cirl.deploy.live.answers import plain_answer
from cirl.errors import CirlError, CirlWarning
from cirl.recordings import Recordings, read_text
from cirl.recordings.formats.text.decoding import cleaned
from cirl.recordings.formats.text.dialect import line_kind
from cirl.recordings.scans.columns import names_a_step
from cirl.workflow import answer
from cirl.workflow.drift import DriftAlarm
from cirl.workflow.profiles import board_sensors, is_whole_round, together

# The slowest of eight sensors needs about 300 rows for a scan, and a log may spend five lines on a row.
_KEPT_LINES = 1500
_BLOCK = re.compile(r'"dataBlock"\s*:\s*\[')
_ROW = re.compile(r"\[[^\[\]]*\]")


class ScanWatcher:
    """A `Watcher` for a model of heater scans. It reads the latest lines as a file, and answers for the new scans.

    The lines may be a table with a heater step, or a `.bmerawdata` file as the board writes it.
    """

    def __init__(
        self,
        model: Any,
        name: str = "input",
        tell: Callable[[str], None] = print,
        together: bool = False,
        **settings: Any,
    ) -> None:
        self._model, self._name, self._tell, self._together = model, name, tell, together
        self._settings, self._sensors = model.reading_ | settings, board_sensors(model.reading_)
        self._drift = DriftAlarm(model)
        self.lines = self.rows = self.junk = self.answers = 0
        self.state, self.expectation = "Waiting for a whole scan", "A row needs a heater step."
        self._header, self._round, self._warned = "", list[dict[str, Any]](), set[str]()
        self._start_afresh()

    def feed(self, lines: Iterable[str]) -> list[dict[str, Any]]:
        """Take more lines, and return a row for each scan, or each round of the board, that they complete."""
        answers, before = [], self.rows
        for line in lines:
            self.lines += 1
            answers += self._take(cleaned(line).rstrip("\n"))
        return answers + (self._answer_new() if self.rows > before else [])

    def end(self, broken: bool = False) -> list[dict[str, Any]]:
        """Return the last answers. Later lines start afresh."""
        answers = self._answer_new() + self._close_round()
        self._header = self._header if self._json is None else ""
        self._start_afresh()
        if not (broken or self.answers) and self.rows:
            raise CirlError(self.expectation)
        return answers

    def _start_afresh(self) -> None:
        self._held: list[str] = []
        self._answered: Counter[str] = Counter()
        self._json: str | None = None
        """JSON that is not yet a whole header or row. None where the stream is a table."""

    def _take(self, line: str) -> list[dict[str, Any]]:
        answers = []
        if re.search(r'"(configHeader|configBody|rawDataHeader|rawDataBody)"', line) and not self._in_json_header:
            answers = self._answer_new()
            self._start_afresh()
            self._header, self._json = "", "" if line.lstrip().startswith("{") else "{"
        if self._json is not None:
            self._json += f"{line}\n"
            if not self._header and (block := _BLOCK.search(self._json)):
                self._header, self._json = self._json[: block.end()], self._json[block.end() :]
            if self._header:
                rows = list(_ROW.finditer(self._json))
                self._held += [row[0].replace("\n", "") + "," for row in rows]
                self.rows, self._json = self.rows + len(rows), self._json[rows[-1].end() if rows else -1000 :]
        elif line_kind(line)[1] < 3 and names_a_step(line) and not re.search(r"(?i)(step|index)\W+\d", line):
            answers = self._answer_new()
            self._start_afresh()
            self._header = line
        elif line_kind(line)[1]:
            self._held.append(line)
            self.rows += 1
        else:
            self.junk += bool(line.strip())
        return answers

    @property
    def _in_json_header(self) -> bool:
        return self._json is not None and not self._header and len(self._json) < 2**20

    def _read(self) -> Recordings | None:
        text = "\n".join([self._header, *self._held, "" if self._json is None else "]}}"])
        try:
            return read_text(text, self._name, predicting=True, **self._settings) if self._held else None
        except CirlError as error:  # as a rule, the first scan is not yet whole
            self.expectation = str(error)
            if len(self._held) > _KEPT_LINES / 5:
                self._warn(str(error))
            return None

    def _answer_new(self) -> list[dict[str, Any]]:
        rows, scans = [], self._read()
        if scans is not None:
            sensors = scans.about["sensor"]
            new = (sensors.groupby(sensors).cumcount() >= sensors.map(self._answered)).to_numpy()
            self._answered = Counter(sensors)
            rows = self._rows_for(scans.take(new)) if new.any() else []
        if len(self._held) > 2 * _KEPT_LINES:
            self._held = self._held[-_KEPT_LINES:]
            self._answered = Counter(() if (scans := self._read()) is None else scans.about["sensor"])
        if not self._together:
            return [self._numbered(row) for row in rows]
        answers = []
        for row in rows:
            self._round.append(row)
            if is_whole_round(Counter(each["sensor"] for each in self._round), self._sensors):
                answers += self._close_round()
        return answers

    def _rows_for(self, scans: Recordings) -> list[dict[str, Any]]:
        try:
            with warnings.catch_warnings(action="ignore", category=CirlWarning):
                table = answer(self._model, scans)
        except CirlError as error:  # these few scans are all of a profile that the model lacks
            self.expectation = str(error)
            self._warn(str(error))
            return []
        if warning := self._drift.update(scans, table["status"]):
            self._tell(warning)
        known = [
            name for name in table if name not in (*scans.about, "time") or name in ("recording", "sensor", "heater")
        ]
        return [{str(name): value for name, value in row.items()} for row in table[known].to_dict("records")]

    def _close_round(self) -> list[dict[str, Any]]:
        rows, self._round = self._round, []
        if not rows:
            return []
        return [self._numbered(together(pd.DataFrame(rows), np.zeros(len(rows), int)).iloc[0].to_dict())]

    def _numbered(self, row: dict[Any, Any]) -> dict[str, Any]:
        self.answers += 1
        return plain_answer(row | {"recording": f"{self._name}#{self.answers}", "line": self.lines})

    def _warn(self, sentence: str) -> None:
        if sentence not in self._warned:
            self._warned.add(sentence)
            self._tell(sentence)
