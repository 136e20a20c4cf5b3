"""Humidity-proof models for electronic noses."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that `cirl --help` imports no numerical library.
_HOMES = {
    "CIRLClassifier": "cirl.model",
    "CIRLRegressor": "cirl.model",
    "CirlError": "cirl.errors",
    "load": "cirl.model",
    "read": "cirl.recordings",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cirl' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
