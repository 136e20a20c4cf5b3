"""The ONNX file of a model, run and checked before it is written."""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np

from cirl.deploy.export.checking import Agreement, Reference
from cirl.deploy.export.traced import Export, PathLike, TracedModel
from cirl.errors import require
from cirl.model import CIRLEstimator
from cirl.output import ONNX, check_writable


def export_onnx(model: CIRLEstimator, file: PathLike) -> Export:
    """Write a model as ONNX, from raw sensor values to an answer and a status.

    The file is written only after onnxruntime has given the model's own answers with it.

    Parameters
    ----------
    model : CIRLClassifier or CIRLRegressor
        A fitted model.
    file : str or path
        The file to write.

    Returns
    -------
    Export
        The file, and how closely it agrees with the model.

    Examples
    --------
    >>> import cirl, numpy, tempfile
    >>> y = numpy.arange(40) % 2
    >>> X = numpy.random.default_rng(0).normal(100 + y[:, None, None], 1, (40, 3, 8))
    >>> model = cirl.CIRLClassifier(random_state=0).fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cirl.export_onnx(model, f"{folder}/nose.onnx").agreement.difference < 1e-4
    True
    """
    return prepare_onnx(TracedModel(model), Path(file)).write()


def prepare_onnx(traced: TracedModel, file: Path) -> Export:
    check_writable(file, replaces=ONNX)
    onnx, runtime = require("onnx", "export"), require("onnxruntime", "export")
    from cirl.deploy.export.onnx.writing import onnx_model  # needs the extra

    description = traced.description
    renamed = {"answer": "probabilities" if description["classes"] else "quantity", "faults": "faulty_channels"}
    # Programs unpack a classifier's four outputs, so its choice of class is left to the metadata's `decision_weights`.
    outputs = {name: node for name, node in traced.outputs.items() if name != "choice"}
    model = onnx_model({renamed.get(name, name): node for name, node in outputs.items()}, traced.inputs)
    model.producer_name, model.producer_version = "cirl", version("cirl")
    model.doc_string = "raw: unscaled (batch, channels, steps), NaN where missing. Believe an answer where status is 0."
    onnx.helper.set_model_props(model, {name: json.dumps(value, default=str) for name, value in description.items()})
    content = model.SerializeToString()
    onnx.checker.check_model(content, full_check=True)
    options = runtime.SessionOptions()
    options.log_severity_level = 3  # or it warns that an input has a default, which is what makes it optional
    session = runtime.InferenceSession(content, options, providers=["CPUExecutionProvider"])

    def checked(reference: Reference) -> Agreement:
        found = dict(zip(outputs, session.run(None, reference.inputs), strict=True))
        if "choice" in traced.outputs:
            found["choice"] = np.argmax(found["answer"] * description["decision_weights"], axis=1)
        return reference.agreement("ONNX model", found)

    for row in range(len(traced.reference.scale)):  # a batch with a damaged recording in it takes no shortcut
        checked(traced.reference.only(np.array([row])))
    return Export({file: content}, checked(traced.reference))
