"""Splits that train at one humidity and test at another."""

import numpy as np
import pandas as pd

from cirl.study.dataset.dataset import MIN_RECORDINGS, Dataset
from cirl.study.splits import Split

_TIED = 0.3


def purpose_of(dataset: Dataset, shift: str) -> str:
    """Which fits answer for a shift. Where humidity already follows the label, the main fits test the reversal."""
    tied = dataset.humidity and dataset.explained_by_label(dataset.humidity.level[:, None]) >= _TIED
    return "held-out" if shift == "reversed" and tied else shift


def sides(dataset: Dataset) -> dict[str, np.ndarray]:
    """For each shift, 1 for the recordings on its near side, -1 for those on its far side, and 0 for the rest.

    Each label is halved at its own median humidity, so that both sides hold the same labels.
    """
    if dataset.humidity is None:
        return {}
    level = pd.Series(dataset.humidity.level)
    by_label = level.groupby(dataset.strata)
    height = ((by_label.rank() - 0.5) / by_label.transform("count")).fillna(0.5).to_numpy()
    side = np.sign(height - 0.5).astype(int)
    if min(np.sum(side > 0), np.sum(side < 0)) < MIN_RECORDINGS:
        return {}

    # The near side is the wetter half of the wetter labels, and the drier half of the drier ones.
    typical = by_label.mean()
    if dataset.regression:  # a tie to a quantity runs one way through its range
        typical = typical.index.to_series() * np.sign(level.cov(pd.Series(dataset.y)) or 1)
    wet = np.where(typical.rank(method="first") > typical.count() / 2, 1, -1)[dataset.strata]
    aligned = side * wet
    # Under a strong tie, a wet label's drier half is still wet. Only the recordings that cross over reverse it.
    crossing = ((level - level.median()) * wet < 0).groupby(dataset.strata).transform("mean")
    share = np.maximum(crossing, np.maximum(2 * MIN_RECORDINGS / level.count(), 1 / by_label.transform("size")))
    contrary = np.where(wet > 0, height, 1 - height) <= np.maximum(share, 0.1)
    return {"wetter": -side, "reversed": np.where((aligned < 0) & ~contrary, 0, aligned)}


def shifted_splits(dataset: Dataset, splits: list[Split]) -> dict[str, list[Split]]:
    """The same splits, trained on one side of each shift and tested on both."""
    found = {}
    for shift, side in sides(dataset).items():
        parts = [split._replace(train=split.train[side[split.train] > 0]) for split in splits]
        if purpose_of(dataset, shift) == shift and all(len(part.train) >= MIN_RECORDINGS // 3 for part in parts):
            found[shift] = parts
    return found
