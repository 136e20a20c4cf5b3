from dataclasses import replace

import pytest

from cirl.simulation import SETTINGS, simulate, write_recordings


def shrunken(experiment="ketosis", **options):
    """Simulated recordings of 6 channels by 17 steps, which fit in a moment."""
    whole = simulate(experiment, **{"n": 48} | options)
    traces = whole.confounders[["humidity"]].map(lambda trace: trace[::10])
    X = [recording[:6, ::10] for recording in whole.X]
    return replace(whole, X=X, channels=whole.channels[:6], confounders=traces, baseline=3, step_seconds=10.0)


@pytest.fixture(scope="session")
def shrink():
    return shrunken


@pytest.fixture(scope="session")
def tiny():
    return shrunken()


@pytest.fixture(scope="session")
def tiny_files(tmp_path_factory):
    """The arguments that read a small simulated folder."""
    folder = tmp_path_factory.mktemp("recordings")
    write_recordings(simulate("ketosis", n=36), folder)
    return [str(folder), "--settings", str(folder / SETTINGS), "--channels", "film01..film04", "--length", "60"]
