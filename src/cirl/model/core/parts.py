"""Fitted parts: immutable objects that hold arrays and do one step of the forward pass."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from cirl.model.core.arrays import Array


@dataclass(frozen=True, eq=False, repr=False)
class Part:
    """A model file stores a part under the names of its class and fields, so renaming either needs a migration.

    A field holds an array, a part, a tuple or dict of these, or a value that JSON can hold. A field that is added
    later needs a default, with which older files give the numbers that they gave.
    """

    kinds: ClassVar[dict[str, type["Part"]]] = {}

    def __init_subclass__(cls) -> None:
        Part.kinds[cls.__name__] = cls

    def values(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def astype(self, precision: type) -> Self:
        """A copy with every floating-point array in this precision."""
        return _mapped(self, lambda array: array.astype(precision) if array.dtype.kind == "f" else array)


def _mapped(value: Any, change: Callable[[np.ndarray], np.ndarray]) -> Any:
    match value:
        case np.ndarray():
            return change(value)
        case Part():
            return replace(value, **_mapped(value.values(), change))
        case dict():
            return {name: _mapped(each, change) for name, each in value.items()}
        case tuple():
            return tuple(_mapped(each, change) for each in value)
    return value


@dataclass(frozen=True, eq=False)
class Dense(Part):
    """A linear layer."""

    weight: np.ndarray
    """(inputs, outputs)"""
    bias: np.ndarray

    def __call__(self, inputs: Array) -> Array:
        return inputs @ self.weight + self.bias

    def then(self, other: "Dense") -> "Dense":
        """The one layer that does what this and `other` do in turn."""
        return Dense(self.weight @ other.weight, other(self.bias))


class Encoding(NamedTuple):
    """What an encoder makes of a batch."""

    task: Array
    """`z_task`, from which alone the head answers."""
    confounder: Array
    """`z_confounder`"""
    features: Array | None = None
    """(batch, features): what the linear family's last layer reads."""
    bins: Array | None = None
    """(batch, channels, bins): the linear family's responses, with none missing."""
    errors: Array | None = None
    """(batch, rebuilt values): a decoder's squared errors, if they were asked for and there is a decoder."""
