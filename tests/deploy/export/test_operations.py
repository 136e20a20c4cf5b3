"""Each kind of operation, through the trace to ONNX and to C, against NumPy."""

import ctypes

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cirl.deploy.export.c.memory import plan_memory
from cirl.deploy.export.c.writing import c_number, c_program, c_string, c_values
from cirl.deploy.export.graph import in_order
from cirl.deploy.export.onnx.writing import onnx_model
from cirl.deploy.export.tracing import trace

SHAPE = (1, 3, 8)
MATRIX = np.linspace(-1, 1, 24, dtype=np.float32).reshape(8, 3)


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
    ]


@pytest.fixture(scope="module")
def samples():
    x = np.random.default_rng(0).normal(size=(5, *SHAPE[1:])).astype(np.float32)
    x[1, 0, 0] = x[2, 1, 4] = x[3, 2, 7] = x[4, 1] = np.nan
    x[0, 0, 2] = x[0, 0, 3]
    return x, [np.concatenate(each) for each in zip(*(operations(row[None]) for row in x), strict=True)]


def test_onnx_computes_what_numpy_does(samples):
    x, expected = samples
    model = onnx_model({f"out{at}": (node, np.float32) for at, node in enumerate(trace(operations, SHAPE))}, "x")
    found = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    for number, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        np.testing.assert_allclose(ours, theirs, 1e-5, 1e-6, err_msg=f"operation {number}")


def test_c_computes_what_numpy_does(samples, tmp_path, build):
    from jinja2 import Environment, PackageLoader

    x, expected = samples
    program = c_program(trace(operations, SHAPE))
    templates = Environment(loader=PackageLoader("cirl.deploy.export.c"), trim_blocks=True)
    templates.filters["values"] = c_values
    entry = "float *run(const float *raw) { compute(raw); return work; }\n"
    (tmp_path / "x.c").write_text(templates.get_template("program.c").render(program=program) + "\n" + entry)
    build("-O1", "-shared", "-fPIC", tmp_path / "x.c", "-o", tmp_path / "x.so")
    run = ctypes.CDLL(str(tmp_path / "x.so")).run
    run.restype = np.ctypeslib.ndpointer(np.float32, shape=program.floats)
    for row in range(len(x)):
        work = run(x[row].ctypes)
        for number, (offset, theirs) in enumerate(zip(program.offsets, expected, strict=True)):
            ours = work[offset : offset + theirs[row].size]
            np.testing.assert_allclose(ours, theirs[row].ravel(), 1e-5, 1e-6, err_msg=f"operation {number}")


def test_an_operation_that_cannot_be_written_is_named():
    with pytest.raises(NotImplementedError, match="argmax"):
        trace(lambda x: [x.argmax(axis=2)], SHAPE)


def test_memory_is_reused():
    def pipeline(x):
        for _ in range(10):
            x = x @ np.ones((8, 8), np.float32)
        return [x]

    outputs = trace(pipeline, SHAPE)
    assert sum(node.op == "matmul" for node in in_order(outputs)) == 10
    assert plan_memory(outputs).floats == 2 * 24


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
