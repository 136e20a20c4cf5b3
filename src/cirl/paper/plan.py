"""Which models are fitted on which folds."""

from typing import Any, NamedTuple

from cirl.model.settings import Settings
from cirl.paper.fits import FoldTask
from cirl.paper.protocol import FoldedDataset

BASELINE, RECONSTRUCTION, CIRL, DEFAULT = "baseline", "with reconstruction", "CIRL", "default preset"
# Table 2 trains the baseline over three times as fast as CIRL, which alone can move the score by 0.1.
SAME_RATE = "baseline at CIRL's learning rate"
SEARCHED: dict[str, dict[str, Any]] = {BASELINE: {"preset": "paper", "invariant": False}, CIRL: {"preset": "paper"}}
TABLE_2 = {"reconstruction_weight": 1.0, "task_weight": 1.5, "adversary_weight": 0.3}
# Section 2.4 speaks of weights that are too small or too large, so these go well past Table 2's ranges.
SWEEP = {"reconstruction_weight": (0.1, 1.0, 10.0), "task_weight": (0.03, 0.3, 1.5), "adversary_weight": (0, 0.3, 1, 3)}


class FitKey(NamedTuple):
    experiment: str
    model: str
    fold: int


def swept(weight: str, value: float) -> str:
    return f"{weight} = {value:g}"


def searches(experiments: dict[str, FoldedDataset], trials: int) -> dict[FitKey, FoldTask]:
    return {
        FitKey(name, model, fold): FoldTask(name, fold, settings, trials=trials)
        for name, experiment in experiments.items()
        for model, settings in SEARCHED.items()
        for fold in range(len(experiment.folds))
    }


def fits(experiments: dict[str, FoldedDataset], tuned: dict[FitKey, dict[str, Any]]) -> dict[FitKey, FoldTask]:
    """The five models on every experiment, then the sweep on the first. Equal settings are fitted once."""
    tasks = {}
    for name, experiment in experiments.items():
        for fold in range(len(experiment.folds)):
            full = SEARCHED[CIRL] | TABLE_2 | tuned.get(FitKey(name, CIRL, fold), {})
            models = {
                BASELINE: SEARCHED[BASELINE] | tuned.get(FitKey(name, BASELINE, fold), {}),
                RECONSTRUCTION: full | {"adversary_weight": 0.0},
                CIRL: full,
                SAME_RATE: SEARCHED[BASELINE] | {"learning_rate": Settings.checked(full).rate},
                DEFAULT: {"preset": "default"},
            }
            for model, settings in models.items():
                tasks[FitKey(name, model, fold)] = FoldTask(name, fold, settings, traced=model == CIRL and fold == 0)
    name, experiment = next(iter(experiments.items()))
    for weight, values in SWEEP.items():
        for value in values:
            settings = SEARCHED[CIRL] | TABLE_2 | {weight: float(value)}
            for fold in range(len(experiment.folds)):
                full_task = tasks[FitKey(name, CIRL, fold)]
                task = full_task if settings == full_task.settings else FoldTask(name, fold, settings)
                tasks[FitKey(name, swept(weight, value), fold)] = task
    return tasks
