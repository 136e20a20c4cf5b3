"""Each kind of operation, through the trace to ONNX and to C, against NumPy."""

import ctypes

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cirl.deploy.export.c.memory import plan_memory
from cirl.deploy.export.c.source import TEMPLATES
from cirl.deploy.export.c.writing import c_number, c_program, c_string
from cirl.deploy.export.graph import in_order
from cirl.deploy.export.onnx.writing import onnx_model
from cirl.deploy.export.tracing import trace
from cirl.model.core.shortcuts import only_if

SHAPE = (1, 3, 8)
MATRIX = np.linspace(-1, 1, 24, dtype=np.float32).reshape(8, 3)
BANDED = np.eye(5, dtype=np.float32)[np.arange(24) // 7] / 7
KNOTS = np.linspace(-1, 1, 5, dtype=np.float32)
FEATURES, THRESHOLDS = (np.arange(63) * 7 % 24).astype(np.uint8), np.sin(np.arange(63), dtype=np.float32)


def operations(x):
    xp = x.__array_namespace__()
    clean = xp.where(xp.isnan(x), 0.0, x)
    ramp = xp.astype(xp.arange(8), x.dtype)
    return [
        xp.min(x, axis=2),
        xp.max(x, axis=1),
        xp.max(xp.abs(x), axis=(1, 2)),
        xp.maximum(x, 0.1) + xp.minimum(0.2, x),
        xp.astype(x[:, :, 1:] != x[:, :, :-1], x.dtype),
        xp.astype(xp.any(x > 1, axis=2) | ~xp.all(xp.isfinite(x), axis=2), x.dtype),
        xp.sort(clean, axis=2),
        xp.sort(clean, axis=1),
        xp.log1p(1e-6 * xp.abs(clean)) * 1e6,
        xp.sign(clean) * xp.sqrt(xp.abs(clean)) - clean**3 + (2 + xp.square(clean)) ** -2 + xp.abs(clean) ** (1 / 3),
        xp.tanh(-clean) + xp.asinh(clean) * xp.exp(-xp.abs(clean)) - (-1.5),
        xp.var(clean, axis=2) + xp.mean(clean * ramp, axis=2),
        clean[:, ::2, 1:7:3],
        clean[:, :, np.array([[7, 0], [3, 3]])],
        clean[:, np.array([2, 0])],
        clean @ MATRIX,
        MATRIX @ clean[0, :, :1] @ np.ones((1, 2), np.float32) * np.ones((1, 1, 1), np.float32),
        xp.reshape(clean[0] @ clean[0].T, (1, 9)),
        xp.permute_dims(clean, (0, 2, 1))[:, 2:5],
        xp.concat([xp.ones_like(clean[:, :1]), clean], axis=1),
        xp.stack([clean, 2 * clean], axis=2),
        xp.broadcast_to(clean[:, :, :1], (1, 3, 5)),
        xp.where(np.arange(8) > 3, clean, 7.0),
        x**0 + clean**1,
        xp.sign(x),
        xp.sort(clean * 2, axis=2)[:, :, 3:5] + xp.sort(clean * 2, axis=2)[:, :, 1:2],
        xp.clip(clean, -0.5, 1) + xp.clip(x, -0.5, 1),
        xp.where(np.arange(8) > xp.argmax(clean[:, :1], axis=2, keepdims=True), x, np.nan),
        xp.sum(x, axis=1),
        xp.reshape(clean, (1, 24)) @ BANDED + xp.reshape(x, (1, 24)) @ BANDED,
        xp.sum(xp.where(clean > 1, np.inf, clean).reshape(1, 24), axis=1),
        xp.where(clean > 1, np.inf, clean)[:, :, np.array([5, 0, 3])],
        xp.sort(x, axis=2),
        xp.exp(xp.log1p(xp.where(x > 1, np.inf, xp.maximum(clean, -0.5)))),
        xp.where(x > 0, x > 1, x < -1),
        xp.max(x > 1, axis=2),
        x[:, ::-1, ::-1],
        xp.einsum("bcs,cst->btc", clean, np.stack([MATRIX] * 3)),
    ]


def quick_forms(x):
    """What the ONNX writer has a second way to write, and what looks like it but must be written plainly."""
    xp = x.__array_namespace__()
    sane, sunk = xp.where(xp.abs(x) > 2.5, np.nan, x), xp.where(x > 1, -np.inf, x)
    clean = xp.where(xp.isnan(sane), 0.0, sane)
    wide = xp.reshape(xp.broadcast_to(clean[..., None], (*SHAPE, 50)), (1, 1200))
    return [
        clean,
        xp.where(xp.isnan(sane), xp.max(clean, axis=2, keepdims=True), sane),
        xp.where(xp.isnan(sane), np.inf, sane),
        xp.where(xp.isnan(sunk), 0.0, sunk),
        ~xp.isnan(sane),
        ~xp.isnan(sunk),
        xp.minimum(sane, 2.5) + xp.maximum(xp.abs(sane), 0.0),
        xp.mean(x, axis=1) + 3 * xp.sum(clean, axis=1),
        xp.mean(x, axis=2) + xp.sum(clean, axis=2) / 3,
        xp.max(xp.reshape(clean, (1, 3, 2, 4)), axis=3)[:, :, ::-1],
        xp.min(xp.reshape(clean, (1, 3, 2, 4)), axis=2),
        wide @ np.eye(1200, 3, dtype=np.float32)[::-1],
        clean[:, :, 2:][:, :, np.array([4, 1])],
        xp.concat([xp.sum(clean, axis=2, keepdims=True), clean], axis=2),
        xp.maximum(1 / (clean + 1e-3), 0.5) + xp.minimum(0.5, clean),
        xp.maximum(xp.minimum(clean, -1.0), 1.0),
    ]


def shortcuts(x):
    """One that some recordings take, one inside another, one that all take, and work that both sides need."""
    xp, missing = x.__array_namespace__(), x != x
    clean, shared = only_if(missing, lambda: xp.where(missing, 0.0, x), lambda: x), xp.tanh(x)

    def capped():
        return only_if(
            clean > 2.5, lambda: xp.minimum(xp.abs(clean), xp.where(clean > 0, 2.5, 9.0)), lambda: abs(clean)
        )

    return [
        clean,
        only_if(clean > 1, lambda: xp.where(clean > 1, capped(), clean) + shared, lambda: clean + shared),
        only_if(clean > 9, lambda: xp.sum(xp.minimum(clean, 9.0), axis=2) > 0, lambda: xp.sum(clean, axis=2) > 0),
    ]


def indexing(x):
    xp = x.__array_namespace__()
    clean = xp.where(xp.isnan(x), 0.0, x)
    peak, rank = xp.argmax(clean, axis=2), xp.sum(clean[..., None] > KNOTS, axis=3)
    node = xp.zeros_like(peak)
    for _ in range(6):  # a walk down a tree
        value = xp.take_along_axis(xp.reshape(clean, (1, 24)), xp.take(FEATURES, node), axis=1)
        node = 2 * node + 1 + xp.astype(value > xp.take(THRESHOLDS, node), node.dtype)
    return [
        peak,
        node,
        xp.argmin(x, axis=1),
        xp.argmax(x, axis=2),
        xp.argmax(x > 0.5, axis=2),
        xp.argmin(rank, axis=2),
        xp.cumulative_sum(x, axis=2),
        xp.cumulative_sum(rank, axis=1),
        xp.take(KNOTS, xp.clip(rank, 0, 4)),
        xp.take(MATRIX, peak, axis=0),
        xp.take(MATRIX.T, peak - 8, axis=1)[None, :, 0],
        xp.take(np.arange(8) % 3 == 0, peak),
        xp.take(np.arange(-4, 4, dtype=np.float32), peak),
        xp.take_along_axis(x, xp.minimum(peak[:, :1, None] + np.arange(5), 7), axis=2),
        xp.take_along_axis(x, peak[:, :, None], axis=2),
        xp.take_along_axis(x, xp.minimum(rank, 2), axis=1),
        xp.take_along_axis(MATRIX.T[None], rank, axis=2),
        x[:, np.array([0, 2]), np.array([5, 1])],
        xp.astype(3.7 * clean, xp.int32),
        xp.take(KNOTS, xp.astype(xp.clip(xp.floor(clean) + 2, 0, 4), xp.int32)),
        xp.max(xp.abs(rank - 3), axis=2) * 2**25 + 1,
    ]


def everything(x):
    return operations(x) + quick_forms(x) + shortcuts(x) + indexing(x)


@pytest.fixture(scope="module")
def samples():
    x = np.random.default_rng(0).normal(size=(5, *SHAPE[1:])).astype(np.float32)
    x[1, 0, 0] = x[2, 1, 4] = x[3, 2, 7] = x[4, 1] = np.nan
    x[0, 0, 2] = x[0, 0, 3] = 3
    return x, [np.concatenate(each) for each in zip(*(everything(row[None]) for row in x), strict=True)]


def traced(function):
    return {f"out{at}": node for at, node in enumerate(trace(function, {"x": SHAPE}))}


def assert_same(ours, theirs, number):
    assert ours.dtype.kind == theirs.dtype.kind, number
    np.testing.assert_allclose(ours, theirs, 1e-5 * (theirs.dtype.kind == "f"), 1e-6, err_msg=f"operation {number}")


def test_onnx_computes_what_numpy_does(samples):
    x, expected = samples
    session = onnxruntime.InferenceSession(onnx_model(traced(everything), {"x": SHAPE}).SerializeToString())
    for rows in (slice(None), *([row] for row in range(len(x)))):
        for number, (ours, theirs) in enumerate(zip(session.run(None, {"x": x[rows]}), expected, strict=True)):
            assert_same(ours, theirs[rows], number)


def test_work_that_one_side_of_a_shortcut_needs_is_done_on_that_side_alone():
    def function(x):
        shared = jnp.tanh(x)
        return [only_if(x > 9, lambda: jnp.where(x > 9, jnp.exp(shared), shared), lambda: shared)]

    graph = onnx_model(traced(function), {"x": SHAPE}).graph
    (branch,) = (node for node in graph.node if node.op_type == "If")
    graphs = {"outside": graph} | {side.name: side.g for side in branch.attribute}
    found = {(name, node.op_type) for name, each in graphs.items() for node in each.node}
    assert {pair for pair in found if pair[1] in ("Tanh", "Exp")} == {("outside", "Tanh"), ("then_branch", "Exp")}


def test_c_computes_what_numpy_does(samples, tmp_path, build):
    x, expected = samples
    outputs = traced(everything)
    program = c_program(outputs)
    cases = "".join(f"case {at}: return {value};" for at, value in enumerate(program.outputs.values()))
    entry = f"double get(const float *x, int n, int i) {{ compute(x); switch (n) {{ {cases} }} return 0; }}\n"
    code = TEMPLATES.get_template("program.c").render(program=program, inputs=["x"])
    (tmp_path / "x.c").write_text(code + entry.replace("return work", "return (double)work"))
    build("-O1", "-shared", "-fPIC", tmp_path / "x.c", "-o", tmp_path / "x.so")
    get = ctypes.CDLL(str(tmp_path / "x.so")).get
    get.restype = ctypes.c_double
    for number, (node, theirs) in enumerate(zip(outputs.values(), expected, strict=True)):
        ours = np.array([[get(row.ctypes, number, at) for at in range(node.size)] for row in x])
        assert_same(ours.astype(node.dtype).reshape(theirs.shape), theirs, number)


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (jnp.sin, "sin"),
        (lambda x: x.astype(jnp.float16), "float16"),
        (lambda x: x.astype(jnp.bfloat16), "bfloat16"),
        (lambda x: x.astype(jnp.uint8), "uint8"),
        (lambda x: x.argmax(axis=2).astype(jnp.int8) * 100, "int8"),
        (lambda x: x.argmax(axis=2) & 3, "'and' of int32"),
        (lambda x: ~x.argmax(axis=2), "'not' of int32"),
        (lambda x: jax.lax.div(x.argmax(axis=2), 2), "'div' of int32"),
        (lambda x: x ** x.argmax(axis=2, keepdims=True), "'pow' of float32 and int32"),
        (lambda x: (x > 0) < (x > 1), "'lt' of bool"),
        (lambda x: jax.lax.select_n(x.argmax(axis=1), x[:, 0], x[:, 1], x[:, 2]), "select_n"),
        (lambda x: jax.lax.reshape(x, (24,), (2, 1, 0)), "reshape"),
        (lambda x: jax.lax.cumsum(x, 2, reverse=True), "cumsum"),
        (jnp.argsort, "sort"),
    ],
)
def test_what_has_no_exact_translation_is_refused_by_name(function, named):
    with pytest.raises(NotImplementedError, match=named):
        trace(function, {"x": SHAPE})


