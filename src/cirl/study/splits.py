"""Cross-validation splits that keep groups, logs and duplicates on one side."""

from functools import reduce
from typing import Literal, NamedTuple

import numpy as np

from cirl.errors import CirlError
from cirl.model.data.folds import bands, deal
from cirl.recordings.recordings import Recordings
from cirl.study.units import Units, crossed, members, numbered

Scheme = Literal["folds", "leave-one-group-out", "forward"]
MOST_SPLITS = 500


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray
    repeat: int = 0
    fold: int = 0


def make_splits(
    recordings: Recordings,
    scheme: Scheme = "folds",
    *,
    folds: int = 5,
    repeats: int = 1,
    regression: bool = False,
    seed: int = 0,
) -> list[Split]:
    """Splits of labelled recordings. There are fewer than `folds` where the data allow no more."""
    if folds < 2 or repeats < 1:
        raise CirlError(f"Give at least 2 folds and 1 repeat, not {folds} and {repeats}.")
    strata = strata_of(recordings.about["label"].to_numpy(), regression)
    units = Units.of(recordings, None if regression else strata, folds)
    if units.count < 2:
        raise CirlError("The recordings are all copies of one, so none can test the others. Record more.")
    cells = reduce(crossed, units.crossing, units.unit)
    fits = repeats * (cells.max() + 1 if scheme == "leave-one-group-out" else min(folds, units.count))
    if fits > MOST_SPLITS:
        raise CirlError(f"That makes {fits} splits, and the limit is {MOST_SPLITS}. Use fewer folds or repeats.")

    splits = []
    for repeat in range(repeats):
        if scheme == "folds":
            # Crossed groupings take a fit for each combination of their folds, so each gets fewer.
            each = min(folds, max(2, 4 - len(units.crossing))) if units.crossing else folds
            dealt = (deal(group, strata, each, seed + repeat) for group in (units.unit, *units.crossing))
            pairs = _held_out(reduce(crossed, dealt), units)
        elif scheme == "leave-one-group-out":
            if units.kind == "recording":
                raise CirlError("Leaving one group out needs two or more groups. Name their column with --group.")
            pairs = _held_out(cells, units)
        elif scheme == "forward":
            pairs = _forward(recordings, units, folds)
        else:
            raise CirlError(f"There is no split {scheme!r}. Choose folds, leave-one-group-out or forward.")
        splits += [Split(train, test, repeat, fold) for fold, (train, test) in enumerate(pairs)]
    if any(len(split.train) == 0 for split in splits):
        raise CirlError(
            "Once the test recordings are set aside, with their duplicates and their neighbours in time, a fold has "
            "nothing to train on. Record more, cut logs with a shorter --window, name fewer groups, or choose "
            "another --split."
        )
    return splits


def random_splits(recordings: Recordings, *, folds: int = 5, regression: bool = False, seed: int = 0) -> list[Split]:
    """Stratified splits that ignore groups, logs and time, to show what doing so would claim."""
    strata = strata_of(recordings.about["label"].to_numpy(), regression)
    return partition_splits(deal(numbered(recordings.about["duplicate"]), strata, folds, seed))


def partition_splits(fold: np.ndarray) -> list[Split]:
    """Each fold tested against all the others."""
    return [Split(np.flatnonzero(fold != fold[test[0]]), test, 0, at) for at, test in enumerate(members(fold))]


def strata_of(y: np.ndarray, regression: bool) -> np.ndarray:
    """The class, or the band in which a quantity lies."""
    return bands(y) if regression else numbered(y)


def _held_out(fold: np.ndarray, units: Units) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(np.flatnonzero(units.trainable(test)), test) for test in members(fold)]


def _forward(recordings: Recordings, units: Units, folds: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each period is tested by a model of the periods before it. The first is never tested."""
    if units.cut.all():
        when = period = units.position * (folds + 1) // np.bincount(units.log)[units.log]
    else:
        start = recordings.about.get("start")
        if start is None or start.isna().any() or not (recordings.dated or units.log.max() == 0):
            raise CirlError("--split forward needs the date of every recording. Name a column of dates with --time.")
        when = start.to_numpy(float)
        rank = np.unique(start.groupby(units.unit).transform("min"), return_inverse=True)[1]
        period = rank * (folds + 1) // (rank.max() + 1)
    if period.max() == 0:
        raise CirlError("--split forward needs recordings that start at different times, and these all start at once.")
    return [(np.flatnonzero(units.trainable(test) & (when < when[test].min())), test) for test in members(period)[1:]]
