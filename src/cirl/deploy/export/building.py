"""Making a graph's nodes: none twice, and none whose value is known before the recording is."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from cirl.deploy.export.graph import BOOL, ELEMENTWISE, FLOAT, INT, VIEWS, Node, UnsupportedError, resized, value_of

_ANY = (-np.inf, np.inf)
_INT_RANGE = np.iinfo(INT)


class Builder:
    def __init__(self) -> None:
        self._made: dict[tuple[Any, ...], Node] = {}

    def constant(self, value: Any) -> Node:
        given = np.asarray(value)
        value = given.astype({"b": BOOL, "i": INT, "u": INT}.get(given.dtype.kind, FLOAT))
        if given.dtype.kind in "iu" and (value != given).any():
            raise UnsupportedError("an integer of over 32 bits")
        bounds = (float(value.min()), float(value.max())) if value.size and not np.isnan(value).any() else _ANY
        node = Node("constant", value.shape, (), value, value.dtype, bounds, not np.isfinite(value).all())
        return self._made.setdefault((value.shape, value.dtype, value.tobytes()), node)

    def node(self, op: str, shape: Iterable[int], inputs: Iterable[Node], detail: Any = None) -> Node:
        inputs = tuple(inputs)
        dtype = (ELEMENTWISE[op].gives or inputs[-1].dtype) if op in ELEMENTWISE else inputs[0].dtype
        node = Node(op, tuple(shape), inputs, detail, INT if op == "argmax" else dtype)
        if op in VIEWS and op != "expand" and all(value_of(each) is not None for each in inputs):
            return self.constant(VIEWS[op](node, *map(value_of, inputs)))
        node = replace(node, bounds=_bounds(node), missing=_may_be_missing(node))
        return self._made.setdefault((op, node.shape, inputs, detail), node)

    def apply(self, op: str, *operands: Node | float) -> Node:
        """An elementwise operation, on as few values as broadcasting allows. Numbers take the other operands' type."""
        dtype = next((each.dtype for each in operands[op == "where" :] if isinstance(each, Node)), FLOAT)
        nodes = [each if isinstance(each, Node) else self.constant(np.array(each, dtype)) for each in operands]
        if dtype.kind not in ELEMENTWISE[op].takes or any(each.dtype != dtype for each in nodes[op == "where" :]):
            raise UnsupportedError(f"'{op}' of {' and '.join(each.dtype.name for each in nodes)}")
        shape = np.broadcast_shapes(*(each.shape for each in nodes))
        nodes = [each.inputs[0] if each.op == "expand" else each for each in nodes]
        if (result := self._known(op, nodes)) is None:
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
        if x.op == "take" and x.detail[0] == axis:
            return self.take(x.inputs[0], axis, [x.detail[1][each] for each in positions])
        return self.node("take", resized(x.shape, axis, len(positions)), [x], (axis, positions))

    def concat(self, parts: Iterable[Node], axis: int) -> Node:
        parts = [part for part in parts if part.size]
        shape = resized(parts[0].shape, axis, sum(part.shape[axis] for part in parts))
        return parts[0] if len(parts) == 1 else self.node("concat", shape, parts, axis)

    def reduce(self, op: str, x: Node, axis: int) -> Node:
        """The axis stays, with a length of 1."""
        if x.shape[axis] == 1:
            return self.constant(np.zeros(x.shape, INT)) if op == "argmax" else x
        return self.node(op, resized(x.shape, axis, 1), [x], axis)

    def shortcut(self, needed: Node, full: Node, quick: Node) -> Node:
        return full if value_of(needed) is not None else self.node("shortcut", full.shape, [full], (needed, quick))

    def _known(self, op: str, nodes: list[Node]) -> Node | None:
        """The result, if constants or bounds alone decide it."""
        function, first, last = ELEMENTWISE[op].numpy, nodes[0], nodes[-1]
        if all(each.op == "constant" for each in nodes):
            with np.errstate(all="ignore"):
                return self.constant(function(*(each.detail for each in nodes)))
        if op == "where" and first.bounds[0] == first.bounds[1]:
            return nodes[1 if first.bounds[0] else 2]
        if op in ("lt", "le", "gt", "ge") and first.dtype == INT:
            outcomes = {bool(function(*ends)) for ends in product(first.bounds, last.bounds)}
            return self.constant(outcomes.pop()) if len(outcomes) == 1 else None
        for kept, other in ((first, last), (last, first)):
            neutral = {
                "add": other.bounds == (0, 0),
                "mul": other.bounds == (1, 1),
                "max": other.bounds[1] <= kept.bounds[0],
                "min": other.bounds[0] >= kept.bounds[1],
            }
            if other.op == "constant" and neutral.get(op):
                return kept
        return None

    def _of_rank(self, x: Node, rank: int) -> Node:
        return self.reshape(x, (1,) * (rank - len(x.shape)) + x.shape)


def _bounds(node: Node) -> tuple[float, float]:
    """Interval arithmetic. Sums and products of floats are left unbounded, since they round."""
    op, x = node.op, node.inputs[0]
    if node.dtype == BOOL:
        return 0, 1
    if op in VIEWS or op in ("least", "greatest", "sort"):
        ends = list(x.bounds)
    elif op == "where" and (limit := _size_limit(node)) is not None:
        ends = [-limit, limit]
    elif op in ("concat", "where"):
        ends = [end for each in node.inputs[op == "where" :] if not _is_nan(each) for end in each.bounds] or list(_ANY)
    elif op == "abs":
        ends = [0, max(map(abs, x.bounds))]
    elif op == "argmax":
        ends = [0, x.shape[node.detail] - 1]
    elif op in ("int", "floor"):
        ends = list((np.trunc if op == "int" else np.floor)(x.bounds))
    elif op in ("min", "max", "neg", "float") or (node.dtype == INT and op in ("add", "sub", "mul")):
        ends = [float(ELEMENTWISE[op].numpy(*pair)) for pair in product(*(each.bounds for each in node.inputs))]
    elif node.dtype == INT and op in ("sum", "cumsum"):
        ends = [end * count for end in x.bounds for count in (1, x.shape[node.detail])]
    else:
        ends = list(_ANY)
    if node.dtype == INT and not _INT_RANGE.min <= min(ends) <= max(ends) <= _INT_RANGE.max:
        return _INT_RANGE.min, _INT_RANGE.max
    return min(ends), max(ends)


def _size_limit(where: Node) -> float | None:
    """The limit, in `where(abs(x) > limit, nan, x)`."""
    test, blank, x = where.inputs
    limited = test.op == "gt" and test.inputs[0].op == "abs" and test.inputs[0].inputs[0] is x and _is_nan(blank)
    return abs(test.inputs[1].bounds[1]) if limited and test.inputs[1].op == "constant" else None


def _is_nan(node: Node) -> bool:
    return node.op == "constant" and bool(np.isnan(node.detail).all())


def _may_be_missing(node: Node) -> bool:
    test = node.inputs[0]
    if node.op == "where" and test.op == "isnan" and test.inputs[0] is node.inputs[2]:
        return node.inputs[1].missing
    return node.dtype == FLOAT and any(each.missing for each in node.inputs)
