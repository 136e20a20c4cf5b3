"""Which sensors and moments a fitted model depends on."""

from collections.abc import Callable

import numpy as np

from cirl.study.dataset import Dataset
from cirl.study.metrics import nanmean
from cirl.study.splits import Split

MOMENTS = 8


def importance(
    answer: Callable[[list[np.ndarray]], np.ndarray], dataset: Dataset, split: Split, count: int
) -> dict[str, np.ndarray]:
    """How far the answers for some test recordings move when one part is taken from another recording.

    `answer` gives probabilities or quantities. The results are `(count, sensors)` and `(count, moments)`.
    """
    rng = np.random.default_rng(split.fold)
    X, baseline = dataset.recordings.X, dataset.recordings.baseline
    own = [X[row] for row in rng.permutation(split.test)[:count]]
    others = rng.choice(split.train if len(split.train) else split.test, len(own))
    donors = [_matched(X[row], x, baseline) for x, row in zip(own, others, strict=True)]
    before = answer(own)

    def moved(part: Callable[[int], tuple[int | slice, ...]]) -> np.ndarray:
        mixed = [x.astype(float) for x in own]
        for x, donor in zip(mixed, donors, strict=True):
            x[part(x.shape[1])] = donor[part(x.shape[1])]
        change = np.abs(answer(mixed) - before)
        return change if dataset.regression else change.sum(1) / 2

    def sensor(at: int) -> np.ndarray:
        return moved(lambda steps: (at,))

    def moment(at: int) -> np.ndarray:
        return moved(lambda steps: (slice(None), slice(at * steps // moments, (at + 1) * steps // moments)))

    moments = min(MOMENTS, max(x.shape[1] for x in X))
    return {
        "sensors": np.column_stack([sensor(at) for at in range(len(X[0]))]),
        "moments": np.column_stack([moment(at) for at in range(moments)]),
    }


def _matched(donor: np.ndarray, x: np.ndarray, baseline: int | None) -> np.ndarray:
    """The donor at the recording's length and ambient level, so that the exchange adds no jump."""
    donor = donor[:, np.minimum(np.arange(x.shape[1]), donor.shape[1] - 1)]
    if baseline:
        donor = donor + (nanmean(x[:, :baseline], 1) - nanmean(donor[:, :baseline], 1))[:, None]
    return np.where(np.isnan(donor), x, donor)
