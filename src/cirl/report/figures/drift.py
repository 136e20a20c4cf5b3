"""Pictures of how a model's answers and sensors move from period to period."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cirl.report import drawing
from cirl.report.drawing import Picture, canvas, name_ticks, picture, short

_NOT_STATUSES = ["recordings", "novelty", "error", "ok"]
_MOST_NAMED = 8


def drift_pictures(drift: dict | None) -> Iterator[Picture]:
    if not drift or len(drift["periods"]) < 2:
        return
    periods, levels = (pd.DataFrame.from_dict(drift[name], "index", dtype=float) for name in ("periods", "levels"))
    usual = pd.DataFrame.from_dict(drift["usual"], "index", dtype=float)
    change = levels - usual["typical"]
    room = np.where(change > 0, usual["high"] - usual["typical"], usual["typical"] - usual["low"])
    distance = change / np.where(room > 0, room, np.nan)
    named = distance.abs().max().dropna().nlargest(_MOST_NAMED).index
    caption = "Each sensor's median. Between the dashed lines it is at its usual levels."
    yield _over_time(distance[named], "Sensor levels over time", caption, "distance from usual", (-1, 1), distance)
    statuses = periods.drop(columns=_NOT_STATUSES, errors="ignore")
    if statuses.shape[1]:
        yield _over_time(statuses, "Statuses over time", "The share of answers that are not ok.", "share", (0,))
    caption = "The median of each period. A recording is unfamiliar above the dashed line."
    yield _over_time(periods[["novelty"]], "Novelty over time", caption, "novelty", (0,))
    if "error" in periods:
        caption = "Of every labelled recording that has no sensor fault, answered or not."
        yield _over_time(periods[["error"]], "Error over time", caption, "error", (0,))


def _over_time(
    lines: pd.DataFrame, title: str, caption: str, unit: str, marks: tuple, behind: pd.DataFrame | None = None
) -> Picture:
    figure, axes = canvas()
    if behind is not None:
        axes.plot(behind.to_numpy(), color=drawing.FAINT, linewidth=0.6)
    colours = drawing.colours(lines.shape[1])
    for (_, values), colour in zip(lines.items(), colours, strict=True):
        axes.plot(values.to_numpy(), color=colour, marker="o", markersize=3)
    for mark in marks:
        axes.axhline(mark, color=drawing.MUTED, linestyle="--", linewidth=0.8)
    name_ticks(axes, "x", [name.removeprefix("recordings ") for name in lines.index])
    axes.set(ylabel=unit)
    names = [short(name, 30) for name in lines.columns]
    return picture(figure, title, caption, [] if names == [unit] else list(zip(names, colours, strict=True)))
