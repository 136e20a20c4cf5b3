"""What goes wrong on the user's side."""

from importlib import import_module
from types import ModuleType


class CirlError(ValueError):
    """A mistake that the user can mend. The message gives the file, the place, the cause and the mend."""


class CirlWarning(UserWarning):
    """The work went on, but its result needs the user's attention."""


class OutlierWarning(CirlWarning):
    """Training left out these recordings."""

    def __init__(self, recordings: list[str]) -> None:
        super().__init__(recordings)

    def __str__(self) -> str:
        return (
            f"Left out of training, for lying far from every other recording of its label: {', '.join(self.args[0])}. "
            "Look for a logger that failed or a mistaken dose."
        )


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise CirlError(
            f"This needs {module}, which is not installed. In cirl's folder, run: pip install '.[{extra}]'"
        ) from error


def require_jax(purpose: str) -> None:
    """JAX is installed with cirl wherever it exists, so its absence usually means another platform."""
    try:
        import_module("jax")
    except ImportError as error:
        raise CirlError(
            f"{purpose} needs JAX, which cannot be imported here ({error}). It exists for 64-bit Linux, Macs with "
            "Apple silicon and x86-64 Windows, where `pip install jax optax` adds it. Run this step on such a "
            "machine: model files work on any."
        ) from error
