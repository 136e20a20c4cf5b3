"""The score against the number of sensors, and against the amount of data."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from cirl.report import drawing
from cirl.report.drawing import Picture, canvas, picture


def curve_pictures(results: dict) -> Iterator[Picture]:
    metric = "R²" if results["score"]["metric"] == "r2" else "macro F1"
    if selection := results.get("sensor_selection"):
        figure, axes = canvas()
        sizes = [point["sensors"] for point in selection["curve"]]
        _banded(axes, list(range(len(sizes))), selection["curve"], drawing.ACCENT)
        axes.set_xticks(range(len(sizes)), map(str, sizes))
        axes.set(xlabel="sensors", ylabel=metric)
        yield picture(
            figure,
            "Score against sensors",
            f"{selection['model']}, with the sensors chosen inside each fold. {selection['text']}",
        )
    if learning := results.get("learning_curve"):
        figure, axes = canvas()
        styles = {"recordings": ("fewer recordings", drawing.ACCENT), "groups": ("fewer groups", drawing.WARM)}
        for kind in learning["gains"]:
            points = [point for point in learning["curve"] if point["fewer"] == kind]
            _banded(axes, [point["recordings"] for point in points], points, styles[kind][1])
        axes.set(xlabel="training recordings", ylabel=metric, xlim=(0, None))
        legend = [styles[kind] for kind in learning["gains"]]
        yield picture(figure, "Learning curve", f"{learning['model']}. {learning['text']}", legend)


def _banded(axes: Axes, places: list, points: list[dict], colour: str) -> None:
    values, low, high = np.array([[point["value"], *point["interval"]] for point in points], float).T
    axes.plot(places, values, marker="o", markersize=4, color=colour)
    # An interval of R² can reach far below zero, where it says nothing more.
    axes.fill_between(places, np.maximum(low, np.minimum(values, 0)), high, color=colour, alpha=0.15, linewidth=0)
