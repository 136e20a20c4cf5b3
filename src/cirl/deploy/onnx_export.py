"""A model as one ONNX file."""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np

from cirl.deploy.exporting import Export, Place, Source
from cirl.errors import require
from cirl.model import CIRLEstimator
from cirl.model.pipeline import Verdict
from cirl.output import ONNX, check_writable


def export_onnx(model: CIRLEstimator, file: Place) -> Export:
    """Write the whole pipeline, from raw values to an answer and a status, once it has answered as `model` does."""
    return prepare_onnx(Source(model), Path(file)).write()


def prepare_onnx(source: Source, file: Path) -> Export:
    check_writable(file, replaces=ONNX)
    onnx, runtime = require("onnx", "export"), require("onnxruntime", "export")
    from cirl.deploy.onnx_writing import onnx_model  # needs the extra

    description = source.description
    kinds = {
        "probabilities" if description["classes"] else "quantity": np.float32,
        "status": np.int32,
        "faulty_channels": np.bool_,
        "novelty": np.float32,
    }
    outputs = {name: (node, kind) for (name, kind), node in zip(kinds.items(), source.outputs, strict=True)}
    model = onnx_model(outputs, "raw")
    model.producer_name, model.producer_version = "cirl", version("cirl")
    model.doc_string = "raw: unscaled (batch, channels, steps), NaN where missing. Believe an answer where status is 0."
    onnx.helper.set_model_props(model, {name: json.dumps(value, default=str) for name, value in description.items()})
    content = model.SerializeToString()
    onnx.checker.check_model(content, full_check=True)
    session = runtime.InferenceSession(content, providers=["CPUExecutionProvider"])
    found = Verdict(*session.run(None, {"raw": source.check.raw}))
    return Export({file: content}, source.check.agreement("ONNX model", found))
