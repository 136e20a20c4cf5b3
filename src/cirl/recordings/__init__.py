"""Files to `Recordings`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cirl.recordings.reading import read, read_text
    from cirl.recordings.recordings import DataProblem, Recordings

__all__ = ["DataProblem", "Recordings", "read", "read_text"]


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that a command's help can list the settings without importing pandas."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'reading' if name.startswith('read') else 'recordings'}"), name)
