"""One recording's forward pass as a graph of a few kinds of operation, which ONNX and C are both written from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

import numpy as np

FLOAT, INT, BOOL = np.dtype(np.float32), np.dtype(np.int32), np.dtype(bool)


class Elementwise(NamedTuple):
    numpy: Callable[..., Any]
    onnx: str
    c: str
    takes: str
    """The kinds of operand for which all three mean what JAX means: f(loat), i(nteger), b(oolean)."""
    gives: np.dtype | None = None
    """The type of the result, where it is not that of the last operand."""


ELEMENTWISE = {  # under JAX's names
    "add": Elementwise(np.add, "Add", "{} + {}", "fi"),
    "sub": Elementwise(np.subtract, "Sub", "{} - {}", "fi"),
    "mul": Elementwise(np.multiply, "Mul", "{} * {}", "fi"),
    "div": Elementwise(np.divide, "Div", "{} / {}", "f"),
    "neg": Elementwise(np.negative, "Neg", "-({})", "fi"),
    "abs": Elementwise(np.abs, "Abs", "fabsf({})", "f"),
    "max": Elementwise(np.maximum, "Max", "greater({}, {})", "fi"),
    "min": Elementwise(np.minimum, "Min", "lesser({}, {})", "fi"),
    "pow": Elementwise(np.power, "Pow", "powf({}, {})", "f"),
    "sqrt": Elementwise(np.sqrt, "Sqrt", "sqrtf({})", "f"),
    "exp": Elementwise(np.exp, "Exp", "expf({})", "f"),
    "log": Elementwise(np.log, "Log", "logf({})", "f"),
    "tanh": Elementwise(np.tanh, "Tanh", "tanhf({})", "f"),
    "asinh": Elementwise(np.arcsinh, "Asinh", "asinhf({})", "f"),
    "floor": Elementwise(np.floor, "Floor", "floorf({})", "f"),
    "isnan": Elementwise(np.isnan, "IsNaN", "isnan({}) != 0", "f", BOOL),
    "eq": Elementwise(np.equal, "Equal", "{} == {}", "fib", BOOL),
    "lt": Elementwise(np.less, "Less", "{} < {}", "fi", BOOL),
    "le": Elementwise(np.less_equal, "LessOrEqual", "{} <= {}", "fi", BOOL),
    "gt": Elementwise(np.greater, "Greater", "{} > {}", "fi", BOOL),
    "ge": Elementwise(np.greater_equal, "GreaterOrEqual", "{} >= {}", "fi", BOOL),
    "and": Elementwise(np.logical_and, "And", "{} && {}", "b"),
    "or": Elementwise(np.logical_or, "Or", "{} || {}", "b"),
    "not": Elementwise(np.logical_not, "Not", "!{}", "b"),
    "where": Elementwise(np.where, "Where", "{} ? {} : {}", "fi"),
    "float": Elementwise(np.float32, "Cast", "(float){}", "ib", FLOAT),
    "int": Elementwise(np.int32, "Cast", "(int){}", "fb", INT),
}
VIEWS: dict[str, Callable[..., np.ndarray]] = {
    "reshape": lambda node, x: x.reshape(node.shape),
    "shortcut": lambda node, x: x,
    "expand": lambda node, x: np.broadcast_to(x, node.shape),
    "transpose": lambda node, x: x.transpose(node.detail),
    "take": lambda node, x: x.take(node.detail[1], node.detail[0]),
    "lookup": lambda node, x, positions: x.take(positions),
}
"""The operations that only move values about."""


class UnsupportedError(NotImplementedError):
    """The forward pass does something that ONNX and C would not both do alike."""


@dataclass(frozen=True, eq=False)
class Node:
    """An array of `FLOAT`, `INT` or `BOOL`.

    Beside the elementwise operations, which broadcast, there are these, each with its `detail`:

    - `input` (its name) and `constant` (its value);
    - `reshape`, `expand`, `transpose` (the axes) and `concat` (the axis);
    - `take` (an axis, and fixed positions along it), and `lookup`, whose second input holds positions in the first,
      flattened;
    - `shortcut`, which is its input. Its detail is a mask, and an array that equals the input if the mask is all false;
    - `matmul` of two matrices;
    - `sum`, `least`, `greatest`, `argmax`, `cumsum` and `sort` (the axis).
    """

    op: str
    shape: tuple[int, ...]
    inputs: tuple["Node", ...] = field(default=(), repr=False)
    detail: Any = field(default=None, repr=False)
    dtype: np.dtype = FLOAT
    bounds: tuple[float, float] = (-np.inf, np.inf)
    """No value lies outside these, which spares most checks of an index."""
    missing: bool = False
    """Whether an input's missing values, or a constant that is NaN or infinite, may reach it."""

    @property
    def size(self) -> int:
        return prod(self.shape)


def in_order(outputs: Iterable[Node], shortcuts: bool = False) -> list[Node]:
    """Every node that the outputs need, each after its inputs. With `shortcuts`, those that these need as well."""
    done: dict[Node, None] = {}
    waiting = list(outputs)[::-1]
    while waiting:
        node = waiting[-1]
        inputs = node.inputs + (node.detail if shortcuts and node.op == "shortcut" else ())
        if needed := [each for each in inputs if each not in done]:
            waiting.append(needed[0])
        else:
            done[waiting.pop()] = None
    return list(done)


def value_of(node: Node) -> np.ndarray | None:
    """The value of a constant, even an expanded one."""
    if node.op == "expand" and node.inputs[0].op == "constant":
        return VIEWS["expand"](node, node.inputs[0].detail)
    return node.detail if node.op == "constant" else None


def as_range(positions: tuple[int, ...]) -> range | None:
    """Evenly rising positions need no table."""
    step = positions[1] - positions[0] if len(positions) > 1 else 1
    evenly = range(positions[0], positions[-1] + 1, max(step, 1))
    return evenly if tuple(evenly) == positions else None


def resized(shape: tuple[int, ...], axis: int, length: int) -> tuple[int, ...]:
    return (*shape[:axis], length, *shape[axis + 1 :])
