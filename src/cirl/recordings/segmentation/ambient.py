"""Finding the ambient phase from the flat lead-in that recordings share."""

import numpy as np

from cirl.recordings.notes import Notes
from cirl.recordings.segmentation.grid import Grid

_FEWEST_RECORDINGS, _MOST_RECORDINGS, _MOST_CHANNELS, _MOST_POINTS = 4, 48, 16, 400
_SHORTEST, _FEWEST_STEPS = 3, 15


def find_ambient(values: list[np.ndarray], grid: Grid, notes: Notes) -> int | None:
    """The length of the ambient phase, judged on a sample of the recordings and channels."""
    rows = np.unique(np.linspace(0, len(grid.sizes) - 1, _MOST_RECORDINGS).astype(int))
    channels, stops = values[:: -(-len(values) // _MOST_CHANNELS)], grid.starts + grid.sizes
    if steps := ambient_steps([np.stack([row[grid.starts[at] : stops[at]] for row in channels]) for at in rows]):
        text = f"The first {steps} steps are flat, and were taken for ambient air"
        notes.add("ambient-found", f"{text}; --baseline gives another length, or 0 for none")
    return steps


def ambient_steps(traces: list[np.ndarray]) -> int | None:
    """The steps for which nearly all recordings lie flat before they respond; None unless that is clear.

    A blank, which does not respond, has no say.
    """
    if len(traces) < _FEWEST_RECORDINGS or np.median([x.shape[1] for x in traces]) < _FEWEST_STEPS:
        return None
    found: list[int | None] = []
    for x in traces:
        found.append(_onset(x))
        if found.count(0) > 0.15 * len(traces):
            return None
    onsets = np.array([onset for onset in found if onset is not None])
    if len(onsets) < max(_FEWEST_RECORDINGS - 1, 0.4 * len(found)) or np.mean(onsets >= _SHORTEST) < 0.85:
        return None
    early, late = np.quantile(onsets[onsets >= _SHORTEST], [0.1, 0.75], method="lower")
    return int(early) if late <= 2 * early else None


def _onset(x: np.ndarray) -> int | None:
    """The first step of the response; 0 if the recording drifts or responds from the start, and None if it is flat."""
    stride = x.shape[1] // _MOST_POINTS + 1
    x = x[:, ::stride]
    x = x[(np.abs(x) < 1e30).mean(axis=1) > 0.5]
    x = x[:, : np.append((np.abs(x) < 1e30).all(axis=0), False).argmin()]  # as far as the first gap
    if not len(x) or x.shape[1] < _FEWEST_STEPS:
        return None
    smooth = np.sort(np.stack([x[:, :-2], x[:, 1:-1], x[:, 2:]]), axis=0)[1]  # a median of three removes lone spikes
    change = np.abs(np.hstack([smooth[:, :1], smooth]) - smooth[:, :1])
    swing, noise = change.max(axis=1), np.abs(np.diff(x, 2)).mean(axis=1) / 2
    responding = swing > 7 * noise
    if not responding.any():
        return None
    response = np.median(change[responding] / swing[responding, None], axis=0)
    response /= max(response.max(), 1e-30)
    # The foot of the rise lies furthest below the straight line from the start to half of the way up.
    half = int(np.argmax(response > 1 / 2))
    foot = int(np.argmax(np.linspace(0, response[half], half + 1) - response[: half + 1]))
    level, rise = np.median(response[foot // 2 : foot + 1]), (response[half] - response[foot]) / max(half - foot, 1)
    sudden = foot > 0 and level < 0.25 and rise * foot > 6 * level and half - foot <= 3 * foot
    return foot * stride + 1 if sudden else 0
