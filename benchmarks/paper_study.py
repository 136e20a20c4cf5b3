"""The paper's three models under its protocol, at equal learning rates, on more data than `cirl reproduce` uses.

A set takes from half a minute to four minutes on one core, and a search of 50 trials seven times as long. Finished
fits are kept in FOLDER, so the same command resumes.

usage: python benchmarks/paper_study.py DATA FOLDER [--trials N] [SET ...]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cirl.jobs.checkpoint import Checkpoint
from cirl.paper import plan
from cirl.paper.fits import FoldTask, run_fit, run_search
from cirl.paper.protocol import FoldedDataset
from cirl.simulation import simulate
from cirl.study.metrics import macro_f1
from cirl.study.paired import paired_test
from cirl.tuning.estimator import as_recordings
from cirl.workflow import ModelSettings

FAINT, TIE = 0.2, 0.85
SIMULATED = {
    "acetone": {"experiment": "acetone"},
    "ketosis": {"experiment": "ketosis"},
    "peppermint": {"experiment": "peppermint"},
    "faint": {"experiment": "acetone", "strength": FAINT},
    "tied": {"experiment": "ketosis", "tie": TIE},
}
REAL = ("air", "beef", "drinks", "home", "hops", "nanotubes", "nicla", "onenose", "smellnet_online", "vanilla")
BASELINE, CIRL = plan.SEARCHED[plan.BASELINE], plan.SEARCHED[plan.CIRL]
MODELS = {
    "baseline 0.001": BASELINE,
    "baseline 0.0003": BASELINE | {"learning_rate": 3e-4},
    "reconstruction 0.0003": CIRL | {"adversary_weight": 0.0},
    "CIRL 0.0003": CIRL,
    "CIRL 0.001": CIRL | {"learning_rate": 1e-3},
    "default preset": {"preset": "default"},
}
PAIRS = [("CIRL 0.0003", "baseline 0.001"), ("CIRL 0.0003", "baseline 0.0003"), ("CIRL 0.001", "baseline 0.001")]


def folded(name, folder):
    if name in SIMULATED:
        recordings = simulate(**SIMULATED[name])
    else:
        data = np.load(Path(folder, f"{name}.npz"))
        confounders = pd.DataFrame(map(list, data["confounder"]), columns=["humidity", "temperature"])
        recordings = as_recordings(data["X"], data["y"].astype(str), confounders, data["groups"])
        recordings = replace(recordings, baseline=int(data["baseline"]) if "baseline" in data else None)
    experiment = FoldedDataset.of(recordings, ModelSettings())
    return with_reversed_tie(experiment) if name == "tied" else experiment


def with_reversed_tie(experiment):
    """Adds to each fold's test recordings a fresh set in which the wet class is the dry one."""
    parts = experiment.dataset.recordings, simulate("ketosis", tie=-TIE, seed=100)
    both = as_recordings(
        [x for part in parts for x in part.X],
        np.concatenate([part.y for part in parts]),
        pd.concat([part.confounders for part in parts], ignore_index=True),
        np.concatenate([part.groups for part in parts]),
    )
    fresh = np.arange(len(parts[0]), len(both))
    folds = [fold._replace(test=np.concatenate([fold.test, fresh])) for fold in experiment.folds]
    return replace(FoldedDataset.of(replace(both, baseline=parts[0].baseline), ModelSettings()), folds=folds)


def study(name, experiment, checkpoint, trials):
    def run(work, tasks):
        return list(checkpoint.run(work, {name: experiment}, {task.name: task for task in tasks}, None, None).values())

    folds = range(len(experiment.folds))
    settings = {model: [each] * len(folds) for model, each in MODELS.items()}
    for model, fixed in plan.SEARCHED.items() if trials else ():
        found = run(run_search, [FoldTask(name, fold, fixed, trials=trials) for fold in folds])
        settings[f"{model} tuned"] = [fixed | best for best in found]
    for model, by_fold in settings.items():
        fits = run(run_fit, [FoldTask(name, fold, by_fold[fold]) for fold in folds])
        for fold, fit in zip(experiment.folds, fits, strict=True):
            truth, predicted = experiment.dataset.y[fold.test], np.argmax(fit["probabilities"], axis=1)
            fresh = fold.test >= len(experiment.dataset.y) // 2 if name == "tied" else np.zeros(len(truth), bool)
            for label, rows in {name: ~fresh, f"{name}, reversed": fresh}.items():
                if rows.any():
                    yield {"set": label, "model": model, "f1": macro_f1(truth[rows], predicted[rows])} | fit["measures"]


def main(data, folder, sets, trials):
    rows = []
    for name in sets or (*SIMULATED, *REAL):
        experiment = folded(name, data)
        found = pd.DataFrame(study(name, experiment, Checkpoint(Path(folder)), trials))
        splits = [
            split._replace(test=fold.validation)
            for split, fold in zip(experiment.splits, experiment.folds, strict=True)
        ]
        for label, table in found.groupby("set", sort=False):
            scores = table.groupby("model")["f1"].agg(list)
            for model, other in PAIRS + [("CIRL tuned", "baseline tuned")] * bool(trials):
                gap, plain, corrected = paired_test(scores[model], scores[other], splits)
                print(
                    f"{label}: {model} less {other} is {gap:+.3f}, p = {plain:.2g}, corrected {corrected:.2g}",
                    flush=True,
                )
        rows.append(found)
    table = pd.concat(rows)
    for measure in ("f1", "task_r2", "task_mse", "confounder_mse", "adversary_mse", "epoch"):
        print(f"\n{measure}\n{table.pivot_table(measure, 'set', 'model', sort=False).round(3).to_string()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the board's data folder, with a file NAME.npz for each real set")
    parser.add_argument("folder", help="where finished fits are kept")
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--trials", type=int, default=0, help="also search on each fold, as `cirl reproduce --tune`")
    main(**vars(parser.parse_intermixed_args()))
