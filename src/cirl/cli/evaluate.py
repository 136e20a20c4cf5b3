"""`cirl evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cirl.cli.console import printable, progress
from cirl.cli.data_options import DataOptions
from cirl.cli.model_options import ModelOptions
from cirl.output import check_writable

if TYPE_CHECKING:
    from cirl.recordings import Recordings
    from cirl.workflow import ModelSettings


def evaluate(
    *paths: Path,
    out: Path,
    split: Literal["folds", "leave-one-group-out", "forward"] = "folds",
    folds: int = 5,
    repeats: int = 1,
    specificity: float = 0.9,
    positive: str | None = None,
    jobs: int | None = None,
    model: ModelOptions | None = None,
    data: DataOptions | None = None,
) -> None:
    """Score a model, and report whether to believe the score.

    Parameters
    ----------
    paths
        Files or folders of recordings.
    out
        The folder for report.html, results.json and predictions.csv.
    split
        Stratified folds, each group in turn, or forward in time. Groups and logs always stay whole.
    folds
        How many folds, or periods of time.
    repeats
        Run the cross-validation this many times, with other folds and seeds.
    specificity
        With two classes, give the sensitivity at this specificity.
    positive
        With two classes, the one to detect. By default the rarer.
    jobs
        How many fits run at once. By default one a core.
    """
    model, data = model or ModelOptions(), data or DataOptions()
    settings = model.settings(data)
    check_writable(out / "report.html", paths)
    recordings = data.read(paths, **model.reading())
    options = {"split": split, "folds": folds, "repeats": repeats, "specificity": specificity, "positive": positive}
    evaluate_and_report(recordings, settings, out, jobs=jobs, **options)


def evaluate_and_report(recordings: "Recordings", settings: "ModelSettings", out: Path, **options: Any) -> None:
    from cirl import report, study, workflow

    estimator = workflow.build(recordings, settings)
    with progress("Evaluating") as update:
        evaluation = study.evaluate(recordings, estimator, seed=settings.seed, progress=update, **options)
        page = report.write_report(evaluation, out)
    print(printable("\n".join([*_summary(evaluation.results), "", f"Report: {page}"])))


def _summary(results: dict[str, Any]) -> list[str]:
    from cirl.report.page import number

    metric = "R2" if results["score"]["metric"] == "r2" else "Macro F1"
    lines = [f"{results['verdict']['headline']}.", "", f"{metric}, by {results['split']['description']}:"]
    for row in results["comparisons"]:
        low, high = map(number, row["interval"])
        lines.append(f"  {row['name']:<30}{number(row['value']):>5}  (95% interval {low} to {high})")
    lines += [f"  {'Chance':<30}{number(results['score']['chance']):>5}", *results["split"]["notes"], ""]
    lines += [f"{finding['code']}: {finding['message']}" for finding in results["findings"]]
    for status in ("passed", "not run"):
        if codes := [check["code"] for check in results["checks"] if check["status"] == status]:
            lines.append(f"{status.capitalize()}: {', '.join(codes)}")
    return lines
