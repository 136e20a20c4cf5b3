import ctypes
import errno
import json
import os
import shutil
import subprocess
from copy import copy
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import Mock

import numpy as np
import onnxruntime
import pytest

from cirl import CIRLClassifier, CirlError, CIRLRegressor, export_c, export_onnx
from cirl.deploy.export.c import files
from cirl.deploy.export.c.source import CSource
from cirl.deploy.export.onnx.file import prepare_onnx
from cirl.deploy.export.traced import Export, TracedModel
from cirl.model.monitoring.monitors import STATUSES

KINDS = {
    "default": (CIRLClassifier, {}, {}),
    "no baseline": (CIRLClassifier, {}, {"baseline": 0}),
    "one step": (CIRLClassifier, {}, {"baseline": 0, "steps": 1}),
    "one channel": (CIRLClassifier, {}, {"channels": 1, "steps": 5, "baseline": 1}),
    "thousands of steps": (CIRLClassifier, {}, {"channels": 2, "steps": 3001, "baseline": 400}),
    "regressor": (CIRLRegressor, {}, {}),
    "paper": (CIRLClassifier, {"preset": "paper", "max_epochs": 1, "patience": None}, {"steps": 13, "baseline": 4}),
}
AWKWARD = ['a*/b"', "c??/d\\", "é酒\n%s", "/*x"]


def fitted(exposures, kind=CIRLClassifier, parameters=(), count=45, **shape):
    X, y, humidity = exposures(count, **shape)
    model = kind(baseline=shape.get("baseline", 10) or None, random_state=0, **dict(parameters))
    return model.fit(X, 100.0 * y if kind is CIRLRegressor else y, confounder=humidity)


def prepare_c(traced, folder):
    return files.prepare_c(CSource(traced), folder)


def with_faults(X):
    X = X.astype(np.float32)
    X[0, 0], X[1, -1], X[2, 0], X[3] = 1e7, np.nan, X[2, 0, 0], X[3, ::-1, ::-1] * 1.7
    X[4, :, -1], X[5, 0, 0], X[6], X[7, 0] = np.nan, np.inf, 0, -X[7, 0]
    X[8, 0, -1], X[9, -1] = 3e20, -1e25
    return X


@pytest.fixture(scope="module")
def traced(exposures):
    return TracedModel(fitted(exposures))


@pytest.mark.parametrize("name", KINDS)
def test_both_exports_answer_as_the_library_does(name, exposures, run_c, tmp_path, capfd):
    kind, parameters, shape = KINDS[name]
    model, X = fitted(exposures, kind, parameters, **shape), with_faults(exposures(24, seed=1, **shape)[0])
    table, classifies = model.assess(X), kind is CIRLClassifier
    expected = model.predict_proba(X) if classifies else model.predict(X)[:, None]
    status, tolerance = table["status"].map(STATUSES.index), 1e-4 * (1 if classifies else 100)
    faulty = [[channel in names.split(", ") for channel in model.channels_] for names in table["faulty_channels"]]
    assert {0, 2} <= set(status)
    traced = TracedModel(model)

    prepare_onnx(traced, tmp_path / "model.onnx").write()
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert not capfd.readouterr().err
    for rows in (slice(None), slice(3, 4)):
        found = session.run(None, {"raw": X[rows]})
        np.testing.assert_allclose(found[0], expected[rows], rtol=0, atol=tolerance)
        assert found[1].tolist() == status[rows].tolist()
        assert found[2].tolist() == faulty[rows]

    prepare_c(traced, tmp_path).write()
    found, _ = run_c(tmp_path, X, expected.shape[1], classifies)
    np.testing.assert_allclose(found["answer"], expected, rtol=0, atol=tolerance)
    assert found["status"].tolist() == status.tolist()
    assert found["faulty"].tolist() == faulty
    if classifies:
        assert found["label"].tolist() == table["prediction"].replace("unknown", -1).tolist()


