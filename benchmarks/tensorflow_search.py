"""The paper's search run plainly: Optuna's defaults, a new TensorFlow network a trial, and no pruning.

The peer of search.py, which runs it. Needs only TensorFlow and Optuna.
"""

import json
import sys
import time

import numpy as np
import optuna
from tensorflow import keras
from tensorflow_network import Trainer


def macro_f1(truth, said):
    return np.mean([2 * np.sum((truth == k) & (said == k)) / np.sum([truth == k, said == k]) for k in set(truth)])


def fit(data, plan, settings, seed):
    """The best validation score, and how many epochs were run."""
    keras.backend.clear_session()
    keras.utils.set_random_seed(seed)
    x, y, traces, train, validation = (data[name] for name in ("x", "y", "traces", "train", "validation"))
    weights = tuple(settings[f"{name}_weight"] for name in ("reconstruction", "task", "adversary"))
    trainer = Trainer(x.shape[2], x.shape[1], int(y.max()) + 1, settings["learning_rate"], weights, traces.shape[2])
    seen, scores = (x[train], y[train], traces[train]), []
    while len(scores) < plan["epochs"] and (not scores or len(scores) - 1 - np.argmax(scores) < plan["patience"]):
        trainer.epoch(*seen)
        scores.append(macro_f1(y[validation], trainer.predict(x[validation])))
    return max(scores), len(scores)


def main(data, plan):
    trials = []

    def objective(trial):
        start = time.perf_counter()
        settings = {
            name: trial.suggest_float(name, *bounds, log=name == "learning_rate")
            for name, bounds in plan["space"].items()
        }
        score, epochs = fit(data, plan, settings, 0)
        trials.append({"seconds": time.perf_counter() - start, "score": score, "epochs": epochs})
        return score

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.enqueue_trial(plan["start"])
    study.optimize(objective, plan["trials"])
    print(json.dumps({"trials": trials, "again": [fit(data, plan, plan["chosen"], seed)[0] for seed in plan["seeds"]]}))


if __name__ == "__main__":
    main(dict(np.load(sys.argv[1])), json.loads(sys.argv[2]))
