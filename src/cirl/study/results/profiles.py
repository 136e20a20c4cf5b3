"""The score of each heater profile, and of the board's sensors together."""

import numpy as np
import pandas as pd

from cirl.study.dataset import Dataset, natural_order
from cirl.study.fits.running import Predictions
from cirl.study.results.scores import main_score
from cirl.workflow.profiles import board_sensors, rounds, together


def profile_scores(dataset: Dataset, predictions: Predictions) -> list[dict]:
    """The key `profiles` of results.json: empty unless the recordings are heater scans."""
    recordings, (rows, predicted, *_) = dataset.recordings, predictions
    if recordings.profiles is None:
        return []

    def scored(name: str, sensors: pd.Series, rows: np.ndarray, predicted: np.ndarray) -> dict:
        score = main_score(dataset, Predictions(rows, predicted, None, [])) | {
            "chance": dataset.chance(rows, predicted)
        }
        return {"name": name, "sensors": natural_order(sensors), "recordings": len(np.unique(rows)), **score}

    found, sensors = [], recordings.about["sensor"]
    for name in natural_order(recordings.profiles[rows]):
        own = recordings.profiles[rows] == name
        found.append(scored(name, sensors[recordings.profiles == name], rows[own], predicted[own]))
    if sensors.nunique() > 1:
        found.append(scored("All sensors together", sensors, *_by_round(dataset, predictions.first_repeat())))
    return found


def _by_round(dataset: Dataset, predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """Each round's first scan and its answer. No round takes scans from two folds."""
    folds = np.concatenate([np.full(len(each.predicted), at) for at, each in enumerate(predictions.results)])
    order = np.lexsort([predictions.rows, folds])
    about = dataset.recordings.about.iloc[predictions.rows[order]]
    about = about.assign(source=about["source"] + folds[order].astype(str))
    answers = pd.DataFrame({"row": predictions.rows[order], "prediction": predictions.predicted[order], "status": "ok"})
    if not dataset.regression:
        answers["p_"] = 1.0 if predictions.probabilities is None else predictions.probabilities[order].max(axis=1)
    table = together(answers, rounds(about, board_sensors(dataset.recordings.reading)))
    return table["row"].to_numpy(), table["prediction"].to_numpy(predictions.predicted.dtype)
