"""What is needed to repeat a study, in a form that strict JSON can hold."""

import hashlib
import json
import math
import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np

from cirl.recordings.recordings import Recordings


def fingerprint(recordings: Recordings) -> str:
    """SHA-256 of the values, labels, groups and confounders. Moving the files does not change it."""
    digest = hashlib.sha256()
    facts = recordings.about.filter(["label", "group"]).to_dict("list")
    digest.update(json.dumps(as_json([recordings.channels, recordings.baseline, facts])).encode())
    for cell in [*recordings.X, *recordings.confounders.to_numpy(object).ravel()]:
        values = np.asarray(cell)
        digest.update(f"{values.shape}".encode())
        digest.update(values.astype("<f8").tobytes() if values.dtype.kind in "biuf" else ascii(str(cell)).encode())
    return digest.hexdigest()


def versions() -> dict[str, str]:
    names = ("cirl", "jax", "numpy", "pandas", "scikit-learn", "scipy")
    found = {"python": platform.python_version()}
    for name in names:
        with suppress(PackageNotFoundError):  # some platforms have no JAX
            found[name] = version(name)
    return found


def as_json(value: Any) -> Any:
    """Plain lists, dictionaries, numbers and text. NaN and infinity become None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
