"""Sparing an ordinary recording the work that only a damaged one needs."""

from collections.abc import Callable

import numpy as np

from cirl.model.core.arrays import Array


def only_if(needed: Array, full: Callable[[], Array], quick: Callable[[], Array]) -> Array:
    """`full()`. Where nothing is `needed`, `quick()` must give the same values, and may be run in its place."""
    if isinstance(needed, np.ndarray):
        return full() if needed.any() else quick()
    import jax  # already loaded, since the array is one of its own

    return jax.jit(shortcut)(needed, full(), quick())


def shortcut(needed: Array, full: Array, quick: Array) -> Array:
    """An export finds this in JAX's trace by its name."""
    return needed.__array_namespace__().where(needed.any(), full, quick)
