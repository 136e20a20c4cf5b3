"""`cirl score`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cirl.cli.console import printable, progress
from cirl.cli.data_options import DataOptions
from cirl.cli.evaluate import check_report_folder, report_on
from cirl.errors import CirlError

if TYPE_CHECKING:
    from cirl.recordings import Recordings

_LABEL_OPTIONS = {"label", "path", "manifest", "exposures", "rename"}


def score(
    model: Path,
    /,
    *paths: Path,
    out: Path,
    specificity: float = 0.9,
    positive: str | None = None,
    prevalence: float | None = None,
    data: DataOptions | None = None,
) -> None:
    """Test a saved model on new recordings, and write the report. It says so if any were in training.

    With or without labels, it follows the statuses and the sensors over time, and says when to adapt.

    Parameters
    ----------
    model
        A file that `cirl train` wrote. It remembers how to read the recordings.
    paths
        Files or folders of recordings.
    out
        The folder for the report.
    specificity
        With two classes, give the sensitivity at this specificity.
    positive
        With two classes, the one to detect. By default the model's, or the rarer in training.
    prevalence
        With two classes, give PPV and NPV for this share of positives. By default that in the recordings.
    """
    from cirl import study, workflow
    from cirl.model import load
    from cirl.report.drift import write_drift_report

    data = data or DataOptions()
    check_report_folder(out, [model, *paths, *data.inputs()])
    fitted = load(model)
    recordings = _read(fitted, paths, data)
    if recordings.y is None:
        with progress("Scoring"):
            drift = workflow.measure_drift(fitted, recordings)
            page = write_drift_report(drift, out)
        counts = ", ".join(f"{count} {status}" for status, count in drift.recordings["status"].value_counts().items())
        lines = [f"The recordings have no labels, so there is no score. Their statuses: {counts}.", *drift.findings]
        print(printable("\n".join([*lines, "", f"Report: {page}"])))
        return
    with progress("Scoring"):
        evaluation = study.score(fitted, recordings, specificity=specificity, positive=positive, prevalence=prevalence)
    report_on(evaluation, out)


def _read(model: Any, paths: Sequence[Path], data: DataOptions) -> "Recordings":
    """With labels where there are any. If the user has said where they are, there must be."""
    from cirl.workflow.answering import has_labels, labelled_reading

    remembered, insisted = labelled_reading(model, data.given()), data.given().keys() & _LABEL_OPTIONS
    try:
        recordings = data.read(paths, remembered=remembered, labelled=True)
    except CirlError:
        if insisted or has_labels(model, recordings := data.read(paths, remembered=remembered)):
            raise
    if insisted or has_labels(model, recordings):
        return recordings
    return replace(recordings, about=recordings.about.drop(columns="label", errors="ignore"))
