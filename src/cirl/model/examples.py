"""Everything about the training recordings but their sensor values."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from cirl.errors import CirlError, CirlWarning
from cirl.model.confounders import ConfounderEncoder, as_columns, is_category
from cirl.model.folds import inner_folds
from cirl.model.members import Design, label_basis
from cirl.model.settings import Settings

_MAX_GROUP_OFFSETS = 128


@dataclass(frozen=True)
class Examples:
    target: np.ndarray
    """(recordings, classes) one-hot, or (recordings, 1) standardised."""
    strata: np.ndarray
    """Classes, or bands of the quantity."""
    columns: dict[str, list[Any]]
    """The confounders as given."""
    blocks: dict[str, np.ndarray]
    """The confounders as a few numbers each."""
    groups: np.ndarray | None
    folds: np.ndarray

    @classmethod
    def of(
        cls, target: np.ndarray, strata: np.ndarray, confounder: Any, groups: Any, steps: int, rng: np.random.Generator
    ) -> Self:
        columns = as_columns(confounder)
        for name, cells in (*columns.items(), *([] if groups is None else [("groups", groups)])):
            if len(cells) != len(target):
                raise CirlError(f"There are {len(target)} recordings, but {name!r} has {len(cells)} values.")
        if groups is not None:
            groups = pd.factorize(np.asarray(groups, object).ravel(), use_na_sentinel=False)[0]
        blocks = ConfounderEncoder(steps).fit(confounder).blocks(confounder)
        return cls(target, strata, columns, blocks, groups, inner_folds(strata, groups, rng))

    @property
    def independent_units(self) -> int:
        return len(self.target) if self.groups is None else int(self.groups.max()) + 1

    @property
    def confounders(self) -> np.ndarray:
        return np.hstack([np.empty((len(self.target), 0)), *self.blocks.values()])

    def classes_in(self, rows: np.ndarray) -> np.ndarray:
        return self.target[rows].any(axis=0) | (self.target.shape[1] == 1)

    def design(self, rows: np.ndarray, settings: Settings) -> Design:
        """The members' view of these rows. Without invariance it holds no confounder and no group."""
        confounders = groups = np.empty((len(rows), 0))
        if settings.loss_weights[2] > 0:
            confounders = np.hstack([self.confounders, self._squares()])[rows]
            if self.groups is not None:
                sizes = np.bincount(self.groups[rows])
                largest = np.argsort(-sizes, kind="stable")[:_MAX_GROUP_OFFSETS]
                groups = (self.groups[rows, None] == largest[sizes[largest] > 1]).astype(float)
        target = self.target[rows][:, self.classes_in(rows)]
        return Design.of(target, confounders, groups, settings.conditional)

    def _squares(self) -> np.ndarray:
        """Products of the first numeric confounder's two main components: a film's uptake of water bends."""
        numeric = [block[:, :2] for name, block in self.blocks.items() if not is_category(self.columns[name])]
        main = numeric[0] if numeric else np.empty((len(self.target), 0))
        first, second = np.triu_indices(main.shape[1])
        return main[:, first] * main[:, second]

    def inseparable(self) -> list[str]:
        """The confounders that the label fixes. Each gets a warning, since no model can then be invariant to it."""
        names = []
        for name, block in self.blocks.items():
            known = ~np.isnan(block).any(axis=1)
            if known.sum() < 3:
                continue
            basis, values = label_basis(self.target[known]), block[known] - block[known].mean(axis=0)
            if len(basis) > basis.shape[1] and np.sum((values - basis @ (basis.T @ values)) ** 2) < 0.005 * np.sum(
                values**2
            ):
                names.append(name)
                warnings.warn(
                    f"The label fixes {name} entirely, so the two cannot be separated, and the model may be answering "
                    f"from {name}. Record each class under several values of it.",
                    CirlWarning,
                    stacklevel=4,
                )
        return names
