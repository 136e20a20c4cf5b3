"""A picture of the traces, for a first look."""

import warnings
from io import BytesIO

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cirl.recordings.recordings import Recordings

_MOST_PANELS, _MOST_RECORDINGS, _MOST_POINTS, _MOST_NAMED = 72, 120, 1000, 20


def draw(recordings: Recordings, file_format: str) -> bytes:
    """A panel for each confounder trace and each sensor, with recordings coloured by their label."""
    labels = recordings.about["label"]
    if labels.dtype.kind == "f":
        labels = pd.qcut(labels, 5, duplicates="drop") if labels.nunique() > 10 else labels
    codes, names = pd.factorize(labels, sort=True)
    palette = matplotlib.colormaps["tab10" if len(names) <= 10 else "tab20"]
    # Evenly through the classes, so that a rare one is drawn too.
    shown = np.argsort(pd.Series(codes).groupby(codes).cumcount().to_numpy(), kind="stable")[:_MOST_RECORDINGS]
    panels = [
        (name, [cells[row] for row in shown]) for name, cells in recordings.confounders.items() if np.ndim(cells[0])
    ]
    panels += [(name, [recordings.X[row][at] for row in shown]) for at, name in enumerate(recordings.channels)]
    title = f"{len(shown)} of {len(recordings)} recordings"
    title += f", first {_MOST_PANELS} of {len(panels)} columns" if len(panels) > _MOST_PANELS else ""
    panels = panels[:_MOST_PANELS]
    across = min(len(panels), 4 if len(panels) <= 24 else 6)
    down, step = -(-len(panels) // across), recordings.step_seconds or 1

    # A dollar sign in a label is no formula, and a letter that the font lacks is no reason to stop.
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 8}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(3 * across + 2, 1.9 * down + 1.4), layout="constrained")
        for place, (name, traces) in enumerate(panels, 1):
            axes = figure.add_subplot(down, across, place, title=str(name)[-42:])
            lines = [np.column_stack([np.arange(len(t)) * step, t])[:: len(t) // _MOST_POINTS + 1] for t in traces]
            axes.add_collection(
                LineCollection(lines, colors=palette(codes[shown] % palette.N), linewidths=0.7, alpha=0.7)
            )
            axes.autoscale_view()
            if recordings.baseline:
                axes.axvspan(0, recordings.baseline * step, color="0.92", zorder=0)
        figure.suptitle(title + ("; the ambient phase is shaded" if recordings.baseline else ""))
        figure.supxlabel("seconds" if recordings.step_seconds else "steps")
        if len(names) <= _MOST_NAMED:
            keys = [Line2D([], [], color=palette(code)) for code in range(len(names))]
            figure.legend(keys, [f" {str(name)[:24]}" for name in names], loc="outside right upper", frameon=False)
        picture = BytesIO()
        figure.savefig(picture, format=file_format, dpi=110, metadata={"Title": "Drawn by cirl"})
    return picture.getvalue()
