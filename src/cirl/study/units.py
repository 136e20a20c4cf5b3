"""Which recordings belong together, and so must never test each other."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cirl.recordings.recordings import Recordings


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
    crossing: tuple[np.ndarray, ...] = ()
    """Further groupings that cut across the units, as days do where each subject comes on many."""

    @classmethod
    def of(cls, recordings: Recordings, classes: np.ndarray | None, blocks: int) -> "Units":
        """Groups where they are given, else logs. A log that cannot be held out is cut into `blocks`."""
        about = recordings.about
        log, duplicate = numbered(about["source"]), numbered(about["duplicate"])
        when = about["start"] if "start" in about else pd.Series(0, about.index)
        position = when.groupby(log).rank(method="first", na_option="bottom").to_numpy(int) - 1
        whole = np.zeros(len(about), bool)
        classes = np.zeros(len(about), int) if classes is None else classes
        given = [numbered(column) for _, column in recordings.group_columns.items() if column.nunique(dropna=False) > 1]
        group = reduce(joined, given or [log])
        if len(given) > 1 and np.bincount(group).max() > max(0.6 * len(group), *(np.bincount(g).max() for g in given)):
            return cls(given[0], "group", log, position, duplicate, whole, tuple(given[1:]))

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
        for group in (self.unit, *self.crossing) if self.crossing else ():
            allowed &= ~np.isin(group, group[test])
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
    """Contiguous blocks of one log. Neighbours share their drift, so a run of one label stays whole if it can."""
    order = np.argsort(position)
    run = np.cumsum(np.diff(classes[order], prepend=classes[order[0]]) != 0)[np.argsort(order)]
    if run.max() == 0 or _confined(run, classes).any():
        by_class = pd.Series(position).groupby(classes)
        return ((by_class.rank() - 1) * count // by_class.transform("size")).to_numpy(int)
    return run if run.max() < 4 * count else run * count // (run.max() + 1)
