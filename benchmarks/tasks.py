"""Simulated tasks, and the printing of tables."""

from dataclasses import dataclass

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


def simulated(experiment, label="label", **settings):
    recordings = simulate(experiment, **settings)
    traces = np.stack([np.stack(column) for _, column in recordings.confounders.items()], axis=1)
    y = np.array(recordings.about[label].tolist())
    return Data(np.stack(recordings.X), y, traces, recordings.groups.astype(str), recordings.baseline)


def shifted(experiment, size, shift, label="label", **settings):
    """A (train, test) pair a chip. `trap` reverses the tie of label to humidity; `wetter` tests on the wetter half."""
    pairs = []
    for chip in CHIPS:
        if shift == "wetter":
            pool = simulated(experiment, label, n=2 * size, chip=chip, seed=chip, **settings)
            peak = pool.confounder[:, 0].max(axis=1)
            pairs.append((pool[peak <= np.median(peak)], pool[peak > np.median(peak)]))
        else:
            tie = 0.85 * (shift == "trap")
            train = simulated(experiment, label, n=size, chip=chip, seed=chip, tie=tie, **settings)
            pairs.append((train, simulated(experiment, label, n=400, chip=chip, seed=100 + chip, tie=-tie, **settings)))
    return pairs


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
