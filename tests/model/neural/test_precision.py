import jax
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cirl.model.neural.layers import plain_product
from cirl.model.neural.precision import bfloat16_product


@settings(max_examples=6)
@given(st.sampled_from([(3, 8), (8, 3)]), st.integers(0, 2**32 - 1))
def test_products_and_gradients_are_exact_where_bfloat16_holds_the_factors(sizes, seed):
    """Whole numbers below 256 fit bfloat16. Their sums do not, so equality shows that sums are float32."""
    rng, (inputs, outputs) = np.random.default_rng(seed), sizes
    x, kernel, gradient = (
        rng.integers(-255, 256, shape).astype("f") for shape in ((2, 5, inputs), sizes, (10, outputs))
    )
    results = []
    for product in (plain_product, bfloat16_product):
        value, pull_back = jax.vjp(product, x, kernel)
        results.append([value, *pull_back(gradient)])
    for plain, fast in zip(*results, strict=True):
        np.testing.assert_array_equal(fast, plain, strict=True)
