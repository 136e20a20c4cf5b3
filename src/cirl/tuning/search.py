"""The search, in rounds. Each round follows from the seed and the rounds before it, and from nothing else.

So the number of cores changes no result, and a search is resumed by running it again over its finished trials.
"""

import threading
from typing import Any

import numpy as np
import optuna
from optuna.trial import TrialState, create_trial

from cirl.errors import CirlError
from cirl.jobs import Progress
from cirl.jobs.checkpoint import Checkpoint
from cirl.study.provenance import as_json
from cirl.tuning.objective import Problem, Trial, run_trial
from cirl.tuning.space import Space

TRIALS, BATCH = 50, 4
_MOST_TRIALS = 5000
_RANDOM_TRIALS = 8
_logging = threading.Lock()
Record = dict[str, Any]


def search(
    problem: Problem,
    space: Space,
    trials: int,
    seed: int,
    *,
    batch: int = BATCH,
    checkpoint: Checkpoint | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Record]:
    """A record a trial: its `point`, its `curve`, and whether it was `pruned`. The first is the untuned model."""
    check_size(trials, batch)
    trials = trials if space.distributions else 1
    records: list[Record] = []
    update = progress and (lambda done, _: progress(len(records) + done, trials))
    while len(records) < trials:
        points = _propose(space, records, min(batch, trials - len(records)), seed)
        bar = _bar(records)
        tasks = {f"trial-{at}": (point, bar) for at, point in enumerate(points, len(records))}
        records += (checkpoint or Checkpoint()).run(_try, problem, tasks, jobs, update).values()
    return records


def check_size(trials: int, batch: int = BATCH) -> None:
    for name, value in (("trials", trials), ("batch", batch)):
        if not 1 <= value <= _MOST_TRIALS:
            raise CirlError(f"--{name} cannot be {value}. Give a number from 1 to {_MOST_TRIALS}.")


def best(records: list[Record]) -> int:
    """The number of the best trial. A tie goes to the earlier, and so to the untuned model."""
    whole = [number for number, record in enumerate(records) if not record["pruned"]]
    if not whole:
        raise CirlError("Training diverged in every trial. Look for wild values with `cirl inspect`.")
    return max(whole, key=lambda number: records[number]["curve"][-1])


def _try(problem: Problem, task: tuple[dict[str, Any], np.ndarray]) -> Record:
    point, bar = task
    return as_json({"point": point, **run_trial(problem, Trial(Space.settings(point), bar))})


def _bar(records: list[Record]) -> np.ndarray:
    """The median curve of the trials that ran to their end. One that stopped early keeps its last score."""
    curves = [record["curve"] for record in records if not record["pruned"]]
    if not curves:
        return np.empty(0)
    longest = max(map(len, curves))
    return np.median([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves], axis=0)


def _propose(space: Space, records: list[Record], count: int, seed: int) -> list[dict[str, Any]]:
    study = _study(int(np.random.default_rng([seed, len(records)]).integers(2**32)))
    for record in records:
        curve, state = record["curve"], TrialState.PRUNED if record["pruned"] else TrialState.COMPLETE
        study.add_trial(
            create_trial(
                state=state,
                value=None if record["pruned"] else curve[-1],
                intermediate_values={len(curve): curve[-1]} if curve else {},
                params=record["point"],
                distributions=space.distributions,
            )
        )
    if not records:
        study.enqueue_trial(space.start)
    return [study.ask(space.distributions).params for _ in range(count)]


def _study(seed: int) -> optuna.Study:
    # The constant liar keeps the trials of one round apart.
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS, constant_liar=True)
    with _logging:  # Optuna announces each new study, and its verbosity is the user's to keep
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            return optuna.create_study(sampler=sampler, direction="maximize")
        finally:
            optuna.logging.set_verbosity(verbosity)
