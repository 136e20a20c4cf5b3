"""The out-of-fold predictions as one table."""

from contextlib import suppress

import numpy as np
import pandas as pd

from cirl.study.checks.check import Evidence, NotRun


def prediction_table(evidence: Evidence) -> pd.DataFrame:
    """The model's answer and probabilities, then a column for each comparator and control."""
    design = evidence.design

    def column(model: str, trial: str) -> pd.DataFrame:
        rows, predicted, _, outcomes = evidence.of(model, trial)
        where = np.concatenate([np.tile(one.task.split[2:], (len(one.predicted), 1)) for one in outcomes]) + 1
        answers = predicted if design.regression else np.array(design.classes, object)[predicted]
        index = pd.MultiIndex.from_arrays([where[:, 0], rows], names=["repeat", "row"])
        return pd.DataFrame({"fold": where[:, 1], "prediction": answers}, index)

    table, held_out = column("model", "held-out"), evidence.of("model")
    if held_out.probabilities is not None:
        names = [f"p_{name}" for name in design.classes]
        table = pd.concat([table, pd.DataFrame(held_out.probabilities, table.index, names)], axis=1)
    for model, trial in dict.fromkeys((task.model, task.trial) for task in evidence.tasks):
        if (model, trial) != ("model", "held-out"):
            with suppress(NotRun):
                table[model if trial == "held-out" else f"{model}:{trial}"] = column(model, trial)["prediction"]

    table = table.sort_index().reset_index()
    about = design.recordings.about.filter(["recording", "group", "label"]).iloc[table.pop("row")]
    return pd.concat([about.reset_index(drop=True), table], axis=1)
