"""A fit on heater scans: one for each profile, since their scans are not comparable."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cirl.errors import CirlError
from cirl.study.dataset import Dataset

if TYPE_CHECKING:
    from cirl.study.fits.running import FitResult, PlannedFit


def mixes_profiles(dataset: Dataset, *rows: np.ndarray) -> bool:
    profiles = dataset.recordings.profiles
    return profiles is not None and len(set(profiles[np.concatenate(rows)])) > 1


def for_each_profile(
    run: Callable[[str, "PlannedFit"], "FitResult | CirlError"], dataset: Dataset, fit: "PlannedFit"
) -> "FitResult | CirlError":
    """The fit's result, put together from `run` on each profile's share of the split.

    Two models' codes cannot be compared, so the codes and the importances are those of the commonest profile.
    """
    profiles, (train, test, *_) = np.asarray(dataset.recordings.profiles), fit.split
    names, counts = np.unique(profiles, return_counts=True)
    results: list[FitResult] = []
    for name in (name for name in names[np.argsort(-counts, kind="stable")] if name in profiles[test]):
        split = fit.split._replace(train=train[profiles[train] == name], test=test[profiles[test] == name])
        result = run(name, fit._replace(split=split, explain=0 if results else fit.explain))
        if isinstance(result, CirlError):
            return result
        results.append(result)
    order = np.argsort(np.concatenate([result.fit.split.test for result in results]))[np.argsort(np.argsort(test))]
    chances = [result.probabilities for result in results if result.probabilities is not None]
    return replace(
        results[0],
        fit=fit,
        predicted=np.concatenate([result.predicted for result in results])[order],
        probabilities=np.concatenate(chances)[order] if len(chances) == len(results) else None,
        threshold=None,
        readings=[pd.concat(parts).iloc[order] for parts in zip(*(each.readings for each in results), strict=False)],
    )
