"""An evaluation as files."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from cirl.output import as_csv
from cirl.report import drawing
from cirl.report.data_pictures import data_pictures
from cirl.report.model_pictures import model_pictures
from cirl.report.page import render, write_page
from cirl.report.score_pictures import robustness_pictures, score_pictures

if TYPE_CHECKING:
    from cirl.study import Evaluation


def write_report(evaluation: "Evaluation", folder: str | os.PathLike[str]) -> Path:
    """Write results.json, predictions.csv and report.html into the folder, and return the last one's path."""
    results, views = evaluation.results, evaluation.views
    with drawing.style():
        pictures = {
            "data": data_pictures(results, views),
            "scores": score_pictures(results, views),
            "robustness": list(robustness_pictures(results, views)),
            "model": list(model_pictures(results, views)),
        }
    files = {
        "predictions.csv": as_csv(evaluation.predictions),
        "report.html": render("evaluation.html", pictures=pictures, **results),
    }
    return write_page(folder, files, results)
