import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def write(tmp_path):
    """Write text, bytes or a DataFrame under the test's folder, and return the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content.to_csv(index=False, lineterminator="\n") if isinstance(content, pd.DataFrame) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def log():
    """A plain log of two sensors and humidity, a row a second. Keywords add or replace columns; None removes one."""

    def log(rows=12, seed=0, **columns):
        walk = np.random.default_rng(seed).normal(size=(3, rows)).cumsum(axis=1)
        plain = {
            "time": np.arange(rows),
            "MQ2": (300 + 3 * walk[0]).round(2),
            "MQ3": (1500 + 3 * walk[1]).round(2),
            "humidity": (45 + walk[2] / 5).round(2),
        }
        return pd.DataFrame({name: values for name, values in (plain | columns).items() if values is not None})

    return log


@pytest.fixture(scope="session")
def codes():
    return lambda recordings: {problem.code for problem in recordings.problems}


@pytest.fixture(scope="session")
def holds():
    """Assert that recordings are just these logs."""

    def holds(recordings, *logs):
        assert recordings.channels == ("MQ2", "MQ3")
        assert len(recordings) == len(logs)
        for row, log in enumerate(logs):
            np.testing.assert_allclose(recordings.X[row], log[["MQ2", "MQ3"]].T)
            if "humidity" in log:
                np.testing.assert_allclose(recordings.confounders.iloc[row, 0], log["humidity"])

    return holds