def test_a_model_with_a_corrected_unit_and_an_added_class_exports(exposures, tmp_path):
    X, y, _ = exposures(80, classes=4)
    second = (1.4 * X + 900).astype(np.float32)
    model = CIRLClassifier(baseline=10, random_state=0).fit(X[:60][y[:60] != 1], y[:60][y[:60] != 1])
    model = model.adapt(second[:12], y[:12], reference=X[:12])
    export_onnx(model, tmp_path / "model.onnx")
    found = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"raw": second[60:]})
    np.testing.assert_allclose(found[0], model.predict_proba(second[60:]), rtol=0, atol=1e-4)
    assert set(found[0].argmax(axis=1)) == {0, 1, 2, 3}
    assert not found[1].any()


def test_an_early_or_late_exposure_and_a_wild_first_sample_change_next_to_nothing(exposures, run_c, tmp_path):
    shape = {"steps": 100, "baseline": 30}
    traced, X = TracedModel(fitted(exposures, **shape)), exposures(12, seed=1, **shape)[0].astype(np.float32)
    early = np.concatenate([X[:, :, 10:], X[:, :, -10:][:, :, ::-1]], axis=2)
    late = np.concatenate([X[:, :, :10][:, :, ::-1], X[:, :, :-10]], axis=2)
    wild = [np.where(np.arange(100) == 0, np.float32(first), X) for first in (0, 65535)]
    raw, expected = np.concatenate([early, late, *wild]), np.tile(traced.model.predict_proba(X), (4, 1))
    prepare_onnx(traced, tmp_path / "model.onnx").write()
    prepare_c(traced, tmp_path).write()
    in_c, _ = run_c(tmp_path, raw, expected.shape[1], True)
    in_onnx = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"raw": raw})
    for answer, status in (in_onnx[:2], (in_c["answer"], in_c["status"])):
        np.testing.assert_allclose(answer, expected, atol=0.05)
        assert not status.any()


def test_a_faint_signal_on_a_large_level_keeps_its_digits(exposures, tmp_path):
    X, y, _ = exposures(90)
    X = (1e6 * (1 + 1e-3 * (X / X[:, :, :1].mean(axis=0) - 1))).astype(np.float32)
    model = CIRLClassifier(baseline=10, random_state=0).fit(X[:45], y[:45])
    export_onnx(model, tmp_path / "model.onnx")
    found = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"raw": X[45:]})[0]
    np.testing.assert_allclose(found, model.predict_proba(X[45:]), rtol=0, atol=1e-5)


def test_the_probes_meet_every_status_and_an_undecided_answer(traced):
    for check in (traced.reference, traced.reference.few()):
        assert set(check.expected["status"]) == {0, 1, 2}
        assert check.expected["answer"].max(axis=1).min() < 0.8


@pytest.mark.parametrize(
    ("prepare", "weight", "factor"),
    [
        (prepare_onnx, "head.readout.weight", 1.005),
        (prepare_onnx, "monitors.novelty.threshold", 1.5),
        (prepare_onnx, "monitors.faults.alive", 0),
        (prepare_c, "head.readout.weight", 1.005),
        (prepare_c, "monitors.novelty.threshold", 1.5),
    ],
)
def test_an_export_that_differs_from_the_model_is_refused(traced, prepare, weight, factor, tmp_path, build):
    def scaled(part, names):
        if not names:
            return np.float32(factor) * part
        return replace(part, **{names[0]: scaled(getattr(part, names[0]), names[1:])})

    model = copy(traced.model)
    model.pipeline_ = scaled(model.pipeline_, weight.split("."))
    wrong = TracedModel(model)
    wrong.reference = traced.reference
    with pytest.raises(CirlError, match=r"(?i)nothing was written"):
        prepare(wrong, tmp_path / "out")


class Wider(NamedTuple):
    answer: Any
    status: Any
    faults: Any
    novelty: Any
    choice: Any
    upper: Any
    unused: None
    damp: Any