def test_an_index_is_checked_only_where_it_may_be_out_of_range():
    def checks(shift):
        found = trace(lambda x: jnp.take(MATRIX[:, 0], x.clip(0).argmax(axis=2) + shift), {"x": SHAPE})
        return sum(node.op in ("min", "max", "lt") and node.dtype != np.float32 for node in in_order([found]))

    assert checks(0) == 0
    assert checks(1) == 1


def test_whole_numbers_are_stored_compactly():
    tables = [np.arange(8) % 2 > 0, np.arange(8, dtype="f4") - 4, np.arange(8) * 1000, np.arange(8, dtype="f4") / 2]
    program = c_program(traced(lambda x: [jnp.take(table, x.argmax(axis=2)) for table in tables]))
    assert [table.itemsize for table in program.tables.values()] == [1, 1, 2, 4]


def test_memory_is_reused():
    def pipeline(x):
        for _ in range(10):
            x = x @ np.ones((8, 8), np.float32)
        return [x]

    outputs = trace(pipeline, {"x": SHAPE})
    assert sum(node.op == "matmul" for node in in_order(outputs)) == 10
    assert plan_memory(outputs).slots == 2 * 24


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_a_number_is_written_exactly_and_as_a_float(value):
    text = c_number(value)
    assert np.float32(text.removesuffix("f")) == np.float32(value)
    assert text.endswith("f")
    assert "." in text or "e" in text


@given(st.text())
def test_a_string_holds_its_text_and_nothing_that_c_would_act_on(text):
    inside = c_string(text)[1:-1]
    assert not set(inside) & set('"?*/\n')
    assert inside.encode("ascii").decode("unicode_escape").encode("latin-1").decode() == text
