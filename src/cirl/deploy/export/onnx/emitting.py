"""Collecting ONNX nodes and constants, none twice."""

from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper


class Tensor(NamedTuple):
    """An array for each recording."""

    name: str
    shape: tuple[int, ...]
    """Without the leading batch axis."""


class Emitter:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[tuple[Any, ...], TensorProto] = {}
        self._emitted: dict[tuple[Any, ...], str] = {}

    def emit(self, op: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        key = (op, inputs, output, repr(attributes))
        if key not in self._emitted:
            name = self._emitted[key] = output or f"v{len(self.nodes)}"
            self.nodes.append(helper.make_node(op, inputs, [name, f"{name}_order"][: 1 + (op == "TopK")], **attributes))
        return self._emitted[key]

    def reshaped(self, x: Tensor, shape: tuple[int, ...]) -> str:
        return x.name if x.shape == shape else self.emit("Reshape", x.name, self.integers(-1, *shape))

    def cast(self, name: str, dtype: np.dtype) -> str:
        return self.emit("Cast", name, to=helper.np_dtype_to_tensor_dtype(dtype))

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def number(self, value: float) -> str:
        return self.constant(np.array(value, np.float32))

    def constant(self, value: np.ndarray) -> str:
        key = (value.shape, value.dtype, value.tobytes())
        return self.constants.setdefault(key, numpy_helper.from_array(value, f"c{len(self.constants)}")).name
