"""What a fitted regressor says of some recordings, quantity by quantity."""

import inspect
from typing import Any

import numpy as np
import pandas as pd

from cirl.recordings.recordings import Recordings


def readings(model: Any, recordings: Recordings) -> list[pd.DataFrame]:
    """A table for each quantity, with a row a recording.

    `prediction` is made as in use, with the measured confounder where the model takes one, and `sensors_alone`
    without it. cirl's own regressor adds `lower`, `upper`, `coverage`, `status` and `confounder_used`.
    """
    model, X = getattr(model, "best_estimator_", model), recordings.X
    alone = np.asarray(model.predict(X), float).reshape(len(X), -1)
    if "confounder" not in inspect.signature(model.predict).parameters:
        return [pd.DataFrame({"prediction": column}) for column in alone.T]
    measured = np.asarray(model.predict(X, confounder=recordings.confounder), float).reshape(alone.shape)
    tables = [pd.DataFrame({"prediction": a, "sensors_alone": b}) for a, b in zip(measured.T, alone.T, strict=True)]
    if hasattr(model, "coverage"):
        assessed = model.assess(X, recordings.confounder).assign(coverage=model.coverage)
        for side in ("lower", "upper"):
            for table, column in zip(tables, assessed.filter(regex=f"^{side}"), strict=False):
                table[side] = assessed[column]
        tables = [table.join(assessed.filter(["coverage", "status", "confounder_used"])) for table in tables]
    return tables
