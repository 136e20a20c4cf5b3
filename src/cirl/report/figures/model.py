"""Pictures of what the fitted models have learnt."""

from collections.abc import Iterator

import numpy as np
from matplotlib.colors import Normalize

from cirl.report import drawing
from cirl.report.drawing import Picture, canvas, colours, picture, short
from cirl.report.figures.recordings import legend, sensor_bars


def model_pictures(results: dict, plots: dict) -> Iterator[Picture]:
    if "codes" in plots:
        yield _codes(plots)
    if "importance" in plots:
        unit = "mean change in the answer" if "scatter" in plots else "probability moved"
        yield sensor_bars(
            results["data"]["channels"],
            plots["importance"]["sensors"],
            unit,
            "Which sensors matter",
            "How far held-out answers move when one sensor's trace comes from another recording. "
            "A sensor can matter by cancelling a confounder.",
        )
        yield _moments(plots["importance"]["moments"], plots["traces"], unit)
    if plots.get("histories"):
        yield training_curves(plots["histories"])


def training_curves(histories: list[dict[str, np.ndarray]]) -> Picture:
    """A panel for each curve in the models' `history_` that is not flat, with a line a model."""
    names = list(dict.fromkeys(name for history in histories for name in history))
    # An entry that only counts, such as the members so far, names the horizontal axis.
    counts = [name for name, curve in histories[0].items() if np.array_equal(curve, np.arange(len(curve)) + 1)]
    moving = {name for history in histories for name, curve in history.items() if len(np.unique(curve)) > 1}
    names = [name for name in names if name in moving and name not in counts] or names
    rows = -(-len(names) // 4)
    figure, grid = canvas(rows, -(-len(names) // rows), width=drawing.WIDE, height=2.2 * rows, squeeze=False)
    for axes, name in zip(grid.flat, names, strict=False):
        for history in histories:
            curve = history.get(name, np.empty(0))
            axes.plot(np.arange(len(curve)) + 1, curve, color=drawing.ACCENT, alpha=0.5, linewidth=1)
        axes.set(title=name.replace("_", " "), xlabel=counts[0] if counts else "epoch")
        axes.locator_params(nbins=4)
    for axes in grid.flat[len(names) :]:
        axes.remove()
    return picture(figure, "Training curves", "From the start of training to its end, with a line for each fold.")


def _codes(plots: dict) -> Picture:
    codes = plots["codes"]
    paints = {"label": np.array(colours(len(plots["labels"])))[codes["label"]]}
    if codes["humidity"] is not None:
        level = np.ma.masked_invalid(codes["humidity"])
        paints[short(plots["humidity"])] = drawing.WETNESS.with_extremes(bad=drawing.FAINT)(Normalize()(level))
    panels = [(name, plane, by, paint) for name, plane in codes["planes"].items() for by, paint in paints.items()]
    figure, row = canvas(1, len(panels), width=max(drawing.WIDTH, 2.52 * len(panels)), height=2.7, squeeze=False)
    for axes, (name, plane, by, paint) in zip(row[0], panels, strict=True):
        # As pixels: thousands of dots, each a shape of its own, would make the page several times larger.
        axes.scatter(*plane.T, np.where(codes["held_out"], 20, 4), paint, linewidths=0, alpha=0.85, rasterized=True)
        axes.set(title=f"{name} by {by}", xticks=[], yticks=[])
        axes.spines[:].set_visible(True)
    caption = (
        f"The main directions of fold {codes['fold']}'s codes; one with a single direction is spread upwards at "
        "random. Large dots were held out. z_task should sort by label."
    )
    if codes["humidity"] is not None:
        caption += f" Within a label it should not sort by {plots['humidity']}, shown from low (amber) to high (blue)."
    return picture(figure, "The two codes", caption, legend(plots))


def _moments(values: np.ndarray, traces: dict, unit: str) -> Picture:
    figure, axes = canvas()
    width = traces["length"] / len(values)
    axes.bar(np.arange(len(values)) * width, values, 0.94 * width, align="edge")
    axes.set(xlabel=traces["unit"], ylabel=unit, ylim=(0, None))
    return picture(figure, "Which moments matter", "The same, when one stretch of all the sensors is exchanged.")
