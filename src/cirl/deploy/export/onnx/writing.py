"""A graph to ONNX. Every array that depends on the input gains a leading batch axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from cirl.deploy.export.graph import ELEMENTWISE, Node, as_range, in_order

_OPSET, _IR_VERSION = 17, 8  # of 2022, so that older runtimes open the file
_REDUCTIONS = {"least": "ReduceMin", "greatest": "ReduceMax"}


def onnx_model(outputs: dict[str, tuple[Node, type]], input_name: str) -> ModelProto:
    """The graph's input and outputs have a leading axis of 1, which becomes the batch."""
    writer, nodes = _Writer(input_name), in_order(node for node, _ in outputs.values())
    for node in nodes:
        writer.write(node)
    declared = []
    for name, (node, kind) in outputs.items():
        element = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
        writer.emit("Cast", writer.reshaped(writer.batched(node), node.shape[1:]), to=element, output=name)
        declared.append(helper.make_tensor_value_info(name, element, ["batch", *node.shape[1:]]))
    shape = next(node.shape for node in nodes if node.op == "input")
    raw = helper.make_tensor_value_info(input_name, TensorProto.FLOAT, ["batch", *shape[1:]])
    graph = helper.make_graph(writer.nodes, "cirl", [raw], declared, list(writer.constants.values()))
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)


class _Writer:
    def __init__(self, input_name: str) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[tuple[Any, ...], TensorProto] = {}
        self._input = input_name
        self._names: dict[Node, str] = {}
        self._may_hold_nan: set[Node] = set()

    def write(self, node: Node) -> None:
        if node.op == "input" or (self._may_hold_nan.intersection(node.inputs) and not _clears_nan(node)):
            self._may_hold_nan.add(node)
        if node.op != "constant" and not (node.op == "expand" and node.inputs[0].op == "constant"):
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
        batch = self.emit("Shape", self._input, end=1)
        shape = self.emit("Concat", batch, self._integers(*node.shape), axis=0)
        return self.emit("Expand", self._operand(node.inputs[0] if node.inputs else node), shape)

    def _written(self, node: Node) -> str:
        if node.op == "input":
            return self.reshaped(self._input, node.shape)
        if node.op in ELEMENTWISE:
            attributes: dict[str, Any] = {"to": TensorProto.FLOAT} if node.op == "float" else {}
            return self.emit(ELEMENTWISE[node.op].onnx, *map(self._operand, node.inputs), **attributes)
        if node.op == "concat":
            return self.emit("Concat", *map(self.batched, node.inputs), axis=node.detail + 1)
        if node.op == "matmul":
            left, right = node.inputs
            return self.emit(
                "MatMul", self.batched(left), self.batched(right) if right.inputs else self._operand(right)
            )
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
            case "sum":
                return self.emit("ReduceSum", x, self._integers(node.detail + 1))
        extreme = self.emit(_REDUCTIONS[node.op], x, axes=[node.detail + 1])
        if node not in self._may_hold_nan:
            return extreme
        # Runtimes differ on whether NaN is the extreme of an array that holds one. In NumPy it is.
        missing = self.emit("Cast", self.emit("IsNaN", x), to=TensorProto.FLOAT)
        whole = self.emit("Equal", self.emit("ReduceSum", missing, self._integers(node.detail + 1)), self._number(0))
        return self.emit("Where", whole, extreme, self._number(np.nan))

    def _operand(self, node: Node) -> str:
        return self._constant(node.detail) if node.op == "constant" else self.batched(node)

    def _integers(self, *values: int) -> str:
        return self._constant(np.array(values, np.int64))

    def _number(self, value: float) -> str:
        return self._constant(np.array(value, np.float32))

    def _constant(self, value: np.ndarray) -> str:
        key = (value.shape, value.dtype, value.tobytes())
        return self.constants.setdefault(key, numpy_helper.from_array(value, f"c{len(self.constants)}")).name


def _clears_nan(node: Node) -> bool:
    """Comparisons, and `where(isnan(x), ..., x)`."""
    test = node.inputs[0]
    return node.boolean or (node.op == "where" and test.op == "isnan" and test.inputs[0] is node.inputs[2])
