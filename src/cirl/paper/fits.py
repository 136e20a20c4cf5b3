"""The study's two kinds of task: a search on one fold, and a fit on one fold with all that is measured of it."""

import hashlib
import json
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from cirl.model.settings import Settings
from cirl.paper.protocol import Fold, FoldedDataset
from cirl.study.fits.running import answers, fit_on
from cirl.study.probes import probe_score, residuals
from cirl.study.provenance import as_json
from cirl.study.splits import Split
from cirl.tuning.objective import Objective
from cirl.tuning.search import best, search
from cirl.tuning.space import SearchSpace

_PROBED_EPOCHS = {round(1.4**power) for power in range(40)}  # a probe costs more than an epoch
_FEWEST_PROBED = 3


class FoldTask(NamedTuple):
    experiment: str
    fold: int
    settings: dict[str, Any]
    traced: bool = False
    """Whether to probe the codes during training too."""
    trials: int = 0

    @property
    def name(self) -> str:
        return hashlib.sha256(json.dumps(self, sort_keys=True).encode()).hexdigest()[:20]


def run_search(experiments: dict[str, FoldedDataset], task: FoldTask) -> dict[str, Any]:
    """The best settings on the fold's validation recordings. Its test recordings play no part."""
    experiment = experiments[task.experiment]
    estimator, fold = clone(experiment.estimator).set_params(**task.settings), experiment.folds[task.fold]
    objective = Objective(estimator, experiment.with_one_confounder, [Split(fold.train, fold.validation)])
    records = search(objective, SearchSpace.of(estimator), task.trials, estimator.random_state)
    return as_json(SearchSpace.settings(records[best(records)]["point"]))


def run_fit(experiments: dict[str, FoldedDataset], task: FoldTask) -> dict[str, Any]:
    experiment = experiments[task.experiment]
    dataset, fold = experiment.dataset, experiment.folds[task.fold]
    epochs: list[dict[str, float]] = []

    def trace(model: Any, losses: dict[str, float]) -> None:
        probed = _probes(model, experiment, fold) if len(epochs) + 1 in _PROBED_EPOCHS else {}
        epochs.append({"epoch": len(epochs) + 1, **losses, **probed})

    if task.settings["preset"] == "paper":
        options: dict[str, Any] = {"validation": fold.validation, "on_epoch": trace if task.traced else None}
        model = fit_on(experiment.estimator, task.settings, experiment.with_one_confounder, fold.train, **options)
        history = model.history_
        kept = np.lexsort((history["validation_loss"], -history["validation_score"]))[0]
        training = {"epoch": kept + 1, "reconstruction_loss": history["reconstruction"][kept]}
        training |= {"adversary_mse": history["confounder"][kept]} if model.invariant else {}
    else:  # the default preset needs no validation fold, so it trains on that too
        settings = task.settings | {"max_epochs": Settings().max_epochs}
        model, training = fit_on(experiment.estimator, settings, dataset, np.union1d(*fold[:2])), {}
    measures = training | _probes(model, experiment, fold)
    probabilities = answers(model, dataset, dataset.recordings.take(fold.test).X)
    return as_json({"probabilities": probabilities, "measures": measures, "epochs": epochs})


def _probes(model: Any, experiment: FoldedDataset, fold: Fold) -> dict[str, float]:
    """Fresh probes, fitted on the training recordings' codes and scored on the test recordings'."""
    dataset, known = experiment.dataset, ~np.isnan(experiment.humidity[:, 0])
    train, test = fold.train[known[fold.train]], fold.test[known[fold.test]]
    if min(len(train), len(test)) < _FEWEST_PROBED:
        return {}
    rows, seen, new = np.concatenate([train, test]), slice(len(train)), slice(len(train), None)
    X = [dataset.recordings.X[row] for row in rows]
    humidity, basis = experiment.humidity[rows], dataset.label_basis[rows]
    codes = {"task": model.transform(X)} | ({"confounder": model.confounder_code(X)} if model.invariant else {})
    found: dict[str, float] = {}
    for name, code in codes.items():
        whole = probe_score(code[seen], humidity[seen], code[new], humidity[new])
        found |= {f"{name}_mse": whole.mse, f"{name}_r2": whole.r2}
    # Where the label goes with humidity, even a perfect z_task gives that much away.
    code, left = residuals(codes["task"], basis, seen), residuals(humidity, basis, seen)
    return found | {"task_r2_beyond_label": probe_score(code[seen], left[seen], code[new], left[new]).r2}
