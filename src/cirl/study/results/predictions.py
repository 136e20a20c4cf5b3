"""The out-of-fold predictions as one table."""

from contextlib import suppress

import numpy as np
import pandas as pd

from cirl.study.checks.check import Evidence, NotRun
from cirl.study.fits.curves import LEARNING, SENSORS
from cirl.study.results.calibration import reading_columns


def prediction_table(evidence: Evidence) -> pd.DataFrame:
    """The model's answer and probabilities, then a column for each comparator and control."""
    dataset = evidence.dataset

    def column(model: str, purpose: str) -> pd.DataFrame:
        rows, predicted, _, results = evidence.of(model, purpose)
        where = np.concatenate([np.tile(one.fit.split[2:], (len(one.predicted), 1)) for one in results]) + 1
        answers = predicted if dataset.regression else np.array(dataset.classes, object)[predicted]
        index = pd.MultiIndex.from_arrays([where[:, 0], rows], names=["repeat", "row"])
        return pd.DataFrame({"fold": where[:, 1], "prediction": answers}, index)

    table, held_out = column("model", "held-out"), evidence.of("model")
    if held_out.probabilities is not None:
        names = [f"p_{name}" for name in dataset.classes]
        table = pd.concat([table, pd.DataFrame(held_out.probabilities, table.index, names)], axis=1)
    if dataset.regression:
        table = pd.concat([table, reading_columns(dataset, held_out).set_axis(table.index)], axis=1)
    for model, purpose in dict.fromkeys((fit.model, fit.purpose) for fit in evidence.fits):
        if (model, purpose) != ("model", "held-out") and not purpose.startswith((SENSORS, LEARNING)):
            with suppress(NotRun):
                table[model if purpose == "held-out" else f"{model}:{purpose}"] = column(model, purpose)["prediction"]

    table = table.sort_index().reset_index()
    about = dataset.recordings.about.filter(["recording", "group", "label"]).iloc[table.pop("row")]
    return pd.concat([about.reset_index(drop=True), table], axis=1)
