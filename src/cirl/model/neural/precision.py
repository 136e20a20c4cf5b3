"""Matrix products of bfloat16 factors with float32 sums, which train faster where the processor has them."""

import jax
import jax.numpy as jnp
import numpy as np

from cirl.model.core.arrays import Array
from cirl.model.neural.layers import Product, plain_product


def fastest_product() -> Product:
    """bfloat16 on a CPU with AVX-512 BF16, the only hardware on which its speed and its scores have been measured."""
    features = np._core._multiarray_umath.__cpu_features__  # type: ignore[attr-defined]
    return bfloat16_product if jax.default_backend() == "cpu" and features.get("AVX512BF16") else plain_product


@jax.custom_vjp
def bfloat16_product(x: Array, kernel: Array) -> Array:
    """As `plain_product`, with a gradient of its own, since XLA would work out the automatic one in float32."""
    return _forward(x, kernel)[0]


def _forward(x: Array, kernel: Array) -> tuple[Array, tuple[Array, Array]]:
    x, kernel = x.astype(jnp.bfloat16), kernel.astype(jnp.bfloat16)
    return _multiply(x.reshape(-1, len(kernel)), kernel), (x, kernel)


def _backward(factors: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    (x, kernel), gradient = factors, gradient.astype(jnp.bfloat16)
    rows = x.reshape(-1, len(kernel))
    if rows.size <= gradient.size:  # transpose the smaller of the two
        of_kernel = _multiply(_transposed(rows), gradient)
    else:
        of_kernel = _copied(_multiply(_transposed(gradient), rows)).T
    return _multiply(gradient, _transposed(kernel)).reshape(x.shape), of_kernel


def _multiply(left: Array, right: Array) -> Array:
    return jnp.matmul(left, right, preferred_element_type=jnp.float32)


def _transposed(matrix: Array) -> Array:
    return _copied(matrix.T)


def _copied(matrix: Array) -> Array:
    """Laid out row by row in memory. XLA's bfloat16 routine takes no other layout."""
    return jax.lax.optimization_barrier(matrix.ravel()).reshape(matrix.shape)


bfloat16_product.defvjp(_forward, _backward)
