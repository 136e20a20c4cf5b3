"""Which recordings belong together, and so must never test each other."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def numbered(values: object) -> np.ndarray:
    """0, 1, ... in order of first appearance; missing values count as one more value."""
    return pd.factorize(pd.Series(values), use_na_sentinel=False)[0]


def crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number for each pair of numbers that occurs."""
    return numbered(first * (second.max() + 1) + second)


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The finest partition that keeps together whatever either one does."""
    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), shape=(size, size))
    return numbered(connected_components(links, directed=False)[1][first])


def members(partition: np.ndarray) -> list[np.ndarray]:
    """The positions that hold each distinct number, from the lowest number up."""
    order = np.argsort(partition, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(partition[order])) + 1)


@dataclass(frozen=True)
class Units:
    """Each array has an entry a recording."""

    unit: np.ndarray
    kind: str
    """What a unit is: `group`, `log`, `block of time` or `recording`."""
    log: np.ndarray
    position: np.ndarray
    """Rank in time within the log."""
    duplicate: np.ndarray
    cut: np.ndarray
    """Whether the recording's log had to be cut into blocks of time."""

    @classmethod
    def of(cls, about: pd.DataFrame, classes: np.ndarray | None, blocks: int) -> "Units":
        """Groups where they are given, else logs. A log that cannot be held out is cut into `blocks`."""
        log, duplicate = numbered(about["source"]), numbered(about["duplicate"])
        when = about["start"] if "start" in about else pd.Series(0, about.index)
        position = when.groupby(log).rank(method="first", na_option="bottom").to_numpy(int) - 1
        whole = np.zeros(len(about), bool)
        group = numbered(about["group"]) if "group" in about else log
        classes = np.zeros(len(about), int) if classes is None else classes

        if group.max() > 0 and not np.array_equal(group, log):
            merged = joined(group, log)
            # One long log can run through many days. Those stay whole then, and a gap parts them.
            spoils = _confined(merged, classes).sum() > _confined(group, classes).sum() or merged.max() == 0
            return cls(group if spoils else merged, "group", log, position, duplicate, whole)
        if position.max() == 0:
            return cls(duplicate, "recording", log, position, duplicate, whole)

        cut = np.isin(log, log[_confined(log, classes)]) & (np.bincount(log)[log] > 1)
        block = np.zeros(len(about), int)
        for rows in members(log):
            if cut[rows[0]]:
                block[rows] = _blocks(position[rows], classes[rows], blocks)
        unit = crossed(log, block)
        return cls(unit, "block of time" if cut.any() else "log", log, position, duplicate, cut)

    @property
    def count(self) -> int:
        return int(self.unit.max()) + 1

    def trainable(self, test: np.ndarray) -> np.ndarray:
        """A mask of the recordings that may train a model which these will test."""
        allowed = ~np.isin(self.duplicate, self.duplicate[test])
        for log in np.intersect1d(self.log[test], self.log[allowed]):
            rows = np.flatnonzero(self.log == log)
            held = np.isin(rows, test)
            # Neighbours in time share the sensors' drift, so a twentieth of the held-out stretch is left out.
            gap = -(-held.sum() // 20)
            tested, position = np.sort(self.position[rows[held]]), self.position[rows]
            near = np.searchsorted(tested, position - gap) < np.searchsorted(tested, position + gap, side="right")
            allowed[rows[near]] = False
        return allowed


def _confined(unit: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A mask of the recordings whose class has several recordings, all in one unit."""
    by_class = pd.Series(unit).groupby(classes)
    return ((by_class.transform("nunique") == 1) & (by_class.transform("size") > 1)).to_numpy()


def _blocks(position: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
    """Contiguous blocks of one log; or of each class's stretch of it, where a class would fill one block."""
    block = position * count // len(position)
    table = pd.crosstab(classes, block)
    if (table.max(axis=1) <= np.maximum(1, 0.6 * table.sum(axis=1))).all():
        return block
    by_class = pd.Series(position).groupby(classes)
    return ((by_class.rank() - 1) * count // by_class.transform("size")).to_numpy(int)
