"""Bringing pieces to one time grid, and cutting them into windows."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from cirl.errors import CirlError
from cirl.recordings import limits
from cirl.recordings.notes import Notes
from cirl.recordings.segmentation.cutting import Pieces
from cirl.recordings.table import ranges
from cirl.recordings.time.resampling import Series

SHORT_GAP = 5
"""The most missing steps in a row that are interpolated."""


@dataclass(frozen=True)
class Grid:
    """The steps of all the recordings end to end, each as a place between two rows of a `Series`."""

    left: np.ndarray
    weight: np.ndarray
    """How far towards the next row; NaN in a gap."""
    sizes: np.ndarray
    """Steps in each recording. `piece`, `first` and `stop` also have a value for each."""
    piece: np.ndarray
    first: np.ndarray
    stop: np.ndarray
    """The rows that give the recording its label."""

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def _between(self) -> np.ndarray:
        return np.flatnonzero(self.weight != 0)

    @cached_property
    def _rows(self) -> np.ndarray | slice:
        """`left`, as a slice where it is every row in turn."""
        return slice(len(self.left)) if np.array_equal(self.left, np.arange(len(self.left))) else self.left

    def sample(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """A column of the logs on the grid, with short gaps closed."""
        sampled, between = values.take(rows[self._rows]), self._between
        following = values[rows.take(self.left[between] + 1, mode="clip")]
        sampled[between] += self.weight[between] * (following - sampled[between])
        self._close_short_gaps(sampled)
        return sampled

    def _close_short_gaps(self, values: np.ndarray) -> None:
        """Within a recording, and never over a quarter of it. A gap at either end takes the nearest value."""
        missing = np.flatnonzero(np.isnan(values))
        if not len(missing):
            return
        owner = np.searchsorted(self.starts, missing, "right") - 1
        opens = np.flatnonzero((np.diff(missing, prepend=-2) > 1) | (np.diff(owner, prepend=-1) > 0))
        lengths, owner, begin = np.diff(np.r_[opens, len(missing)]), owner[opens], missing[opens]
        short = lengths <= np.minimum(SHORT_GAP, self.sizes[owner] // 4)
        lengths, owner, begin = lengths[short], owner[short], begin[short]
        before = np.where(begin > self.starts[owner], begin - 1, begin + lengths)
        after = np.where(begin + lengths < self.starts[owner] + self.sizes[owner], begin + lengths, before)
        low, high = np.repeat(values[before], lengths), np.repeat(values[after], lengths)
        share = ranges(np.ones_like(lengths), lengths) / np.repeat(lengths + 1, lengths)
        values[ranges(begin, lengths)] = low + share * (high - low)

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """A view for each recording, along the last axis."""
        return [values[..., start:stop] for start, stop in pairwise([0, *np.cumsum(self.sizes).tolist()])]

    def extremes(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest value in each recording."""
        return np.fmin.reduceat(values, self.starts), np.fmax.reduceat(values, self.starts)

    def take(self, kept: np.ndarray) -> "Grid":
        """The recordings under this mask."""
        return self.part(np.flatnonzero(kept), np.zeros(kept.sum(), int), self.sizes[kept])

    def part(self, recordings: np.ndarray, offsets: np.ndarray, sizes: np.ndarray) -> "Grid":
        """These steps of these recordings, as recordings."""
        steps = ranges(self.starts[recordings] + offsets, sizes)
        piece, first, stop = self.piece[recordings], self.first[recordings], self.stop[recordings]
        return Grid(self.left[steps], self.weight[steps], sizes, piece, first, stop)


def lay_out(series: Series, pieces: Pieces, baseline: int, channels: int) -> Grid:
    """A recording a piece. Where the onset is known, it falls `baseline` steps in."""
    counts = pieces.stop - pieces.first
    aligned = (pieces.onset >= 0) & (baseline > 0)
    origin = np.where(aligned, series.position[pieces.onset] - baseline, series.position[pieces.first])
    rows, last = ranges(pieces.first, counts), np.cumsum(counts) - 1
    position = (series.position.take(rows) - np.repeat(origin, counts)).round(4)
    spans = np.floor(position[last] + 0.25) + 1
    if spans.sum() * channels > limits.GRID_VALUES:
        raise CirlError(
            f"{series.names[series.holding(pieces.first[spans.argmax()])]}: the recordings come to "
            f"{spans.sum() * channels:,.0f} values, and the limit is {limits.GRID_VALUES:,}. Choose a longer --step."
        )
    sizes, exposed = spans.astype(int), np.maximum(pieces.first, pieces.onset)
    if np.array_equal(position, ranges(np.zeros_like(counts), counts)):  # the common case: each row is a step
        return Grid(rows, np.zeros(len(rows)), sizes, np.arange(len(sizes)), exposed, pieces.stop)

    # Each row serves the steps from its own position to the next row's.
    begin = np.ceil(position).astype(int).clip(0, np.repeat(sizes, counts))
    begin[last - counts + 1] = 0
    end = np.roll(begin, -1)
    end[last] = sizes
    left = np.repeat(np.arange(len(rows)), end - begin)
    apart = np.diff(position, append=0)
    apart[last] = 0
    offset, apart = ranges(np.zeros_like(sizes), sizes) - position[left], apart[left]

    # A row that all but falls on a step is taken as it is, so that a jittery clock blurs nothing.
    near = np.where(series.nearest & (apart <= 1.5), apart / 2, 0.1 * np.minimum(apart, 1))
    at_next = (apart > 0) & (offset > near) & (apart - offset <= near)
    weight = np.divide(offset, apart, out=np.zeros(len(left)), where=(apart > 0) & (offset > near) & ~at_next)
    bridged = (SHORT_GAP + 1.5) * np.maximum(series.spacing[series.holding(pieces.first)], 1)
    weight[((weight > 0) & (apart > np.repeat(bridged, sizes))) | (offset < -1.25)] = np.nan
    return Grid(rows[left + at_next], weight, sizes, np.arange(len(sizes)), exposed, pieces.stop)


def windows(grid: Grid, series: Series, size: int, notes: Notes, predicting: bool) -> Grid:
    """Whole windows, side by side. For prediction, a file shorter than one is kept as it is."""
    counts, owner = grid.sizes // size, series.holding(grid.first)
    short = (np.bincount(owner, counts)[owner] == 0) & predicting
    if not (counts + short).any():
        raise CirlError(
            f"{series.names[0]}: the longest stretch with one label has {grid.sizes.max()} steps, "
            f"and --window is {size}. Choose a shorter window."
        )
    spare = np.where(short, 0, grid.sizes - counts * size)
    names = [series.names[at] for at in np.unique(owner[spare > 0])]
    notes.add("window-remainder", "Steps too few to fill a last window were left out", names, "step", spare.sum())
    counts = counts + short
    recordings = np.repeat(np.arange(len(counts)), counts)
    cut = grid.part(recordings, ranges(np.zeros_like(counts), counts) * size, np.minimum(grid.sizes[recordings], size))
    return replace(cut, first=cut.left[cut.starts], stop=cut.left[cut.starts + cut.sizes - 1] + 1)
