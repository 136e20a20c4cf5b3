"""A fit that is told which recordings decide when it stops, and its answers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from cirl.study.design import Design


def fit_with(
    estimator: BaseEstimator,
    settings: dict[str, Any],
    design: Design,
    train: np.ndarray,
    validation: np.ndarray | None = None,
    on_epoch: Callable[[Any, dict[str, float]], None] | None = None,
) -> Any:
    """A clone with these settings. Its labels are those of `design.y`."""
    rows = train if validation is None else np.union1d(train, validation)
    part = design.recordings.take(rows)
    return (
        clone(estimator)
        .set_params(**settings)
        .fit(
            part.X,
            design.y[rows],
            confounder=part.confounder,
            groups=design.units.unit[rows] if design.units.count < len(design.y) else None,
            validation=None if validation is None else np.isin(rows, validation),
            on_epoch=on_epoch,
        )
    )


def answers(model: Any, design: Design, rows: np.ndarray) -> np.ndarray:
    """A column of quantities, or the probability of each of the design's classes: none for one unseen in training."""
    X = [design.recordings.X[row] for row in rows]
    if design.regression:
        return model.predict(X)[:, None]
    table = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    return table.reindex(columns=range(len(design.classes)), fill_value=0.0).to_numpy()
