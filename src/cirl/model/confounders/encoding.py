"""Confounders in every accepted form, turned into a few numbers a recording."""

from collections.abc import Sized
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import numpy as np
import pandas as pd

from cirl.errors import CirlError
from cirl.model.core.arrays import inverse_or_zero, present_mean, split_missing

TRACE_WINDOWS = 16
TRACE_COMPONENTS = 3
MAX_CATEGORIES = 64
_SHORTEST_TRACE = 5  # a narrower (n, k) array holds k confounders, such as humidity and temperature
_CATEGORY_TYPES = (str, bytes, bool, np.bool_, date, np.datetime64, pd.Period)


def as_columns(confounder: Any) -> dict[str, list[Any]]:
    """Each confounder's cells by name. A cell is a trace, a number or a category."""
    if confounder is None:
        return {}
    if isinstance(confounder, pd.Series):
        confounder = confounder.to_frame("confounder" if confounder.name is None else confounder.name)
    if isinstance(confounder, pd.DataFrame):
        return {
            str(name): list(column.map(str, na_action="ignore") if column.dtype == "category" else column)
            for name, column in confounder.items()
        }
    if np.isscalar(confounder) or not len(confounder) or np.ndim(next(iter(confounder))) > 2:
        raise CirlError(
            "The confounder must be (n,) numbers or strings, (n, k), (n, steps), (n, k, steps) or a DataFrame."
        )
    cells = list(confounder)
    if np.ndim(cells[0]) == 2 or all(
        np.ndim(cell) == 1 and len(cell) == len(cells[0]) < _SHORTEST_TRACE for cell in cells
    ):
        return {f"confounder {k + 1}": [cell[k] for cell in cells] for k in range(len(cells[0]))}
    return {"confounder": cells}


def is_category(cells: list[Any]) -> bool:
    return any(issubclass(kind, _CATEGORY_TYPES) for kind in set(map(type, cells)))


def as_matrix(cells: list[Any], steps: int | None = None) -> np.ndarray:
    """Numbers or traces as (recordings, steps), with NaN where the meter gave nothing or was stuck."""
    matrix = as_measured(cells, steps)
    changes = (np.abs(np.diff(matrix)) > 0).sum(axis=1)
    if np.median(changes) >= 10:  # among meters this lively, one that never moves is stuck
        matrix[changes == 0] = np.nan
    return matrix


def check_count(name: str, cells: Sized, recordings: int) -> None:
    if len(cells) != recordings:
        raise CirlError(f"There are {recordings} recordings, but {name!r} has {len(cells)} values.")


def as_measured(cells: list[Any], steps: int | None) -> np.ndarray:
    with suppress(TypeError, ValueError):  # cells of one shape need no loop
        matrix = np.array(cells, float).reshape(len(cells), -1)[:, :steps]
        if matrix.size:
            return np.where(np.isinf(matrix), np.nan, matrix)
    try:
        rows = [np.atleast_1d(np.asarray(np.nan if cell is pd.NA else cell, float))[:steps] for cell in cells]
    except (TypeError, ValueError) as error:
        raise CirlError(f"A confounder's traces must be numbers ({error}). Give categories as a DataFrame.") from error
    matrix = np.full((len(rows), max(1, *map(len, rows))), np.nan)
    for target, row in zip(matrix, rows, strict=True):
        target[: len(row)] = row
    matrix[np.isinf(matrix)] = np.nan
    return matrix


@dataclass(frozen=True)
class _Categories:
    known: np.ndarray
    share: np.ndarray

    @classmethod
    def fit(cls, cells: list[Any]) -> Self:
        share = pd.Series([str(cell) for cell in cells if not pd.isna(cell)]).value_counts(normalize=True)
        return cls(share.index.to_numpy(str)[:MAX_CATEGORIES], share.to_numpy()[:MAX_CATEGORIES])

    def encode(self, cells: list[Any]) -> np.ndarray:
        encoded = (np.array([str(cell) for cell in cells])[:, None] == self.known) - self.share
        encoded[[pd.isna(cell) for cell in cells]] = np.nan
        return encoded


@dataclass(frozen=True)
class _Components:
    steps: int
    mean: np.ndarray
    directions: np.ndarray

    @classmethod
    def fit(cls, cells: list[Any], steps: int | None) -> Self:
        matrix = as_matrix(cells, steps)
        values, present = split_missing(_windows(matrix))
        mean = present_mean(values, present, 0)
        centred = _centred(_windows(matrix), mean)[present.any(axis=1)]
        variances, directions = np.linalg.eigh(centred.T @ centred / max(len(centred), 1))
        # One scale for all, so that a faint component stays faint and the ridge penalty can ignore it.
        scale = inverse_or_zero(np.sqrt(np.abs(variances[-1:])), 1e-9 * np.abs(mean).max())
        return cls(matrix.shape[1], mean, directions[:, ::-1][:, :TRACE_COMPONENTS] * scale)

    def encode(self, cells: list[Any]) -> np.ndarray:
        matrix = as_matrix(cells, self.steps)
        matrix = np.pad(matrix, ((0, 0), (0, self.steps - matrix.shape[1])), constant_values=np.nan)
        return _centred(_windows(matrix), self.mean) @ self.directions


def _windows(matrix: np.ndarray) -> np.ndarray:
    values, present = split_missing(matrix)
    starts = np.unique(np.arange(TRACE_WINDOWS) * matrix.shape[1] // TRACE_WINDOWS)
    counts = np.add.reduceat(present, starts, axis=1)
    return np.where(counts > 0, np.add.reduceat(values, starts, axis=1) / np.maximum(counts, 1), np.nan)


def _centred(windows: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Deviations from the mean trace. A gap takes the rest of its trace's deviation."""
    values, present = split_missing(windows - mean)
    filled = np.where(present > 0, values, present_mean(values, present, 1))
    return np.where(present.any(axis=1, keepdims=True), filled, np.nan)


class ConfounderEncoder:
    """Numbers, traces' main components and one-hot categories, centred, side by side. Missing stays NaN."""

    def __init__(self, steps: int | None = None) -> None:
        self.steps = steps

    def fit(self, confounder: Any) -> Self:
        self.encoders_: dict[str, _Categories | _Components] = {
            name: _Categories.fit(cells) if is_category(cells) else _Components.fit(cells, self.steps)
            for name, cells in as_columns(confounder).items()
        }
        return self

    def blocks(self, confounder: Any) -> dict[str, np.ndarray]:
        """Each confounder's (recordings, numbers) by name."""
        columns = as_columns(confounder)
        return {name: encoder.encode(columns[name]) for name, encoder in self.encoders_.items()}

    def transform(self, confounder: Any) -> np.ndarray:
        return np.hstack(list(self.blocks(confounder).values()))
