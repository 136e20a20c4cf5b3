"""The search, in rounds. Each round follows from the seed and the rounds before it, and from nothing else.

So the number of cores changes no result, and a search resumes by running again over its finished trials. Optuna's own
storage keeps no random state, so a search resumed from it repeats its first trials and then takes another course.
"""

import threading
from typing import Any

import numpy as np
import optuna
from optuna.trial import TrialState, create_trial

from cirl.errors import CirlError
from cirl.jobs import Progress
from cirl.jobs.checkpoint import Checkpoint
from cirl.tuning.objective import Objective
from cirl.tuning.resuming import RELEASE
from cirl.tuning.space import SearchSpace

TRIALS, BATCH = 50, 4
_MOST_TRIALS = 5000
_RANDOM_TRIALS = 8
_WARM_UP = {"epoch": 10, "fold": 2}
_logging = threading.Lock()
Record = dict[str, Any]


def search(
    objective: Objective,
    space: SearchSpace,
    trials: int,
    seed: int,
    *,
    batch: int = BATCH,
    checkpoint: Checkpoint | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Record]:
    """A record a trial: its `point`, its `curve` of scores, and whether it was `pruned`. The first is untuned."""
    check_size(trials, batch)
    trials = trials if space.distributions else 1
    checkpoint, records = checkpoint or Checkpoint(), list[Record]()
    while len(records) < trials and (stored := checkpoint.get(f"trial-{len(records)}")) and not _is_current(stored):
        records.append(stored)
    update = progress and (lambda done, _: progress(len(records) + done, trials))
    while len(records) < trials:
        study = _study(space, records, seed, _WARM_UP[objective.step])
        numbers = range(len(records), min(len(records) + batch, trials))
        tasks = {f"trial-{number}": study.ask(space.distributions) for number in numbers}
        records += checkpoint.run(run_trial, objective, tasks, jobs, update).values()
    return records


def check_size(trials: int, batch: int = BATCH) -> None:
    for name, value in (("trials", trials), ("batch", batch)):
        if not 1 <= value <= _MOST_TRIALS:
            raise CirlError(f"--{name} cannot be {value}. Give a number from 1 to {_MOST_TRIALS}.")


def best(records: list[Record]) -> int:
    """The number of the best trial. A tie goes to the earlier, and so to the untuned model."""
    complete = [number for number, record in enumerate(records) if not record["pruned"]]
    complete = [number for number in complete if _is_current(records[number])] or complete
    if not complete:
        raise CirlError("Training diverged in every trial. Look for wild values with `cirl inspect`.")
    return max(complete, key=lambda number: records[number]["curve"][-1])


def run_trial(objective: Objective, trial: optuna.Trial) -> Record:
    curve: list[float] = []
    record = {"point": trial.params, "curve": curve, "pruned": False, "release": RELEASE}

    def report(score: float) -> None:
        if not np.isfinite(score):
            raise optuna.TrialPruned
        curve.append(float(score))
        trial.report(score, len(curve))
        if len(curve) < objective.most_steps and trial.should_prune():
            raise optuna.TrialPruned

    try:
        objective.run(SearchSpace.settings(trial.params), report)
    except optuna.TrialPruned:
        record["pruned"] = True
    return record


def _is_current(record: Record) -> bool:
    """Another release's model scores differently, so its trials are no yardstick for this one's."""
    return record.get("release") == RELEASE


def _study(space: SearchSpace, records: list[Record], seed: int, warm_up: int) -> optuna.Study:
    """An Optuna study that knows the finished trials."""
    seed = int(np.random.default_rng([seed, len(records)]).integers(2**32))
    # The constant liar keeps the trials of one round apart.
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS, constant_liar=True)
    pruner = optuna.pruners.MedianPruner(n_startup_trials=1, n_warmup_steps=warm_up)
    with _logging:  # Optuna announces each new study, and its verbosity is the user's to keep
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        study = optuna.create_study(sampler=sampler, pruner=pruner, direction="maximize")
        optuna.logging.set_verbosity(verbosity)
    study.add_trials(
        create_trial(
            state=TrialState.PRUNED if record["pruned"] else TrialState.COMPLETE,
            value=None if record["pruned"] else record["curve"][-1],
            intermediate_values=dict(enumerate(record["curve"], 1)),
            params=record["point"],
            distributions=space.distributions,
        )
        for record in filter(_is_current, records)
    )
    if not any(map(_is_current, records)):
        study.enqueue_trial(space.start)
    return study
