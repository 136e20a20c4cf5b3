import numpy as np
import pytest
from scipy.io import savemat

from cirl.errors import CirlError
from cirl.recordings import read

X = np.random.default_rng(0).normal(100, 1, (4, 3, 20))
LABELS = np.array(["tea", "rum", "tea", "gin"], object)


def cells(matrices):
    array = np.empty(len(matrices), object)
    array[:] = list(matrices)
    return array


@pytest.mark.parametrize(
    "variables",
    [
        {"X": X, "y": LABELS},
        {"data": X.T, "labels": LABELS[:, None], "sensors": np.array(["ch1", "ch2", "ch3"], object)},
        {"study": {"signals": cells([x.T for x in X]), "label": LABELS}},
        {"runs": np.array([(x.T, label) for x, label in zip(X, LABELS, strict=True)], [("R", "O"), ("label", "O")])},
    ],
)
def test_stacks_cells_and_structures(variables, tmp_path):
    savemat(tmp_path / "a.mat", variables, do_compression=True)
    recordings = read(tmp_path)
    np.testing.assert_array_equal(recordings.X, X)
    assert list(recordings.y) == list(LABELS)


def test_a_matrix_a_variable(tmp_path):
    savemat(tmp_path / "a.mat", {"tea": X[0].T, "rum": X[1].T[:15]})
    recordings = read(tmp_path, label="array")
    assert (list(recordings.y), [x.shape for x in recordings.X]) == (["tea", "rum"], [(3, 20), (3, 15)])


def test_version_7_3_and_plain_text(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["data"] = X[0]
    with (tmp_path / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    np.savetxt(tmp_path / "b.mat", X[0].T)
    for name in "ab":
        np.testing.assert_array_equal(read(tmp_path / f"{name}.mat", channels="*").X, X[:1])


def test_a_matrix_that_may_lie_either_way_stops(tmp_path):
    savemat(tmp_path / "a.mat", {"R": X[0]})
    with pytest.raises(CirlError, match="--sensor-rows for 3 sensors"):
        read(tmp_path)
    np.testing.assert_array_equal(read(tmp_path, sensor_rows=True).X, X[:1])
