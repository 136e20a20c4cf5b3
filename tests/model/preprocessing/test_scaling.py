import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cirl.model.preprocessing.scaling import AmbientScaler


def scaled(raw, baseline, logarithmic=False, fitted_on=None):
    raw = raw.astype("f")
    scaler = AmbientScaler.fit(raw if fitted_on is None else fitted_on.astype("f"), baseline, logarithmic)
    return scaler(raw)[0]


def standardised(values):
    return (values - values.mean(axis=(0, 2), keepdims=True)) / values.std(axis=(0, 2), keepdims=True)


@pytest.fixture(scope="module")
def response():
    rng = np.random.default_rng(0)
    return 0.001 * rng.normal(size=(8, 2, 20)) + rng.uniform(0.1, 1, (8, 2, 1)) * (np.arange(20) >= 6)


@pytest.mark.parametrize("baseline", [5, 6])
def test_each_sensor_is_divided_by_its_own_ambient_median(response, baseline):
    raw = np.random.default_rng(1).uniform(10, 1e5, (8, 2, 1)) * (1 + response)
    expected = raw / np.median(raw[:, :, :baseline], axis=2, keepdims=True) - 1
    np.testing.assert_allclose(scaled(raw, baseline), standardised(expected), atol=1e-4)


@pytest.mark.parametrize("logarithmic", [False, True])
def test_data_that_are_already_zeroed_are_subtracted(response, logarithmic):
    expected = response - np.median(response[:, :, :6], axis=2, keepdims=True)
    np.testing.assert_allclose(scaled(response, 6, logarithmic), standardised(expected), atol=1e-4)


@given(unit=st.floats(-9, 12), baseline=st.sampled_from([0, 6]), logarithmic=st.booleans())
def test_the_sensors_unit_does_not_matter(response, unit, baseline, logarithmic):
    plain, converted = (scaled((1 + response) * factor, baseline, logarithmic) for factor in (1, 10**unit))
    np.testing.assert_allclose(converted, plain, atol=1e-3)


@pytest.mark.parametrize("wild", [0, -1e20, 1e20])
@pytest.mark.parametrize("baseline", [0, 6])
def test_a_dead_channel_is_ignored_and_a_wild_value_stays_finite(response, wild, baseline):
    raw = 100 * (1 + response)
    raw[:, 0] = 7
    result = scaled(np.full_like(raw, wild), baseline, True, fitted_on=raw)
    assert np.isfinite(result).all()
    assert not result[:, 0].any()
