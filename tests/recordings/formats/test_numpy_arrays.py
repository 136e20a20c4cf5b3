import numpy as np
import pytest

from cirl.errors import CirlError
from cirl.recordings import read


def test_npz(tmp_path):
    rng = np.random.default_rng(0)
    X, humidity = rng.normal(100, 1, (4, 3, 9)), rng.uniform(30, 60, (4, 9))
    np.savez(tmp_path / "all.npz", X=X, y=[0, 1, 1, 0], humidity=humidity, day=list("aabb"), channels=list("ABC"))
    recordings = read(tmp_path, group="day")
    np.testing.assert_array_equal(recordings.X, X)
    np.testing.assert_array_equal(np.stack(recordings.confounders["humidity"]), humidity)
    assert (recordings.channels, "".join(recordings.y), "".join(recordings.groups)) == (tuple("ABC"), "0110", "aabb")


def test_npz_of_columns(tmp_path, log, holds):
    np.savez(tmp_path / "one.npz", **log().to_dict("series"))
    holds(read(tmp_path), log())


def test_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "objects.npz", X=np.array([{"a": 1}], object))
    with pytest.raises(CirlError, match=r"objects\.npz: cannot be read"):
        read(tmp_path)


def test_npy_takes_its_labels_from_the_file_beside_it(tmp_path):
    X = np.random.default_rng(0).normal(100, 1, (4, 3, 30))
    np.save(tmp_path / "X_train.npy", X)
    np.save(tmp_path / "y_train.npy", [0, 1, 1, 0])
    recordings = read(tmp_path)
    np.testing.assert_array_equal(recordings.X, X)
    assert "".join(recordings.y) == "0110"
    assert "no-data" not in {problem.code for problem in recordings.problems}


def test_a_stack_with_its_steps_first_is_never_taken_for_many_sensors(tmp_path):
    X = np.random.default_rng(0).normal(100, 1, (4, 3, 30))
    np.save(tmp_path / "a.npy", X.transpose(0, 2, 1))
    with pytest.raises(CirlError, match="--no-sensor-rows for 3"):
        read(tmp_path)
    np.testing.assert_array_equal(read(tmp_path, sensor_rows=False).X, X)
