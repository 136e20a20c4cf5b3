"""The fits behind two curves: the score against the number of sensors, and against the amount of data."""

import numpy as np

from cirl.model.data.folds import deal
from cirl.study.dataset.dataset import MIN_RECORDINGS, Dataset
from cirl.study.dataset.features import standardised, window_means
from cirl.study.fits.running import PlannedFit
from cirl.study.splits import Split
from cirl.study.units import crossed

SENSORS, LEARNING = "sensors", "learning"
_MOST_COLUMNS = 256
_MOST_SPLITS = 20


def array_sizes(sensors: int) -> list[int]:
    return [size for size in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512) if size < sensors] + [sensors]


def ranked_sensors(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """The sensors from the most useful down, by backward elimination under ridge regression on these rows alone.

    A sensor that only cancels another's humidity is kept, as it would not be if each were judged alone.
    """
    sensors = len(dataset.recordings.X[0])
    windows = int(np.clip(_MOST_COLUMNS // sensors, 1, 4))
    features = window_means(dataset.features["sensors"][rows].reshape(len(rows), sensors, -1), windows)
    features = standardised(features.reshape(len(rows), -1))
    target = standardised(dataset.y[rows, None] if dataset.regression else dataset.label_basis[rows])
    gram, moments = features.T @ features + np.eye(features.shape[1]), features.T @ target
    kept, dropped = np.arange(sensors), []
    while len(kept):
        columns = (kept[:, None] * windows + np.arange(windows)).ravel()
        inverse = np.linalg.inv(gram[np.ix_(columns, columns)])
        weights = (inverse @ moments[columns]).reshape(len(kept), windows, -1)
        blocks = np.einsum("iaib->iab", inverse.reshape(len(kept), windows, len(kept), windows))
        loss = np.sum(weights * np.linalg.solve(blocks, weights), axis=(1, 2))  # the rise in error without each
        worst = np.argsort(loss)[: len(kept) // 12 + 1]
        dropped += list(kept[worst])
        kept = np.delete(kept, worst)
    return np.array(dropped[::-1])


def curve_fits(dataset: Dataset, model: str, splits: list[Split], seed: int) -> list[PlannedFit]:
    """Both curves end at the fits to all sensors and all data, which the cross-validation has already."""
    fits, sizes = [], array_sizes(len(dataset.recordings.X[0]))[:-1]
    splits = [split for split in splits if split.repeat == 0 and len(dataset.y) >= MIN_RECORDINGS]
    for split in splits[:: len(splits) // (_MOST_SPLITS + 1) + 1]:
        ranking = ranked_sensors(dataset, split.train) if sizes else np.empty(0, int)
        fits += [PlannedFit(model, f"{SENSORS}:{size}", split, sensors=tuple(ranking[:size])) for size in sizes]
        for kind, quarter in _quarters(dataset, split.train, seed).items():
            for share, parts in ((1, [0]), (1, [2]), (2, [0, 2]), (2, [1, 3])):
                train = split.train[np.isin(quarter, parts)]
                if len(train) >= 2 * max(2, len(dataset.classes)):
                    fits.append(PlannedFit(model, f"{LEARNING}:{kind}:{share}", split._replace(train=train)))
    return fits


def _quarters(dataset: Dataset, train: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Two ways to part the training recordings in four: with every unit in each part, and with units whole."""
    unit, strata, rng = dataset.units.unit[train], dataset.strata[train], np.random.default_rng(seed)
    cell = crossed(unit, strata) if dataset.units.kind != "recording" else 0 * strata
    order = np.lexsort((rng.random(len(train)), cell, strata))
    found = {"recordings": np.argsort(order) % 4}
    if dataset.units.kind != "recording" and np.ptp(unit) > 0:
        found["groups"] = deal(unit, strata, 4, seed)
    return found
