"""The paper's study as files."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cirl.output import as_csv
from cirl.report import drawing
from cirl.report.drawing import PALETTE, Picture, canvas, picture
from cirl.report.page import render, write_page

if TYPE_CHECKING:
    from cirl.paper import Reproduction

_PANELS = {
    "Training losses": {"reconstruction": "reconstruction loss", "task": "task loss", "confounder": "adversary's loss"},
    "Validation macro F1": {"validation_score": "validation score"},
    "A fresh probe's error": {"task_mse": "error from z_task", "confounder_mse": "error from z_confounder"},
}
_SWEPT = {"macro_f1": "Test macro F1", "task_r2": "R² from z_task", "reconstruction_loss": "Reconstruction loss"}
_WIDE = 2.1 * drawing.WIDTH
_SOMETIMES = ("table5", "table6", "tuned")


def write_paper_report(study: "Reproduction", folder: str | os.PathLike[str]) -> Path:
    """Write a CSV file a table, results.json and report.html into the folder, and return the last one's path."""
    with drawing.style():
        curves = [
            _figure_5(str(name), rows) for name, rows in study.tables["figure5"].groupby("experiment", sort=False)
        ]
        sweep = _sweep(study.tables["sweep"])
    files = {f"{name}.csv": as_csv(table) for name, table in study.tables.items()} | {
        "report.html": render("paper.html", curves=curves, sweep_picture=sweep, **study.results),
    }
    page = write_page(folder, files, study.results)
    for name in set(_SOMETIMES) - set(study.tables):  # an earlier run's would pass for this one's
        Path(folder, f"{name}.csv").unlink(missing_ok=True)
    return page


def _figure_5(experiment: str, epochs: pd.DataFrame) -> Picture:
    figure, row = canvas(1, len(_PANELS), width=_WIDE, height=2.7)
    legend: list[tuple[str, str]] = []
    for axes, (title, curves) in zip(row, _PANELS.items(), strict=True):
        for column, name in curves.items():
            known, colour = epochs.dropna(subset=column), PALETTE[len(legend)]
            axes.plot(known["epoch"], known[column], color=colour, marker="." if column.endswith("_mse") else "")
            legend.append((name, colour))
        axes.set(title=title, xlabel="epoch")
        axes.set_ylim(bottom=0)
        axes.locator_params("x", integer=True)
    caption = "CIRL on the first fold, to the last epoch trained. A probe that only guesses has an error near 1."
    return picture(figure, experiment.capitalize(), caption, legend)


def _sweep(sweep: pd.DataFrame) -> Picture:
    figure, row = canvas(1, len(_SWEPT), width=_WIDE, height=2.9)
    by_weight = list(zip(sweep.groupby("weight", sort=False), PALETTE, strict=False))
    for axes, (column, title) in zip(row, _SWEPT.items(), strict=True):
        for (_, rows), colour in by_weight:
            axes.errorbar(rows.index, rows[column], rows[f"{column}_sd"], color=colour, marker="o", elinewidth=0.8)
        axes.set_xticks(sweep.index, [f"{value:g}" for value in sweep["value"]], fontsize=7)
        axes.set(title=title, xlabel="weight")
    caption = "Mean and standard deviation over folds. One weight moves, and the others stay as in Table 2."
    return picture(figure, "The loss weights", caption, [(str(name), colour) for (name, _), colour in by_weight])
