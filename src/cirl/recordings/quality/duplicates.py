"""Finding recordings that are copies of one another, also after rounding or the loss of a few rows."""

import numpy as np
import pandas as pd

from cirl.recordings.cells.numerals import resolution
from cirl.recordings.notes import Notes
from cirl.recordings.table import ranges

_SKETCH_CHANNELS, _SKETCH_STEPS = 6, 12
# In order of their means, each recording meets this many on either side, or as many as make up this many pairs.
_NEIGHBOURS, _PAIRS = 16, 100_000
_CHUNK = 20_000  # pairs at a time
_MOST_FAILURES = 4  # full comparisons for each recording, so that many like ones still take linear time
_EVIDENCE = 20  # changes of value in which two recordings must agree, since quiet sensors agree by chance


def find_duplicates(X: list[np.ndarray], about: pd.DataFrame, notes: Notes) -> np.ndarray:
    """A number for each recording, equal for copies."""
    hashes = np.array([hash(x[:, ::16].tobytes()) for x in X])  # most recordings already differ in a few steps
    alike = np.flatnonzero(pd.Index(hashes).duplicated(keep=False))
    hashes[alike] = [hash(X[row].tobytes()) for row in alike]
    exact = pd.factorize(hashes)[0]
    distinct = [X[row] for row in np.unique(exact, return_index=True)[1]]
    duplicates = pd.factorize(_near_copies(distinct)[exact])[0]
    repeated = np.flatnonzero(np.bincount(duplicates)[duplicates] > 1)
    repeated = repeated[np.argsort(duplicates[repeated], kind="stable")]
    text = "Some recordings are duplicates or near-copies; they stay, and always on the same side of a split"
    notes.add("duplicate", text, about["recording"].iloc[repeated], "recording")
    if len(repeated) and "label" in about:
        disputed = about["label"].iloc[repeated].groupby(duplicates[repeated]).transform("nunique").to_numpy() > 1
        names = about["recording"].iloc[repeated[disputed]]
        notes.add("duplicate-labels", "Duplicates have different labels", names, "recording")
    return duplicates


def _near_copies(X: list[np.ndarray]) -> np.ndarray:
    """For each recording, one that stands for it and all its copies."""
    if len(X) < 2 or len(X[0]) * (max(x.shape[1] for x in X) + 4) < _EVIDENCE:
        return np.arange(len(X))
    parent = list(range(len(X)))

    def root(row: int) -> int:
        while parent[row] != row:
            parent[row], row = parent[parent[row]], parent[row]
        return row

    lengths = {x.shape[1] for x in X}
    spread = np.ptp(np.nan_to_num([x[:, 0] for x in X[:: len(X) // 200 + 1]]), axis=0)
    steps = slice(0, min(lengths), -(-min(lengths) // _SKETCH_STEPS))
    channels = np.sort(np.argsort(spread == 0, kind="stable")[:_SKETCH_CHANNELS])
    # A copy may have lost its last rows, or its first.
    for traces in [X, [x[:, ::-1] for x in X]][: len(lengths)]:
        failures = [0] * len(X)
        for first, second in _candidates(np.nan_to_num(np.stack([x[:, steps] for x in traces])[:, channels])):
            if root(first) != root(second) and max(failures[first], failures[second]) < _MOST_FAILURES:
                if _is_copy(traces[first], traces[second], spread):
                    parent[root(second)] = root(first)
                else:
                    failures[first], failures[second] = failures[first] + 1, failures[second] + 1
    return np.array([root(row) for row in range(len(X))])


def _candidates(sketches: np.ndarray) -> list[list[int]]:
    """Pairs whose sketches, a few steps of a few channels, are close enough for copies; the closest first."""
    means, rows = sketches.mean(axis=2), np.arange(len(sketches))
    slack = np.fmax(resolution(sketches) / 2, _noise(sketches) / 2) + 1e-6 * np.abs(means) + 1e-30
    weights = 1 / np.median(slack, axis=0)
    order = np.argsort(means @ weights)
    keys, reach = (means @ weights)[order], (slack @ weights)[order]
    neighbours = max(_NEIGHBOURS, _PAIRS // len(rows))
    low = np.maximum(np.searchsorted(keys, keys - reach), rows - neighbours)
    counts = np.minimum(np.searchsorted(keys, keys + reach, "right"), rows + neighbours) - low
    pairs, distances = [], []
    for part in np.array_split(rows, counts.sum() // _CHUNK + 1):
        both = order[np.stack([np.repeat(part, counts[part]), ranges(low[part], counts[part])])]
        both = both[:, (both[0] != both[1]) & (np.abs(means[both[0]] - means[both[1]]) <= slack[both[0]]).all(axis=1)]
        distance = np.abs(sketches[both[0]] - sketches[both[1]]).mean(axis=2) / slack[both[0]]
        close = (distance <= 1).all(axis=1)
        pairs.append(both[:, close])
        distances.append(distance[close].sum(axis=1))
    return np.hstack(pairs).T[np.argsort(np.concatenate(distances))[: _MOST_FAILURES * len(rows)]].tolist()


def _is_copy(first: np.ndarray, second: np.ndarray, spread: np.ndarray) -> bool:
    """Whether, where they overlap, each channel differs only by rounding, or by far less than its own noise."""
    steps = min(first.shape[1], second.shape[1])
    both = np.stack([first[:, :steps], second[:, :steps]])
    both = np.where(np.isnan(both).any(axis=0), 0, both)
    error, last_place = np.abs(both[0] - both[1]), resolution(both).max(axis=0)
    rounded = (error <= 0.501 * last_place[:, None] + 1e-6 * np.abs(both[0])).all(axis=1)
    if not (rounded | (error.mean(axis=1) <= 0.3 * _noise(both).min(axis=0))).all():
        return False
    # A finely resolved level is evidence too, and is all that a recording of one row has.
    changes = np.count_nonzero(np.diff(both), axis=(1, 2)).min()
    return bool(changes + 5 * np.count_nonzero((spread > 30 * last_place) & both.any(axis=(0, 2))) >= _EVIDENCE)


def _noise(values: np.ndarray) -> np.ndarray:
    """The standard deviation of each trace's white noise, from fourth differences, in which the response cancels."""
    if values.shape[-1] < 7:
        return np.zeros(values.shape[:-1])
    return np.median(np.abs(np.diff(values, 4)), axis=-1) / (0.6745 * np.sqrt(70))
