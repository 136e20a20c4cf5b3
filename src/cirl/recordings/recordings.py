"""The result of reading: what every later stage works from."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any

import numpy as np
import pandas as pd

_FIXED = ("recording", "source", "duplicate", "label", "group", "start")
_CIRCUMSTANCES = {"date"} | {
    f"unused: {reason}"
    for reason in (
        "detail", "covariate", "outcome", "text", "status", "date", "setting or reference value", "pressure",
        "altitude", "battery", "humidity", "second humidity", "temperature",
    )
}  # fmt: skip


def counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'s' * (count != 1)}"


def some(names: Iterable[object], most: int = 12) -> str:
    """A list short enough for a message."""
    names = list(names)
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


def column_for(name: str) -> str:
    """The column of `Recordings.about` that holds a column of the files."""
    return f"{name} (2)" if name in _FIXED else name


def columns_for(role: str, names: list[str]) -> list[str]:
    """The columns of `Recordings.about` that hold these labels or groups."""
    return [role] if len(names) == 1 else list(map(column_for, names))


@dataclass(frozen=True)
class DataProblem:
    """Something wrong with the files, and what was done about it.

    Attributes
    ----------
    code : str
        The kind of problem, such as `duplicate` or `ambiguous`.
    message : str
        A sentence for the user.
    where : tuple of str
        The files, lines or recordings that have it.

    Examples
    --------
    >>> print(DataProblem("gap", "Gaps stay missing.", ("tea/1.csv",)))
    Gaps stay missing. In: tea/1.csv.
    """

    code: str
    message: str
    where: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.message} In: {some(self.where, 3)}." if self.where else self.message


@dataclass(frozen=True, repr=False)
class Recordings:
    """Recordings on one time grid, with everything known about each.

    `cirl.read` returns them. Indexing by a position, a slice, a mask, names or a list of those gives `Recordings`.

    Attributes
    ----------
    X : list of ndarray of shape (channels, steps)
        Raw sensor values, an array a recording. NaN marks a value that is missing.
    channels : tuple of str
        The sensors' names.
    about : DataFrame
        A row a recording. Always there: `recording` (a unique name that holds the file's name), `source` (the log
        that it was cut from, else its file) and `duplicate` (equal for copies). Where known: `label`, `group` and
        `start` (seconds, comparable within a source, and across sources when `dated`). `metadata` follows them.
    confounders : DataFrame
        A row a recording and a column a confounder, humidity first. A cell is a trace, a number or a category.
    baseline : int or None
        Leading steps of ambient air.
    step_seconds : float or None
        The time between steps.
    dated : bool
        Whether `start` counts from 1970.
    reading : dict
        JSON-ready settings with which `read` reads new files in just the same way. A model stores them.
    problems : tuple of DataProblem
        What was wrong with the files.
    roles : dict
        What each column was taken for.
    rows : int
        Data rows in all the files.

    Examples
    --------
    >>> from cirl.recordings import read_text
    >>> recordings = read_text("trial,label,MQ2\\n" + "1,tea,30\\n1,tea,35\\n" * 2 + "2,rum,31\\n2,rum,52\\n" * 2)
    >>> recordings
    <Recordings: 2 of 4 steps, 1 sensor, 2 classes>
    >>> recordings[recordings.y == "rum"].X
    [array([[31., 52., 31., 52.]])]
    """

    X: list[np.ndarray]
    channels: tuple[str, ...]
    about: pd.DataFrame
    confounders: pd.DataFrame
    baseline: int | None = None
    step_seconds: float | None = None
    dated: bool = False
    reading: dict[str, Any] = field(default_factory=dict)
    problems: tuple[DataProblem, ...] = ()
    roles: dict[str, str] = field(default_factory=dict)
    rows: int = 0

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: Any) -> "Recordings":
        if isinstance(rows, slice):
            return self.take(np.arange(len(self))[rows])
        rows = np.atleast_1d(np.asarray(rows))
        if rows.dtype.kind in "OU":
            names, rows = rows, pd.Index(self.about["recording"]).get_indexer_for(rows)
            if (rows < 0).any():
                raise KeyError(f"No recording is called {str(names[rows.argmin()])!r}.")
        return self.take(rows if len(rows) else np.zeros(0, int))

    def __repr__(self) -> str:
        lengths = sorted({x.shape[1] for x in self.X}) or [0]
        steps = f"{lengths[0]:,} to " * (len(lengths) > 1) + counted(lengths[-1], "step")
        parts = [f"{len(self):,} of {steps}", counted(len(self.channels), "sensor")]
        if self.y is not None and self.y.dtype.kind != "f":
            parts.append(f"{(count := self.about['label'].nunique()):,} class{'es' * (count != 1)}")
        elif self.y is not None:
            parts.append(f"quantity {some(self.label_names, 3)}")
        parts += [counted(self.about["group"].nunique(), "group")] if "group" in self.about else []
        parts += [f"confounders {some(self.confounders, 3)}"] if self.confounders.shape[1] else []
        parts += [counted(len(self.problems), "problem")] if self.problems else []
        return f"<Recordings: {', '.join(parts)}>"

    def _repr_html_(self) -> str:
        lines = [f"Sensors: {some(self.channels)}", *(f"{one.code}: {one}" for one in self.problems[:12])]
        items = "".join(f"<li>{escape(line)}</li>" for line in lines)
        table = self.about.drop(columns=["source", "duplicate"], errors="ignore").to_html(max_rows=10, max_cols=12)
        return f"<div><b>{escape(repr(self)[1:-1])}</b><ul>{items}</ul>{table}</div>"

    @property
    def y(self) -> np.ndarray | None:
        """The labels, of shape (recordings,), or (recordings, quantities) for several."""
        if "label" not in self.about:
            return None
        return self.about[columns_for("label", self.label_names) if len(self.label_names) > 1 else "label"].to_numpy()

    @property
    def label_names(self) -> list[str]:
        """The columns that the labels came from."""
        return self._named("label")

    @property
    def groups(self) -> np.ndarray | None:
        """Each recording's group. Of several group columns, it is the first."""
        return self.about["group"].to_numpy() if "group" in self.about else None

    @property
    def group_columns(self) -> pd.DataFrame:
        """A column for each grouping, such as subject and day."""
        names = self._named("group")
        return self.about[columns_for("group", names)].set_axis(names, axis=1)

    @property
    def confounder(self) -> pd.DataFrame | None:
        """The confounders as the estimators take them."""
        return self.confounders if self.confounders.shape[1] else None

    @property
    def profiles(self) -> np.ndarray | None:
        """Each recording's heater profile, where the recordings are heater scans."""
        return self.about["heater"].to_numpy() if "scans" in self.reading.get("learned", {}) else None

    @property
    def metadata(self) -> pd.DataFrame:
        """The other columns of the files, their paths and the manifest: a number's mean, or the commonest text."""
        return self.about.drop(columns=list(_FIXED), errors="ignore")

    @property
    def covariates(self) -> pd.DataFrame:
        """The metadata that describe a recording's circumstances, and neither its sensors' values nor its label."""
        roles = {column_for(name): role for name, role in self.roles.items()}
        return self.metadata[[name for name in self.metadata if roles.get(name, "unused: detail") in _CIRCUMSTANCES]]

    def _named(self, role: str) -> list[str]:
        names = self.reading.get(role, role)
        names = [names] if isinstance(names, str) else names
        several = len(names) > 1 and set(columns_for(role, names)) <= set(self.about)
        return [] if role not in self.about else [role] if names == ["none"] else names if several else names[:1]

    def take(self, rows: np.ndarray) -> "Recordings":
        """The recordings at these positions, or under this mask."""
        rows = np.arange(len(self))[rows]
        return replace(
            self,
            X=[self.X[row] for row in rows],
            about=self.about.iloc[rows].reset_index(drop=True),
            confounders=self.confounders.iloc[rows].reset_index(drop=True),
        )
