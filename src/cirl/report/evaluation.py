"""An evaluation as files."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from cirl.output import as_csv
from cirl.report import drawing
from cirl.report.figures.model import model_pictures
from cirl.report.figures.recordings import data_pictures
from cirl.report.figures.scores import robustness_pictures, score_pictures
from cirl.report.page import render, write_page

if TYPE_CHECKING:
    from cirl.study import Evaluation


def write_report(evaluation: "Evaluation", folder: str | os.PathLike[str]) -> Path:
    """Write results.json, predictions.csv and report.html into the folder, and return the last one's path."""
    results, plot_data = evaluation.results, evaluation.plot_data
    with drawing.style():
        pictures = {
            "data": data_pictures(results, plot_data),
            "scores": score_pictures(results, plot_data),
            "robustness": list(robustness_pictures(results, plot_data)),
            "model": list(model_pictures(results, plot_data)),
        }
    files = {
        "predictions.csv": as_csv(evaluation.predictions),
        "report.html": render("evaluation.html", pictures=pictures, **results),
    }
    return write_page(folder, files, results)
