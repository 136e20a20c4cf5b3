"""The model file: safetensors, with everything but the arrays as JSON in its metadata. Opening it runs no code."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

import cirl.model.linear.encoder  # a part can be opened once its module is imported
import cirl.model.linear.quantity.correction
import cirl.model.linear.quantity.encoder  # noqa: F401
from cirl.errors import CirlError
from cirl.model.core.arrays import Weights
from cirl.model.core.parts import Part
from cirl.model.inference.pipeline import InferencePipeline
from cirl.model.inference.predictor import Predictor
from cirl.model.storage import version1
from cirl.output import write_file

FORMAT_VERSION = 2


class Contents(NamedTuple):
    models: dict[str, Predictor]
    """One model under the name "", or a model for each heater profile of a board."""
    parameters: dict[str, Any]
    """Of the estimator that fitted them."""
    provenance: dict[str, Any]


def write(contents: Contents, path: str | os.PathLike[str]) -> None:
    models, parameters, provenance = contents
    if isinstance(parameters["random_state"], np.random.RandomState):
        parameters = parameters | {"random_state": None}
    arrays: Weights = {}
    if "" in models:
        description = _description(models[""], "", arrays)
    else:
        description = {
            "profiles": {name: _description(models[name], f".{at}", arrays) for at, name in enumerate(models)}
        }
    description |= {"parameters": parameters, "provenance": provenance}
    text = json.dumps(description, default=_plain)
    header = json.dumps({"format_version": FORMAT_VERSION, "sha256": _checksum(text, arrays), "model": text})
    write_file(path, safetensors.numpy.save(arrays, {"cirl": header}))


def _description(model: Predictor, place: str, arrays: Weights) -> dict[str, Any]:
    description = {name.rstrip("_"): getattr(model, name) for name in Predictor.__annotations__ if hasattr(model, name)}
    if "classes" in description:
        description["classes"] = {"values": model.classes_.tolist(), "dtype": model.classes_.dtype.str}
    return description | {"pipeline": _described(model.pipeline_, place, arrays)}


def read(path: str | os.PathLike[str]) -> Contents:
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
            arrays = file.get_tensors()
        if header["sha256"] != _checksum(header["model"], arrays):
            raise CirlError(f"{path}: the model is damaged, as its checksum does not match. Copy it again, or retrain.")
        description = json.loads(header["model"])
        if header["format_version"] == 1:
            description |= {"provenance": {}, "outliers": [], "held_out_score": None, "threshold": None}
            description |= {"lively_meters": [], "adaptation": {}}
            models = {"": _predictor(description, version1.migrate(description, arrays))}
        else:
            described = description.get("profiles", {"": description})
            models = {name: _predictor(each, _rebuilt(each["pipeline"], arrays)) for name, each in described.items()}
        return Contents(models, description["parameters"], description["provenance"])
    except CirlError:
        raise
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise CirlError(
            f"{path}: this is not a cirl model, or it was cut off ({type(error).__name__}: {error}). "
            "Give the whole file that `cirl train --out` wrote."
        ) from error


def _predictor(description: dict[str, Any], pipeline: InferencePipeline) -> Predictor:
    model = Predictor()
    vars(model).update({name: description[name[:-1]] for name in Predictor.__annotations__ if name[:-1] in description})
    if classes := vars(model).pop("classes_", None):
        model.classes_ = np.array(classes["values"], classes["dtype"])
    if "feature_names_in" in description:
        model.feature_names_in_ = np.array(model.feature_names_in_, object)
    model.pipeline_ = pipeline
    model.channels_, model.n_features_in_ = tuple(model.channels_), len(model.channels_)
    model.history_ = {name: np.array(curve) for name, curve in model.history_.items()}
    model.assess([np.ones((model.n_features_in_, 1))])  # arrays that do not fit must fail now, and not in use
    return model


def _described(value: Any, place: str, arrays: Weights) -> Any:
    """A part as JSON's values, with each array put into `arrays` under its place in the part."""
    match value:
        case np.ndarray():
            arrays[place[1:]] = np.array(value, order="C")
            return {"array": place[1:]}
        case Part():
            return {"part": type(value).__name__, **_described(value.values(), place, arrays)}
        case dict():
            return {"fields": {name: _described(each, f"{place}.{name}", arrays) for name, each in value.items()}}
        case tuple():
            return {"tuple": [_described(each, f"{place}.{at}", arrays) for at, each in enumerate(value)]}
    return value


def _rebuilt(value: Any, arrays: Weights) -> Any:
    match value:
        case {"array": name}:
            return arrays[name]
        case {"part": kind, "fields": fields}:
            return Part.kinds[kind](**_rebuilt({"fields": fields}, arrays))
        case {"fields": fields}:
            return {name: _rebuilt(each, arrays) for name, each in fields.items()}
        case {"tuple": members}:
            return tuple(_rebuilt(each, arrays) for each in members)
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise CirlError(f"{value!r} cannot be stored in a model file. Use text or numbers as labels and settings.")


def _checksum(text: str, arrays: Weights) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].dtype} {arrays[name].shape}".encode() + arrays[name].tobytes())
    return digest.hexdigest()
