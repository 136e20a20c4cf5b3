"""Cutting logs by a sheet that lists when each exposure began and ended."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cirl.errors import CirlError
from cirl.recordings.cells.dates import DAY, read_stamps
from cirl.recordings.cells.names import pair, words_of
from cirl.recordings.cells.numerals import numbers_in
from cirl.recordings.cells.vocabulary import kind_of, time_unit_in
from cirl.recordings.columns.file_metadata import rows_by_file, whole_paths
from cirl.recordings.columns.logs import Logs
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some
from cirl.recordings.segmentation.cutting import Pieces
from cirl.recordings.settings import SECONDS, ReadingSettings
from cirl.recordings.sheets import read_sheet
from cirl.recordings.time.clock import Clock
from cirl.recordings.time.resampling import Series

_PARTS = {
    "start": "start|started|begin|from|onset|on|t 0",
    "end": "end|ended|stop|to|until|off",
    "duration": "duration|length|dt",
}


@dataclass(frozen=True)
class Exposures:
    name: str
    sheet: dict[str, list[str]]
    times: dict[str, str]
    """The columns that give `start`, and `end` or `duration`."""

    @classmethod
    def read(cls, name: str, logs: Logs) -> "Exposures":
        """Also makes the sheet's other columns known to the logs, so that they can be label, group or confounder."""
        sheet = read_sheet(name)
        times = {
            part: column
            for part, words in _PARTS.items()
            for column in reversed(sheet)
            if re.search(rf"\b({words})\b", words_of(column))
        }
        if "start" not in times:
            times["start"] = next((one for one in sheet if kind_of(one) == "time" and one not in times.values()), "")
        if not times["start"]:
            raise CirlError(f"{name}: has no column called start. Its columns are {some(sheet)}.")
        for column in sheet.keys() - times.values():
            logs.add_metadata(column, [""] * len(logs.sources))
        return cls(name, sheet, times)

    def cut(
        self, logs: Logs, clock: Clock, series: Series, baseline: int, settings: ReadingSettings, notes: Notes
    ) -> Pieces:
        """Each exposure, with `baseline` steps before its start."""
        count = len(self.sheet[self.times["start"]])
        naming = {column: cells for column, cells in self.sheet.items() if re.search("file|log|path", words_of(column))}
        listed = rows_by_file(naming, whole_paths(logs))[1] if naming else [list(range(count))] * len(logs.sources)
        parts = {part: self._times(column, clock, settings, notes) for part, column in self.times.items()}
        if not naming and len(series.starts) > 1 and not (clock.dated and not np.isnan(parts["start"][1]).all()):
            raise CirlError(f"{self.name}: there are several logs. Add a column 'file' that names each exposure's log.")

        found: list[tuple[int, int, int, int]] = []
        for start, stop in zip(series.starts, series.stops, strict=True):
            rows = np.array(listed[logs.owner[series.rows[start]]], int)
            position, seconds = series.position[start:stop], series.seconds[start:stop]
            seconds = position * (series.step or 1) if np.isnan(seconds[0]) else seconds
            begins = _on_the_clock(parts["start"], seconds, clock.dated)[rows]
            later = np.r_[np.sort(begins), np.inf]
            ends = np.nan_to_num(later[np.searchsorted(later, begins, "right").clip(max=len(rows))], nan=np.inf)
            if "end" in parts:
                ends = _on_the_clock(parts["end"], seconds, clock.dated)[rows]
            elif "duration" in parts:
                ends = begins + np.fmin(parts["duration"][0], parts["duration"][2])[rows]
            onsets, stops = (np.searchsorted(seconds, times - 1e-4) for times in (begins, ends))
            for row, onset, end in zip(rows[ends > begins], onsets[ends > begins], stops[ends > begins], strict=True):
                if onset < end and position[onset] >= baseline - 0.5:
                    first = max(np.searchsorted(position, position[onset] - baseline, "right") - 1, 0)
                    found.append((start + first, start + end, start + onset, row))
        if not found:
            raise CirlError(f"{self.name}: no exposure and its ambient phase lie within {logs.place}. Check the times.")
        firsts, stops, onsets, used = np.array(sorted(found)).T
        outside = [f"{self.name} row {row + 1}" for row in sorted(set(range(count)) - set(used))]
        text = "Exposures that do not lie within a log, ambient phase included, were left out"
        notes.add("exposure-outside", text, outside, "row")
        known = pair([column for column in self.sheet if column not in self.times.values()], logs.metadata)
        return Pieces(
            firsts, stops, onsets, {name: [self.sheet[column][row] for row in used] for column, name in known.items()}
        )

    def _times(self, column: str, clock: Clock, settings: ReadingSettings, notes: Notes) -> np.ndarray:
        """Each cell as plain seconds, as seconds since 1970, and as a time of day: NaN for what it is not."""
        cells = self.sheet[column]
        numbers = numbers_in(cells, column, self.name, settings.decimal, notes)
        plain = numbers.numbers * SECONDS.get(numbers.unit or time_unit_in(column) or "", clock.unit)
        dates = [self.sheet[name] for name in self.sheet if kind_of(name) == "date" and name not in self.times.values()]
        stamps = read_stamps(pa.array([" ".join(parts) for parts in zip(*dates[:1], cells, strict=True)]))
        # Of the two orders of day and month, the one that falls on the logs' days.
        days = max(stamps.days, key=lambda days: np.isin(days, clock.days).sum())
        return np.stack(
            [plain, np.where(np.isnan(plain), days * DAY + stamps.clock - stamps.zone, np.nan), stamps.clock]
        )


def _on_the_clock(times: np.ndarray, seconds: np.ndarray, dated: bool) -> np.ndarray:
    plain, stamped, of_day = times
    if dated:
        plain = np.where(plain < 1e8, plain + seconds[0], plain)  # since the log began
    # A time of day means its first occurrence, counted from an hour before the log began.
    of_day = seconds[0] - 3600 + (of_day - seconds[0] + 3600) % DAY
    return np.where(np.isnan(plain), np.where(np.isnan(stamped) | (not dated), of_day, stamped), plain)
