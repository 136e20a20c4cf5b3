"""Accuracy beside the peers, ablations, the learning curve and concentrations.

usage: python benchmarks/accuracy.py DATA [default peers paper ablations curve regression]

DATA holds drinks, home, beef, air, hops, smellnet and drift as .npz files of X, y, confounder and groups.
"""

import sys

import numpy as np
from cirl.model.views import VIEWS
from methods import PEERS, REGRESSION_PEERS, ours, pooled_f1
from tasks import heading, real_pairs, row, shifted, suites

from cirl import CIRLRegressor


def without(word):
    return {"views": tuple(name for name in VIEWS if word not in name)}


ABLATIONS = {
    "default": {},
    "no invariance": {"invariant": False},
    "invariance not conditional on the label": {"conditional": False},
    "members weighted evenly": {"sharpness": 0},
    "the best member alone": {"sharpness": 1000},
    "window means alone": {"views": ("windows",)},
    "no level views": without("level"),
    "no shape views": without("shape"),
    "no roughness views": without("roughness"),
    "no extremes views": without("extreme"),
    "no soft-threshold views": without("steps"),
}


def by_task(folder, methods, seeds):
    tasks = suites(folder)
    heading("method", *(name for suite, each in tasks.items() for name in (*each, f"**{suite}**")))
    for name, method in methods.items():
        scores = [[pooled_f1(method, pairs, seeds) for pairs in suite.values()] for suite in tasks.values()]
        row(name, *(score for each in scores for score in (*each, float(np.mean(each)))))


def ablations(folder):
    def ungrouped(train, X, seed):
        return ours()(type(train)(train.X, train.y, train.confounder, None, train.baseline), X, seed)

    methods = {name: ours(**settings) for name, settings in ABLATIONS.items()}
    methods |= {"groups not given": ungrouped, "plus 20 epochs of the training loop": ours(refine_epochs=20)}
    tasks = suites(folder)
    heading("model", *tasks)
    for name, method in methods.items():
        row(
            name, *(float(np.mean([pooled_f1(method, each, 1) for each in suite.values()])) for suite in tasks.values())
        )


def curve(folder):
    tasks = {"simulated acetone": shifted("acetone", 308, "")} | {
        name: real_pairs(folder, name) for name in ("home", "air")
    }
    methods = {"cirl": ours()} | {name: PEERS[name] for name in ("shrinkage LDA", "random forest", "MiniRocket")}
    heading("data", "recordings a class", *methods)
    for name, pairs in tasks.items():
        for each in (3, 5, 10, 20):
            few = [(train[train.few(each, draw)], test) for train, test in pairs for draw in range(2)]
            row(name, each, *(pooled_f1(method, few, 1) for method in methods.values()))


def regression(folder):
    methods = {"cirl": ours(kind=CIRLRegressor), "cirl, no invariance": ours(kind=CIRLRegressor, invariant=False)}
    methods |= REGRESSION_PEERS
    heading("RMSE, µL", *methods)
    for shift in ("none", "wetter", "trap"):
        pairs = shifted("acetone", 308, shift, label="dose")
        errors = ([method(train, test.X, 0) - test.y for train, test in pairs] for method in methods.values())
        row(shift, *(float(np.sqrt(np.mean(np.concatenate(each) ** 2))) for each in errors))


PARTS = {
    "default": lambda folder: by_task(folder, {"cirl": ours()}, seeds=3),
    "peers": lambda folder: by_task(folder, PEERS, seeds=1),
    "paper": lambda folder: by_task(folder, {"cirl, paper preset": ours(preset="paper")}, seeds=1),
    "ablations": ablations,
    "curve": curve,
    "regression": regression,
}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](sys.argv[1])
