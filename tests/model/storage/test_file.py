import json
import os
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from cirl import CIRLClassifier, CirlError, CIRLRegressor, load
from cirl.workflow import answer, read_for

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture(scope="module")
def saved(toy, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "nose.cirl"
    CIRLClassifier(random_state=0).fit(*toy()[:2]).save(path)
    return path


@pytest.mark.parametrize(
    "labels",
    [np.array([3, 5, 9]), np.array(["007", "NA", "é*/"]), np.array(["a", "b", "c"], object), np.array([1.0, 2, 3])],
)
@pytest.mark.parametrize("views", [None, ["level"]])
def test_a_loaded_model_is_the_model(toy, tmp_path, labels, views):
    X, y, wet = toy()
    model = CIRLClassifier(baseline=np.int64(2), views=views, random_state=0).fit(X, labels[y], confounder=wet)
    model.channels_, model.reading_, model.step_seconds_ = ("a", "b", "c"), {"window": "30s"}, 0.5
    model.save(tmp_path / "nose.cirl")
    loaded = load(tmp_path / "nose.cirl")
    assert loaded.assess(X, 3 * wet).equals(model.assess(X, 3 * wet))
    assert loaded.predict(X).dtype == labels.dtype
    assert vars(loaded).keys() == vars(model).keys()
    assert (loaded.channels_, loaded.reading_, loaded.step_seconds_) == (("a", "b", "c"), {"window": "30s"}, 0.5)


def test_a_regressor_loads_as_a_regressor(toy, tmp_path):
    X, y, _ = toy()
    model = CIRLRegressor(random_state=np.random.RandomState(0)).fit(X, y)
    model.save(tmp_path / "dose.cirl")
    np.testing.assert_array_equal(load(tmp_path / "dose.cirl").predict(X), model.predict(X))


@given(place=st.floats(0, 0.999), cut=st.booleans())
def test_a_cut_or_altered_file_is_refused(saved, place, cut):
    content, broken = bytearray(saved.read_bytes()), saved.with_name("broken.cirl")
    at = int(place**4 * len(content))  # most often in the header
    content[at:] = b"" if cut else bytes([content[at] ^ 0x55]) + content[at + 1 :]
    broken.write_bytes(content)
    with pytest.raises(CirlError, match=r"broken\.cirl"):
        load(broken)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_foreign_file_is_refused_and_runs_no_code(tmp_path):
    tensors = safetensors.numpy.save({"weight": np.zeros(2)})
    for content in (pickle.dumps(Trap(str(tmp_path / "ran"))), tensors, b"a,b\n1,2\n", b""):
        (tmp_path / "other").write_bytes(content)
        with pytest.raises(CirlError, match="not a cirl model"):
            load(tmp_path / "other")
    assert not (tmp_path / "ran").exists()
    with pytest.raises(CirlError, match="no such model file"):
        load(tmp_path)


@pytest.mark.parametrize(
    "spoil",
    [lambda head: replace(head, readout=None), lambda head: replace(head, log_priors=np.zeros(7))],
)
def test_a_sound_file_of_unsound_weights_is_refused(saved, tmp_path, spoil):
    model = load(saved)
    model.pipeline_ = replace(model.pipeline_, head=spoil(model.pipeline_.head))
    model.save(tmp_path / "odd.cirl")
    with pytest.raises(CirlError, match="not a cirl model"):
        load(tmp_path / "odd.cirl")


@pytest.mark.parametrize("file", sorted(RELEASED.glob("*.cirl")), ids=lambda file: file.name)
def test_a_released_model_opens_and_gives_its_answers(file):
    expected = pd.read_csv(file.with_suffix(".csv"), keep_default_na=False)
    model = load(file)
    answers = answer(model, read_for(model, RELEASED / "recordings")).drop(columns="recording")
    pd.testing.assert_frame_equal(answers[expected.columns].fillna(-1), expected, atol=1e-5, check_dtype=False)


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    safetensors.numpy.save_file({}, tmp_path / "new.cirl", {"cirl": json.dumps({"format_version": 3})})
    with pytest.raises(CirlError, match=r"format version 3.*Upgrade"):
        load(tmp_path / "new.cirl")


def test_a_failed_save_leaves_the_old_file_whole(saved, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "nose.cirl").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(CirlError, match="No space left"):
        load(saved).save(tmp_path / "nose.cirl")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
