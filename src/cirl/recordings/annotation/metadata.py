"""What is known of each recording: its name, label, group and other columns."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cirl.errors import CirlError
from cirl.recordings.annotation.selection import renamed
from cirl.recordings.cells.names import distinct, find, key
from cirl.recordings.cells.numerals import numbers_in
from cirl.recordings.columns.logs import Logs, same_word
from cirl.recordings.columns.roles import CALENDAR, Roles, named_column
from cirl.recordings.columns.values import valid_values
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import column_for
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
        if name not in self.logs.names:
            words, sources = self.logs.words_by_source(name), self.logs.owner[self.series.rows[grid.first]]
            return np.array([*words.values, None], object)[words.codes[sources]].tolist()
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
            column = numbers_in(texts, name, sheet, self.settings.decimal, self.notes)
            return self.logs.in_one_unit(name, column)[grid.piece]
        values = valid_values(self.logs, name, self.settings, self.notes)[self.series.rows]
        lowest = over(np.fmin, values, grid.first, grid.stop)
        counts = over(np.add, ~np.isnan(values), grid.first, grid.stop)
        means = over(np.add, np.nan_to_num(values), grid.first, grid.stop) / np.maximum(counts, 1)
        return np.where(over(np.fmax, values, grid.first, grid.stop) > lowest, means, lowest)  # a constant stays exact

    def labels(self, name: str, grid: Grid, regression: bool) -> np.ndarray:
        """Each recording's label, renamed as asked and spelt as in training."""
        if regression and not self.settings.rename:
            return self.means(name, grid)
        written = self.words(name, grid)
        names = renamed(set(filter(None, written)), self.settings, self.logs.place, self.predicting)
        if regression:  # as in `--rename blank=0`
            means, texts = self.means(name, grid), [names.get(label or "", "") for label in written]
            new = self.logs.in_one_unit(name, numbers_in(texts, name, "--rename", "point", self.notes))
            return np.where(np.isnan(new), means, new)
        names = {label: names.get(label, label) for label in set(filter(None, written))}
        unchanged = [label for label, new in names.items() if label == new]
        known = [*sorted(names.values()), *unchanged, *self.settings.learned.get("labels", ())]
        spelt = {same_word(label): label for label in known}
        names = {label: spelt[same_word(new)] for label, new in names.items()}
        return np.array([label and names[label] for label in written], object)

    def spellings(
        self, roles: Roles, about: pd.DataFrame, grid: Grid, option: str, name: str
    ) -> list[list[str | None]]:
        """Each recording's value of a column that `--keep` or `--drop` names; for the label, also once renamed."""
        aliases = {"label": roles.label, "group": next(iter(roles.groups), None)}
        if key(name) in ("recording", "source") and not find(name, self.logs.all_names):
            return [about[key(name)].tolist()]
        lenient = self.predicting and getattr(self.settings, option) == self.settings.learned.get(option)
        column = aliases.get(key(name)) or named_column(self.logs, option, name, lenient)
        spellings = [self.words(column, grid)] if column else []
        if column and column == roles.label and not roles.regression:
            spellings.append(about["label"].tolist())
        return spellings

    def is_category(self, name: str, grid: Grid) -> bool:
        logs = self.logs
        if name in CALENDAR or logs.kinds.get(name) in ("detail", "date", "recording"):
            return True
        if name in logs.metadata:
            given = sum(word is not None for word in self.words(name, grid))
            return bool(np.count_nonzero(~np.isnan(self.means(name, grid))) <= 0.8 * given)
        return not logs.is_numeric(name) and bool(logs.words(name).values)

    def other_columns(self, roles: Roles, grid: Grid) -> dict[str, object]:
        """A value for each recording from every column that has no role. What is wrong with them harms nothing."""
        quiet, columns = replace(self, notes=Notes(guessing=True)), dict[str, object]()
        used = {self.clock.name, roles.phase, *roles.labels, *roles.groups, *roles.channels, *roles.confounders}
        for name in self.logs.all_names:
            if name in used or name in ("folder", "file") or roles.unused.get(name) in ("time", "empty"):
                continue
            if quiet.is_category(name, grid):
                columns[name] = pd.Series(quiet.words(name, grid), dtype=object)
            else:
                columns[name] = quiet.means(name, grid)
        return columns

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
        labels = {name: self.labels(name, grid, roles.regression) for name in roles.labels}
        groups = {name: pd.Series(self.words(name, grid), dtype=object) for name in roles.groups}
        if roles.label:
            columns["label"] = pd.Series(labels[roles.label], dtype=labels[roles.label].dtype)
        if groups:
            columns["group"] = groups[roles.groups[0]]
        elif self.settings.window or self.logs.main.scan_starts is not None or (counts.max() > 1 and len(logs) > 1):
            columns["group"] = logs[owner]
        rows = grid.left[grid.starts]
        if self.clock.name or counts.max() > 1:
            seconds, by_step = self.series.seconds[rows], self.series.position[rows] * (self.series.step or 1)
            columns["start"] = np.where(np.isnan(seconds), by_step, seconds)
        others = (labels if len(labels) > 1 else {}) | (groups if len(groups) > 1 else {})
        others |= self.other_columns(roles, grid)
        return pd.DataFrame(columns | {column_for(name): values for name, values in others.items()})
