"""`cirl score`."""

from pathlib import Path

from cirl.cli.console import progress
from cirl.cli.data_options import DataOptions
from cirl.cli.evaluate import check_report_folder, report_on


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
    """Test a saved model on new labelled recordings, and write the report. It says so if any were in training.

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
    from cirl import study
    from cirl.model import load
    from cirl.workflow.answering import labelled_reading

    data = data or DataOptions()
    check_report_folder(out, [model, *paths, *data.inputs()])
    fitted = load(model)
    recordings = data.read(paths, remembered=labelled_reading(fitted, data.given()), labelled=True)
    with progress("Scoring"):
        evaluation = study.score(fitted, recordings, specificity=specificity, positive=positive, prevalence=prevalence)
    report_on(evaluation, out)
