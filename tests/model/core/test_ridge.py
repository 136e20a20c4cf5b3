import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cirl.model.core.ridge import solve_shrunk, stacked


@given(rows=st.integers(1, 30), columns=st.integers(1, 30), seed=st.integers(0, 99))
def test_either_gram_matrix_gives_the_direct_solution(rows, columns, seed):
    rng = np.random.default_rng(seed)
    matrix, right = rng.normal(size=(rows, columns)), rng.normal(size=(columns, 2))
    direct = np.linalg.solve(matrix.T @ matrix + 0.3 * np.eye(columns), right)
    np.testing.assert_allclose(solve_shrunk(matrix, right, [0.3])[0], direct, atol=1e-8)


def test_many_rows_fold_into_few_with_the_same_gram_matrix():
    rows = np.random.default_rng(0).normal(size=(20_000, 5))
    folded = stacked(np.split(rows, 10))
    assert len(folded) < 7000
    np.testing.assert_allclose(folded.T @ folded, rows.T @ rows, atol=1e-6)
