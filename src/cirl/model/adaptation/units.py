"""Correcting a second unit from samples that it and the first have both measured."""

from dataclasses import replace

import numpy as np

from cirl.errors import CirlError
from cirl.model.adaptation.outcome import Outcome
from cirl.model.inference.pipeline import InferencePipeline
from cirl.model.preprocessing.unit_correction import UnitCorrection

_MOST_FOLDS = 10


def match_units(pipeline: InferencePipeline, second: np.ndarray, first: np.ndarray) -> Outcome:
    """The scores are the distance between the two units' responses, in training's standard deviations."""
    if len(first) != len(second):
        raise CirlError(
            f"There are {len(second)} recordings of the new unit and {len(first)} of the reference. Give the same "
            "samples, in the same order."
        )
    wanted, there = pipeline.preprocessor.binned(first)

    def distance(raw: np.ndarray) -> float:
        bins, present = pipeline.preprocessor.binned(raw)
        return float(np.sum(np.abs(bins - wanted) * present * there) / max(np.sum(present * there), 1))

    before, after = distance(pipeline.as_first_unit(second)), None
    if len(second) > 1:
        folds, held_out = np.arange(len(second)) % _MOST_FOLDS, np.empty_like(second)
        for held in (folds == fold for fold in np.unique(folds)):
            held_out[held] = UnitCorrection.fit(second[~held], first[~held])(second[held])
        if (after := distance(held_out)) >= before:
            return Outcome(pipeline, False, before, after)
    return Outcome(replace(pipeline, unit=UnitCorrection.fit(second, first)), True, before, after)
