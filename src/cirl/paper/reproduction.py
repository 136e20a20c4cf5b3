"""`cirl.reproduce`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cirl.errors import require_jax
from cirl.jobs import Progress
from cirl.jobs.checkpoint import Folder
from cirl.paper import plan
from cirl.paper.claims import claims
from cirl.paper.fits import FoldTask, run_fit, run_search
from cirl.paper.protocol import FoldedDataset
from cirl.paper.tables import tables
from cirl.recordings.recordings import Recordings
from cirl.simulation import EXPERIMENTS, simulate
from cirl.study.provenance import as_json, versions
from cirl.tuning.resuming import resume
from cirl.tuning.search import TRIALS, check_size
from cirl.workflow import ModelSettings

QUICK_EPOCHS, QUICK_TRIALS = 15, 4


@dataclass(frozen=True, repr=False)
class Reproduction:
    """What `reproduce` found. `cirl.write_paper_report` saves it.

    Attributes
    ----------
    tables : dict of DataFrame
        The content of each CSV file, by its name.
    results : dict
        The content of results.json.
    """

    tables: dict[str, pd.DataFrame]
    results: dict[str, Any]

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
    """Run the study of the paper that proposed CIRL [1]_, and judge each of its claims.

    Parameters
    ----------
    recordings : Recordings, optional
        Classes with a confounder. By default, the paper's three experiments are simulated.
    quick : bool, default=False
        Train for 15 epochs and search for 4 trials, to see the study's shape.
    tune : bool, default=False
        Search on each fold for the baseline's settings and for CIRL's, in place of Table 2's.
    trials, max_epochs : int, optional
        The size of each search, 50 by default, and the most epochs of each fit, 300 by default.
    seed : int, default=0
        Seeds the simulation, the folds and the networks.
    folder, jobs, progress
        As for `cirl.tune`.

    Returns
    -------
    Reproduction

    References
    ----------
    .. [1] "Confounder-Invariant Representation Learning (CIRL) for Robust Olfaction with Scarce Aroma Sensor Data",
       Sensors 2025, doi:10.3390/s25226839.

    Examples
    --------
    >>> study = reproduce(quick=True)  # doctest: +SKIP
    >>> study.tables["table7"]  # doctest: +SKIP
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
    identity = [(described[name]["fingerprint"], each.dataset.units.unit) for name, each in experiments.items()]
    lengths = [experiment.estimator.length for experiment in experiments.values()]
    with resume(folder, settings, command="reproduce", data=identity, length=lengths) as checkpoint:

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
