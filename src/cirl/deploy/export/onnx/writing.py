"""A graph to ONNX. Every array that depends on the input gains a leading batch axis."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from cirl.deploy.export.graph import ELEMENTWISE, FLOAT, Node, as_range, in_order, value_of

_OPSET, _IR_VERSION = 17, 8  # of 2022, so that older runtimes open the file
_WIDEST_SELECTION = 64  # columns; past this, a product costs more than picking values one by one
_REDUCTIONS = {"least": "ReduceMin", "greatest": "ReduceMax"}


def onnx_model(outputs: dict[str, Node], inputs: dict[str, tuple[int, ...]]) -> ModelProto:
    """Inputs and outputs have a leading axis of 1, which becomes the batch. Inputs after the first default to NaN."""
    first = next(iter(inputs))
    writer = _Writer(first, in_order(outputs.values()))
    for name, node in outputs.items():
        writer.emit("Identity", writer.reshaped(writer.batched(node), node.shape[1:]), output=name)
    needed, names = list[Any](), set(outputs)
    for each in reversed(writer.nodes):  # a quicker form leaves some of the plain one unused
        if each.output[0] in names:
            needed.insert(0, each)
            names.update(each.input)
    graph = helper.make_graph(
        needed,
        "cirl",
        [_declared(name, FLOAT, shape, name != first) for name, shape in inputs.items()],
        [_declared(name, node.dtype, node.shape) for name, node in outputs.items()],
        [each for each in writer.constants.values() if each.name in names],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)


def _declared(name: str, dtype: np.dtype, shape: tuple[int, ...], optional: bool = False) -> Any:
    tensor = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(dtype), ["batch", *shape[1:]])
    return helper.make_value_info(name, helper.make_optional_type_proto(tensor) if optional else tensor)


class _Writer:
    def __init__(self, first_input: str, nodes: list[Node]) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[tuple[Any, ...], TensorProto] = {}
        self._input = first_input
        self._names: dict[Node, str] = {}
        self._emitted: dict[tuple[Any, ...], str] = {}
        self._sorted_counts = Counter[Node]()
        """How many of a sorted array's least values are ever taken."""
        for node in nodes:
            if node.op == "take" and node.inputs[0].op == "sort":
                self._sorted_counts |= Counter({node.inputs[0]: max(node.detail[1]) + 1})
        for node in nodes:
            if value_of(node) is None:
                self._names[node] = self._written(node)

    def emit(self, op: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        key = (op, inputs, output, repr(attributes))
        if key not in self._emitted:
            name = self._emitted[key] = output or f"v{len(self.nodes)}"
            self.nodes.append(helper.make_node(op, inputs, [name, f"{name}_order"][: 1 + (op == "TopK")], **attributes))
        return self._emitted[key]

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

    def _optional(self, node: Node) -> str:
        def branch(op: str, *inputs: str, **attributes: Any) -> Any:
            name = f"{node.detail}_{op}"
            result = helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, *node.shape[1:]])
            return helper.make_graph([helper.make_node(op, inputs, [name], **attributes)], name, [], [result])

        given = self.emit(
            "If",
            self.emit("OptionalHasElement", node.detail),
            then_branch=branch("OptionalGetElement", node.detail),
            else_branch=branch("Constant", value=numpy_helper.from_array(np.full(node.shape, np.nan, FLOAT))),
        )
        return self._for_each_recording(self.reshaped(given, node.shape), node.shape)

    def _written(self, node: Node) -> str:
        if node.op == "input":
            return self.reshaped(self._input, node.shape) if node.detail == self._input else self._optional(node)
        if quicker := self._quicker(node):
            return quicker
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

    def _quicker(self, node: Node) -> str | None:
        """Forms that give the same values, and that onnxruntime runs two to eight times as fast as the plain ones."""
        x, last = node.inputs[0], len(node.shape) - 1
        if node.dtype != FLOAT:
            return None
        if node.op == "where" and x.size < node.size and np.isnan(_scalar(node.inputs[2]) or 0):
            blanks = self.emit("Where", self._operand(x), self._number(0), self._number(np.nan))
            return self.emit("Add", self._operand(node.inputs[1]), blanks)
        if node.op == "sum" and node.detail == last - 1:
            return self.emit("MatMul", self._constant(np.ones((1, x.shape[-2]), FLOAT)), self.batched(x))
        if x.missing or node.missing:  # the forms below would spread a NaN, or lose it
            return None
        if node.op == "min" and (high := _limit(node)) and high[0].op == "max" and (low := _limit(high[0])):
            return self.emit("Clip", self.batched(low[0]), self._number(low[1]), self._number(high[1]))
        if node.op != "take" or node.detail[0] != last:
            return None
        positions = node.detail[1]
        if x.op == "sort" and x.detail == last and (count := self._sorted_counts[x]) < x.shape[-1]:
            least = self.emit("TopK", self.batched(x.inputs[0]), self._integers(count), axis=-1, largest=0)
            return self.emit("Gather", least, self._integers(*positions), axis=-1)
        if not as_range(positions) and x.shape[-1] <= _WIDEST_SELECTION and x.size > x.shape[-1]:
            return self.emit("MatMul", self.batched(x), self._constant(np.eye(x.shape[-1], dtype=FLOAT)[:, positions]))
        return None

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


def _scalar(node: Node) -> float | None:
    return float(node.detail.item()) if node.op == "constant" and node.size == 1 else None


def _limit(node: Node) -> tuple[Node, float] | None:
    """The array and the number, for the `min` or `max` of one of each."""
    pairs = ((array, _scalar(other)) for array, other in (node.inputs, node.inputs[::-1]))
    return next(((array, number) for array, number in pairs if number is not None), None)
