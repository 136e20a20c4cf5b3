"""What is known of each recording: its name, label and group."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cirl.errors import CirlError
from cirl.recordings.cells.names import distinct
from cirl.recordings.cells.numerals import numbers_in
from cirl.recordings.columns.logs import Logs, same_word
from cirl.recordings.columns.roles import CALENDAR, Roles
from cirl.recordings.columns.values import valid_values
from cirl.recordings.notes import Notes
from cirl.recordings.segmentation.cutting import Pieces, row_codes
from cirl.recordings.segmentation.grid import Grid
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import over
from cirl.recordings.time.clock import Clock
from cirl.recordings.time.resampling import Series


@dataclass(frozen=True)
class Annotator:
    """Reduces a column to one value for each recording of a grid."""

    logs: Logs
    clock: Clock
    series: Series
    pieces: Pieces
    settings: ReadingSettings
    notes: Notes
    predicting: bool

    def files(self, grid: Grid, chosen: np.ndarray) -> list[str]:
        return [self.series.names[at] for at in np.unique(self.series.holding(grid.first[chosen]))]

    def words(self, name: str, grid: Grid) -> list[str | None]:
        """The text that most of each recording's rows hold."""
        if name in self.pieces.metadata:
            spelt: dict[str, str] = {}
            texts = [spelt.setdefault(same_word(text), text) for text in self.pieces.metadata[name]]
            return [texts[piece] or None for piece in grid.piece]
        if name in CALENDAR and name not in self.logs.all_names:
            days = self.clock.days[self.series.rows[grid.first]]
            if np.isnan(days).all() and not self.predicting:
                raise CirlError(
                    f"{self.logs.place}: has no dates to take the {name} from. Give it with --path or --manifest."
                )
            dates = np.datetime_as_string(np.nan_to_num(days).astype("datetime64[D]"), "D" if name == "day" else "M")
            return np.where(np.isnan(days), np.array(None), dates).tolist()
        codes, values = row_codes(self.logs, self.series, name)
        chosen = over(np.maximum, codes, grid.first, grid.stop)
        for at in np.flatnonzero(chosen != over(np.minimum, codes, grid.first, grid.stop)):
            found, counts = np.unique(codes[grid.first[at] : grid.stop[at]], return_counts=True)
            # A long recovery may repeat the ambient phase's value, which must not outvote the exposure's.
            idle = codes[grid.first[at] - 1] if self.pieces.onset[grid.piece[at]] == grid.first[at] else -1
            counts = np.where((found == idle) & (codes[grid.first[at]] != idle), 0.5, counts)
            chosen[at] = found[(counts * (found >= 0)).argmax()]
        return np.array([*values, None], object)[chosen].tolist()

    def means(self, name: str, grid: Grid) -> np.ndarray:
        """The mean of each recording's valid values."""
        if name in self.pieces.metadata:
            texts, sheet = self.pieces.metadata[name], str(self.settings.exposures)
            return numbers_in(texts, sheet, self.settings.decimal, self.notes)[grid.piece]
        values = valid_values(self.logs, name, self.settings, self.notes)[self.series.rows]
        lowest = over(np.fmin, values, grid.first, grid.stop)
        counts = over(np.add, ~np.isnan(values), grid.first, grid.stop)
        means = over(np.add, np.nan_to_num(values), grid.first, grid.stop) / np.maximum(counts, 1)
        return np.where(over(np.fmax, values, grid.first, grid.stop) > lowest, means, lowest)  # a constant stays exact

    def table(self, roles: Roles, grid: Grid) -> pd.DataFrame:
        """The columns of `Recordings.about`, but for `duplicate`. A label or group that is not known is null."""
        owner = self.series.holding(grid.first)
        counts = np.bincount(owner, minlength=len(self.series.names))
        numbers = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner] + 1
        logs = np.array(distinct(self.series.names), object)
        names = [
            f"{log}#{number}" if count > 1 else log
            for log, number, count in zip(logs[owner], numbers.tolist(), counts[owner].tolist(), strict=True)
        ]
        columns: dict[str, object] = {"recording": distinct(names), "source": logs[owner]}
        if roles.label and roles.regression:
            columns["label"] = self.means(roles.label, grid)
        elif roles.label:
            known = {same_word(label): label for label in self.settings.learned.get("labels", ())}
            labels = self.words(roles.label, grid)
            spelt = {label: known.get(same_word(label), label) for label in set(labels) if label}
            columns["label"] = pd.Series([label and spelt[label] for label in labels], dtype=object)
        if roles.group:
            columns["group"] = pd.Series(self.words(roles.group, grid), dtype=object)
        elif self.settings.window or (counts.max() > 1 and len(logs) > 1):
            columns["group"] = logs[owner]
        rows = grid.left[grid.starts]
        if self.clock.name or counts.max() > 1:
            seconds, by_step = self.series.seconds[rows], self.series.position[rows] * (self.series.step or 1)
            columns["start"] = np.where(np.isnan(seconds), by_step, seconds)
        return pd.DataFrame(columns)
