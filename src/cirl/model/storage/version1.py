"""Opening model files of format version 1.

Their weights migrate to today's parts, but for the default preset's features, which no later model computes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cirl.model.core.arrays import Array, Weights, part
from cirl.model.core.parts import Dense, Encoding, Part
from cirl.model.family import Encoder, Readout
from cirl.model.inference.heads import ClassHead, QuantityHead
from cirl.model.inference.memory import ClassMemory
from cirl.model.inference.pipeline import InferencePipeline
from cirl.model.monitoring.code_novelty import CodeNovelty
from cirl.model.monitoring.faults import FaultDetector
from cirl.model.monitoring.monitors import Monitors
from cirl.model.neural.encoder import as_parts
from cirl.model.neural.network import Network
from cirl.model.preprocessing.bins import Imputer, differences, extremes, span_means
from cirl.model.preprocessing.preprocessor import Preprocessor, Responses
from cirl.model.preprocessing.scaling import AmbientScaler


@dataclass(frozen=True, eq=False)
class Version1Features(Part):
    """Clipped summaries of each channel, and soft thresholds of some."""

    patterns: np.ndarray
    centre: np.ndarray
    gain: np.ndarray
    bound: np.ndarray
    sources: np.ndarray
    knots: np.ndarray

    def __call__(self, bins: Array) -> Array:
        xp, (_, channels, steps) = bins.__array_namespace__(), bins.shape
        rows = xp.reshape(bins, (-1, steps))
        slope = differences(rows)
        swings = (rows - xp.mean(rows, axis=1, keepdims=True), slope, differences(slope))
        roughness = [xp.log(xp.abs(swing) @ span_means(swing.shape[1], 1, 2) + 1e-3) for swing in swings]
        slopes = [*(each[:, :3] for each in extremes(slope)), slope @ span_means(slope.shape[1], 1, 2)]
        kinds = [
            rows @ span_means(steps, 8),
            *(rough[:, :1] for rough in roughness),
            *(rough[:, 1:] for rough in roughness),
            rows @ self.patterns,
            *extremes(rows),
            rows @ span_means(steps, 1, 2, 4),
            xp.asinh(20.0 * xp.concat(slopes, axis=1)),
        ]
        by_channel = xp.reshape(xp.concat(kinds, axis=1), (len(bins), channels, -1))
        return self.of_summary(xp.reshape(xp.permute_dims(by_channel, (0, 2, 1)), (len(bins), -1)))

    def of_summary(self, summary: Array) -> Array:
        xp = summary.__array_namespace__()
        standard = xp.maximum(xp.minimum((summary - self.centre) * self.gain, self.bound), -self.bound)
        return xp.concat([standard, xp.tanh(3.0 * (standard[:, self.sources] - self.knots))], axis=1)


@dataclass(frozen=True, eq=False)
class Version1Encoder(Part):
    imputer: Imputer
    features: Version1Features
    task: Dense
    confounder: Dense
    decoder: Dense
    correction: tuple[Dense, ...] = ()
    """For a quantity, the gain and the offset of `z_task`, as both codes give them."""

    def __call__(self, responses: Responses, with_errors: bool = False) -> Encoding:
        xp, bins = responses.bins.__array_namespace__(), self.imputer(responses.bins, responses.bins_present)
        features = self.features(bins)
        task, confounder = self.task(features), self.confounder(features)
        if self.correction:
            gain, offset = (layer(xp.concat([task, confounder], axis=1)) for layer in self.correction)
            task = task * gain + offset
        rebuilt = xp.clip(self.decoder(xp.concat([task, confounder], axis=1)), -2.0, 2.0)
        return Encoding(task, confounder, features, bins, (rebuilt - features[:, : rebuilt.shape[1]]) ** 2)

    def mean_response(self) -> np.ndarray:
        return self.imputer.mean[0]


def migrate(description: dict[str, Any], weights: Weights) -> InferencePipeline:
    def named(prefix: str) -> Weights:
        return {name.removeprefix(f"{prefix}."): value for name, value in part(weights, f"{prefix}.").items()}

    sizes: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in description["network"].items()
    }
    corrected = sizes.pop("gated")
    encoder: Encoder
    readout: Readout
    memory = None
    if sizes["filters"]:
        encoder, readout = as_parts(Network(**sizes), weights)
    else:
        features, code, width = named("features"), Dense(**named("encoder.code")), sizes["task_width"]
        encoder = Version1Encoder(
            Imputer(features.pop("usual"), features.pop("course")),
            Version1Features(**features),
            Dense(code.weight[:, :width], code.bias[:width]),
            Dense(code.weight[:, width:], code.bias[width:]),
            Dense(weights["decoder.code.weight"], weights["decoder.code.bias"] + weights["decoder.offset"]),
            tuple(Dense(**named(f"encoder.{name}")) for name in ("gain", "offset") if corrected),
        )
        readout = Dense(**named("head.out"))
        memory = _memory(encoder, len(weights["scaling.gain"]), **named("memory")) if description["classes"] else None
    even = np.zeros(sizes["outputs"], np.float32)
    return InferencePipeline(
        description["steps"],
        Preprocessor(
            AmbientScaler(description["baseline"], not sizes["filters"], **named("scaling"), least_ambient=1e-3)
        ),
        encoder,
        ClassHead(readout, even, even) if description["classes"] else QuantityHead(readout, **named("target")),
        Monitors(FaultDetector(**named("faults")), CodeNovelty(**named("novelty"))),
        memory,
    )


def _memory(
    encoder: Version1Encoder, channels: int, means: np.ndarray, columns: np.ndarray, noise: np.ndarray
) -> ClassMemory:
    """The file has each class's mean summary, which starts with eight window means, and the noise of some features."""
    features, levels = (
        encoder.features.of_summary(means),
        means[:, : 8 * channels].reshape(-1, 8, channels).mean(axis=1),
    )
    all_noise = np.zeros((len(noise), features.shape[1]))
    all_noise[:, columns] = noise
    shares = np.full(len(means), 1 / len(means))
    return ClassMemory(encoder.task(features), shares, levels, np.ones(channels), features, all_noise).astype(
        np.float32
    )
