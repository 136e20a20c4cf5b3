"""A fitted model as files that run without Python: one trace of its forward pass, written as ONNX or C."""

from cirl.errors import require_jax

require_jax("Exporting a model")
