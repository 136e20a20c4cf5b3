"""The held-out score of the takes so far, and what to record next."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from cirl import workflow
from cirl.errors import CirlError
from cirl.recordings import Recordings, read
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.recordings import some
from cirl.study.splits import make_splits, random_splits

_ENOUGH_DAYS = 5
_LEAST_RANGE = 10  # points of relative humidity
_CONFUSED = 0.15  # of a pair's takes


def advise(folder: Path) -> list[str]:
    """Sentences for the person at the board."""
    try:
        takes = read(folder)
    except CirlError as error:
        return [f"The takes cannot be scored yet: {error}"]
    score, confusion = _held_out_score(takes)
    advice = [*_confused(confusion), *_lacking_humidity(takes), *_more_days(takes)]
    return [score, *(f"Next: {each}" for each in advice or ["run `cirl evaluate` for the full report."])]


def _held_out_score(takes: Recordings) -> tuple[str, pd.DataFrame]:
    about = takes.about
    if about["label"].nunique() < 2 or about["label"].value_counts().min() < 2:
        return "A score needs two takes of each of two labels or more.", pd.DataFrame()
    by_session = "group" in about and about.groupby("label")["group"].nunique().min() > 1
    truth, answers = [], []
    try:
        for split in make_splits(takes) if by_session else random_splits(takes):
            seen, test = takes.take(split.train), takes.take(split.test)
            if by_session and 2 * len(seen) < len(test):  # a session that has just begun cannot teach a whole one
                continue
            answers += list(workflow.train(seen).predict(test.X))
            truth += list(test.about["label"])
    except CirlError as error:
        return f"The takes cannot be scored yet: {error}", pd.DataFrame()
    right, labels = sum(np.equal(truth, answers)), sorted(set(truth))
    score = f"{right} of {len(truth)} right, macro F1 {f1_score(truth, answers, average='macro'):.2f}"
    how = f"Held-out sessions: {score}." if by_session else f"Held-out takes: {score}. Another day will score lower."
    return how, pd.crosstab(truth, answers).reindex(index=labels, columns=labels, fill_value=0)


def _confused(confusion: pd.DataFrame) -> list[str]:
    counts = confusion.to_numpy()
    mixed, sizes = np.triu(counts + counts.T, 1), counts.sum(axis=1)
    if not mixed.any():
        return []
    shares = mixed / np.add.outer(sizes, sizes)
    first, second = np.unravel_index(shares.argmax(), shares.shape)
    pair = f"{confusion.index[first]} and {confusion.index[second]}"
    count = f"{mixed[first, second]} of their {sizes[first] + sizes[second]} takes"
    return [f"record more of {pair}, which are confused in {count}."] * bool(shares.max() >= _CONFUSED)


def _lacking_humidity(takes: Recordings) -> list[str]:
    """A model can only ignore humidity as far as it varies within each label."""
    name = next((name for name in takes.confounders if kind_of(name) == "humidity"), None)
    if name is None:
        return []
    during_sample = (
        np.atleast_1d(trace)[(takes.baseline or 0) * bool(np.ndim(trace)) :] for trace in takes.confounders[name]
    )
    humidity = pd.Series([pd.Series(trace, dtype=float).mean() for trace in during_sample])
    low, high = humidity.min(), humidity.max()
    if np.isnan(low):
        return []
    if high - low < _LEAST_RANGE:
        return [f"record every label in wetter and in drier air. All takes lie at {low:.0f} to {high:.0f}% humidity."]
    by_label, middle = humidity.groupby(takes.about["label"]), (low + high) / 2
    lacking = {"wetter air, above": by_label.max() < middle, "drier air, below": by_label.min() > middle}
    return [
        f"record {some(lacks.index[lacks])} in {air} {middle:.0f}% humidity."
        for air, lacks in lacking.items()
        if lacks.any()
    ]


def _more_days(takes: Recordings) -> list[str]:
    starts = takes.about.get("start", pd.Series(dtype=float)).sort_values()
    days = 1 + int((starts.diff() > 8 * 3600).sum())
    return [f"record again on another day. These takes span {days} of the {_ENOUGH_DAYS} that a firm score needs."] * (
        days < _ENOUGH_DAYS
    )
