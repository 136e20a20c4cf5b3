"""Test recordings made up from a model's stored statistics, on which an export must answer as the library does.

Random numbers would all be unfamiliar, with probabilities of 0 and 1, and a wrong export would pass. So these are
searched for: some that the model finds familiar, some between two classes, and some with each kind of fault.
"""

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import OptimizeResult, minimize

from cirl.model import CIRLEstimator
from cirl.model.confounders.meter import Meter
from cirl.model.inference.pipeline import InferencePipeline

_MOST_VALUES = 1_000_000  # bounds the time that a very large model takes
_FAMILIAR = -1.0
_HALVINGS = 24


def probes(model: CIRLEstimator) -> tuple[np.ndarray, np.ndarray]:
    """Ordinary and damaged raw (recordings, channels, steps). The same model always gets the same ones."""
    rng = np.random.default_rng(0)
    varied, steps = _varied(model.pipeline_, rng), model.pipeline_.steps
    novelty = model.novelty(varied)
    plain = varied[novelty.argmin()]
    plain = plain if novelty.min() < _FAMILIAR else _made_familiar(model.pipeline_, plain)
    alive = int(np.argmax(model.pipeline_.scaler.alive))
    strange = plain * np.exp(
        np.linspace(0, 3, steps) * rng.normal(size=(len(plain), 1)) + rng.normal(0, 0.3, plain.shape)
    )
    flat, railed, missing, gapped, short, signed, empty = np.repeat(plain[None], 7, axis=0)
    flat[alive], railed[alive], missing[alive] = plain[alive, 0], 1e9, np.nan
    gapped[:, steps // 2], gapped[alive, 0], short[:, steps * 9 // 10 + 1 :] = np.nan, np.inf, np.nan
    signed[:, steps // 2 :], empty[:] = -signed[:, steps // 2 :], np.nan
    ordinary = [*_undecided(model, np.concatenate([plain[None], varied])), plain, *varied[:4]]
    return np.array(ordinary), np.array([strange, flat, railed, missing, gapped, short, signed, empty])


def meter_probes(meter: Meter, count: int, steps: int) -> np.ndarray:
    """Traces (count, meters, steps). In every six, one is missing, one is flat and one is far out of range."""
    rng, span = np.random.default_rng(0), meter.high - meter.low
    traces = meter.low + span * (rng.random((count, len(span), 1)) + rng.normal(0, 0.02, (count, len(span), steps)))
    traces[1::6], traces[3::6], traces[5::6] = np.nan, traces[3::6, :, :1], traces[5::6] + 10 * span
    return traces.astype(np.float32)


def _varied(pipeline: InferencePipeline, rng: np.random.Generator) -> np.ndarray:
    """The mean response at other sizes and levels, with more or less noise, scaled back to raw values."""
    count = int(np.clip(_MOST_VALUES / pipeline.channels / pipeline.steps, 4, 48))
    mean, exposed = pipeline.mean_response(), np.arange(pipeline.steps) >= pipeline.baseline
    size, loudness, unevenness = rng.normal([0, -3, 0], [0.3, 2, 0.5], (count, 3)).T[..., None, None]
    level = unevenness * rng.normal(size=(count, pipeline.channels, 1))
    noise = np.exp(loudness) * rng.normal(size=(count, pipeline.channels, pipeline.steps))
    return pipeline.scaler.inverse(mean + (level + size * (mean - mean[:, :1])) * exposed + noise)


def _made_familiar(pipeline: InferencePipeline, start: np.ndarray) -> np.ndarray:
    """A recording moved down the slope of its novelty until the model would answer for it."""
    unit = np.abs(pipeline.scaler.typical) * pipeline.scaler.spread
    slope = jax.jit(jax.value_and_grad(lambda raw: jnp.arcsinh(pipeline.verdict(raw[None]).novelty[0])))

    def moved(shift: np.ndarray) -> np.ndarray:
        return (start + unit * shift.reshape(start.shape)).astype(np.float32)

    def objective(shift: np.ndarray) -> tuple[float, np.ndarray]:
        novelty, gradient = slope(moved(shift))
        return float(novelty), (np.asarray(gradient, float) * unit).ravel()

    def stop_if_familiar(intermediate_result: OptimizeResult) -> None:
        if intermediate_result.fun < _FAMILIAR:
            raise StopIteration

    options = {"maxfun": min(300, 10 * _MOST_VALUES // start.size + 1)}
    best = minimize(
        objective, np.zeros(start.size), jac=True, method="L-BFGS-B", callback=stop_if_familiar, options=options
    )
    return moved(best.x)


def _undecided(model: CIRLEstimator, raw: np.ndarray) -> list[np.ndarray]:
    """Blends of two recordings that lie near the boundary between their classes, where an error shows most."""
    if not hasattr(model, "predict_proba"):
        return []
    best = model.predict_proba(raw).argmax(axis=1)
    blends = []
    for other in raw[best != best[0]][:2]:
        near, far = raw[0], other
        for _ in range(_HALVINGS):
            middle = (near + far) / 2
            probabilities = model.predict_proba(middle[None])[0]
            if probabilities.max() < 0.8:
                break
            near, far = (middle, far) if probabilities.argmax() == best[0] else (near, middle)
        blends.append(middle)
    return blends
