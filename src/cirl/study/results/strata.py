"""The other columns: how each is spread over the labels, and the score within each of its strata."""

import numpy as np
import pandas as pd

from cirl.study.checks.covariates import restates_label
from cirl.study.dataset import Dataset, natural_order
from cirl.study.dataset.factors import Factor
from cirl.study.fits.running import Predictions
from cirl.study.results.scores import main_score

_MOST_LEVELS = 8
_MOST_COLUMNS = 20


def covariate_tables(dataset: Dataset, predictions: Predictions) -> dict:
    """The keys `covariates` and `strata` of results.json. Confounders that are not traces are covariates too."""
    named = [one.factors[0] for one in dataset.confounders]
    factors = [one for one in dataset.covariates if one.role != "subject" and not restates_label(dataset, one)]
    factors = [one for one in (*factors, *named) if one.values.nunique() > 1][:_MOST_COLUMNS]
    return {
        "covariates": [row for factor in factors for row in _by_label(dataset, factor)],
        "strata": [row for factor in factors for row in _by_stratum(dataset, predictions, factor)],
    }


def _levels(factor: Factor) -> pd.Series:
    """Thirds of a number, or the commonest categories, in order."""
    if factor.numeric:
        values = factor.values.groupby(np.ceil(3 * factor.values.rank(pct=True))).transform(
            lambda band: f"{band.min():.3g} to {band.max():.3g}"
        )
        order = list(values[factor.values.sort_values().index].dropna().unique())
    else:
        order = natural_order(factor.values.value_counts().index[:_MOST_LEVELS])
        values = factor.values.where(factor.values.isin(order) | factor.values.isna(), "(other)")
    order = list(dict.fromkeys([*order, "(other)", "(missing)"]))
    return values.fillna("(missing)").astype(pd.CategoricalDtype(order)).cat.remove_unused_categories()


def _by_label(dataset: Dataset, factor: Factor) -> list[dict]:
    """The median and quartiles of a number, or the count of each category. A subject counts once where it can."""
    labels, names = dataset.label_names
    table = pd.DataFrame({"label": labels, "value": factor.values if factor.numeric else _levels(factor)})
    counted = "recording"
    if dataset.subjects and (table.groupby(dataset.subjects.codes).nunique() <= 1).all(axis=None):
        table, counted = table.groupby(dataset.subjects.codes).first(), dataset.subjects.name
    head = {"column": factor.name, "counted": counted}
    if factor.numeric:
        quartiles = table.groupby("label")["value"].quantile(np.array([0.25, 0.5, 0.75])).unstack()
        return [head | {"level": None, "quartiles": {names[at]: list(row) for at, row in quartiles.iterrows()}}]
    counts = pd.crosstab(table["value"], table["label"]).rename(columns=dict(enumerate(names)))
    return [
        head | {"level": level, "count": row.to_dict(), "share": (row / counts.sum()).to_dict()}
        for level, row in counts.iterrows()
    ]


def _by_stratum(dataset: Dataset, predictions: Predictions, factor: Factor) -> list[dict]:
    levels, found = _levels(factor), []
    for level in levels.cat.categories:
        kept = (levels == level).to_numpy()[predictions.rows]
        rows, predicted = predictions.rows[kept], predictions.predicted[kept]
        if len(set(dataset.y[rows])) > 1:
            score = main_score(dataset, Predictions(rows, predicted, None, []))
            score["chance"] = dataset.chance(rows, predicted)
        else:  # with one label, a score says nothing of telling labels apart
            score = {"value": None, "interval": [None, None], "chance": None}
        found.append({"column": factor.name, "level": level, "recordings": len(np.unique(rows)), **score})
    return found
