"""`cirl.tune`."""

import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import is_regressor

from cirl.errors import CirlWarning
from cirl.jobs import Progress
from cirl.jobs.checkpoint import Folder
from cirl.recordings.recordings import Recordings
from cirl.study.dataset import Dataset
from cirl.study.provenance import as_json, fingerprint, versions
from cirl.tuning.objective import FOLDS, Objective
from cirl.tuning.resuming import resume
from cirl.tuning.search import BATCH, TRIALS, best, check_size, search
from cirl.tuning.space import SearchSpace
from cirl.workflow import ModelSettings, build

CAUTION = (
    "These settings were chosen on the recordings that scored them, so no validation score is an estimate of "
    "accuracy. For one, use `cirl evaluate --tune`, or evaluate the settings on other recordings."
)


@dataclass(frozen=True, repr=False)
class Tuning:
    """What `tune` found.

    Attributes
    ----------
    settings : ModelSettings
        The best settings, as `cirl.workflow.train` takes them.
    results : dict
        The content of results.json.
    trials : DataFrame
        A row a trial, with its settings, its state and its validation score.
    """

    settings: ModelSettings
    results: dict[str, Any]

    @property
    def trials(self) -> pd.DataFrame:
        return pd.DataFrame(self.results["trials"])

    def __repr__(self) -> str:
        return f"Tuning({self.results['best']['settings']})"


def tune(
    recordings: Recordings,
    settings: ModelSettings | None = None,
    *,
    trials: int = TRIALS,
    batch: int = BATCH,
    folder: Folder = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Tuning:
    """Search for the model's best settings, with a tree-structured Parzen estimator [1]_.

    Parameters
    ----------
    recordings : Recordings
        Labelled recordings. Validation keeps their groups whole.
    settings : ModelSettings, optional
        The preset and the seed. Any other setting that is given stays fixed.
    trials : int, default=50
        How many settings to try in all. The first is the untuned model.
    batch : int, default=4
        How many trials are proposed together, and so can run at once.
    folder : path, optional
        Each trial is kept here as it ends, and the same call resumes from them.
    jobs : int, optional
        How many trials run at once, by default one a core. It changes no result.
    progress : callable, optional
        Called with the number of finished trials and the total.

    Returns
    -------
    Tuning

    References
    ----------
    .. [1] Bergstra, Bardenet, Bengio and Kégl, "Algorithms for hyper-parameter optimization", NeurIPS 2011.

    Examples
    --------
    >>> from cirl.simulation import simulate
    >>> found = tune(simulate("ketosis", n=16), trials=1)
    >>> found.trials["state"].tolist()
    ['complete']
    """
    check_size(trials, batch)
    settings = settings or ModelSettings()
    estimator = build(recordings, settings)
    space = SearchSpace.of(estimator, settings.model_fields_set)
    dataset = Dataset.of(recordings, regression=is_regressor(estimator), folds=FOLDS)
    objective = Objective.of(estimator, dataset, settings.seed)
    data = fingerprint(dataset.recordings)
    task = {"data": [data, dataset.units.unit], "regression": dataset.regression, "length": estimator.length}
    with resume(folder, settings, command="tune", **task, space=list(space.describe()), batch=batch) as checkpoint:
        records = search(
            objective, space, trials, settings.seed, batch=batch, checkpoint=checkpoint, jobs=jobs, progress=progress
        )

    winner = best(records)
    point = records[winner]["point"]
    chosen = space.settings(space.known(point))
    if retired := space.settings(point).keys() - chosen.keys():
        message = f"The best trial's {', '.join(retired)} had another meaning in the release that ran it. Passed over."
        warnings.warn(message, CirlWarning, stacklevel=2)
    results = {
        "best": {"trial": winner, "settings": chosen},
        "caution": CAUTION,
        "objective": objective.description,
        "space": space.describe(),
        "trials": [
            {
                "trial": number,
                "state": "pruned" if record["pruned"] else "complete",
                "validation_score": None if record["pruned"] else record["curve"][-1],
                f"{objective.step}s": len(record["curve"]),
                **SearchSpace.settings(record["point"]),
            }
            for number, record in enumerate(records)
        ],
        "data": {"recordings": len(dataset.y), "kept_whole": dataset.units.kind, "fingerprint": data},
        "settings": {"search": {"trials": trials, "batch": batch}, "model": settings.model_dump(exclude=set(chosen))},
        "versions": versions(),
    }
    given = settings.model_dump(exclude_unset=True)
    return Tuning(ModelSettings.checked({"preset": settings.preset} | given | chosen), as_json(results))
