"""The model file: safetensors, with everything but the weights as JSON in its metadata. Opening it runs no code."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from cirl.errors import CirlError
from cirl.model.arrays import Weights
from cirl.model.classifier import CIRLClassifier
from cirl.model.estimator import CIRLEstimator
from cirl.model.neural.network import Network
from cirl.model.pipeline import InferencePipeline
from cirl.model.regressor import CIRLRegressor
from cirl.output import write_file

FORMAT_VERSION = 1
_PLAIN = ("reading_", "step_seconds_", "inseparable_", "ranges_", "view_weights_")


def save(model: CIRLEstimator, path: str | os.PathLike[str]) -> None:
    pipeline, classes = model.pipeline_, getattr(model, "classes_", None)
    parameters = model.get_params()
    if isinstance(model.random_state, np.random.RandomState):
        parameters["random_state"] = None
    description = {
        "parameters": parameters,
        "channels": model.channels_,
        "classes": None if classes is None else {"values": classes.tolist(), "dtype": classes.dtype.str},
        "steps": pipeline.steps,
        "baseline": pipeline.baseline,
        "network": asdict(pipeline.network),
        "history": model.history_,
        "provenance": model.provenance_,
        **{name.rstrip("_"): getattr(model, name) for name in _PLAIN},
    }
    text = json.dumps(description, default=_plain)
    weights = {name: np.ascontiguousarray(value) for name, value in pipeline.weights.items()}
    header = json.dumps({"format_version": FORMAT_VERSION, "sha256": _checksum(text, weights), "model": text})
    write_file(path, safetensors.numpy.save(weights, {"cirl": header}))


def load(path: str | os.PathLike[str]) -> CIRLClassifier | CIRLRegressor:
    """Open a model that `save` wrote."""
    if not Path(path).is_file():
        raise CirlError(f"{path}: there is no such model file. Give the file that `cirl train --out` wrote.")
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {})["cirl"])
            if header["format_version"] > FORMAT_VERSION:
                raise CirlError(
                    f"{path}: the model has format version {header['format_version']}, and this cirl reads up to "
                    f"{FORMAT_VERSION}. Upgrade to a newer cirl."
                )
            weights = file.get_tensors()
        if header["sha256"] != _checksum(header["model"], weights):
            raise CirlError(f"{path}: the model is damaged, as its checksum does not match. Copy it again, or retrain.")
        return _restore(json.loads(header["model"]), weights)
    except CirlError:
        raise
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise CirlError(
            f"{path}: this is not a cirl model, or it was cut off ({type(error).__name__}: {error}). "
            "Give the whole file that `cirl train --out` wrote."
        ) from error


def _restore(description: dict[str, Any], weights: Weights) -> CIRLClassifier | CIRLRegressor:
    classes = description["classes"]
    model = (CIRLClassifier if classes else CIRLRegressor)(**_tuples(description["parameters"]))
    if classes:
        model.classes_ = np.array(classes["values"], classes["dtype"])
    model.channels_ = tuple(description["channels"])
    model.n_features_in_ = len(model.channels_)
    network = Network(**_tuples(description["network"]))
    model.pipeline_ = InferencePipeline(
        model.n_features_in_, description["steps"], description["baseline"], network, weights
    )
    model.history_ = {name: np.array(curve) for name, curve in description["history"].items()}
    model.provenance_ = description.get("provenance", {})
    for name in _PLAIN:
        setattr(model, name, description[name.rstrip("_")])
    model.assess([np.ones((model.n_features_in_, 1))])  # weights that do not fit must fail now, and not in use
    return model


def _tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise CirlError(f"{value!r} cannot be stored in a model file. Use text or numbers as labels and settings.")


def _checksum(text: str, weights: Weights) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(weights):
        digest.update(f"{name} {weights[name].dtype} {weights[name].shape}".encode() + weights[name].tobytes())
    return digest.hexdigest()
