"""Updating a fitted pipeline from a few labelled recordings of a new device or month."""

from dataclasses import replace

import numpy as np

from cirl.errors import CirlError
from cirl.model.neural.encoder import NeuralEncoder, NeuralReadout, as_parts
from cirl.model.neural.fitting import descend
from cirl.model.parts import Dense
from cirl.model.pipeline import InferencePipeline
from cirl.model.ridge import ridge
from cirl.model.settings import Settings
from cirl.model.training_set import TrainingSet

_EPOCHS = 40


def adapt(
    pipeline: InferencePipeline, data: TrainingSet, settings: Settings, rng: np.random.Generator
) -> InferencePipeline:
    encoder, readout = pipeline.encoder, pipeline.head.readout
    if isinstance(encoder, NeuralEncoder) and isinstance(readout, NeuralReadout):
        if data.target.shape[1] > 1 and not data.target.any(axis=0).all():
            raise CirlError(
                "The paper preset would forget a class that it is not shown. Give recordings of every class."
            )
        start, nothing = encoder.weights | readout.weights, np.zeros(len(data), bool)
        weights, _ = descend(encoder.network, start, pipeline.preprocessor, data, nothing, settings, _EPOCHS, rng)
        encoder, readout = as_parts(encoder.network, weights)
    elif isinstance(readout, Dense):
        task = pipeline.encode(data.raw).task
        wanted = data.target if data.target.shape[1] == 1 else 5 * (data.target - data.target.mean())
        correction = ridge(task, wanted - readout(task), 1e-3)
        readout = Dense(readout.weight + correction.weight, readout.bias + correction.bias).astype(np.float32)
    return replace(pipeline, encoder=encoder, head=replace(pipeline.head, readout=readout))
