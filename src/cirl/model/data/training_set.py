"""Checked training recordings, with all that is known about them."""

import warnings
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any, Self

import numpy as np

from cirl.errors import CirlWarning
from cirl.model.confounders.encoding import ConfounderEncoder, as_columns, check_count, is_category
from cirl.model.confounders.response import ConfounderResponse, carry_over, label_basis, residuals
from cirl.model.core.arrays import sample
from cirl.model.data.folds import inner_folds


@dataclass(frozen=True)
class TrainingSet:
    raw: np.ndarray
    """(recordings, channels, steps), NaN where missing."""
    baseline: int
    target: np.ndarray
    """(recordings, classes) one-hot, or standardised quantities."""
    strata: np.ndarray
    """Classes, or bands of the quantity."""
    weights: np.ndarray
    columns: dict[str, list[Any]]
    """The confounders as given."""
    encoded: dict[str, np.ndarray]
    """The confounders as a few numbers each."""
    groups: np.ndarray | None
    folds: np.ndarray
    positions: np.ndarray
    """Where each recording stood in the caller's `X`."""

    @classmethod
    def of(
        cls,
        raw: np.ndarray,
        baseline: int,
        target: np.ndarray,
        strata: np.ndarray,
        rng: np.random.Generator,
        confounder: Any = None,
        groups: Any = None,
        weights: np.ndarray | None = None,
    ) -> Self:
        columns = as_columns(confounder)
        for name, cells in (*columns.items(), *([] if groups is None else [("groups", groups)])):
            check_count(name, cells, len(raw))
        if groups is not None:
            groups = np.unique(np.asarray(groups, object).ravel().astype(str), return_inverse=True)[1]
        encoded = ConfounderEncoder(raw.shape[2]).fit(confounder).blocks(confounder)
        weights = np.ones(len(raw)) if weights is None else weights
        folds = inner_folds(strata, groups, rng)
        return cls(raw, baseline, target, strata, weights, columns, encoded, groups, folds, np.arange(len(raw)))

    def __len__(self) -> int:
        return len(self.raw)

    def take(self, rows: np.ndarray) -> Self:
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return replace(self, **arrays, columns=columns, encoded={k: v[rows] for k, v in self.encoded.items()})

    def of_classes(self, strata: np.ndarray, count: int, rng: np.random.Generator) -> Self:
        """The same recordings, labelled with these of `count` classes."""
        return replace(self, target=np.eye(count)[strata], strata=strata, folds=inner_folds(strata, self.groups, rng))

    def distinct(self, rng: np.random.Generator) -> Self:
        """Each recording once, with the weight of all its copies, and in an order that its contents decide.

        A copy then cannot vouch for its original in another fold, and a weight of 2 is the same as a repeat.
        """
        known = np.column_stack([self.target, self.confounders, self.strata if self.groups is None else self.groups])
        keys = [
            blake2b(values.tobytes() + more.tobytes(), digest_size=8).hexdigest()
            for values, more in zip(self.raw, known.astype(np.float32), strict=True)
        ]
        _, first, member = np.unique(keys, return_index=True, return_inverse=True)
        weights = np.bincount(member, self.weights)
        kept = self.take(first[weights > 0])
        return replace(kept, weights=weights[weights > 0], folds=inner_folds(kept.strata, kept.groups, rng))

    @property
    def independent_units(self) -> int:
        return len(self) if self.groups is None else len(np.unique(self.groups))

    @property
    def confounders(self) -> np.ndarray:
        return np.hstack([np.empty((len(self), 0)), *self.encoded.values()])

    def trust(self, values: np.ndarray, conditional: bool = True) -> np.ndarray:
        """For each column of `confounders`, how far the response of `values` (recordings, columns) is believed.

        A category is believed in full, since a held-out day or device has no response of its own to compare with.
        """
        numeric = np.array([not is_category(self.columns[name]) for name in self.encoded], bool)
        numeric = np.repeat(numeric, [block.shape[1] for block in self.encoded.values()])
        if not numeric.any():
            return np.ones(len(numeric))
        arrays = (values, self.confounders[:, numeric], self._conditions(conditional), self.folds)
        share = carry_over(*map(sample, arrays))
        return np.where(numeric, share, 1.0)

    def response(self, rows: np.ndarray, trust: np.ndarray, conditional: bool = True) -> ConfounderResponse:
        """`g`, fitted to these rows."""
        return ConfounderResponse.fit(self.confounders[rows], label_basis(self._conditions(conditional)[rows]), trust)

    def _conditions(self, conditional: bool) -> np.ndarray:
        return self.target if conditional else np.ones((len(self), 1))

    def inseparable(self) -> list[str]:
        """The confounders that the label fixes. Each gets a warning, since no model can then be invariant to it."""
        names = []
        for name, block in self.encoded.items():
            known = ~np.isnan(block).any(axis=1)
            if known.sum() < 3:
                continue
            basis, values = label_basis(self.target[known]), block[known] - block[known].mean(axis=0)
            if len(basis) > basis.shape[1] and np.sum(residuals(values, basis) ** 2) < 0.005 * np.sum(values**2):
                names.append(name)
                warnings.warn(
                    f"The label fixes {name} entirely, so the two cannot be separated, and the model may be answering "
                    f"from {name}. Record each class under several values of it.",
                    CirlWarning,
                    stacklevel=4,
                )
        return names
