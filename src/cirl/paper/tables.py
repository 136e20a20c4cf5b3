"""From the fits' answers to the paper's tables."""

from typing import Any

import numpy as np
import pandas as pd

from cirl.paper import published
from cirl.paper.plan import BASELINE, CIRL, DEFAULT, RECONSTRUCTION, SAME_RATE, SWEEP, FitKey, swept
from cirl.paper.protocol import FoldedDataset
from cirl.study import metrics
from cirl.study.paired import PairedTest, paired_test

Outcomes = dict[FitKey, dict[str, Any]]
PROBED = ["task_mse", "task_r2", "task_r2_beyond_label", "confounder_mse", "confounder_r2", "adversary_mse"]
SCORES = ["f1", "precision", "recall", "auc"]
SWEPT = ["macro_f1", "task_r2", "reconstruction_loss"]
_MODELS = (BASELINE, RECONSTRUCTION, CIRL, DEFAULT)
_PAIRS = [(CIRL, BASELINE), (RECONSTRUCTION, BASELINE), (CIRL, RECONSTRUCTION), (DEFAULT, BASELINE), (DEFAULT, CIRL)]
_PAIRS += [(CIRL, SAME_RATE), (RECONSTRUCTION, SAME_RATE)]
_CURVES = ["epoch", "reconstruction", "task", "confounder", "validation_score", "task_mse", "confounder_mse"]


def tables(experiments: dict[str, FoldedDataset], outcomes: Outcomes) -> dict[str, pd.DataFrame]:
    folds = _by_fold(experiments, outcomes)
    main = folds[folds["model"].isin(_MODELS)]
    ours = {"table4": _over_folds(main, ["experiment", "model"], PROBED)}
    classes = _by_class(experiments, outcomes)
    two = classes["experiment"].map(lambda name: len(experiments[name].dataset.classes) == 2)
    for name, rows in (("table5", ~two), ("table6", two)):
        if rows.any():
            ours[name] = _over_folds(classes[rows], ["experiment", "class", "model"], SCORES)
    ours["table7"] = _over_folds(main, ["experiment", "model"], ["macro_f1"])
    tests = [
        {"experiment": name, "model": model, "against": other}
        | compare(experiments, folds, name, "macro_f1", model, other)._asdict()
        for name in experiments
        for model, other in _PAIRS
    ]
    sweep = pd.DataFrame(
        [(swept(weight, value), weight, value) for weight, values in SWEEP.items() for value in values],
        columns=["model", "weight", "value"],
    )
    curves = [
        pd.DataFrame(outcomes[FitKey(name, CIRL, 0)]["epochs"], dtype=float)
        .reindex(columns=_CURVES)
        .astype({"epoch": int})
        for name in experiments
    ]
    return {name: _beside(table, published.table(name)) for name, table in ours.items()} | {
        "tests": pd.DataFrame(tests),
        "sweep": _over_folds(sweep.merge(folds), ["experiment", "weight", "value"], SWEPT),
        "figure5": pd.concat(curves, keys=experiments, names=["experiment"]).reset_index(0).reset_index(drop=True),
        "folds": folds,
    }


def compare(
    experiments: dict[str, FoldedDataset], folds: pd.DataFrame, name: str, measure: str, model: str, other: str
) -> PairedTest:
    by_model = folds[folds["experiment"] == name].pivot(index="fold", columns="model", values=measure)
    return paired_test(by_model[model].tolist(), by_model[other].tolist(), experiments[name].splits)


def _answers(experiments: dict[str, FoldedDataset], outcomes: Outcomes, key: FitKey) -> tuple[np.ndarray, np.ndarray]:
    """The test recordings' classes, and the probabilities that they were given."""
    experiment = experiments[key.experiment]
    return experiment.dataset.y[experiment.folds[key.fold].test], np.array(outcomes[key]["probabilities"], float)


def _by_fold(experiments: dict[str, FoldedDataset], outcomes: Outcomes) -> pd.DataFrame:
    rows = []
    for key, outcome in outcomes.items():
        truth, probabilities = _answers(experiments, outcomes, key)
        score = metrics.macro_f1(truth, probabilities.argmax(axis=1))
        rows.append(key._asdict() | {"fold": key.fold + 1, "macro_f1": score} | outcome["measures"])
    measures = ["macro_f1", "epoch", "reconstruction_loss", *PROBED]
    return pd.DataFrame(rows).reindex(columns=[*FitKey._fields, *measures]).astype(dict.fromkeys(measures, float))


def _by_class(experiments: dict[str, FoldedDataset], outcomes: Outcomes) -> pd.DataFrame:
    parts = []
    for key in outcomes:
        if key.model in (BASELINE, CIRL):
            truth, probabilities = _answers(experiments, outcomes, key)
            names = [*map(str, experiments[key.experiment].dataset.classes), published.MACRO]
            scores = pd.DataFrame(metrics.per_class(truth, probabilities.argmax(axis=1), len(names) - 1))
            scores["auc"] = metrics.auc(truth, probabilities)
            scores.loc[len(scores)] = scores.mean()
            place = list(experiments).index(key.experiment)
            parts.append(scores.assign(**key._asdict(), **{"class": names}, place=place, position=scores.index))
    return pd.concat(parts).sort_values(["place", "position"], kind="stable", ignore_index=True)


def _over_folds(table: pd.DataFrame, keys: list[str], measures: list[str]) -> pd.DataFrame:
    """Each measure's mean, and as `<measure>_sd` its standard deviation."""
    summary = table.groupby(keys, sort=False)[measures].agg(["mean", "std"])
    summary.columns = [f"{name}{end}" for name in measures for end in ("", "_sd")]
    return summary.reset_index()


def _beside(ours: pd.DataFrame, paper: pd.DataFrame) -> pd.DataFrame:
    """The paper's figures in further columns. Those of experiments that were not run here follow as further rows."""
    return pd.concat(
        [ours.merge(paper, "left"), paper[~paper["experiment"].isin(ours["experiment"])]], ignore_index=True
    )
