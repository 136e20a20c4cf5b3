"""The accuracy benchmarks' tasks: simulated ones, and public data sets under fixed splits."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cirl.simulation import simulate

CHIPS = (0, 1, 2)


@dataclass(frozen=True)
class Data:
    X: np.ndarray
    y: np.ndarray
    confounder: np.ndarray
    groups: np.ndarray
    baseline: int | None = None

    def __getitem__(self, rows):
        return Data(self.X[rows], self.y[rows], self.confounder[rows], self.groups[rows], self.baseline)

    def few(self, each, seed):
        """A mask of `each` recordings a class."""
        order = np.random.default_rng(seed).permutation(len(self.y))
        chosen = np.concatenate([order[self.y[order] == label][:each] for label in np.unique(self.y)])
        return np.isin(np.arange(len(self.y)), chosen)


def simulated(experiment, label="label", **settings):
    recordings = simulate(experiment, **settings)
    traces = np.stack([np.stack(column) for _, column in recordings.confounders.items()], axis=1)
    y = np.array(recordings.about[label].tolist())
    return Data(np.stack(recordings.X), y, traces, recordings.groups.astype(str), recordings.baseline)


def shifted(experiment, size, shift, label="label"):
    """A (train, test) pair a chip. `trap` reverses the tie of label to humidity; `wetter` tests on the wetter half."""
    pairs = []
    for chip in CHIPS:
        if shift == "wetter":
            pool = simulated(experiment, label, n=2 * size, chip=chip, seed=chip)
            peak = pool.confounder[:, 0].max(axis=1)
            pairs.append((pool[peak <= np.median(peak)], pool[peak > np.median(peak)]))
        else:
            tie = 0.85 * (shift == "trap")
            train = simulated(experiment, label, n=size, chip=chip, seed=chip, tie=tie)
            pairs.append((train, simulated(experiment, label, n=400, chip=chip, seed=100 + chip, tie=-tie)))
    return pairs


def public(folder, name):
    return Data(**np.load(Path(folder, f"{name}.npz")))


def held_out_groups(data):
    names, first = np.unique(data.groups, return_index=True)
    fold = dict(zip(names[np.argsort(data.y[first], kind="stable")], np.arange(len(names)) % 5, strict=True))
    folds = np.array([fold[group] for group in data.groups])
    return [(data[folds != each], data[folds == each]) for each in np.unique(folds)]


def reversed_tie(data):
    """Even classes have their drier groups on one side and odd classes their wetter; each side trains in turn."""
    side = np.zeros(len(data.y), bool)
    for position, label in enumerate(np.unique(data.y)):
        own = data.y == label
        groups = np.unique(data.groups[own])
        wetness = np.array([data.confounder[own & (data.groups == group), 0].mean() for group in groups])
        ranked = groups[np.argsort(wetness * (-1) ** position, kind="stable")]
        side |= own & np.isin(data.groups, ranked[: len(groups) // 2])
    return [(data[~side], data[side]), (data[side], data[~side])]


def real_pairs(folder, name):
    data = public(folder, name)
    if name == "smellnet":
        test = np.strings.startswith(data.groups, "test")
    elif name == "drift":
        test = data.groups > np.unique(data.groups)[2]
    else:
        return held_out_groups(data)
    return [(data[~test], data[test])]


def suites(folder):
    """{suite: {task: [(train, test), ...]}}"""
    sizes = {"acetone": (308, ("", "wetter", "trap")), "ketosis": (134, ("", "trap"))}
    return {
        "simulated": {
            f"{name} {shift}".strip(): shifted(name, size, shift)
            for name, (size, shifts) in sizes.items()
            for shift in shifts
        },
        "real": {
            name: real_pairs(folder, name) for name in ("drinks", "home", "beef", "air", "hops", "smellnet", "drift")
        },
        "real-trap": {f"{name} trap": reversed_tie(public(folder, name)) for name in ("drinks", "home", "beef", "air")},
    }


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
