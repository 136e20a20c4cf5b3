"""Score plots with their loadings."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from cirl.report import drawing
from cirl.report.drawing import Picture, canvas, colours, picture, short
from cirl.report.figures.recordings import legend

_NAMED = 8
_LOADINGS = "A loading is a sensor's correlation with an axis."


def projection_pictures(results: dict, plots: dict) -> Iterator[Picture]:
    channels = results["data"]["channels"]
    if "pca" in plots:
        caption = f"Of window means of each sensor's standardised response, with no use of the labels. {_LOADINGS}"
        yield _projection(plots, plots["pca"], "PC", channels, "Principal components", caption)
    if "discriminant" in plots:
        caption = (
            "The axes were fitted to the small dots, and can part those whatever their labels. Judge by the large "
            f"dots, which were held out. {_LOADINGS}"
        )
        yield _projection(plots, plots["discriminant"], "LD", channels, "Linear discriminants", caption)


def _projection(plots: dict, projection: dict, axis: str, channels: list[str], title: str, caption: str) -> Picture:
    figure, (left, right) = canvas(1, 2, width=drawing.WIDE, height=3.4, width_ratios=(3, 2))
    scores, loadings, label = projection["scores"], projection["loadings"], plots["label"]
    names = [f"{axis}{at + 1} ({share:.0%})" for at, share in enumerate(projection["shares"])]
    if len(names) == 1:  # two classes have one discriminant, so each gets a row
        scores = np.column_stack([scores, label + np.random.default_rng(0).uniform(-0.3, 0.3, len(label))])
        drawing.name_ticks(left, "y", plots["labels"])
        _loading_bars(right, loadings[:, 0], channels)
    else:
        left.set_ylabel(names[1])
        right.set_ylabel(f"{axis}2")
        _loading_arrows(right, loadings, channels)
    held_out = projection.get("held_out")
    for at, colour in enumerate(colours(len(plots["labels"]))):
        for rows, size, alpha in (
            [(True, 4, 0.7)] if held_out is None else [(~held_out, 2.5, 0.4), (held_out, 5.5, 0.9)]
        ):
            dots = scores[(label == at) & rows].T
            left.plot(
                *dots, "o", color=colour, markersize=size, markeredgewidth=0, alpha=alpha, rasterized=len(label) > 3000
            )
    left.set(xlabel=names[0], title="scores")
    right.locator_params("x", nbins=5)
    right.set(xlabel=f"{axis}1", title="loadings")
    return picture(figure, title, caption, legend(plots))


def _loading_bars(axes: Axes, loadings: np.ndarray, channels: list[str]) -> None:
    strongest = np.argsort(abs(loadings))[-14:]
    axes.hlines(range(len(strongest)), 0, loadings[strongest], linewidth=5)
    drawing.name_ticks(axes, "y", [channels[at] for at in strongest])


def _loading_arrows(axes: Axes, loadings: np.ndarray, channels: list[str]) -> None:
    rays = np.stack([0 * loadings, loadings, np.nan * loadings], axis=1).reshape(-1, 2)
    axes.plot(*rays.T, color=drawing.FAINT, linewidth=0.8)
    axes.plot(*loadings.T, "o", color=drawing.ACCENT, markersize=3)
    axes.margins(0.2, 0.1)
    named: list[np.ndarray] = []
    clear = np.ptp(np.vstack([loadings, [0, 0]]), axis=0) * (0.25, 0.07)
    for at in np.argsort(-np.hypot(*loadings.T)):  # the longest first, and none over another
        if len(named) < _NAMED and all((abs(loadings[at] - other) > clear).any() for other in named):
            named.append(loadings[at])
            side = "left" if loadings[at, 0] > 0 else "right"
            x, y = loadings[at]
            axes.text(x, y, f"\xa0\xa0{short(channels[at], 12)}\xa0\xa0", size=8, ha=side, va="center", in_layout=False)
