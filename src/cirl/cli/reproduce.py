"""`cirl reproduce`."""

from pathlib import Path

from cirl.cli.console import printable, progress
from cirl.cli.data_options import DataOptions
from cirl.cli.work_options import WorkOptions, check_resumable, check_trials
from cirl.errors import CirlError


def reproduce(
    *paths: Path,
    out: Path,
    quick: bool = False,
    tune: bool = False,
    trials: int | None = None,
    max_epochs: int | None = None,
    seed: int = 0,
    work: WorkOptions | None = None,
    data: DataOptions | None = None,
) -> None:
    """Run the paper's study, and write its tables and training curves. Run it again to resume.

    Parameters
    ----------
    paths
        Files or folders of recordings. By default, the paper's three experiments are simulated.
    out
        The folder for report.html, results.json and a CSV file a table.
    quick
        Train for a few epochs only, to see the study's shape.
    tune
        Search on each fold for the baseline's settings and for CIRL's, in place of Table 2's.
    trials
        With --tune, how many settings each search tries. 50 by default.
    max_epochs
        Train each network for at most this many epochs.
    seed
        One seed gives one result.
    """
    from cirl import jobs, paper
    from cirl.report.paper import write_paper_report

    work, data = work or WorkOptions(), data or DataOptions()
    if data.given() and not paths:
        raise CirlError("Options for reading were given, but no files. Name the recordings, or leave the options out.")
    check_trials(trials, tune)
    tables = [file.name for file in out.glob("*.csv")]
    check_resumable(out, ("report.html", "results.json", *tables), [*paths, *data.inputs()])
    with jobs.on_cluster(work.cluster):
        recordings = data.read(paths) if paths else None
        with progress("Fitting") as update:
            study = paper.reproduce(
                recordings,
                quick=quick,
                tune=tune,
                trials=trials,
                max_epochs=max_epochs,
                seed=seed,
                folder=out,
                jobs=work.jobs,
                progress=update,
            )
    page = write_paper_report(study, out)

    lines = [f"Macro F1 on {'your' if paths else 'simulated'} recordings, as mean ± standard deviation over folds:"]
    for row in study.tables["table7"].dropna(subset="macro_f1").itertuples():
        lines.append(f"  {row.experiment:<12}{row.model:<21}{row.macro_f1:.2f} ± {row.macro_f1_sd:.2f}")
    lines += ["", "The paper's claims:"]
    for claim, rows in study.tables["claims"].groupby("claim", sort=False):
        lines.append(f"  {claim}: " + ", ".join(f"{row.verdict} on {row.experiment}" for row in rows.itertuples()))
    if study.results["settings"]["cut_short"]:
        lines.append("Training was cut short, so these are no fair test of the paper.")
    print(printable("\n".join([*lines, "", f"Report: {page}"])))
