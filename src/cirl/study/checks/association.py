"""How strongly the label is tied to a factor, and whether the score holds once that factor is allowed for."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats
from scipy.linalg import orth

from cirl.study.checks.check import Evidence
from cirl.study.dataset import Dataset
from cirl.study.dataset.factors import Factor
from cirl.study.dataset.features import standardised
from cirl.study.metrics import ratio
from cirl.study.probes import residuals, smooth_basis

DRAWS = 199
_KEPT = 0.4


class Tie(NamedTuple):
    strength: float
    """0 for what chance would give, and 1 where the factor fixes the label. NaN where even chance would fix it."""
    p: float


def basis_of(factor: Factor) -> Any:
    """Orthonormal columns that span what a factor can explain: its categories, or smooth curves of a number."""
    if not factor.numeric:
        codes = factor.codes
        return sparse.csr_array((np.bincount(codes)[codes] ** -0.5, (np.arange(len(codes)), codes)))
    known = np.isfinite(factor.values.to_numpy())
    curves = smooth_basis(factor.values[known].rank().to_numpy()) if known.any() else np.zeros((0, 0))
    basis = np.zeros((len(known), curves.shape[1] + 1))
    basis[known, 1:], basis[~known, 0] = curves, 1
    return orth(basis)


def trend_of(values: np.ndarray) -> np.ndarray:
    """Orthonormal columns for a constant and a steady rise in the rank of these values."""
    return orth(np.column_stack([np.ones(len(values)), standardised(stats.rankdata(values))]))


def independent_labels(dataset: Dataset) -> np.ndarray:
    """Numbers the recordings that got their label together: a subject's, or a log's, where each has one label."""
    for factor in (dataset.subjects, Factor("log", dataset.recordings.about["source"])):
        if factor and factor.purity(dataset.y) == 1 and not dataset.units.cut.any():
            return factor.codes
    return np.arange(len(dataset.y))


def shuffled_labels(y: np.ndarray, together: np.ndarray) -> np.ndarray:
    """`(DRAWS, recordings)` labels as they might have fallen by chance."""
    labels = y[np.unique(together, return_index=True)[1]]
    return np.random.default_rng(0).permuted(np.tile(labels, (DRAWS, 1)), axis=1)[:, together]


def tie(dataset: Dataset, basis: Any, together: np.ndarray) -> Tie:
    """The squared canonical correlation of the label and the basis, adjusted and tested by permutation."""
    transposed = basis.T

    def correlation(y: np.ndarray) -> float:
        if dataset.regression:
            return float(np.sum((transposed @ (y - y.mean())) ** 2) / y.var() / len(y))
        indicators = np.eye(len(dataset.classes))[y]
        # The first pair of axes is the constant on both sides.
        table = ratio(transposed @ indicators, np.sqrt(indicators.sum(0)), 0)
        return float(np.append(np.linalg.svdvals(table), 0)[1] ** 2)

    observed, null = correlation(dataset.y), np.array([correlation(y) for y in shuffled_labels(dataset.y, together)])
    mean, variance = null.mean(), null.var()
    if mean > 0.95 or variance < 1e-12:
        return Tie(np.nan if mean > 0.95 else 0.0, 1.0)
    # A gamma curve through the draws gives the small p-values that screening many columns needs.
    p = stats.gamma.sf(observed, mean**2 / variance, scale=variance / mean)
    return Tie(max(0.0, (observed - mean) / (1 - mean)), float(p))


class Adjusted(NamedTuple):
    kept: float
    """The correlation of answers and labels given the factors, as a share of that without them."""
    holds: bool

    def words(self, name: str) -> str:
        if self.holds:
            return f"Among recordings that are alike in {name}, the model still tells the labels apart."
        return f"Among recordings that are alike in {name}, the model is not shown to tell the labels apart."


def adjusted_for(evidence: Evidence, factors: list[Factor]) -> Adjusted:
    """Whether the held-out answers still follow the label among recordings that are alike in these factors."""
    dataset, held_out = evidence.dataset, evidence.of("model").first_repeat()
    rows = held_out.rows
    truth = dataset.y[rows, None] if dataset.regression else np.eye(len(dataset.classes))[dataset.y[rows]]
    both = np.hstack([truth, held_out.answers])
    centred = both - both.mean(0)
    # The factor with most categories is taken out by its means, so that a thousand days make no dense matrix.
    largest = max((one for one in factors if not one.numeric), key=lambda one: one.codes.max(), default=None)
    others = [sparse.csr_array(basis_of(one))[rows].toarray() for one in factors if one is not largest]
    table = pd.DataFrame(np.hstack([centred, *others]))
    table -= table.groupby(largest.codes[rows]).transform("mean") if largest else table.mean()
    left, basis = np.hsplit(table.to_numpy(), [both.shape[1]])
    left = residuals(left, basis) if others else left

    def correlation(pairs: np.ndarray) -> float:
        label, answer = np.hsplit(pairs, 2)
        return float(ratio(np.vdot(label, answer), float(np.linalg.norm(label) * np.linalg.norm(answer)), 0))

    kept = float(np.clip(ratio(correlation(left), correlation(centred), 0), 0, 1))
    p = dataset.p_above_zero(lambda mask: correlation(left[mask]), rows, fixed_units=False)
    return Adjusted(kept, kept >= _KEPT and p <= 0.05)
