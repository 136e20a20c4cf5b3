"""What every format is read into."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa


@dataclass
class Source:
    """One file, or one sheet or record of it."""

    name: str
    file: Path
    metadata: dict[str, str] = field(default_factory=dict)
    """Values that hold for all its rows."""
    remarks: list[tuple[int, str]] = field(default_factory=list)
    """Its lines that are not data, by line number."""
    cut_off: bool = False
    rows: int = 0
    """Its data rows, including any that an instrument's adapter sets aside."""
    began: float | None = None
    """When its clock started, in seconds since 1970, where a banner says so."""
    fingerprint: str | None = None
    """A digest of its values and its name in the manifest, if a row there describes it."""


@dataclass(frozen=True)
class Column:
    cells: pa.Array
    """As written: `007` may be a label."""
    numbers: np.ndarray
    """NaN where a cell holds no number."""
    worded: np.ndarray
    """The cells that hold text, and neither a number nor a sign for a missing one."""
    unit: str = ""
    """The unit of `numbers`, where the cells give one."""

    @classmethod
    def of_numbers(cls, values: np.ndarray) -> "Column":
        return cls.of_arrow(pa.array(values, from_pandas=True))

    @classmethod
    def of_arrow(cls, cells: pa.Array) -> "Column":
        numbers = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return cls(cells, numbers, np.zeros(len(cells), bool))

    @classmethod
    def of_texts(cls, cells: pa.Array) -> "Column":
        """Names, even where they look like numbers."""
        return cls(cells, np.full(len(cells), np.nan), np.ones(len(cells), bool))

    @classmethod
    def of_names(cls, numbers: np.ndarray, names: dict[float, str]) -> "Column":
        """Each number's name, or else the number itself."""
        values, codes = np.unique(numbers, return_inverse=True)
        texts = [names.get(value, f"{value:g}") for value in values.tolist()]
        return cls.of_texts(pa.array(texts, pa.string()).take(codes))

    @cached_property
    def is_numeric(self) -> bool:
        return not self.worded.any() or self.worded.sum() < np.count_nonzero(~np.isnan(self.numbers))

    def words(self) -> tuple[np.ndarray, pa.Array]:
        """Each cell's position among the distinct texts, and those texts."""
        coded = self.cells.dictionary_encode(null_encoding="encode")
        return coded.indices.to_numpy(), coded.dictionary.cast(pa.string()).fill_null("")

    def take(self, rows: np.ndarray) -> "Column":
        return Column(self.cells.take(rows), self.numbers[rows], self.worded[rows])

    def keep(self, rows: np.ndarray, mask: pa.Array) -> "Column":
        return Column(self.cells.filter(mask), self.numbers[rows], self.worded[rows], self.unit)


@dataclass(frozen=True)
class Table:
    """The rows of one or more sources with the same columns, end to end. Many tiny files then cost one pass."""

    columns: dict[str, Column]
    sources: list[Source]
    owner: np.ndarray
    """Each row's source."""
    lines: np.ndarray
    """Each row's line number in its source."""
    headed: bool = True
    separator: str | None = None
    implied: dict[str, Any] = field(default_factory=dict)
    """The settings that an instrument's format stands for."""
    heater_profiles: dict[str, list[list[float]]] | None = None
    """For Bosch's own files, each profile's steps as a temperature and a share of the time."""
    readings: pd.DataFrame | None = None
    """For Home Assistant's files, the changes of state from which the rows were made."""
    scan_starts: np.ndarray | None = None
    """Once the rows are sorted into heater scans, those that begin one."""

    def __len__(self) -> int:
        return len(self.owner)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.owner, minlength=len(self.sources))

    def keep(self, rows: np.ndarray) -> "Table":
        """The rows under this mask, and the sources that still have any."""
        if rows.all() and self.sizes.all():
            return self
        left, mask = np.bincount(self.owner[rows], minlength=len(self.sources)) > 0, pa.array(rows)
        return replace(
            self,
            columns={name: column.keep(rows, mask) for name, column in self.columns.items()},
            sources=[source for source, kept in zip(self.sources, left, strict=True) if kept],
            owner=(np.cumsum(left) - 1)[self.owner[rows]],
            lines=self.lines[rows],
        )

    def renamed(self, names: Sequence[str]) -> "Table":
        return replace(self, columns=dict(zip(names, self.columns.values(), strict=True)))

    def places(self, rows: np.ndarray) -> list[str]:
        """For a message: each source with rows under this mask, and the line of the first."""
        found = np.flatnonzero(rows)
        firsts = found[np.unique(self.owner[found], return_index=True)[1]]
        return [f"{self.sources[self.owner[row]].name} line {self.lines[row]}" for row in firsts]


def unnamed(position: int) -> str:
    return f"column {position + 1}"


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`arange(start, start + count)` for each pair, end to end."""
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)


def over(reduction: np.ufunc, values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """A reduction of each `values[start:stop]`. None of them may be empty."""
    return reduction.reduceat(np.append(values, values[-1:]), np.column_stack([starts, stops]).ravel())[::2]
