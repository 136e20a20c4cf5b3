"""The default classifier on the board beside the peers, its ablations, its constants and its probes.

usage: python benchmarks/accuracy.py BOARD [scores] [ablations] [constants] [simulated] [probes] [growth]

BOARD is the folder with the board's tasks.py, its data and the peers' scores.
"""

import runpy
import sys
import time
import tracemalloc
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from methods import PEERS, fitted, ours, pooled_f1
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import scale
from tasks import Data, heading, row, shifted

from cirl.model.preprocessing.features import LINEAR_SETS, RANKED_SETS

DESIGNED_ON = ("drinks", "home", "air", "smellnet", "drift", "teas", "twin", "quartz", "nicla", "beef")
SET_ASIDE = ("beef-cuts",)
ABLATIONS = {
    "default": {},
    "`invariant=False`": {"invariant": False},
    "`conditional=False`": {"conditional": False},
    "no evidence in the weights (`sharpness=0`)": {"sharpness": 0},
    "ranked features alone": {"views": tuple(RANKED_SETS)},
    "linear features alone": {"views": tuple(LINEAR_SETS)},
}
CONSTANTS = {
    "preprocessing.scaling": ["_KNEE"],
    "preprocessing.first_sample": ["_WILD_JUMP"],
    "preprocessing.alignment": ["_REACH", "_RISEN"],
    "preprocessing.outliers": ["_FAR", "_COMPONENTS"],
    "preprocessing.bins": ["MAX_BINS"],
    "preprocessing.features": ["_WINDOWS", "_PAIRS", "_COURSES", "_RANK_INTERVALS", "_LINEAR_BOUND"],
    "confounders.encoding": ["TRACE_COMPONENTS"],
    "confounders.response": ["_RIDGE"],
    "linear.discriminants": ["_SPREAD_PRIOR"],
    "linear.ensemble": ["_RANKED_SHRINKAGE", "_LINEAR_SHRINKAGES", "_PART_PRIOR", "_WIDTH_COST", "_MOST_EVIDENCE"],
}


def board(*suites):
    sys.path.append(sys.argv[1])
    everything = runpy.run_path(str(Path(sys.argv[1], "tasks.py")))["SUITES"]
    return {suite: {name: make() for name, make in everything[suite].items()} for suite in suites}


def mean_score(method, tasks):
    return float(np.mean([pooled_f1(method, pairs, 1) for pairs in tasks.values()]))


def scores():
    peers = pd.read_csv(Path(sys.argv[1], "peers.csv"), index_col="method")
    for suite, tasks in board("synthetic", "real", "real-trap").items():
        table = peers[list(tasks)].dropna().T
        best = table.mean().idxmax()
        ours_ = {name: pooled_f1(ours(), pairs, 3) for name, pairs in tasks.items()}
        plain = {name: pooled_f1(ours(invariant=False), pairs, 3) for name, pairs in tasks.items()}
        shown = pd.DataFrame({"cirl": ours_, "no invariance": plain, best: table[best], "best peer": table.max(axis=1)})
        designed = shown.index.str.startswith(DESIGNED_ON) & ~shown.index.isin(SET_ASIDE)
        heading(suite, *shown, "which")
        for name, values in shown.iterrows():
            row(name, *values, table.loc[name].idxmax())
        for name, rows in (("mean", shown), ("designed on", shown[designed]), ("set aside", shown[~designed])):
            if len(rows):
                row(f"**{name}**", *rows.mean(), "")


def ablations():
    suites = board("synthetic", "real", "real-trap")
    heading("model", *suites)
    for name, settings in ABLATIONS.items():
        row(name, *(mean_score(ours(**settings), tasks) for tasks in suites.values()))


def constants():
    tasks = board("real")["real"]
    untouched = mean_score(ours(), tasks)
    heading("change in `real`", "a third", "three times")
    for module, names in CONSTANTS.items():
        for name in names:
            home, changes = import_module(f"cirl.model.{module}"), []
            value = getattr(home, name)
            for factor in (1 / 3, 3):
                changed = round(value * factor) if isinstance(value, int) else np.multiply(value, factor).tolist()
                with patch.object(home, name, changed):
                    changes.append(mean_score(ours(), tasks) - untouched)
            row(name, *changes)


def simulated():
    methods = {"cirl": ours(), "no invariance": ours(invariant=False), "shrinkage LDA": PEERS["shrinkage LDA"]}
    heading("cirl's simulator", *methods)
    for name, size, shifts in (("acetone", 308, ("", "wetter", "trap")), ("ketosis", 134, ("", "trap"))):
        for shift in shifts:
            pairs = shifted(name, size, shift)
            row(f"{name} {shift}", *(pooled_f1(method, pairs, 1) for method in methods.values()))


def probes():
    def probe(code, target):
        folds, readers = KFold(5, shuffle=True, random_state=0), (RidgeCV(), KernelRidge(0.1, kernel="rbf"))
        return float(max(cross_val_score(each, scale(code), scale(target), cv=folds).mean() for each in readers))

    heading("R² of the rise in humidity", "z_task", "z_confounder")
    for chip, (train, test) in enumerate(board("synthetic")["synthetic"]["acetone"]):
        model, humidity = fitted(train), test.confounder[:, 0]
        rise = humidity[:, 50:60].mean(axis=1) - humidity[:, :30].mean(axis=1)
        row(f"chip {chip}", probe(model.transform(test.X), rise), probe(model.confounder_code(test.X), rise))


def growth():
    heading("recordings", "channels", "classes", "seconds to fit", "peak allocation, MB")
    rng = np.random.default_rng(0)
    for count, channels, classes in ((300, 128, 4), (300, 512, 4), (500, 8, 125), (2000, 8, 500)):
        y, wet = np.arange(count) % classes, rng.normal(size=count)
        X = 20 + rng.normal(size=(count, channels, 60)) + rng.normal(size=(classes, channels, 1))[y]
        data = Data(X + wet[:, None, None], y, wet, np.arange(count) // classes % 20)
        start = time.perf_counter()
        fitted(data)
        seconds = time.perf_counter() - start
        tracemalloc.start()
        fitted(data)
        row(count, channels, classes, f"{seconds:.1f}", tracemalloc.get_traced_memory()[1] >> 20)
        tracemalloc.stop()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scores, ablations, constants, simulated, probes, growth)}
    for name in sys.argv[2:] or parts:
        parts[name]()
