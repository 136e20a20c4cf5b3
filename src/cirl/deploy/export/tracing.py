"""A function of arrays to a graph, by way of JAX's trace of it."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import prod
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

from cirl.deploy.export.graph import ELEMENTWISE, Builder, Node, value_of

_REDUCTIONS = {"reduce_sum": "sum", "reduce_min": "least", "reduce_max": "greatest"}
_OF_BOOLEANS = {"reduce_and": "least", "reduce_or": "greatest"}


def trace(function: Callable[[Any], Sequence[Any]], shape: tuple[int, ...]) -> list[Node]:
    """The outputs of a function of one float32 array. Whole numbers among them are held as floats."""
    closed = jax.make_jaxpr(function)(jax.ShapeDtypeStruct(shape, np.float32))
    return _follow(Builder(), closed, [Node("input", shape)])


def _follow(build: Builder, closed: Any, arguments: list[Node]) -> list[Node]:
    jaxpr = closed.jaxpr
    known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*map(build.constant, closed.consts), *arguments], strict=True))

    def look_up(variables: Sequence[Any]) -> list[Node]:
        return [build.constant(each.val) if isinstance(each, Literal) else known[each] for each in variables]

    for equation in jaxpr.eqns:
        name, inputs, options = equation.primitive.name, look_up(equation.invars), equation.params
        if name in ("jit", "custom_jvp_call"):
            results = _follow(build, options.get("jaxpr") or options["call_jaxpr"], inputs)
        else:
            result = equation.outvars[0].aval
            node = _arithmetic(build, name, inputs, options) or _arrangement(build, name, inputs, options, result.shape)
            if node is None or len(equation.outvars) > 1:
                raise NotImplementedError(f"The forward pass uses JAX's '{name}' in a way that export cannot write.")
            results = [build.reshape(node, result.shape)]
        known |= zip(equation.outvars, results, strict=True)
    return look_up(jaxpr.outvars)


def _arithmetic(build: Builder, name: str, inputs: list[Node], options: dict[str, Any]) -> Node | None:
    x, apply = inputs[0] if inputs else build.constant(0), build.apply
    match name:
        case "ne":
            return apply("isnan", x) if x is inputs[1] else apply("not", apply("eq", *inputs))
        case "is_finite":
            return apply("lt", apply("abs", x), np.inf)
        case "select_n":
            return apply("where", x, inputs[2], inputs[1])
        case "convert_element_type" if options["new_dtype"].kind == "b":
            return x if x.boolean else apply("not", apply("eq", x, 0))
        case "convert_element_type" | "copy":
            return apply("float", x) if x.boolean and name != "copy" else x
        case "square":
            return apply("mul", x, x)
        case "integer_pow":
            power = reduce(lambda product, _: apply("mul", product, x), range(1, abs(options["y"])), x)
            return power if options["y"] > 0 else apply("div", 1, power)
        case "sign":
            return apply("sub", apply("float", apply("gt", x, 0)), apply("float", apply("lt", x, 0)))
        case "log1p":
            # ONNX has none. Adding back what the sum rounded off keeps a small argument's digits.
            rounded = apply("add", x, 1)
            return apply("add", apply("log", rounded), apply("div", apply("sub", x, apply("sub", rounded, 1)), rounded))
        case "sort" if len(inputs) == 1:
            return build.node("sort", x.shape, [x], options["dimension"])
        case "dot_general":
            return _product(build, x, inputs[1], options["dimension_numbers"])
        case _ if name in _REDUCTIONS:
            return reduce(lambda rest, axis: build.reduce(_REDUCTIONS[name], rest, axis), options["axes"][::-1], x)
        case _ if name in _OF_BOOLEANS:
            count = reduce(
                lambda y, axis: build.reduce(_OF_BOOLEANS[name], y, axis), options["axes"], apply("float", x)
            )
            return apply("gt", count, 0)
    return apply(name, *inputs) if name in ELEMENTWISE else None


def _arrangement(
    build: Builder, name: str, inputs: list[Node], options: dict[str, Any], shape: tuple[int, ...]
) -> Node | None:
    match name:
        case "iota":
            return build.constant(np.indices(shape)[options["dimension"]])
        case "reshape" | "squeeze":
            return inputs[0]
        case "broadcast_in_dim":
            lengths = dict(zip(options["broadcast_dimensions"], inputs[0].shape, strict=True))
            return build.expand(build.reshape(inputs[0], [lengths.get(axis, 1) for axis in range(len(shape))]), shape)
        case "transpose":
            return build.transpose(inputs[0], tuple(options["permutation"]))
        case "concatenate":
            return build.concat(inputs, options["dimension"])
        case "stack":
            each = [1 if axis == options["axis"] else length for axis, length in enumerate(shape)]
            return build.concat([build.reshape(part, each) for part in inputs], options["axis"])
        case "slice":
            spans = map(
                range, options["start_indices"], options["limit_indices"], options["strides"] or [1] * len(shape)
            )
            return reduce(lambda rest, span: build.take(rest, *span), enumerate(spans), inputs[0])
        case "gather":
            return _gathered(build, inputs[0], value_of(inputs[1]), options["dimension_numbers"], shape)
    return None


def _gathered(build: Builder, x: Node, positions: Any, numbers: Any, shape: tuple[int, ...]) -> Node | None:
    """Only `x[..., fixed positions, ...]`."""
    axis = numbers.start_index_map[0]
    if positions is None or shape != (*x.shape[:axis], *positions.shape[:-1], *x.shape[axis + 1 :]):
        return None
    return build.take(x, axis, positions.astype(int).ravel().tolist())


def _product(build: Builder, left: Node, right: Node, numbers: Any) -> Node | None:
    """Any contraction without batch axes, as a product of two matrices."""
    (inner_left, inner_right), (batch, _) = numbers
    if prod(left.shape[axis] for axis in batch) > 1:
        return None
    inner = prod(left.shape[axis] for axis in inner_left)
    rows = [axis for axis in range(len(left.shape)) if axis not in inner_left]
    columns = [axis for axis in range(len(right.shape)) if axis not in inner_right]
    left = build.reshape(build.transpose(left, (*rows, *inner_left)), (left.size // inner, inner))
    right = build.reshape(build.transpose(right, (*inner_right, *columns)), (inner, right.size // inner))
    return build.node("matmul", (left.shape[0], right.shape[1]), [left, right])
