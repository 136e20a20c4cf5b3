"""Pictures of the recordings themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap

from cirl.report import drawing
from cirl.report.drawing import Picture, canvas, colours, name_ticks, picture, short

FEW = len(drawing.PALETTE)
"""Beyond this many classes, colours cannot be told apart."""


def data_pictures(results: dict, plots: dict) -> list[Picture]:
    pictures = [_traces(plots)]
    if "humidity" in plots:
        pictures.append(_humidity_by_label(plots))
    if "label_by_group" in plots:
        pictures.append(_label_by_group(plots, plots["group"]))
    if "hours" in plots:
        pictures.append(_label_by_time(plots))
    if "humidity" in plots and np.isfinite(plots["sensitivity"]).any():
        title = f"Each sensor's sensitivity to {plots['humidity']}"
        caption = f"How much of a sensor's response, among recordings of one label, goes with {plots['humidity']}."
        channels = results["data"]["channels"]
        pictures.append(sensor_bars(channels, plots["sensitivity"], "share of variance", title, caption, pictures))
    return pictures


def legend(plots: dict) -> list[tuple[str, str]]:
    return list(zip(plots["labels"], colours(len(plots["labels"])), strict=True)) if len(plots["labels"]) <= FEW else []


def size_for(names: int, before: Sequence[Picture] | None = None) -> dict[str, Any]:
    """Half the page; or all of it where many names stand side by side, or a gallery's last picture is left alone."""
    alone = before is not None and sum(not one.wide for one in before) % 2 == 0
    return {"width": drawing.WIDE, "height": 2.6} if alone or names > 36 else {}


def sensor_bars(
    channels: list[str], values: np.ndarray, unit: str, title: str, caption: str, before: list[Picture] | None = None
) -> Picture:
    figure, axes = canvas(**size_for(len(channels), before))
    at = np.arange(len(channels))
    # One stepped outline draws far faster than a patch for each bar.
    heights = np.column_stack([np.nan_to_num(values), np.zeros(len(at))]).ravel()[:-1]
    axes.stairs(heights, np.column_stack([at - 0.38, at + 0.38]).ravel(), fill=True, linewidth=0)
    axes.set(ylabel=unit, xlim=(-0.7, len(at) - 0.3), ylim=(0, None))
    name_ticks(axes, "x", channels)
    return picture(figure, title, caption)


def count_grid(axes: Axes, counts: np.ndarray, shades: np.ndarray) -> None:
    """A table of counts as shaded cells, with the numbers where they fit."""
    axes.imshow(shades, cmap=drawing.SHADES, vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.spines[:].set_visible(False)
    if max(counts.shape) <= 60:
        rows, columns = counts.shape
        axes.hlines(np.arange(rows - 1) + 0.5, -0.5, columns - 0.5, "white", linewidth=0.8)
        axes.vlines(np.arange(columns - 1) + 0.5, -0.5, rows - 0.5, "white", linewidth=0.8)
    if len(counts) <= 14 and counts.shape[1] * len(str(counts.max())) <= 40:
        for row, column in zip(*np.nonzero(counts), strict=True):
            colour = "white" if shades[row, column] > 0.6 else drawing.INK
            axes.text(
                column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=8, in_layout=False
            )


def _traces(plots: dict) -> Picture:
    traces, labels = plots["traces"], plots["labels"]
    panels = [("mean response", traces["response"], drawing.SHADES)]
    if "humidity" in traces:
        panels.append((short(plots["humidity"]), traces["humidity"], drawing.WETNESS))
    many = len(labels) > FEW
    height = min(60, len(labels)) * 0.11 + 1 if many else 2.7
    width = drawing.WIDE if many or len(panels) > 1 else drawing.WIDTH
    figure, row = canvas(1, len(panels), width=width, height=height, squeeze=False)
    for axes, (name, values, shades) in zip(row[0], panels, strict=True):
        axes.set(xlabel=traces["unit"], title=name)
        if many:
            _trace_grid(axes, values, traces["length"], shades)
            name_ticks(axes, "y", labels) if axes is row[0, 0] else axes.set_yticks([])
        else:
            axes.plot(traces["time"], values.T, marker="o" if len(traces["time"]) < 12 else "", markersize=3)
            axes.margins(x=0.01)
            if traces["ambient"]:
                axes.axvspan(0, traces["ambient"], color=drawing.FAINT, alpha=0.3, linewidth=0)
    caption = "The mean over each label's recordings and all sensors, on a logarithmic scale. " + (
        "The response is the change from the ambient phase." if traces["ambient"] else "Zero is the mean of all labels."
    )
    return picture(figure, "Traces by label", caption, legend(plots))


def _trace_grid(axes: Axes, values: np.ndarray, length: float, shades: Colormap) -> None:
    image = axes.imshow(
        values, shades, aspect="auto", interpolation="none", extent=(0, length, len(values) - 0.5, -0.5)
    )
    axes.figure.colorbar(image, ax=axes, aspect=40, pad=0.02).outline.set_visible(False)


def _humidity_by_label(plots: dict) -> Picture:
    levels = plots["humidity_by_label"]
    figure, axes = canvas(**size_for(3 * len(levels)))
    at = np.repeat(np.arange(len(levels)), [len(part) for part in levels])
    shades = np.array(colours(len(levels)))[at] if len(levels) <= FEW else drawing.ACCENT
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(at))
    axes.scatter(at + jitter, np.concatenate(levels), 11, shades, alpha=0.6, linewidths=0, rasterized=len(at) > 1000)
    axes.set(ylabel=short(plots["humidity"]), xlim=(-0.6, len(levels) - 0.4))
    name_ticks(axes, "x", plots["labels"])
    caption = "A dot a recording. Labels that do not cover the same range can be told apart without smelling."
    return picture(figure, f"Each label's {plots['humidity']}", caption)


def _label_by_time(plots: dict) -> Picture:
    figure, axes = canvas(height=max(drawing.HEIGHT, min(60, len(plots["labels"])) * 0.11 + 1))
    span = np.nanmax(plots["hours"])
    unit, scale = ("days", 1 / 24) if span > 72 else ("hours", 1) if span > 2 else ("minutes", 60)
    axes.plot(
        plots["hours"] * scale, plots["label"], "|", markersize=8, alpha=0.6, rasterized=len(plots["label"]) > 3000
    )
    axes.set(xlabel=unit, ylim=(len(plots["labels"]) - 0.5, -0.5))
    name_ticks(axes, "y", plots["labels"])
    return picture(figure, "Labels in time", "A mark a recording. Ideally every label is spread over the whole study.")


def _label_by_group(plots: dict, noun: str) -> Picture:
    table = plots["label_by_group"]
    counts = table.to_numpy()
    height = max(drawing.HEIGHT, min(60, len(table)) * 0.11 + 1)
    figure, axes = canvas(width=size_for(counts.shape[1]).get("width", drawing.WIDTH), height=height)
    count_grid(axes, counts, counts / counts.max() * 0.8)
    name_ticks(axes, "x", list(table.columns))
    name_ticks(axes, "y", plots["labels"])
    return picture(figure, f"Labels by {noun}", f"Counts of recordings. Ideally every {noun} holds every label.")
