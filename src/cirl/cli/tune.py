"""`cirl tune`."""

import json
from pathlib import Path

from cirl.cli.console import printable, progress
from cirl.cli.data_options import DataOptions
from cirl.cli.model_options import ModelOptions
from cirl.cli.work_options import WorkOptions, check_resumable
from cirl.output import as_csv, write_files


def tune(
    *paths: Path,
    out: Path,
    trials: int = 50,
    batch: int = 4,
    model: ModelOptions | None = None,
    work: WorkOptions | None = None,
    data: DataOptions | None = None,
) -> None:
    """Search for the model's best settings. Run it again to resume, or to add trials.

    Parameters
    ----------
    paths
        Files or folders of recordings.
    out
        The folder for settings.toml, results.json and trials.csv.
    trials
        How many settings to try in all.
    batch
        How many trials are proposed together, and so can run at once. Raise it for many cores.
    """
    from cirl import jobs, tuning

    model, work, data = model or ModelOptions(), work or WorkOptions(), data or DataOptions()
    settings, file = model.settings(data), out / "settings.toml"
    check_resumable(out, (file.name, "results.json", "trials.csv"), [*paths, *data.inputs()])
    with jobs.on_cluster(work.cluster):
        recordings = data.read(paths, **model.reading())
        with progress("Tuning") as update:
            found = tuning.tune(
                recordings, settings, trials=trials, batch=batch, folder=out, jobs=work.jobs, progress=update
            )
    write_files(
        {
            out / "trials.csv": as_csv(found.trials),
            out / "results.json": json.dumps(found.results, indent=2, allow_nan=False) + "\n",
            file: data.as_toml(out, recordings, found.settings.model_dump(exclude_unset=True, exclude_none=True)),
        }
    )

    best, pruned = found.results["best"], (found.trials["state"] == "pruned").sum()
    winner = f"Trial {best['trial']} did best" if best["trial"] else "None did better than the untuned model"
    lines = [f"{len(found.trials)} trials, {pruned} of them pruned, on {found.results['objective']}.", f"{winner}:"]
    for name, value in best["settings"].items():
        lines.append(f"  {name} = {', '.join(value) if isinstance(value, list) else f'{value:.3g}'}")
    print(printable("\n".join([*lines, found.results["caution"], f"Train with: --settings {file}"])))
