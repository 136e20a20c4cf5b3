"""A graph to ONNX. Every array that depends on the input gains a leading batch axis.

An array keeps the shape in which it was computed until an operation needs another, so most reshapes are never written.
Where ONNX has two forms that give the same values, the one that onnxruntime runs faster is taken.
"""

from collections import Counter
from math import prod
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from cirl.deploy.export.graph import BOOL, ELEMENTWISE, FLOAT, INT, Node, as_range, in_order, resized, value_of
from cirl.deploy.export.onnx.branching import SHORTCUT, branched
from cirl.deploy.export.onnx.emitting import Emitter, Tensor

_OPSET, _IR_VERSION = 17, 8  # of 2022, so that older runtimes open the file
_WIDEST_SELECTION = 64  # columns; past this, a product costs more than picking values one by one
_NARROW = 16  # columns; onnxruntime pads a narrower matrix to this width
_LARGE = 1024  # values; from here on, passes over memory cost more than calls do
_LOWEST = float(np.finfo(FLOAT).min)
_REDUCTIONS = {"least": "ReduceMin", "greatest": "ReduceMax"}


def onnx_model(outputs: dict[str, Node], inputs: dict[str, tuple[int, ...]]) -> ModelProto:
    """Inputs and outputs have a leading axis of 1, which becomes the batch. Inputs after the first default to NaN."""
    first = next(iter(inputs))
    writer = _Writer(first, in_order(outputs.values(), shortcuts=True))
    for name, node in outputs.items():
        writer.emit("Identity", writer.shaped(node, node.shape[1:]), output=name)
    needed, names = branched(writer.nodes, outputs)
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


