"""`cirl evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cirl.cli.console import printable, progress
from cirl.cli.data_options import DataOptions
from cirl.cli.model_options import ModelOptions
from cirl.cli.work_options import WorkOptions, check_trials
from cirl.errors import CirlError
from cirl.output import REPORT_FILES, check_writable

if TYPE_CHECKING:
    from cirl.recordings import Recordings
    from cirl.study import Evaluation
    from cirl.workflow import ModelSettings


def evaluate(
    *paths: Path,
    out: Path,
    split: Literal["folds", "leave-one-group-out", "forward"] | None = None,
    folds: int = 5,
    repeats: int = 1,
    specificity: float = 0.9,
    prevalence: float | None = None,
    thorough: bool = False,
    tune: bool = False,
    trials: int | None = None,
    model: ModelOptions | None = None,
    work: WorkOptions | None = None,
    data: DataOptions | None = None,
) -> None:
    """Score a model, and report whether to believe the score.

    Parameters
    ----------
    paths
        Files or folders of recordings.
    out
        The folder for the report.
    split
        Stratified folds, each group in turn, or forward in time. Groups and logs always stay whole.
        By default forward for a quantity in a dated log, and otherwise folds.
    folds
        How many folds, or periods of time.
    repeats
        Run the cross-validation this many times, with other folds and seeds.
    specificity
        With two classes, give the sensitivity at this specificity.
    prevalence
        With two classes, give PPV and NPV for this share of positives. By default that in the recordings.
    thorough
        Draw the sensor and learning curves with the model itself, and not the linear baseline. It is slower.
    tune
        Search for the settings afresh inside each fold, as `cirl tune` would.
    trials
        With --tune, how many settings each search tries. 50 by default.
    """
    from cirl.jobs import on_cluster

    model, work, data = model or ModelOptions(), work or WorkOptions(), data or DataOptions()
    check_trials(trials, tune)
    settings = model.settings(data)
    check_report_folder(out, [*paths, *data.inputs()])
    options = {
        "split": split,
        "folds": folds,
        "repeats": repeats,
        "specificity": specificity,
        "positive": settings.positive,
    }
    with on_cluster(work.cluster):
        recordings = data.read(paths, **model.reading())
        evaluate_and_report(
            recordings, settings, out, tune, trials, prevalence=prevalence, thorough=thorough, jobs=work.jobs, **options
        )


def check_report_folder(out: Path, inputs: list[Path]) -> None:
    from cirl.jobs.checkpoint import FINISHED
    from cirl.report.evaluation import replaceable_extras

    if any(out.resolve() == path.resolve() for path in inputs):
        raise CirlError(f"{out}: holds the data, so the report would be read as data next time. Choose another --out.")
    if (out / FINISHED).exists():
        raise CirlError(f"{out}: holds the results of `cirl tune` or `cirl reproduce`. Choose another --out.")
    for name, kind in REPORT_FILES.items():
        check_writable(out / name, inputs, replaces=kind)
    replaceable_extras(out)


def evaluate_and_report(
    recordings: "Recordings",
    settings: "ModelSettings",
    out: Path,
    tune: bool = False,
    trials: int | None = None,
    **options: Any,
) -> None:
    from cirl import study, workflow

    estimator: Any = workflow.build(recordings, settings)
    if tune:
        from cirl.tuning import TRIALS, Tuned

        estimator = Tuned(estimator, trials or TRIALS, fixed=sorted(settings.model_fields_set))
    with progress("Evaluating") as update:
        evaluation = study.evaluate(recordings, estimator, seed=settings.seed, progress=update, **options)
    report_on(evaluation, out)


def report_on(evaluation: "Evaluation", out: Path) -> None:
    """Write the report, and print its gist."""
    from cirl.report import write_report

    with progress("Drawing"):
        page = write_report(evaluation, out)
    print(printable("\n".join([*_summary(evaluation.results), "", f"Report: {page}"])))


def _summary(results: dict[str, Any]) -> list[str]:
    from cirl.report.page import number
    from cirl.report.tables import MEASURES

    metric = "R2" if results["score"]["metric"] == "r2" else "Macro F1"
    lines = [f"{results['verdict']['headline']}.", "", f"{metric}, by {results['split']['description']}:"]
    for row in (*results["comparisons"], *results["profiles"]):
        low, high = map(number, row["interval"])
        lines.append(f"  {row['name']:<30}{number(row['value']):>5}  (95% interval {low} to {high})")
    lines += [f"  {'Chance':<30}{number(results['score']['chance']):>5}", *results["split"]["notes"], ""]
    if diagnostic := results.get("diagnostic"):
        lines.append(f"For {diagnostic['positive']}, at a prevalence of {diagnostic['prevalence']:.3g}:")
        for by, row in diagnostic["by"].items():
            lines.append(f"  By {by}: " + ", ".join(f"{name} {number(row[key])}" for key, name in MEASURES.items()))
        lines.append("")
    lines += [line for merits in results.get("quantities", ()) for line in (_calibration(merits), "")]
    lines += [*results["drift"]["findings"], ""] if "drift" in results else []
    lines += [f"{finding['code']}: {finding['message']}" for finding in results["findings"]]
    if passed := [check["code"] for check in results["checks"] if check["status"] == "passed"]:
        lines.append(f"Passed: {', '.join(passed)}")
    unsettled = (check for check in results["checks"] if check["status"] == "not run")
    return lines + [f"No answer on {check['code']}: {check['message']}" for check in unsettled]


def _calibration(merits: dict[str, Any]) -> str:
    from cirl.report.page import quantity

    names = {"bias": "bias", "slope": "slope", "mae": "MAE", "rmse": "RMSE", "limit_of_detection": "limit of detection"}
    figures = ", ".join(f"{name} {quantity(merits[key])}" for key, name in names.items() if merits[key] is not None)
    line, coverage = f"{merits['name']}: {figures}.", merits["coverage"]
    if coverage and coverage["observed"] is not None:
        line += f" Of the ok answers' {coverage['stated']:.0%} intervals, {coverage['observed']:.0%} held the truth."
    return line
