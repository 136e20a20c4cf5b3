"""Refusals, strange odours, sensor faults, humidity beyond training and adapting, on the board's tasks.

usage: python benchmarks/trust.py BOARD [odours] [faults] [humidity] [adapting]    (BOARD holds the board's tasks.py)
"""

import runpy
import sys
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from sklearn.covariance import LedoitWolf
from sklearn.ensemble import IsolationForest
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from cirl import CIRLClassifier, CirlError, CIRLRegressor

DESIGNED_ON = "drinks home beef air hops smellnet drift teas twin-boards quartz-six nicla nanotubes".split()  # noqa: SIM905


def fitted(train):
    kind = CIRLRegressor if train.y.dtype.kind == "f" else CIRLClassifier
    model = kind(baseline=train.baseline, random_state=0)
    return model.fit(train.X, train.y, confounder=train.confounder, groups=train.groups)


def show(title, rows, halves=True):
    """`rows` are (task, measure, values). A task's values are pooled, and then tasks are averaged."""
    table = pd.DataFrame(rows, columns=["task", "measure", "value"]).explode("value").astype({"value": float})
    table = table.pivot_table("value", "task", "measure", sort=False)
    designed = table.index.isin(DESIGNED_ON)
    means = {"designed on": table[designed].mean(), "the rest": table[~designed].mean()} if halves else {}
    print(f"\n{title}\n{pd.concat([table, pd.DataFrame(means | {'MEAN': table.mean()}).T]).round(3).to_string()}")


def peer_scores(train, test):
    """The usual detectors, on the standardised logarithms of eight window means a sensor."""
    raw = np.concatenate([train.X, test.X]).astype(float)
    logs = np.arcsinh(raw / (0.1 * np.median(np.abs(train.X), axis=(0, 2), keepdims=True) + 1e-9))
    if train.baseline:
        logs -= np.median(logs[..., : train.baseline], axis=2, keepdims=True)
    windows = np.hstack([part.mean(axis=2) for part in np.array_split(logs, min(8, logs.shape[2]), axis=2)])
    seen, new = np.split(StandardScaler().fit(windows[: len(train.X)]).transform(windows), [len(train.X)])
    means = pd.DataFrame(seen).groupby(train.y).mean()
    within = LedoitWolf(assume_centered=True).fit(seen - means.loc[train.y].to_numpy())
    return {
        "Mahalanobis": np.min([within.mahalanobis(new - mean) for mean in means.to_numpy()], axis=0),
        "neighbours": NearestNeighbors(n_neighbors=3).fit(seen).kneighbors(new)[0].mean(axis=1),
        "forest": -IsolationForest(n_estimators=50, random_state=0).fit(seen).score_samples(new),
    }


def odours(board):
    rows = []
    for name, make in board["REAL"].items():
        for train, test in make()[:3]:
            model = fitted(train)
            right = model.predict(test.X) == test.y
            rows.append((name, "right withheld", (model.assess(test.X)["prediction"] == "unknown")[right].to_numpy()))
            for label in np.unique(train.y)[:4] if len(set(train.y)) > 2 else ():
                if 0 < (new := test.y == label).mean() < 1:
                    rest = train.where(train.y != label)
                    scores = {"cirl": fitted(rest).novelty(test.X)} | peer_scores(rest, test)
                    rows.append((name, "strange refused", np.mean(scores["cirl"][new] > 0)))
                    rows += [(name, f"AUC {method}", roc_auc_score(new, score)) for method, score in scores.items()]
    show("A class left out of training", rows)


def spoiled(everything, traces, channels, rng):
    """Each kind of fault in place of these traces. A count is the channel's smallest step, at 16 bits or coarser."""
    low, middle, high = np.quantile(everything, [0, 0.5, 1], axis=(0, 2))[:, channels, None]
    steps = np.abs(np.diff(everything))
    count = np.maximum(np.where(steps > 0, steps, np.inf).min(axis=(0, 2))[channels, None], np.abs(high) / 65536)
    jitter = count * rng.integers(2, size=traces.shape)
    faults = {"rail": high - jitter, "constant": middle, "frozen": traces[:, :1], "floor": low + jitter, "zero": 0}
    # A trace that a fault leaves as it was, such as one that is at its rail already, is not counted.
    return {name: (new + 0 * traces, (np.abs(new - traces) > 1.5 * count).any(axis=1)) for name, new in faults.items()}


