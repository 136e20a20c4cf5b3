"""Humidity-proof models for electronic noses."""

import lazy_loader

# Loaded on first use, so that `cirl --help` imports no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "deploy.export.c.arduino": ["export_arduino"],
        "deploy.export.c.files": ["export_c"],
        "deploy.export.onnx.file": ["export_onnx"],
        "errors": ["CirlError"],
        "jobs": ["on_cluster"],
        "model": ["CIRLClassifier", "CIRLRegressor", "load"],
        "model.remover": ["ConfounderRemover"],
        "paper": ["reproduce"],
        "recordings": ["read"],
        "report": ["write_report"],
        "report.paper": ["write_paper_report"],
        "study": ["evaluate", "score"],
        "tuning": ["Tuned", "tune"],
    },
)
