"""`cirl.reproduce`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cirl.errors import require_jax
from cirl.jobs import Progress
from cirl.jobs.checkpoint import Folder, open_checkpoint
from cirl.paper import plan
from cirl.paper.claims import claims
from cirl.paper.fits import FoldTask, run_fit, run_search
from cirl.paper.protocol import FoldedDataset
from cirl.paper.tables import tables
from cirl.recordings.recordings import Recordings
from cirl.simulation import EXPERIMENTS, simulate
from cirl.study.provenance import as_json, versions
from cirl.tuning.search import TRIALS, check_size
from cirl.workflow import ModelSettings

QUICK_EPOCHS, QUICK_TRIALS = 15, 4


@dataclass(frozen=True, repr=False)
class Reproduction:
    """What `reproduce` found. `cirl.write_paper_report` saves it."""

    tables: dict[str, pd.DataFrame]
    """The content of each CSV file, by its name."""
    results: dict[str, Any]
    """The content of results.json."""

    def __repr__(self) -> str:
        return f"Reproduction({self.tables['claims']['verdict'].value_counts().to_dict()})"


def reproduce(
    recordings: Recordings | None = None,
    *,
    quick: bool = False,
    tune: bool = False,
    trials: int | None = None,
    max_epochs: int | None = None,
    seed: int = 0,
    folder: Folder = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Reproduction:
    """Run the paper's study on these recordings, or else on its three experiments, simulated.

    `tune` replaces Table 2's settings by those that a search of `trials` finds on each fold. `quick` cuts training
    and searching short. With a `folder`, each fit is kept there as it ends, and the same call goes on from those.
    """
    require_jax("The paper's study")
    trials = (QUICK_TRIALS if quick else TRIALS) if trials is None else trials
    check_size(trials)
    max_epochs = QUICK_EPOCHS if quick and max_epochs is None else max_epochs
    settings = ModelSettings.checked({"seed": seed} | ({} if max_epochs is None else {"max_epochs": max_epochs}))
    data = (
        {name: simulate(name, seed=seed) for name in EXPERIMENTS} if recordings is None else {"your data": recordings}
    )
    experiments = {name: FoldedDataset.of(each, settings) for name, each in data.items()}
    described = {name: experiment.describe() for name, experiment in experiments.items()}
    identity = {
        "command": "reproduce",
        "data": [(described[name]["fingerprint"], each.dataset.units.unit) for name, each in experiments.items()],
        **settings.model_dump(),
        "length": [experiment.estimator.length for experiment in experiments.values()],
        "cirl": versions()["cirl"],
    }
    with open_checkpoint(folder, as_json(identity)) as checkpoint:

        def run(work: Callable, planned: dict[plan.FitKey, FoldTask]) -> dict[plan.FitKey, Any]:
            done = checkpoint.run(work, experiments, {task.name: task for task in planned.values()}, jobs, progress)
            return {key: done[task.name] for key, task in planned.items()}

        tuned = run(run_search, plan.searches(experiments, trials)) if tune else {}
        found = tables(experiments, run(run_fit, plan.fits(experiments, tuned)))

    found["claims"] = claims(experiments, found)
    if tuned:
        found["tuned"] = pd.DataFrame([key._asdict() | {"fold": key.fold + 1} | best for key, best in tuned.items()])
    results = {
        "simulated": recordings is None,
        "experiments": described,
        "settings": {
            "trials": trials if tune else 0,
            "max_epochs": settings.max_epochs,
            "cut_short": settings.max_epochs < ModelSettings().max_epochs,
            "patience": settings.patience,
            "seed": seed,
        },
        **{name: table.to_dict("records") for name, table in found.items()},
        "versions": versions(),
    }
    return Reproduction(found, as_json(results))
