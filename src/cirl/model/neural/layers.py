"""Layers on (batch, steps, channels). Each is one two-dimensional matrix product, which is what a CPU runs fastest."""

from collections.abc import Callable

from cirl.model.core.arrays import Array, Weights

Product = Callable[[Array, Array], Array]


def plain_product(x: Array, kernel: Array) -> Array:
    """`x`, cut into rows of the kernel's height, times the kernel."""
    return x.__array_namespace__().reshape(x, (-1, kernel.shape[0])) @ kernel


def dense(weights: Weights, name: str, x: Array) -> Array:
    return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


def leaky_relu(x: Array) -> Array:
    return x.__array_namespace__().where(x > 0, x, 0.2 * x)


def convolve(kernel: Array, x: Array, product: Product = plain_product) -> Array:
    """Kernel 3, stride 2: (batch, even steps, in) to rows of (batch * steps / 2, out)."""
    xp = x.__array_namespace__()
    _, steps, channels = x.shape
    out, pairs = kernel.shape[1], xp.reshape(x, (-1, steps // 2, 2, channels))
    even, odd = pairs[:, :, 0], pairs[:, :, 1]
    # The two forms are equal. Each shifts the narrower of input and output, as copying the wider is slow.
    if channels < out:
        return product(xp.concat([even, odd, _advanced(even)], axis=2), kernel)
    last_tap = xp.reshape(product(even, kernel[2 * channels :]), (-1, steps // 2, out))
    first_taps = product(even, kernel[:channels]) + product(odd, kernel[channels : 2 * channels])
    return first_taps + xp.reshape(_advanced(last_tap), (-1, out))


def convolve_transposed(kernel: Array, x: Array, product: Product = plain_product) -> Array:
    """The mirror of `convolve`: (batch, steps / 2, in) to rows of (batch * steps, out)."""
    xp = x.__array_namespace__()
    _, half, channels = x.shape
    out = kernel.shape[1] // 3
    if channels > out:
        taps = xp.reshape(product(x, kernel), (-1, half, 3 * out))
        even, odd = taps[:, :, :out] + _delayed(taps[:, :, 2 * out :]), taps[:, :, out : 2 * out]
    else:
        both = xp.concat([x, _delayed(x)], axis=2)
        even = product(both, xp.concat([kernel[:, :out], kernel[:, 2 * out :]], axis=0))
        odd = product(x, kernel[:, out : 2 * out])
    return xp.reshape(xp.concat([even, odd], axis=even.ndim - 1), (-1, out))


def _advanced(x: Array) -> Array:
    xp = x.__array_namespace__()
    return xp.concat([x[:, 1:], xp.zeros_like(x[:, :1])], axis=1)


def _delayed(x: Array) -> Array:
    xp = x.__array_namespace__()
    return xp.concat([xp.zeros_like(x[:, :1]), x[:, :-1]], axis=1)


def batch_norm(weights: Weights, name: str, rows: Array, present: Array, seen: Weights | None) -> Array:
    """Normalise by the running statistics or, in training, by the batch's, which are noted in `seen`.

    `present` is 0 for the rows that are padding, and these count for nothing.
    """
    xp = rows.__array_namespace__()
    if seen is None:
        mean, variance = weights[f"{name}.mean"], weights[f"{name}.variance"]
    else:
        share = present / xp.maximum(xp.sum(present), 1.0)
        mean = share @ rows
        variance = xp.maximum(share @ (rows * rows) - mean * mean, 0.0)
        seen |= {f"{name}.mean": mean, f"{name}.variance": variance}
    gain = weights[f"{name}.gain"] / xp.sqrt(variance + 1e-3)
    return rows * gain + (weights[f"{name}.shift"] - mean * gain)
