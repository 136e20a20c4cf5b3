"""The report on recordings that have no labels."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from cirl.output import as_csv
from cirl.report import drawing
from cirl.report.evaluation import write_with_extras
from cirl.report.figures.drift import drift_pictures
from cirl.report.page import render
from cirl.study.provenance import versions

if TYPE_CHECKING:
    from cirl.workflow.drift import Drift


def write_drift_report(drift: "Drift", folder: str | os.PathLike[str]) -> Path:
    """Write report.html, results.json, predictions.csv and the figures, and return the first one's path."""
    results = {"recordings": len(drift.recordings), "drift": drift.as_dict(), "versions": versions()}
    with drawing.style():
        pictures = {"drift": list(drift_pictures(drift.as_dict()))}
    files = {
        "predictions.csv": as_csv(drift.recordings),
        "report.html": render("unlabelled.html", pictures=pictures, **results),
    }
    return write_with_extras(folder, files, {}, pictures, results)
