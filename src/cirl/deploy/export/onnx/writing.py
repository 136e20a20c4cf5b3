"""A graph to ONNX. Every array that depends on the input gains a leading batch axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from cirl.deploy.export.graph import ELEMENTWISE, FLOAT, Node, as_range, in_order, value_of

_OPSET, _IR_VERSION = 17, 8  # of 2022, so that older runtimes open the file
_REDUCTIONS = {"least": "ReduceMin", "greatest": "ReduceMax"}


def onnx_model(outputs: dict[str, Node], inputs: dict[str, tuple[int, ...]]) -> ModelProto:
    """Inputs and outputs have a leading axis of 1, which becomes the batch. Inputs after the first default to NaN."""
    first, *optional = inputs
    writer = _Writer(first)
    for node in in_order(outputs.values()):
        writer.write(node)
    for name, node in outputs.items():
        writer.emit("Identity", writer.reshaped(writer.batched(node), node.shape[1:]), output=name)
    graph = helper.make_graph(
        writer.nodes,
        "cirl",
        [_declared(name, FLOAT, shape, "batch" if name == first else None) for name, shape in inputs.items()],
        [_declared(name, node.dtype, node.shape, "batch") for name, node in outputs.items()],
        [
            *writer.constants.values(),
            *(numpy_helper.from_array(np.full(inputs[name], np.nan, FLOAT), name) for name in optional),
        ],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)


def _declared(name: str, dtype: np.dtype, shape: tuple[int, ...], batch: str | None) -> Any:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), [batch, *shape[1:]])


class _Writer:
    def __init__(self, first_input: str) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[tuple[Any, ...], TensorProto] = {}
        self._input = first_input
        self._names: dict[Node, str] = {}

    def write(self, node: Node) -> None:
        if value_of(node) is None:
            self._names[node] = self._written(node)

    def emit(self, op: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        name = output or f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name, f"{name}_order"][: 1 + (op == "TopK")], **attributes))
        return name

    def reshaped(self, name: str, shape: Sequence[int]) -> str:
        return self.emit("Reshape", name, self._integers(-1, *shape))

    def batched(self, node: Node) -> str:
        """A constant is repeated for each recording."""
        if node in self._names:
            return self._names[node]
        return self._for_each_recording(self._operand(node.inputs[0] if node.inputs else node), node.shape)

    def _for_each_recording(self, name: str, shape: tuple[int, ...]) -> str:
        batch = self.emit("Shape", self._input, end=1)
        return self.emit("Expand", name, self.emit("Concat", batch, self._integers(*shape), axis=0))

    def _written(self, node: Node) -> str:
        if node.op == "input":
            given = self.reshaped(node.detail, node.shape)
            return given if node.detail == self._input else self._for_each_recording(given, node.shape)
        if node.op in ELEMENTWISE:
            attributes: dict[str, Any] = (
                {"to": helper.np_dtype_to_tensor_dtype(node.dtype)} if node.op in ("float", "int") else {}
            )
            return self.emit(ELEMENTWISE[node.op].onnx, *map(self._operand, node.inputs), **attributes)
        if node.op == "concat":
            return self.emit("Concat", *map(self.batched, node.inputs), axis=node.detail + 1)
        if node.op == "matmul":
            left, right = node.inputs
            return self.emit(
                "MatMul", self.batched(left), self.batched(right) if right.inputs else self._operand(right)
            )
        if node.op == "lookup":
            return self._looked_up(*node.inputs)
        x = self.batched(node.inputs[0])
        match node.op:
            case "reshape":
                return self.reshaped(x, node.shape)
            case "expand":
                return self.emit("Expand", x, self._integers(1, *node.shape))
            case "transpose":
                return self.emit("Transpose", x, perm=[0, *(axis + 1 for axis in node.detail)])
            case "take":
                axis, positions = node.detail
                if span := as_range(positions):
                    return self.emit("Slice", x, *map(self._integers, (span.start, span.stop, axis + 1, span.step)))
                return self.emit("Gather", x, self._integers(*positions), axis=axis + 1)
            case "sort":
                return self.emit("TopK", x, self._integers(node.shape[node.detail]), axis=node.detail + 1, largest=0)
            case "argmax":
                return self.emit("Cast", self.emit("ArgMax", x, axis=node.detail + 1), to=TensorProto.INT32)
            case "cumsum":
                return self.emit("CumSum", x, self._constant(np.array(node.detail + 1)))
            case "sum":
                return self.emit("ReduceSum", x, self._integers(node.detail + 1))
        extreme = self.emit(_REDUCTIONS[node.op], x, axes=[node.detail + 1])
        if not node.missing:
            return extreme
        # Runtimes differ on whether NaN is the extreme of an array that holds one. In NumPy it is.
        missing = self.emit("Cast", self.emit("IsNaN", x), to=TensorProto.FLOAT)
        whole = self.emit("Equal", self.emit("ReduceSum", missing, self._integers(node.detail + 1)), self._number(0))
        return self.emit("Where", whole, extreme, self._number(np.nan))

    def _looked_up(self, x: Node, positions: Node) -> str:
        if (table := value_of(x)) is not None:
            return self.emit("Gather", self._constant(table.ravel()), self.batched(positions))
        values = self.reshaped(self.batched(x), [x.size])
        if (fixed := value_of(positions)) is not None:
            return self.emit("Gather", values, self._constant(fixed), axis=1)
        found = self.emit("GatherElements", values, self.reshaped(self.batched(positions), [positions.size]), axis=1)
        return self.reshaped(found, positions.shape)

    def _operand(self, node: Node) -> str:
        return self._constant(node.detail) if node.op == "constant" else self.batched(node)

    def _integers(self, *values: int) -> str:
        return self._constant(np.array(values, np.int64))

    def _number(self, value: float) -> str:
        return self._constant(np.array(value, np.float32))

    def _constant(self, value: np.ndarray) -> str:
        key = (value.shape, value.dtype, value.tobytes())
        return self.constants.setdefault(key, numpy_helper.from_array(value, f"c{len(self.constants)}")).name