def test_the_exports_follow_the_pipelines_inputs_and_outputs(traced, build, tmp_path):
    def verdict(raw, humidity):
        found = traced.model.pipeline_.verdict(raw)
        return Wider(*found[:5], found.answer + humidity[:, :1, 0], None, humidity[:, 1, 7] > 50)

    model, raw = copy(traced.model), traced.reference.inputs["raw"]
    raw = np.where(np.isinf(raw), np.nan, raw)
    model.pipeline_ = SimpleNamespace(
        verdict=verdict, steps=40, baseline=0, meter=None, head=traced.model.pipeline_.head
    )
    wider, inputs = (
        TracedModel(model),
        {"raw": raw, "humidity": np.linspace((0, 0), (1, 99), len(raw), dtype="f4")[:, :, None].repeat(40, 2)},
    )
    expected = verdict(*(each.astype(float) for each in inputs.values()))
    fields = {name: values for name, values in expected._asdict().items() if values is not None}
    wider.reference = replace(traced.reference, inputs=inputs, expected=fields)

    assert prepare_c(wider, tmp_path).write().agreement.recordings == len(raw)
    build(*tmp_path.glob("*.c"), "-o", tmp_path / "nose")
    assert "float upper[3];\n    unsigned char damp;" in (tmp_path / "cirl_model.h").read_text()
    prepare_onnx(wider, tmp_path / "model.onnx").write()
    upper, damp = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(["upper", "damp"], {"raw": raw})
    assert np.isnan(upper).all()
    assert damp.tolist() == [False] * len(raw)


def test_names_stay_text(exposures, run_c, tmp_path):
    X, y, _ = exposures(40, classes=4)
    model = CIRLClassifier(baseline=10, random_state=0).fit(X, np.array(AWKWARD)[y])
    model.channels_, model.step_seconds_ = tuple(AWKWARD), 0.5
    traced = TracedModel(model)
    prepare_onnx(traced, tmp_path / "model.onnx").write()
    written = onnxruntime.InferenceSession(tmp_path / "model.onnx").get_modelmeta().custom_metadata_map
    metadata = {name: json.loads(text) for name, text in written.items()}
    assert (metadata["channels"], metadata["classes"], metadata["sample_rate_hz"]) == (AWKWARD, sorted(AWKWARD), 2)

    prepare_c(traced, tmp_path).write()
    _, library = run_c(tmp_path, X[:1], 4, True)
    for symbol, names in (("cirl_channel_names", AWKWARD), ("cirl_class_names", sorted(AWKWARD))):
        assert [name.decode() for name in (ctypes.c_char_p * 4).in_dll(library, symbol)] == names


def test_fast_math_is_refused_and_a_wrong_build_fails_its_self_test(traced, build, tmp_path):
    prepare_c(traced, tmp_path).write()
    fast = subprocess.run(["cc", "-ffast-math", "-c", "cirl_model.c"], cwd=tmp_path, capture_output=True, text=True)
    assert fast.returncode
    assert "-fno-fast-math" in fast.stderr

    code = tmp_path / "cirl_model.c"
    code.write_text(code.read_text().replace("logf(", "1.02f * logf("))
    build(*tmp_path.glob("*.c"), "-o", tmp_path / "nose")
    assert subprocess.run([tmp_path / "nose"], capture_output=True).returncode == 1


def test_only_cirls_own_unedited_files_are_replaced(traced, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    (tmp_path / "notes.txt").write_text("mine")
    assert prepare_c(traced, tmp_path).write().agreement is None
    prepare_c(traced, tmp_path).write()
    with (tmp_path / "main.c").open("a") as file:
        file.write("/* my change */")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(CirlError, match=r"main\.c: was not written by cirl, or has been edited"):
        export_c(traced.model, tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_full_disk_leaves_the_old_files_whole(tmp_path, monkeypatch):
    Export({tmp_path / "a.h": "old", tmp_path / "a.c": "old"}, None).write()
    monkeypatch.setattr(os, "fsync", Mock(side_effect=[None, OSError(errno.ENOSPC, "No space left on device")]))
    with pytest.raises(CirlError, match="No space"):
        Export({tmp_path / "a.h": "new", tmp_path / "a.c": "new"}, None).write()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]
