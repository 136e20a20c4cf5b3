"""Which sensors and moments a fitted model depends on."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from cirl.study.dataset import Dataset
from cirl.study.metrics import nanmean
from cirl.study.splits import Split

MOMENTS = 8
_MOST_PARTS = 20
"""With more sensors and moments than this, fewer recordings are disturbed, so that the work does not grow."""
_MOST_VALUES = 2**22


def importance(
    answer: Callable[[list[np.ndarray]], np.ndarray], dataset: Dataset, split: Split, count: int
) -> dict[str, np.ndarray]:
    """How far the answers for some test recordings move when one part is taken from another recording.

    `answer` gives probabilities or quantities. The results are `(recordings, sensors)` and `(recordings, moments)`.
    """
    rng = np.random.default_rng(split.fold)
    X, baseline = dataset.recordings.X, dataset.recordings.baseline
    sensors, moments = len(X[0]), min(MOMENTS, max(x.shape[1] for x in X))
    own = [
        X[row] for row in rng.permutation(split.test)[: max(1, min(count, count * _MOST_PARTS // (sensors + moments)))]
    ]
    others = rng.choice(split.train if len(split.train) else split.test, len(own))

    def moved(x: np.ndarray, donor: np.ndarray) -> np.ndarray:
        edges = np.arange(moments + 1) * x.shape[1] // moments
        parts: list = [*range(sensors), *((slice(None), slice(*edge)) for edge in pairwise(edges))]
        said = []
        for batch in np.array_split(np.arange(len(parts)), 1 + len(parts) * x.size // _MOST_VALUES):
            mixed = [x.astype(float) for _ in batch]
            for copy, at in zip(mixed, batch, strict=True):
                copy[parts[at]] = donor[parts[at]]
            answers = answer([x, *mixed])
            said.append(np.abs(answers[1:] - answers[0]))
        return np.concatenate(said) if dataset.regression else np.concatenate(said).sum(1) / 2

    table = np.array([moved(x, _matched(X[row], x, baseline)) for x, row in zip(own, others, strict=True)])
    return {"sensors": table[:, :sensors], "moments": table[:, sensors:]}


def _matched(donor: np.ndarray, x: np.ndarray, baseline: int | None) -> np.ndarray:
    """The donor at the recording's length and ambient level, so that the exchange adds no jump."""
    donor = donor[:, np.minimum(np.arange(x.shape[1]), donor.shape[1] - 1)]
    if baseline:
        donor = donor + (nanmean(x[:, :baseline], 1) - nanmean(donor[:, :baseline], 1))[:, None]
    return np.where(np.isnan(donor), x, donor)
