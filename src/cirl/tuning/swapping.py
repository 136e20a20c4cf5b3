"""A validation score that gives no credit for reading the label from the confounders."""

import numpy as np

from cirl.model.confounders.encoding import ConfounderEncoder
from cirl.model.core.ridge import ridge
from cirl.study.dataset import Dataset
from cirl.study.probes import residuals

_SWAPS = 20
_STEPS = np.linspace(-1.5, 1.5, 7)  # in standard deviations


def swapped_score(dataset: Dataset, rows: np.ndarray, predicted: np.ndarray) -> float:
    """The score that these answers would have if the confounders had nothing to do with the label.

    How the answers follow the confounders is measured within each label, where the odour cannot be the cause.
    Each answer then trades its own recording's confounders for those of another, of any label.
    """
    outputs = predicted if dataset.regression else np.log(np.maximum(predicted, 1e-100))
    response = np.zeros_like(outputs)
    if dataset.confounders:
        confounder = dataset.recordings.confounders.iloc[rows]
        values = np.nan_to_num(ConfounderEncoder().fit(confounder).transform(confounder))
        values = np.hstack([values, _soft_steps(values, dataset.label_basis[rows])])
        response = values @ ridge(residuals(values, dataset.label_basis[rows]), outputs, 1 / len(rows)).weight
    rng = np.random.default_rng(0)
    swapped = np.concatenate([outputs - response + rng.permutation(response) for _ in range(_SWAPS)])
    return dataset.fold_score(np.tile(rows, _SWAPS), swapped[:, 0] if dataset.regression else swapped.argmax(axis=1))


def _soft_steps(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Soft steps in the direction in which the confounders best predict the label.

    A straight line misses a model whose answers jump at a humidity between two labels, and a search would find one.
    """
    fitted = values @ ridge(values, labels, 1 / len(values)).weight
    along = fitted @ np.linalg.svd(fitted, full_matrices=False).Vh[0]
    return np.tanh(2 * (along[:, None] / (along.std() or 1) - _STEPS)) / 2
