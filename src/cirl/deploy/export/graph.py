"""One recording's forward pass as a graph of a few kinds of operation, which ONNX and C are both written from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

import numpy as np


class Elementwise(NamedTuple):
    numpy: Callable[..., Any]
    onnx: str
    c: str


ELEMENTWISE = {  # under JAX's names
    "add": Elementwise(np.add, "Add", "{} + {}"),
    "sub": Elementwise(np.subtract, "Sub", "{} - {}"),
    "mul": Elementwise(np.multiply, "Mul", "{} * {}"),
    "div": Elementwise(np.divide, "Div", "{} / {}"),
    "neg": Elementwise(np.negative, "Neg", "-({})"),
    "abs": Elementwise(np.abs, "Abs", "fabsf({})"),
    "max": Elementwise(np.maximum, "Max", "greater({}, {})"),
    "min": Elementwise(np.minimum, "Min", "lesser({}, {})"),
    "pow": Elementwise(np.power, "Pow", "powf({}, {})"),
    "sqrt": Elementwise(np.sqrt, "Sqrt", "sqrtf({})"),
    "exp": Elementwise(np.exp, "Exp", "expf({})"),
    "log": Elementwise(np.log, "Log", "logf({})"),
    "tanh": Elementwise(np.tanh, "Tanh", "tanhf({})"),
    "asinh": Elementwise(np.arcsinh, "Asinh", "asinhf({})"),
    "isnan": Elementwise(np.isnan, "IsNaN", "isnan({}) != 0"),
    "eq": Elementwise(np.equal, "Equal", "{} == {}"),
    "lt": Elementwise(np.less, "Less", "{} < {}"),
    "le": Elementwise(np.less_equal, "LessOrEqual", "{} <= {}"),
    "gt": Elementwise(np.greater, "Greater", "{} > {}"),
    "ge": Elementwise(np.greater_equal, "GreaterOrEqual", "{} >= {}"),
    "and": Elementwise(np.logical_and, "And", "{} && {}"),
    "or": Elementwise(np.logical_or, "Or", "{} || {}"),
    "not": Elementwise(np.logical_not, "Not", "!{}"),
    "where": Elementwise(np.where, "Where", "{} ? {} : {}"),
    "float": Elementwise(np.float32, "Cast", "(float){}"),
}
_BOOLEAN = {"isnan", "eq", "lt", "le", "gt", "ge", "and", "or", "not"}
_FOLDS: dict[str, Callable[..., np.ndarray]] = {
    "reshape": lambda node, x: x.reshape(node.shape),
    "expand": lambda node, x: np.broadcast_to(x, node.shape),
    "transpose": lambda node, x: x.transpose(node.detail),
    "take": lambda node, x: x.take(node.detail[1], node.detail[0]),
}


@dataclass(frozen=True, eq=False)
class Node:
    """An array of float32 or of booleans.

    Beside the elementwise operations, which broadcast, there are these, each with its `detail`:
    `input`; `constant` (its value); `reshape`; `expand`; `transpose` (the axes); `take` (an axis, and the positions
    along it); `concat` (the axis); `matmul` of two matrices; and `sum`, `least`, `greatest` and `sort` (the axis).
    """

    op: str
    shape: tuple[int, ...]
    inputs: tuple["Node", ...] = field(default=(), repr=False)
    detail: Any = field(default=None, repr=False)
    boolean: bool = False

    @property
    def size(self) -> int:
        return prod(self.shape)


def in_order(outputs: Iterable[Node]) -> list[Node]:
    """Every node that the outputs need, each after its inputs."""
    done: dict[Node, None] = {}
    waiting = list(outputs)[::-1]
    while waiting:
        if needed := [each for each in waiting[-1].inputs if each not in done]:
            waiting.append(needed[0])
        else:
            done[waiting.pop()] = None
    return list(done)


class Builder:
    """Makes nodes, but none twice, and none for what constants alone decide."""

    def __init__(self) -> None:
        self._made: dict[tuple[Any, ...], Node] = {}

    def constant(self, value: Any) -> Node:
        value = np.asarray(value)
        value = value if value.dtype == bool else value.astype(np.float32)
        node = Node("constant", value.shape, (), value, value.dtype == bool)
        return self._made.setdefault((value.shape, node.boolean, value.tobytes()), node)

    def node(self, op: str, shape: Iterable[int], inputs: Iterable[Node], detail: Any = None) -> Node:
        inputs = tuple(inputs)
        node = Node(op, tuple(shape), inputs, detail, op in _BOOLEAN or (op != "float" and inputs[-1].boolean))
        if op in _FOLDS and op != "expand" and (value := value_of(inputs[0])) is not None:
            return self.constant(_FOLDS[op](node, value))
        return self._made.setdefault((op, node.shape, inputs, detail), node)

    def apply(self, op: str, *operands: Node | float) -> Node:
        """An elementwise operation, on as few values as broadcasting allows."""
        nodes = [each if isinstance(each, Node) else self.constant(each) for each in operands]
        shape = np.broadcast_shapes(*(each.shape for each in nodes))
        nodes = [each.inputs[0] if each.op == "expand" else each for each in nodes]
        if all(each.op == "constant" for each in nodes):
            with np.errstate(all="ignore"):
                result = self.constant(ELEMENTWISE[op].numpy(*(each.detail for each in nodes)))
        elif op == "where" and nodes[0].op == "constant" and nodes[0].detail.all() == nodes[0].detail.any():
            result = nodes[1 if nodes[0].detail.all() else 2]
        else:
            nodes = [self._of_rank(each, len(shape)) for each in nodes]
            result = self.node(op, np.broadcast_shapes(*(each.shape for each in nodes)), nodes)
        return self.expand(result, shape)

    def reshape(self, x: Node, shape: Iterable[int]) -> Node:
        x, shape = x.inputs[0] if x.op == "reshape" else x, tuple(shape)
        return x if x.shape == shape else self.node("reshape", shape, [x])

    def expand(self, x: Node, shape: tuple[int, ...]) -> Node:
        x = self._of_rank(x.inputs[0] if x.op == "expand" else x, len(shape))
        return x if x.shape == shape else self.node("expand", shape, [x])

    def transpose(self, x: Node, axes: tuple[int, ...]) -> Node:
        shape, moved = [x.shape[axis] for axis in axes], [axis for axis in axes if x.shape[axis] > 1]
        return self.reshape(x, shape) if moved == sorted(moved) else self.node("transpose", shape, [x], axes)

    def take(self, x: Node, axis: int, positions: Iterable[int]) -> Node:
        positions = tuple(positions)
        if positions == tuple(range(x.shape[axis])):
            return x
        return self.node("take", _resized(x.shape, axis, len(positions)), [x], (axis, positions))

    def concat(self, parts: Iterable[Node], axis: int) -> Node:
        parts = [part for part in parts if part.size]
        shape = _resized(parts[0].shape, axis, sum(part.shape[axis] for part in parts))
        return parts[0] if len(parts) == 1 else self.node("concat", shape, parts, axis)

    def reduce(self, op: str, x: Node, axis: int) -> Node:
        """The axis stays, with a length of 1."""
        return x if x.shape[axis] == 1 else self.node(op, _resized(x.shape, axis, 1), [x], axis)

    def _of_rank(self, x: Node, rank: int) -> Node:
        return self.reshape(x, (1,) * (rank - len(x.shape)) + x.shape)


def value_of(node: Node) -> np.ndarray | None:
    """The value of a constant, even an expanded one."""
    if node.op == "expand" and node.inputs[0].op == "constant":
        return _FOLDS["expand"](node, node.inputs[0].detail)
    return node.detail if node.op == "constant" else None


def as_range(positions: tuple[int, ...]) -> range | None:
    """Evenly rising positions need no table."""
    step = positions[1] - positions[0] if len(positions) > 1 else 1
    evenly = range(positions[0], positions[-1] + 1, max(step, 1))
    return evenly if tuple(evenly) == positions else None


def _resized(shape: tuple[int, ...], axis: int, length: int) -> tuple[int, ...]:
    return (*shape[:axis], length, *shape[axis + 1 :])
