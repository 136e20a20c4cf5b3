"""Teaching a fitted classifier a further class."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from cirl.errors import CirlError
from cirl.model.adaptation.correction import RIDGE, mean_levels, ridge_correction
from cirl.model.adaptation.outcome import encoded
from cirl.model.core.parts import Dense
from cirl.model.inference.heads import ClassHead
from cirl.model.inference.pipeline import InferencePipeline
from cirl.model.linear.encoder import LinearEncoder
from cirl.model.monitoring.sensor_novelty import SensorNovelty

_NOISE_WEIGHT = 3.0  # the new class must keep clear of the others' spread, and not just of their means
_LEAD = 2.0  # times the lead that a class usually has over the rest


def with_class(pipeline: InferencePipeline, raw: np.ndarray, others: np.ndarray, position: int) -> InferencePipeline:
    """The pipeline with a class at `position`, of which `raw` are recordings. `others` are of known classes.

    `z_task` gains one number, the new class's logit, so the odds between the known classes stay as they were.
    """
    encoder, head, monitors, memory = pipeline.encoder, pipeline.head, pipeline.monitors, pipeline.memory
    if not (
        isinstance(encoder, LinearEncoder)
        and isinstance(head, ClassHead)
        and isinstance(head.readout, Dense)
        and monitors
        and isinstance(monitors.novelty, SensorNovelty)
        and memory
    ):
        raise CirlError(
            "Only a default model that this release trained can add a class. Train again, with all classes."
        )
    encoding = encoded(pipeline, np.concatenate([others, raw]))
    features = np.vstack([memory.means, np.asarray(encoding.features)])

    # The new logit should lead at its own recordings, and trail as far at those of any other class.
    ordered = np.sort(head.readout(memory.codes), axis=1)
    lead = _LEAD * np.median(ordered[:, -1] - ordered[:, :-1].mean(axis=1))
    wanted = head.readout(encoder.task(features)).max(axis=1) + np.repeat(
        [-lead, lead], [len(features) - len(raw), len(raw)]
    )
    weighted = replace(memory, noise=_NOISE_WEIGHT * memory.noise)
    logit = ridge_correction(weighted, features, wanted[:, None], RIDGE, shared=10.0)

    task = Dense(np.hstack([encoder.task.weight, logit.weight]), np.append(encoder.task.bias, logit.bias))
    order = np.insert(np.arange(len(memory.codes)), position, len(memory.codes))
    readout = Dense(block_diag(head.readout.weight, 1.0)[:, order], np.append(head.readout.bias, 0)[order])
    shares = np.append(memory.shares, np.median(memory.shares))[order]
    mean = features[-len(raw) :].mean(axis=0)
    codes = np.vstack([np.hstack([memory.codes, logit(memory.means)]), task(mean)])
    novelty = monitors.novelty
    return replace(
        pipeline,
        encoder=replace(encoder, task=task),
        head=replace(
            head,
            readout=readout,
            log_priors=np.insert(head.log_priors, position, np.median(head.log_priors)),
            decision_bias=np.insert(head.decision_bias, position, np.median(head.decision_bias)),
        ),
        monitors=replace(
            monitors,
            novelty=replace(
                novelty,
                classes=novelty.classes + (novelty.classes >= position),
                whitening=np.pad(np.asarray(novelty.whitening), ((0, 1), (0, 0))),
            ),
        ),
        memory=replace(
            memory,
            codes=codes[order],
            shares=shares / shares.sum(),
            levels=np.insert(memory.levels, position, mean_levels(encoding.bins)[-len(raw) :].mean(axis=0), axis=0),
            means=np.insert(memory.means, position, mean, axis=0),
        ),
    ).astype(np.float32)
