"""`cirl.tune`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import is_regressor

from cirl.jobs import Progress
from cirl.jobs.checkpoint import Folder, open_checkpoint
from cirl.recordings.recordings import Recordings
from cirl.study.dataset import Dataset
from cirl.study.provenance import as_json, fingerprint, versions
from cirl.tuning.objective import FOLDS, Objective
from cirl.tuning.search import BATCH, TRIALS, best, check_size, search
from cirl.tuning.space import SearchSpace
from cirl.workflow import ModelSettings, build

CAUTION = (
    "These settings were chosen on the recordings that scored them, so no validation score is an estimate of "
    "accuracy. For one, use `cirl evaluate --tune`, or evaluate the settings on other recordings."
)


@dataclass(frozen=True, repr=False)
class Tuning:
    """What `tune` found."""

    settings: ModelSettings
    """The best settings, as `cirl.workflow.train` takes them."""
    results: dict[str, Any]
    """The content of results.json."""

    @property
    def trials(self) -> pd.DataFrame:
        """A row a trial."""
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
    """Search for the model's best settings. Those given in `settings` stay fixed.

    `batch` trials are proposed at a time, and can run at once. With a `folder`, each trial is kept there as it
    ends, and the same call goes on from those.
    """
    check_size(trials, batch)
    settings = settings or ModelSettings()
    estimator = build(recordings, settings)
    space = SearchSpace.of(estimator, settings.model_fields_set)
    dataset = Dataset.of(recordings, regression=is_regressor(estimator), folds=FOLDS)
    objective = Objective.of(estimator, dataset, settings.seed)
    data = fingerprint(dataset.recordings)
    identity = {
        "command": "tune",
        "data": [data, dataset.units.unit],
        **settings.model_dump(),
        "regression": dataset.regression,
        "length": estimator.length,
        "space": space.describe(),
        "batch": batch,
        "cirl": versions()["cirl"],
    }
    with open_checkpoint(folder, as_json(identity)) as checkpoint:
        records = search(
            objective, space, trials, settings.seed, batch=batch, checkpoint=checkpoint, jobs=jobs, progress=progress
        )

    winner = best(records)
    chosen = SearchSpace.settings(records[winner]["point"])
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