class _Writer(Emitter):
    def __init__(self, first_input: str, nodes: list[Node]) -> None:
        super().__init__()
        self._input = first_input
        self._tensors: dict[Node, Tensor] = {}
        self._sorted_counts = Counter[Node]()
        """How many of a sorted array's least values are ever taken."""
        for node in nodes:
            if node.op == "take" and node.inputs[0].op == "sort":
                self._sorted_counts |= Counter({node.inputs[0]: max(node.detail[1]) + 1})
        for node in nodes:
            if value_of(node) is None:
                self._tensors[node] = self._written(node)

    def shaped(self, node: Node, shape: tuple[int, ...]) -> str:
        return self.reshaped(self._tensor(node), shape)

    def _tensor(self, node: Node) -> Tensor:
        """A constant is repeated for each recording."""
        if node in self._tensors:
            return self._tensors[node]
        value = (node.inputs[0] if node.inputs else node).detail
        return self._for_each_recording(self.constant(value), node.shape)

    def _for_each_recording(self, name: str, shape: tuple[int, ...]) -> Tensor:
        batch = self.emit("Shape", self._input, end=1)
        return Tensor(self.emit("Expand", name, self.emit("Concat", batch, self.integers(*shape), axis=0)), shape)

    def _written(self, node: Node) -> Tensor:
        if node.op == "input":
            if node.detail != self._input:
                return self._optional(node)
            # With the batch's size hidden from it, onnxruntime lays out its memory in a way that runs faster.
            return Tensor(self.emit("Reshape", self._input, self.integers(-1, *node.shape[1:])), node.shape[1:])
        if node.op in ELEMENTWISE:
            return self._scaled_sum(node) or self._elementwise(node)
        x = node.inputs[0]
        match node.op:
            case "reshape":
                return self._tensor(x)
            case "shortcut":
                return self._shortcut(x, *node.detail)
            case "expand":
                return Tensor(self.emit("Expand", self.shaped(x, x.shape), self.integers(1, *node.shape)), node.shape)
            case "transpose":
                axes = [0, *(axis + 1 for axis in node.detail)]
                return Tensor(self.emit("Transpose", self.shaped(x, x.shape), perm=axes), node.shape)
            case "concat":
                shape, axis = self._along(x, node.detail)
                parts = [self.shaped(each, resized(shape, axis, each.shape[node.detail])) for each in node.inputs]
                return Tensor(self.emit("Concat", *parts, axis=axis + 1), resized(shape, axis, node.shape[node.detail]))
            case "matmul":
                return self._product(*node.inputs)
            case "lookup":
                return self._looked_up(*node.inputs)
        along = node.detail[0] if node.op == "take" else node.detail
        shape, axis = self._along(x, along)
        if node.op in _REDUCTIONS and not node.missing and len(shape) > 2:
            extreme = self.emit(_REDUCTIONS[node.op], self.shaped(x, shape), axes=[axis + 1], keepdims=0)
            return Tensor(extreme, shape[:axis] + shape[axis + 1 :])
        name = (self._taken if node.op == "take" else self._reduced)(node, shape, axis + 1)
        return Tensor(name, resized(shape, axis, node.shape[along]))

    def _along(self, x: Node, axis: int) -> tuple[tuple[int, ...], int]:
        """A shape for `x` that has this axis, and its place there. If it can be, that is the shape that `x` has."""
        shape, outer, length = self._tensor(x).shape, prod(x.shape[:axis]), x.shape[axis]
        for place in range(len(shape)):
            # A last axis of 1 would have the values visited one by one.
            if (prod(shape[:place]), shape[place]) == (outer, length) and shape[place + 1 :][-1:] != (1,):
                return shape, place
        before = _squeezed(x.shape[:axis])
        return (*before, length, *_squeezed(x.shape[axis + 1 :])), len(before)

    def _shortcut(self, full: Node, needed: Node, quick: Node) -> Tensor:
        """The whole batch takes the long way if any of its recordings needs to."""
        some = self.cast(self.emit("ReduceMax", self.cast(self._tensor(needed).name, FLOAT), keepdims=0), BOOL)
        shape = self._tensor(quick).shape
        return Tensor(self.emit(SHORTCUT, some, self.shaped(full, shape), self.shaped(quick, shape)), shape)

    def _optional(self, node: Node) -> Tensor:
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
        return self._for_each_recording(given, node.shape[1:])

    def _scaled_sum(self, node: Node) -> Tensor | None:
        """A sum that is multiplied or divided by a number, as one operation."""
        if node.op not in ("mul", "div") or node.dtype != FLOAT or not (number := _scalar(node.inputs[1])):
            return None
        total = node.inputs[0].inputs[0] if node.inputs[0].op == "reshape" else node.inputs[0]
        if total.op != "sum":
            return None
        shape, axis = self._along(total.inputs[0], total.detail)
        x, result = self.shaped(total.inputs[0], shape), resized(shape, axis, 1)
        if axis == len(shape) - 2:
            weights = np.full((1, shape[axis]), number if node.op == "mul" else 1 / number, FLOAT)
            return Tensor(self.emit("MatMul", self.constant(weights), x), result)
        if node.op == "div" and number == shape[axis]:
            return Tensor(self.emit("ReduceMean", x, axes=[axis + 1]), result)
        return None

    def _elementwise(self, node: Node) -> Tensor:
        x, last = node.inputs[0], node.inputs[-1]
        unbroadcast = all(each.size == node.size or _scalar(each) is not None for each in node.inputs)
        computed = next(each for each in node.inputs if each.op != "constant")
        shape = self._tensor(computed).shape
        if not unbroadcast or (node.size >= _LARGE and shape[-1] == 1):
            shape = _squeezed(node.shape)

        def number(value: Any) -> str:
            # Of a lower rank, it would make onnxruntime broadcast one value at a time where the last axis is short.
            return self.constant(np.reshape(value, (1,) * (len(shape) + 1)))

        def operand(each: Node) -> str:
            own = shape if each.size == node.size else _squeezed(each.shape, node.shape)
            if each.op == "constant":
                return self.constant(each.detail.reshape(1, *own)) if each.size > 1 else number(each.detail)
            return self.shaped(each, own)

        fills = node.op == "where" and x.op == "isnan" and x.inputs[0] is last and last.bounds[0] > _LOWEST
        if fills and not node.inputs[1].missing and np.isfinite(node.inputs[1].bounds).all():
            name = self.emit("ThresholdedRelu", operand(last), alpha=_LOWEST)  # NaN passes no threshold
            if _scalar(node.inputs[1]) != 0:
                name = self.emit("Add", name, self.emit("Mul", self.cast(operand(x), FLOAT), operand(node.inputs[1])))
        elif node.op == "not" and x.op == "isnan" and x.inputs[0].bounds[0] > _LOWEST:
            name = self.emit("Greater", operand(x.inputs[0]), number(np.float32(_LOWEST)))
        elif node.op == "where" and x.size < node.size and np.isnan(_scalar(last) or 0):
            blanks = self.emit("Where", operand(x), self.number(0), self.number(np.nan))
            name = self.emit("Add", operand(node.inputs[1]), blanks)
        elif node.op in ("min", "max") and not node.missing and (clip := _as_clip(node))[0] is not node:
            name = self.emit("Clip", operand(clip[0]), self.number(clip[1]), self.number(clip[2]))
        elif node.op in ("float", "int"):
            name = self.cast(operand(x), node.dtype)
        else:
            name = self.emit(ELEMENTWISE[node.op].onnx, *map(operand, node.inputs))
        return Tensor(name, shape)

    def _product(self, left: Node, right: Node) -> Tensor:
        (height, inner), width, matrix = left.shape, right.shape[1], value_of(right)
        if matrix is None:
            product = self.emit("MatMul", self.shaped(left, left.shape), self.shaped(right, right.shape))
            return Tensor(product, (height, width))
        if height == 1 and width < _NARROW and inner >= _LARGE:
            product = self.emit("Gemm", self.constant(matrix.T), self.shaped(left, (inner,)), transB=1)
            return Tensor(self.emit("Transpose", product, perm=[1, 0]), (width,))
        shape, axis = self._along(left, 1)
        shape = shape if axis == len(shape) - 1 else left.shape
        return Tensor(self.emit("MatMul", self.shaped(left, shape), self.constant(matrix)), (*shape[:-1], width))

    def _looked_up(self, x: Node, positions: Node) -> Tensor:
        if (table := value_of(x)) is not None:
            index = self._tensor(positions)
            return Tensor(self.emit("Gather", self.constant(table.ravel()), index.name), index.shape)
        values = self.shaped(x, (x.size,))
        if (fixed := value_of(positions)) is not None:
            return Tensor(self.emit("Gather", values, self.constant(fixed), axis=1), fixed.shape)
        flat = (positions.size,)
        return Tensor(self.emit("GatherElements", values, self.shaped(positions, flat), axis=1), flat)

    def _taken(self, node: Node, shape: tuple[int, ...], axis: int) -> str:
        x, (along, positions) = node.inputs[0], node.detail
        if x.op == "sort" and x.detail == along and self._sorted_counts[x] < x.shape[along]:
            count = self.integers(self._sorted_counts[x])
            least = self.emit("TopK", self.shaped(x.inputs[0], shape), count, axis=axis, largest=0)
            return self.emit("Gather", least, self.integers(*positions), axis=axis)
        name = self.shaped(x, shape)
        if len(positions) > 1 and (span := as_range(positions)):
            return self.emit("Slice", name, *map(self.integers, (span.start, span.stop, axis, span.step)))
        selects = axis == len(shape) > 1 and len(positions) > 1 and shape[-1] <= _WIDEST_SELECTION
        if selects and node.dtype == FLOAT and not x.missing:  # a product would spread a NaN
            return self.emit("MatMul", name, self.constant(np.eye(shape[-1], dtype=FLOAT)[:, positions]))
        return self.emit("Gather", name, self.integers(*positions), axis=axis)

    def _reduced(self, node: Node, shape: tuple[int, ...], axis: int) -> str:
        x = self.shaped(node.inputs[0], shape)
        match node.op:
            case "sort":
                return self.emit("TopK", x, self.integers(shape[axis - 1]), axis=axis, largest=0)
            case "argmax":
                return self.cast(self.emit("ArgMax", x, axis=axis), INT)
            case "cumsum":
                return self.emit("CumSum", x, self.constant(np.array(axis)))
            case "sum" if node.dtype == FLOAT and axis == len(shape) - 1:
                return self.emit("MatMul", self.constant(np.ones((1, shape[-2]), FLOAT)), x)
            case "sum":
                return self.emit("ReduceSum", x, self.integers(axis))
        extreme = self.emit(_REDUCTIONS[node.op], x, axes=[axis])
        if not node.missing:
            return extreme
        # Runtimes differ on whether NaN is the extreme of an array that holds one. In NumPy it is.
        missing = self.emit("ReduceSum", self.cast(self.emit("IsNaN", x), FLOAT), self.integers(axis))
        return self.emit("Where", self.emit("Equal", missing, self.number(0)), extreme, self.number(np.nan))


def _squeezed(shape: tuple[int, ...], like: tuple[int, ...] | None = None) -> tuple[int, ...]:
    """Without the axes that have a length of 1, or that have it in `like`."""
    return tuple(length for length, other in zip(shape, like or shape, strict=True) if other > 1)


def _scalar(node: Node) -> float | None:
    return float(node.detail.item()) if node.op == "constant" and node.size == 1 else None


def _as_clip(node: Node) -> tuple[Node, float, float]:
    """The array, and the numbers between which the node holds it."""
    limits = {"min": np.inf, "max": -np.inf}
    for op in limits:
        for array, other in (node.inputs, node.inputs[::-1]) if node.op == op and node.dtype == FLOAT else ():
            if (number := _scalar(other)) is not None:
                node, limits[op] = array, number
    return node, limits["max"], limits["min"]
