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
