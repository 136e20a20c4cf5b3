"""Pictures of the out-of-fold predictions."""

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes

from cirl.report import drawing
from cirl.report.drawing import Picture, canvas, name_ticks, picture, short
from cirl.report.figures.recordings import count_grid, legend, size_for
from cirl.report.page import number

_MODELS = {"model": ("This model", drawing.ACCENT), "plain": ("Without invariance", drawing.WARM)}
_SHIFTS = {"wetter": ("as in\ntraining", "higher\n{}"), "reversed": ("tie as in\ntraining", "tie\nreversed")}


def score_pictures(results: dict, plots: dict) -> list[Picture]:
    if "scatter" in plots:
        pictures = [_scatter(plots["scatter"])]
    else:
        pictures = [
            _confusion(np.array(results["confusion"]), plots["classes"]),
            _calibration(results["calibration"]),
        ]
    if "roc" in plots:
        pictures.insert(1, _roc_band(results["diagnostic"]) if "diagnostic" in results else _roc(plots))
    if len(results["comparisons"]) == 1:
        return pictures
    return [*pictures, _folds(results["comparisons"], _metric(plots), pictures)]


def robustness_pictures(results: dict, plots: dict) -> list[Picture]:
    pictures = []
    for check in (check for check in results["checks"] if "shifts" in check["figures"]):
        doubt = f" These settle nothing. {check['message']}" if check["status"] == "not run" else ""
        pictures.append(_shifts(check["figures"]["shifts"], check["figures"]["confounder"], _metric(plots), doubt))
    return [*pictures, _by_humidity(plots, pictures)] if "score_by_humidity" in plots else pictures


def _metric(plots: dict) -> str:
    return "R²" if "scatter" in plots else "macro F1"


def _folds(comparisons: list[dict], metric: str, before: list[Picture]) -> Picture:
    figure, axes = canvas(**size_for(len(comparisons), before))
    scores = np.array([row["folds"] for row in comparisons], float)
    axes.plot(scores, color=drawing.FAINT, linewidth=0.8, zorder=1)
    for at, row in enumerate(comparisons):
        colour = _MODELS.get(row["model"], (None, drawing.MUTED))[1]
        axes.scatter(np.full(scores.shape[1], at), scores[at], 22, colour, linewidths=0)
    names = [fill(_MODELS.get(row["model"], (short(row["name"]),))[0], 12) for row in comparisons]
    axes.set_xticks(range(len(names)), names)
    axes.set(ylabel=metric, xlim=(-0.4, len(names) - 0.6))
    return picture(figure, "Scores by fold", "A line joins the models' scores on one fold.")


def _confusion(counts: np.ndarray, labels: list[str]) -> Picture:
    many = len(labels) > 14
    figure, axes = canvas(width=drawing.WIDE if many else drawing.WIDTH, height=8 if many else drawing.HEIGHT)
    count_grid(axes, counts, counts / np.maximum(counts.sum(1, keepdims=True), 1))
    name_ticks(axes, "x", labels)
    name_ticks(axes, "y", labels)
    axes.set(xlabel="predicted", ylabel="true")
    return picture(figure, "Confusion matrix", "Held-out predictions, shaded by their share of each true class.")


def _diagonal(axes: Axes, low: float, high: float) -> None:
    axes.plot([low, high], [low, high], color=drawing.FAINT, linestyle="--", linewidth=1, zorder=0)


def _roc(plots: dict) -> Picture:
    figure, axes = canvas()
    names = legend(plots)
    for at, curve in plots["roc"].items():
        axes.plot(*curve, color=names[at][1] if names else drawing.ACCENT, alpha=1 if names else 0.3)
    _diagonal(axes, 0, 1)
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    return picture(figure, "ROC curves", "Each class against the rest. The diagonal is chance.", names)


def _roc_band(diagnostic: dict) -> Picture:
    figure, axes = canvas()
    roc, ours = diagnostic["roc"], diagnostic["by"]["recording"]
    rates = roc["false_positive_rate"]
    axes.fill_between(rates, *np.array(roc["band"], float).T, alpha=0.2, linewidth=0)
    axes.plot([0, *rates], [0, *roc["sensitivity"]])
    axes.plot(1 - ours["specificity"], ours["sensitivity"], "o", color=drawing.WARM)
    _diagonal(axes, 0, 1)
    axes.set(xlabel="1 – specificity", ylabel="sensitivity")
    caption = (
        f"For {diagnostic['positive']}, with a 95% band for the sensitivity. The dot is the model's own threshold."
    )
    return picture(figure, "ROC curves", caption)


def _calibration(calibration: dict) -> Picture:
    figure, axes = canvas()
    stated, observed, count = (np.array(calibration[key]) for key in ("stated", "observed", "count"))
    axes.plot(stated, observed, linewidth=1)
    axes.scatter(stated, observed, 10 + 150 * count / count.max(), linewidths=0)
    _diagonal(axes, 0, 1)
    axes.set(xlabel="stated probability", ylabel="share right")
    caption = (
        "Below the diagonal the model is too sure; larger dots hold more recordings. "
        f"The mean gap is {number(calibration['expected_error'])}, and the Brier score {number(calibration['brier'])}."
    )
    return picture(figure, "Calibration", caption)


def _scatter(pairs: np.ndarray) -> Picture:
    figure, axes = canvas()
    axes.scatter(*pairs.T, 11, alpha=0.5, linewidths=0, rasterized=len(pairs) > 1000)
    _diagonal(axes, pairs[:, 0].min(), pairs[:, 0].max())
    axes.set(xlabel="true", ylabel="predicted")
    return picture(figure, "Predicted against true", "A dot for each held-out prediction.")


def _shifts(shifts: dict, confounder: str, metric: str, doubt: str) -> Picture:
    figure, axes = canvas()
    ticks = {}
    for place, (shift, models) in enumerate(shifts.items()):
        for side, (key, words) in enumerate(zip(("before", "after"), _SHIFTS[shift], strict=True)):
            middle = 2.5 * place + side
            ticks[middle] = words.format(short(confounder, 12))
            for offset, (model, fall) in enumerate(models.items()):
                at = middle + 0.4 * (offset - (len(models) - 1) / 2)
                bars = axes.bar(at, max(fall[key] or 0, 0), 0.36, color=_MODELS[model][1])
                axes.bar_label(bars, [number(fall[key])], fontsize=8, padding=2)
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set(ylabel=metric, ylim=(0, 1.08))
    caption = f"Scores on held-out recordings whose {confounder} is like that in training, and unlike it.{doubt}"
    return picture(figure, "Scores under a shift", caption, [_MODELS[model] for model in models])


def _by_humidity(plots: dict, before: list[Picture]) -> Picture:
    figure, axes = canvas(**size_for(1, before))
    for model, bands in plots["score_by_humidity"].items():
        axes.plot(*bands.T, marker="o", markersize=4, color=_MODELS[model][1], zorder=2 + (model == "model"))
    merit, top = ("mean absolute error", None) if "scatter" in plots else ("accuracy", 1.05)
    axes.set(xlabel=short(plots["humidity"]), ylabel=merit, ylim=(0, top))
    caption = "Held-out predictions in bands of equal size. Some bands may hold easier labels than others."
    models = [_MODELS[model] for model in plots["score_by_humidity"]]
    return picture(figure, f"Score against {plots['humidity']}", caption, models)
