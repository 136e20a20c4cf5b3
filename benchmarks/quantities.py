"""Concentrations: intervals and speed beside MAPIE on the board's real tasks, and simulated doses under a shift.

usage: python benchmarks/quantities.py BOARD [intervals doses]

BOARD is the folder that holds the board's tasks.py. `intervals` needs `pip install mapie`.
"""

import runpy
import sys
import time
import warnings

import numpy as np
from methods import REGRESSION_PEERS
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tasks import heading, row, shifted

from cirl import CIRLRegressor
from cirl.errors import OutlierWarning

COVERAGE = 0.9


def fitted(train, **settings):
    model = CIRLRegressor(baseline=train.baseline, random_state=0, **settings)
    return model.fit(train.X, train.y, confounder=train.confounder, groups=train.groups)


def conformal_ridge(train, test):
    """CV+ over the training groups, on window means and the measured confounders: the board's best peer."""
    from mapie.regression import CrossConformalRegressor

    def features(part):
        windows = np.array_split(part.X, min(8, part.X.shape[2]), axis=2)
        return np.hstack([window.mean(axis=2) for window in (*windows, part.confounder)])

    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 3, 13)))
    model = CrossConformalRegressor(ridge, COVERAGE, cv=GroupKFold(min(5, len(set(train.groups)))))
    model.fit_conformalize(features(train), train.y, groups=train.groups)
    ends = model.predict_interval(features(test))[1][:, :, 0]
    return np.maximum(ends, 0) if train.y.min() >= 0 else ends


def merits(ends, truth):
    """Coverage, width, and Winkler's score, which adds a penalty for each miss to the width. Lower is better."""
    lower, upper = ends.T
    miss = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    return np.column_stack([miss == 0, upper - lower, upper - lower + 2 / (1 - COVERAGE) * miss])


def intervals(board):
    """Both are judged on the recordings that cirl calls ok, in standard deviations of the training labels."""
    import mapie.regression  # noqa: F401  (so that importing it is not timed)

    sys.path.append(board)
    figures = ("covered", "width", "Winkler", "CPU s")
    heading("task", "ok", *(f"{who} {figure}" for who in ("cirl", "MAPIE") for figure in figures))
    rows = []
    for name, make in runpy.run_path(f"{board}/tasks.py")["QUANTITY"].items():
        oks, ours, theirs, seconds = [], [], [], []
        for train, test in make():
            start = time.process_time()
            table = fitted(train).assess(test.X, test.confounder)
            middle, peer = time.process_time(), conformal_ridge(train, test)
            seconds.append([middle - start, time.process_time() - middle])
            ok, unit = (table["status"] == "ok").to_numpy(), train.y.std()
            oks.append(ok)
            ours.append(merits(table[["lower", "upper"]].to_numpy()[ok] / unit, test.y[ok] / unit))
            theirs.append(merits(peer[ok] / unit, test.y[ok] / unit))
        first, second = np.mean(seconds, axis=0)
        rows.append([np.hstack(oks).mean(), *np.vstack(ours).mean(0), first, *np.vstack(theirs).mean(0), second])
        row(name, *rows[-1])
    row("mean", *np.mean(rows, axis=0))


def doses(_):
    """From the sensors alone."""
    methods = {
        "cirl": lambda train, X, seed: fitted(train).predict(X),
        "cirl, no invariance": lambda train, X, seed: fitted(train, invariant=False).predict(X),
        **REGRESSION_PEERS,
    }
    heading("simulated acetone; RMSE in µL", *methods)
    shifts = {shift: shifted("acetone", 308, shift, label="dose") for shift in ("none", "wetter", "trap")}
    shifts["trap, a fifth of the signal"] = shifted("acetone", 308, "trap", label="dose", strength=0.2)
    for shift, pairs in shifts.items():
        errors = ([method(train, test.X, 0) - test.y for train, test in pairs] for method in methods.values())
        row(shift, *(float(np.sqrt(np.mean(np.concatenate(each) ** 2))) for each in errors))


if __name__ == "__main__":
    warnings.simplefilter("ignore", OutlierWarning)
    for part in sys.argv[2:] or ("intervals", "doses"):
        {"intervals": intervals, "doses": doses}[part](sys.argv[1])
