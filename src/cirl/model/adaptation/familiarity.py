"""Which new recordings may be learned from, and making those familiar."""

import warnings
from dataclasses import replace

import numpy as np

from cirl.errors import CirlError, CirlWarning
from cirl.model.core.arrays import in_chunks, sample
from cirl.model.data.inputs import without_absurd
from cirl.model.inference.pipeline import InferencePipeline

_MOST_ROWS = 400


def usable_rows(
    pipeline: InferencePipeline, raw: np.ndarray, labelled: np.ndarray, channels: tuple[str, ...]
) -> np.ndarray:
    """The mask of the recordings that are `labelled` and have no sensor fault. Each kind that is not gets a warning."""
    monitors = pipeline.in_double.monitors
    assert monitors
    if not labelled.any():
        raise CirlError("None of the recordings has a label. Give labels, or none at all to adapt without them.")
    faulty = in_chunks(lambda chunk: monitors.faults(pipeline.as_first_unit(chunk.astype(float))), raw).any(axis=1)
    faulty &= labelled
    if faulty.any():
        (reason,) = pipeline.in_double.reasons(raw[faulty][:1].astype(float), "sensor-fault", channels, [])
        finding = f"{faulty.sum()} of the {labelled.sum()} recordings have a sensor fault (in the first, {reason})"
        if faulty.sum() == labelled.sum():
            raise CirlError(f"{finding}, which the model must not learn. Mend the sensor, and record again.")
        warnings.warn(f"{finding}, and were left out.", CirlWarning, stacklevel=3)
    if not labelled.all():
        warnings.warn(f"{np.sum(~labelled)} recordings have no label, and were left out.", CirlWarning, stacklevel=3)
    return labelled & ~faulty


def familiar_with(pipeline: InferencePipeline, raw: np.ndarray, classes: np.ndarray | None) -> InferencePipeline:
    """The pipeline whose monitors pass these healthy recordings, and others like them."""
    rows = sample(np.arange(len(raw)), _MOST_ROWS)
    if classes is not None:
        rows = np.union1d(rows, np.unique(classes, return_index=True)[1])
    double = pipeline.in_double
    raw = double.as_first_unit(without_absurd(raw[rows].astype(float)))
    responses = double.preprocessor(raw)
    encoding = double.encoder(responses, with_errors=True)
    assert double.monitors
    monitors = double.monitors.admitting(raw, responses, encoding, None if classes is None else classes[rows])
    return replace(pipeline, monitors=monitors)
