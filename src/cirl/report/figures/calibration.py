"""Pictures of a quantity's errors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from cirl.report import drawing
from cirl.report.drawing import Picture, canvas, picture, short
from cirl.report.page import quantity

_BANDS = 12
_ERROR = "answer minus reference"


def calibration_pictures(results: dict, plots: dict) -> Iterator[Picture]:
    quantities = results.get("quantities", ())
    for number, (merits, table) in enumerate(zip(quantities, plots.get("residuals", ()), strict=True), 1):
        of = f", quantity {number}: {merits['name']}" if len(quantities) > 1 else ""
        yield _bland_altman(table, merits, of)
        if "time" in table:
            yield _against(table, "time", "time", of, "A trend is drift, and says when to calibrate again.")
        if "humidity" in table:
            yield _against(table, "humidity", plots["humidity"], of, "It should be level.")


def _errors(axes: Axes, along: pd.Series, table: pd.DataFrame) -> list[tuple[str, str]]:
    """Draw a dot for each answer, and return the legend."""
    outside = table["outside"] if "outside" in table else np.zeros(len(table), bool)
    for rows, colour in ((~outside, drawing.ACCENT), (outside, drawing.WARM)):
        error = (table["prediction"] - table["truth"])[rows]
        axes.scatter(along[rows], error, 9, colour, alpha=0.5, linewidths=0, rasterized=len(table) > 1000)
    axes.axhline(0, color=drawing.FAINT, linewidth=1, zorder=0)
    axes.set(ylabel=_ERROR)
    return [("interval missed", drawing.WARM)] if outside.any() else []


def _bland_altman(table: pd.DataFrame, merits: dict, of: str) -> Picture:
    figure, axes = canvas()
    legend = _errors(axes, (table["prediction"] + table["truth"]) / 2, table)
    low, high = merits["limits_of_agreement"]
    for level, style in ((merits["bias"], "-"), (low, "--"), (high, "--")):
        if level is not None:
            axes.axhline(level, color=drawing.INK, linestyle=style, linewidth=1)
    axes.set(xlabel="mean of answer and reference")
    caption = (
        f"The solid line is the bias, {quantity(merits['bias'])}. The dashed ones are the 95% limits of agreement, "
        f"{quantity(low)} to {quantity(high)}."
    )
    return picture(figure, f"Bland-Altman plot{of}", caption, legend)


def _against(table: pd.DataFrame, column: str, name: str, of: str, meaning: str) -> Picture:
    figure, axes = canvas()
    along = table[column]
    legend = _errors(axes, along, table)
    band = np.ceil(along.rank(pct=True) * np.clip(len(table) // 15, 2, _BANDS))
    error = table["prediction"] - table["truth"]
    axes.plot(along.groupby(band).mean(), error.groupby(band).mean(), color=drawing.INK)
    if along.dtype.kind == "M":
        axes.xaxis.set_major_locator(locator := AutoDateLocator(maxticks=7, minticks=2))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        axes.set(xlabel="seconds into the log" if column == "time" else short(name))
    return picture(figure, f"Residuals against {name}{of}", f"The line joins the mean errors. {meaning}", legend)
