"""Faults of sensors and of recordings. Flat and railed values stay as they are, so that a model can see them."""

import numpy as np

from cirl.recordings.notes import Notes
from cirl.recordings.segmentation.grid import Grid

RAILS = (255, 1023, 4095, 32767, 65535, 3.3, 5)
_LONG_ENOUGH = 30


def missing_steps(values: list[np.ndarray], grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The steps missing in each channel of each recording, and those missing in all its channels at once."""

    def count(steps: np.ndarray) -> np.ndarray:
        return np.add.reduceat(steps, grid.starts, dtype=int) if steps.any() else np.zeros(len(grid.sizes), int)

    missing = np.stack([np.isnan(row) for row in values])
    return np.stack([count(row) for row in missing]), count(np.logical_and.reduce(missing))


def frozen(values: np.ndarray, grid: Grid) -> np.ndarray:
    """The recordings in which a channel that changes elsewhere holds one value, other than its floor or ceiling."""
    lows, highs = grid.extremes(values)
    flat, moving = (highs == lows) & (grid.sizes >= _LONG_ENOUGH), highs > lows
    if not (flat.any() and moving.any()):
        return np.zeros_like(flat)
    changing = (np.diff(values[np.repeat(moving, grid.sizes)]) != 0).mean() > 0.5
    return flat & changing & (lows != lows[moving].min()) & (highs != highs[moving].max())


def note_faults(values: list[np.ndarray], grid: Grid, channels: list[str], names: np.ndarray, notes: Notes) -> None:
    missing, gaps = missing_steps(values, grid)
    notes.add("gap", "Gaps too long to interpolate stay missing", names[gaps > 0], "step", gaps.sum())
    long = grid.sizes >= _LONG_ENOUGH
    for name, row, lacking in zip(channels, values, missing, strict=True):
        lows, highs = grid.extremes(row)
        notes.add("missing-values", "Missing, wholly or for long: {}", names[lacking > gaps], "recording", column=name)
        top, flat = np.fmax.reduce(highs), highs == lows
        if top == np.fmin.reduce(lows) and len(row) > 1:
            notes.add("dead-channel", "Dead, with one value throughout: {}", (), "channel", 1, name)
            continue
        notes.add("stuck-channel", "Stuck at one value: {}", names[flat & long], "recording", column=name)
        at_top = np.add.reduceat(row == top, grid.starts, dtype=np.int32)
        plateau = ~flat & (at_top >= np.maximum(10, grid.sizes / 10))
        if top in RAILS or (plateau.any() and len(np.unique(row[:5000])) > 50):
            notes.add("saturated-channel", f"Saturated at {top:g}: {{}}", names[at_top >= 3], "recording", column=name)
        if _is_noise(row, grid, np.flatnonzero(long & ~flat & (lacking == 0))):
            notes.add("unresponsive-channel", "Only noise, with no response: {}", (), "channel", 1, name)


def _is_noise(values: np.ndarray, grid: Grid, recordings: np.ndarray) -> bool:
    """Von Neumann's ratio: in noise alone, neighbouring steps differ as much as any two."""
    sample = recordings[:: len(recordings) // 12 + 1]
    traces = (values[grid.starts[at] : grid.starts[at] + grid.sizes[at]] for at in sample)
    return len(sample) > 0 and all(np.mean(np.diff(trace) ** 2) > 1.2 * trace.var() for trace in traces)
