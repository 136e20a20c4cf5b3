"""A function of arrays to a graph, by way of JAX's trace of it. What has no exact translation is refused."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from math import prod
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

from cirl.deploy.export.building import Builder
from cirl.deploy.export.graph import BOOL, ELEMENTWISE, FLOAT, INT, Node, UnsupportedError, value_of
from cirl.model.core.shortcuts import shortcut

_REDUCTIONS = {"reduce_sum": "sum", "reduce_min": "least", "reduce_max": "greatest"}
_OF_BOOLEANS = {"reduce_and": "least", "reduce_min": "least", "reduce_or": "greatest", "reduce_max": "greatest"}
_FLOATS_THAT_FIT_INT = (-(2.0**31), 2.0**31 - 128)


def trace(function: Callable[..., Any], shapes: Mapping[str, tuple[int, ...]]) -> Any:
    """What `function` returns for float32 arrays of these shapes, in their order, with a node for each array."""
    arguments = [jax.ShapeDtypeStruct(shape, FLOAT) for shape in shapes.values()]
    closed, returned = jax.make_jaxpr(function, return_shape=True)(*arguments)
    inputs = [Node("input", shape, detail=name, missing=True) for name, shape in shapes.items()]
    try:
        return jax.tree.unflatten(jax.tree.structure(returned), _follow(Builder(), closed, inputs))
    except UnsupportedError as error:
        raise UnsupportedError(f"The forward pass uses {error}, which export cannot write.") from None


def _follow(build: Builder, closed: Any, arguments: list[Node]) -> list[Node]:
    jaxpr = closed.jaxpr
    known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*map(build.constant, closed.consts), *arguments], strict=True))

    def look_up(variables: Sequence[Any]) -> list[Node]:
        return [build.constant(each.val) if isinstance(each, Literal) else known[each] for each in variables]

    for equation in jaxpr.eqns:
        name, inputs, options = equation.primitive.name, look_up(equation.invars), equation.params
        if name == "jit" and options["name"] == shortcut.__name__:
            results = [build.shortcut(*inputs)]
        elif name in ("jit", "custom_jvp_call"):
            results = _follow(build, options.get("jaxpr") or options["call_jaxpr"], inputs)
        else:
            result = equation.outvars[0].aval
            node = _arrangement(build, name, inputs, options, result.shape) or _arithmetic(build, name, inputs, options)
            if node is None or len(equation.outvars) > 1:
                raise UnsupportedError(f"JAX's '{name}'")
            if not _holds(node, result.dtype):
                raise UnsupportedError(f"'{name}' with a result in {result.dtype}")
            results = [build.reshape(node, result.shape)]
        known |= zip(equation.outvars, results, strict=True)
    return look_up(jaxpr.outvars)


def _holds(node: Node, dtype: np.dtype) -> bool:
    """Whether the node's type behaves as JAX's does: a narrower integer must be sure not to wrap round."""
    if node.dtype == INT and np.issubdtype(dtype, np.integer):
        return np.iinfo(dtype).min <= node.bounds[0] and node.bounds[1] <= np.iinfo(dtype).max
    return node.dtype == dtype


def _arithmetic(build: Builder, name: str, inputs: list[Node], options: dict[str, Any]) -> Node | None:
    x, apply = inputs[0] if inputs else build.constant(0), build.apply
    match name:
        case "ne":
            return apply("isnan", x) if x is inputs[1] and x.dtype == FLOAT else apply("not", apply("eq", *inputs))
        case "is_finite":
            return apply("lt", apply("abs", x), np.inf)
        case "select_n" if x.dtype == BOOL and inputs[1].dtype == BOOL:
            return apply("or", apply("and", x, inputs[2]), apply("and", apply("not", x), inputs[1]))
        case "select_n" if x.dtype == BOOL:
            return apply("where", x, inputs[2], inputs[1])
        case "convert_element_type":
            return _cast(build, x, options["new_dtype"].kind)
        case "abs" if x.dtype == INT:
            return apply("max", x, apply("neg", x))
        case "square" | "integer_pow":
            exponent, one = options.get("y", 2), build.constant(np.ones((), x.dtype))
            power = reduce(lambda product, _: apply("mul", product, x), range(abs(exponent)), one)
            return build.expand(power, x.shape) if exponent >= 0 else apply("div", 1, power)
        case "sign":
            return apply("where", apply("gt", x, 0), build.constant(np.ones((), x.dtype)), _negative_sign(build, x))
        case "log1p":
            # ONNX has none. Adding back what the sum rounded off keeps a small argument's digits.
            small, rounded = _clipped(build, x, -0.5, 1), apply("add", x, 1)
            lost = apply("sub", small, apply("sub", apply("add", small, 1), 1))
            return apply("add", apply("log", rounded), lost)
        case "sort" if len(inputs) == 1 and x.dtype == FLOAT:
            return _sorted(build, x, options["dimension"])
        case "argmax" | "argmin":
            return _first_extreme(build, x, options["axes"][0], name == "argmax")
        case "cumsum" if not options["reverse"] and x.dtype != BOOL:
            return build.node("cumsum", x.shape, [x], options["axis"])
        case "dot_general" if x.dtype == inputs[1].dtype == FLOAT:
            return _product(build, x, inputs[1], options["dimension_numbers"])
        case _ if name in _OF_BOOLEANS and x.dtype == BOOL:
            ones = reduce(lambda y, axis: build.reduce(_OF_BOOLEANS[name], y, axis), options["axes"], apply("float", x))
            return apply("gt", ones, 0)
        case _ if name in _REDUCTIONS and x.dtype != BOOL:
            return reduce(lambda rest, axis: build.reduce(_REDUCTIONS[name], rest, axis), options["axes"][::-1], x)
    return apply(name, *inputs) if name in ELEMENTWISE else None


def _negative_sign(build: Builder, x: Node) -> Node:
    return build.apply("where", build.apply("lt", x, 0), -1, x)  # 0 and NaN are their own signs


def _cast(build: Builder, x: Node, kind: str) -> Node:
    apply = build.apply
    if kind == "b":
        return x if x.dtype == BOOL else apply("not", apply("eq", x, 0))
    if kind not in "iu":
        return x if x.dtype == FLOAT else apply("float", x)
    if x.dtype == FLOAT:  # C leaves the cast of NaN or of a huge value undefined
        x = _clipped(build, apply("where", apply("isnan", x), 0, x), *_FLOATS_THAT_FIT_INT)
    return x if x.dtype == INT else apply("int", x)


def _clipped(build: Builder, x: Node, low: float, high: float) -> Node:
    return build.apply("min", build.apply("max", x, low), high)


def _sorted(build: Builder, x: Node, axis: int) -> Node:
    """NaN goes last, as in NumPy."""
    apply = build.apply
    if not x.missing:
        return build.node("sort", x.shape, [x], axis)
    ordered = build.node("sort", x.shape, [apply("where", apply("isnan", x), np.inf, x)], axis)
    present = build.reduce("sum", apply("int", apply("not", apply("isnan", x))), axis)
    return apply("where", apply("lt", _counting(build, x.shape, axis), present), ordered, np.nan)


def _first_extreme(build: Builder, x: Node, axis: int, greatest: bool) -> Node:
    """NaN counts as the extreme, as in NumPy."""
    apply = build.apply
    x = apply("float", x) if x.dtype == BOOL else x
    place = build.reduce("argmax", x if greatest else apply("neg", x), axis)
    if not x.missing:
        return place
    missing = apply("float", apply("isnan", x))
    some = apply("gt", build.reduce("greatest", missing, axis), 0)
    return apply("where", some, build.reduce("argmax", missing, axis), place)


def _product(build: Builder, left: Node, right: Node, numbers: Any) -> Node:
    """A product of two matrices or, where there are batch axes, a sum of elementwise products."""
    (inner_left, inner_right), (batch_left, batch_right) = numbers
    inner, batch = (prod(left.shape[axis] for axis in axes) for axes in (inner_left, batch_left))
    rows = [axis for axis in range(len(left.shape)) if axis not in (*inner_left, *batch_left)]
    columns = [axis for axis in range(len(right.shape)) if axis not in (*inner_right, *batch_right)]
    left = build.transpose(left, (*batch_left, *rows, *inner_left))
    right = build.transpose(right, (*batch_right, *inner_right, *columns))
    height, width = left.size // inner // batch, right.size // inner // batch
    if batch == 1:
        matrices = build.reshape(left, (height, inner)), build.reshape(right, (inner, width))
        return build.node("matmul", (height, width), matrices)
    stacks = build.reshape(left, (batch, height, inner, 1)), build.reshape(right, (batch, 1, inner, width))
    return build.reduce("sum", build.apply("mul", *stacks), 2)


def _arrangement(
    build: Builder, name: str, inputs: list[Node], options: dict[str, Any], shape: tuple[int, ...]
) -> Node | None:
    match name:
        case "iota":
            return build.expand(
                _cast(build, _counting(build, shape, options["dimension"]), options["dtype"].kind), shape
            )
        case "reshape" | "squeeze" | "copy" | "stop_gradient" if options.get("dimensions") is None or name == "squeeze":
            return inputs[0]
        case "broadcast_in_dim":
            lengths = dict(zip(options["broadcast_dimensions"], inputs[0].shape, strict=True))
            return build.expand(build.reshape(inputs[0], [lengths.get(axis, 1) for axis in range(len(shape))]), shape)
        case "transpose":
            return build.transpose(inputs[0], tuple(options["permutation"]))
        case "rev":
            return reduce(
                lambda x, axis: build.take(x, axis, range(shape[axis])[::-1]), options["dimensions"], inputs[0]
            )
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
            return _gathered(build, inputs[0], inputs[1], options["dimension_numbers"], options["slice_sizes"], shape)
    return None


def _gathered(
    build: Builder, x: Node, starts: Node, numbers: Any, sizes: tuple[int, ...], shape: tuple[int, ...]
) -> Node:
    """Any indexing by arrays. An index past the end, which NumPy refuses, reads the nearest value."""
    dropped = (*numbers.collapsed_slice_dims, *numbers.operand_batching_dims)
    sliced = [axis for axis in range(len(x.shape)) if axis not in dropped]
    indexed = [axis for axis in range(len(shape)) if axis not in numbers.offset_dims]
    places = {}
    for column, axis in enumerate(numbers.start_index_map):
        start = _clipped(build, build.take(starts, len(starts.shape) - 1, [column]), 0, x.shape[axis] - sizes[axis])
        places[axis] = build.reshape(start, [length if at in indexed else 1 for at, length in enumerate(shape)])

    (axis, place), *others = places.items()
    whole = sizes == tuple(1 if at == axis else length for at, length in enumerate(x.shape))
    in_place = indexed == list(range(axis, axis + len(indexed))) and dropped == (axis,)
    if (fixed := value_of(place)) is not None and whole and in_place and not others:
        return build.take(x, axis, fixed.ravel().tolist())

    counted = dict(zip(sliced, numbers.offset_dims, strict=True))
    counted |= zip(
        numbers.operand_batching_dims, (indexed[at] for at in numbers.start_indices_batching_dims), strict=True
    )
    terms = [*((axis, _counting(build, shape, at)) for axis, at in counted.items()), *places.items()]
    offsets = [build.apply("mul", place, prod(x.shape[axis + 1 :])) for axis, place in terms[::-1]]
    positions = build.expand(reduce(lambda total, offset: build.apply("add", total, offset), offsets), shape)
    return build.node("lookup", shape, [x, positions])


def _counting(build: Builder, shape: tuple[int, ...], axis: int) -> Node:
    """0, 1, 2, ... along one axis of this shape."""
    return build.constant(np.indices(shape, sparse=True)[axis])
