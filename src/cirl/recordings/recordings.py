"""The result of reading: what every later stage works from."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd


def some(names: Iterable[object], most: int = 12) -> str:
    """A list short enough for a message."""
    names = list(names)
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


@dataclass(frozen=True)
class DataProblem:
    """Something wrong with the files, and what was done about it."""

    code: str
    message: str
    where: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.message} In: {some(self.where, 3)}." if self.where else self.message


@dataclass(frozen=True)
class Recordings:
    """Recordings on one time grid, with everything known about each."""

    X: list[np.ndarray]
    """Raw sensor values, one `(channels, steps)` array a recording. NaN marks a value that is missing."""
    channels: tuple[str, ...]
    about: pd.DataFrame
    """A row a recording. Always there: `recording` (a unique name that holds the file's name), `source` (the log
    that it was cut from, else its file) and `duplicate` (equal for duplicates). Where known: `label`, `group` and
    `start` (seconds, comparable within a source, and across sources when `dated`)."""
    confounders: pd.DataFrame
    """A row a recording and a column a confounder, humidity first. A cell is a trace, a number or a category."""
    baseline: int | None = None
    """Leading steps of ambient air."""
    step_seconds: float | None = None
    dated: bool = False
    reading: dict[str, Any] = field(default_factory=dict)
    """JSON-ready settings with which `read` reads new files in just the same way. A model stores them."""
    problems: tuple[DataProblem, ...] = ()
    roles: dict[str, str] = field(default_factory=dict)
    """What each column was taken for."""
    rows: int = 0
    """Data rows in all the files."""

    def __len__(self) -> int:
        return len(self.X)

    @property
    def y(self) -> np.ndarray | None:
        return self.about["label"].to_numpy() if "label" in self.about else None

    @property
    def groups(self) -> np.ndarray | None:
        return self.about["group"].to_numpy() if "group" in self.about else None

    @property
    def confounder(self) -> pd.DataFrame | None:
        """The confounders as the estimators take them."""
        return self.confounders if self.confounders.shape[1] else None

    def take(self, rows: np.ndarray) -> "Recordings":
        """The recordings at these positions, or under this mask."""
        rows = np.arange(len(self))[rows]
        return replace(
            self,
            X=[self.X[row] for row in rows],
            about=self.about.iloc[rows].reset_index(drop=True),
            confounders=self.confounders.iloc[rows].reset_index(drop=True),
        )