def faults(board):
    rows, rng = [], np.random.default_rng(0)
    for name, make in board["REAL"].items():
        for train, test in make()[:3]:
            if train.X.shape[2] == 1:
                continue
            model, at = fitted(train), np.arange(len(test.X))
            channels = rng.choice(np.flatnonzero(train.X.std(axis=(0, 2)) > 0), len(at))
            rows.append((name, "false alarms", model.assess(test.X)["status"].to_numpy() == "sensor-fault"))
            everything = np.concatenate([train.X, test.X])
            for fault, (traces, changed) in spoiled(everything, test.X[at, channels], channels, rng).items():
                X = test.X.copy()
                X[at, channels] = traces
                rows.append((name, fault, (model.assess(X)["status"].to_numpy() == "sensor-fault")[changed]))
            if test.confounder.ndim == 3:
                frozen = test.confounder.copy()
                frozen[:, 0] = 1
                rows.append((name, "humidity at 1%", model.assess(test.X, frozen)["status"].to_numpy() != "ok"))
    show("Faults put into one channel of each test recording: the share caught", rows)


def humidity(board):
    rows = []
    for chip in range(3):
        pool = board["Part"](**board["chamber"].record("acetone", 1500, chip, chip), baseline=board["chamber"].BASELINE)
        peak = pool.confounder[:, 0].max(axis=1)
        seen = np.isin(np.arange(len(peak)), np.flatnonzero(peak < 72)[:308])
        model, test, above = fitted(pool.where(seen)), pool.where(~seen), peak[~seen] - peak[seen].max()
        right, status = model.predict(test.X) == test.y, model.assess(test.X, test.confounder)["status"].to_numpy()
        for low, high in ((-100, 0), (0, 2), (2, 5), (5, 8), (8, 12), (12, 20)):
            band, title = (above > low) & (above <= high), f"{low} to {high}" if high else "within"
            rows += [(title, "accuracy", right[band]), (title, "not ok", status[band] != "ok")]
    show("Simulated acetone, by points of humidity above training's highest", rows, halves=False)


def f1(model, test):
    return f1_score(test.y, model.predict(test.X), average="macro", labels=np.unique(test.y))


def adapting(board):
    """What the board's in_use.py leaves out: an unchanged device, a new class, and quantities."""
    rows, rng = [], np.random.default_rng(0)
    for name, make in board["REAL"].items():
        train, _ = make()[0]
        if np.unique(train.y, return_counts=True)[1].min() < 8:
            continue
        seen, new = train.split(rng.random(len(train.y)) < 0.4)
        model = fitted(seen)
        for count in (1, 3, 10) * 6:
            test, few = new.split(rng.permutation(len(new.y)) < count)
            with suppress(CirlError):  # a healthy recording may be taken for a fault
                rows.append((name, f"gain with {count}", f1(model.adapt(few.X, few.y), test) - f1(model, test)))
        for label in np.unique(seen.y)[:3] if len(set(seen.y)) > 2 else ():
            rest, few = seen.where(seen.y != label), seen.where(rng.permutation(np.flatnonzero(seen.y == label))[:3])
            added = fitted(rest).adapt(few.X, few.y)
            again = fitted(seen.where((seen.y != label) | (seen.X[:, None] == few.X).all(axis=(2, 3)).any(axis=1)))
            rows += [(name, "class added", f1(added, new)), (name, "trained again", f1(again, new))]
    show("An unchanged device: macro F1. A class is added from three recordings", rows)

    rows = []
    for name, make in board["QUANTITY"].items():
        train, later = make()[0]
        seen, same = train.split(rng.random(len(train.y)) < 0.4)
        names, sizes = np.unique(later.groups, return_counts=True)
        last = later.where(later.groups == names[sizes >= 30][-1])
        for when, model, new in (("unchanged", fitted(seen), same), ("later", fitted(train), last)):
            for count in (1, 3, 10) * 5:
                test, few = new.split(rng.permutation(len(new.y)) < count)
                with suppress(CirlError):
                    both = model.adapt(few.X, few.y, few.confounder), model
                    after, before = (np.sqrt(np.mean((each.predict(test.X) - test.y) ** 2)) for each in both)
                    rows.append((name, f"{when}, {count}", after / before))
    show("Quantities: the error after adapting to so many recordings, as a share of that before", rows, halves=False)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.path.insert(0, sys.argv[1])
    tasks = runpy.run_path(f"{sys.argv[1]}/tasks.py")
    for section in sys.argv[2:] or ("odours", "faults", "humidity", "adapting"):
        globals()[section](tasks)
