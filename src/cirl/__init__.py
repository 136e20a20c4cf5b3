"""Humidity-proof models for electronic noses."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that `cirl --help` imports no numerical library.
_HOMES = {
    "CIRLClassifier": "cirl.model",
    "CIRLRegressor": "cirl.model",
    "CirlError": "cirl.errors",
    "ConfounderRemover": "cirl.model.remover",
    "evaluate": "cirl.study",
    "export_arduino": "cirl.deploy.export.c.arduino",
    "export_c": "cirl.deploy.export.c.files",
    "export_onnx": "cirl.deploy.export.onnx.file",
    "load": "cirl.model",
    "on_cluster": "cirl.jobs",
    "read": "cirl.recordings",
    "reproduce": "cirl.paper",
    "score": "cirl.study",
    "tune": "cirl.tuning",
    "Tuned": "cirl.tuning",
    "write_paper_report": "cirl.report.paper",
    "write_report": "cirl.report",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cirl' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
