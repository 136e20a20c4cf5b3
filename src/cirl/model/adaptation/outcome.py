"""What adapting came to, and the test that decides whether to keep it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cirl.model.core.arrays import in_chunks
from cirl.model.core.parts import Encoding
from cirl.model.data.training_set import TrainingSet
from cirl.model.inference.pipeline import InferencePipeline


class Outcome(NamedTuple):
    pipeline: InferencePipeline
    changed: bool
    """Whether any answer can differ from the old model's."""
    before: float | None = None
    """The old model's score on the new recordings."""
    after: float | None = None
    """The update's, on recordings that it was not shown. None where they are too few."""
    classes: np.ndarray | None = None
    """The position of each recording's class, as labelled or as guessed."""


def encoded(pipeline: InferencePipeline, raw: np.ndarray) -> Encoding:
    return in_chunks(lambda chunk: pipeline.in_double.encode(chunk.astype(float)), raw, 1 << 16)


def choices(pipeline: InferencePipeline, raw: np.ndarray) -> np.ndarray:
    """The position of the class that is answered for each recording."""
    return np.asarray(pipeline.in_double.head(encoded(pipeline, raw).task)[1])


def held_out_hits(
    update: Callable[[TrainingSet], InferencePipeline], data: TrainingSet, splits: list[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """Whether each held-out recording is answered rightly after an update from the others."""
    return np.concatenate(
        [choices(update(data.take(seen)), data.raw[held]) == data.strata[held] for seen, held in splits]
    )
