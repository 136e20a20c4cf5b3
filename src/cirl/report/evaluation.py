"""An evaluation as files."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from cirl.errors import CirlError
from cirl.output import as_csv
from cirl.report import drawing
from cirl.report.figures.calibration import calibration_pictures
from cirl.report.figures.curves import curve_pictures
from cirl.report.figures.drift import drift_pictures
from cirl.report.figures.model import model_pictures
from cirl.report.figures.projections import projection_pictures
from cirl.report.figures.recordings import data_pictures
from cirl.report.figures.scores import robustness_pictures, score_pictures
from cirl.report.page import render, write_page
from cirl.report.tables import tables

if TYPE_CHECKING:
    from cirl.study import Evaluation

_EXTRAS = ("methods.txt", "figures/*.svg", "tables/*.csv")


def write_report(evaluation: "Evaluation", folder: str | os.PathLike[str]) -> Path:
    """Save an evaluation, in place of any earlier one in the folder.

    Parameters
    ----------
    evaluation : Evaluation
        From `cirl.evaluate` or `cirl.score`.
    folder : path
        It gets report.html, results.json, predictions.csv, methods.txt, figures/*.svg and tables/*.csv.

    Returns
    -------
    Path
        That of report.html.

    Examples
    --------
    >>> import cirl, tempfile
    >>> from cirl.simulation import simulate
    >>> evaluation = cirl.evaluate(simulate("ketosis", n=8), folds=2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cirl.write_report(evaluation, folder).name
    'report.html'
    """
    results, plots = evaluation.results, evaluation.plot_data
    with drawing.style():
        pictures = {
            "projections": list(projection_pictures(results, plots)),
            "data": data_pictures(results, plots),
            "scores": score_pictures(results, plots),
            "calibration": list(calibration_pictures(results, plots)),
            "robustness": robustness_pictures(results, plots),
            "curves": list(curve_pictures(results)),
            "model": list(model_pictures(results, plots)),
            "drift": list(drift_pictures(results.get("drift"))),
        }
    extras = {"methods.txt": results["methods"] + "\n"}
    extras |= {f"tables/{name}.csv": as_csv(table) for name, table in tables(results, plots).items()}
    files = {
        "predictions.csv": as_csv(evaluation.predictions),
        "report.html": render("evaluation.html", pictures=pictures, labels=plots["labels"], **results),
    }
    return write_with_extras(folder, files, extras, pictures, results)


def write_with_extras(
    folder: str | os.PathLike[str], files: dict[str, str], extras: dict[str, str], pictures: dict, results: dict
) -> Path:
    """Write a report's files, with its extras and each picture, in place of an earlier report's."""
    extras = extras | {f"figures/{_file_name(one.title)}.svg": one.svg for part in pictures.values() for one in part}
    earlier = replaceable_extras(Path(folder), extras)
    listed = {name: _digest(text.encode(errors="replace")) for name, text in extras.items()}
    page = write_page(folder, files | extras, results | {"files": listed})
    for name in earlier - extras.keys():  # or a stale figure would pass for this study's
        Path(folder, name).unlink()
    return page


def replaceable_extras(folder: Path, wanted: Iterable[str] = ("methods.txt",)) -> set[str]:
    """The figures, tables and methods that an earlier report wrote here. One edited since is never replaced."""
    try:
        listed = dict(json.loads((folder / "results.json").read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        listed = {}
    present = {path.relative_to(folder).as_posix(): path for pattern in _EXTRAS for path in folder.glob(pattern)}
    ours = {name for name in present.keys() & listed if listed[name] == _digest(present[name].read_bytes())}
    for name in sorted(present.keys() & {*wanted, *listed} - ours):
        raise CirlError(f"{present[name]}: is not as a report left it, and would be lost. Move it, or write elsewhere.")
    return ours


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _file_name(title: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", title.lower().replace("'", "")))[:60]
