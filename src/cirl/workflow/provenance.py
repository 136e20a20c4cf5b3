"""Fingerprints of a model's training recordings, by which a later test can tell that they are not new.

A fingerprint is twelve random sums of a recording's values. A copy that was rounded or cut short keeps nearly the same
sums, and the recording cannot be rebuilt from them unless it has as few values.
"""

import base64
import hashlib
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from cirl.recordings import Recordings

_SUMS = 12
_STEPS = 32
_FEWEST_VALUES = 8
"""With fewer values, two recordings can be close by chance, so only equal ones count."""


def provenance(recordings: Recordings, earlier: dict[str, Any] | None = None) -> dict[str, Any]:
    """What `model.provenance_` holds, as plain JSON. With an `earlier` one, these recordings are added to it."""
    shortest = np.quantile([x.shape[1] for x in recordings.X], 0.05, method="lower")
    steps = earlier["steps"] if earlier else max(1, int(0.75 * shortest))
    originals = recordings.take(~recordings.about["duplicate"].duplicated().to_numpy())
    prints = np.vstack([_stored(earlier or {}), _fingerprints(originals.X, steps)])
    groups = {*(earlier or {}).get("groups", ()), *_group_hashes(recordings)} - {""}
    counts = recordings.about["label"].astype(str).value_counts().sort_index(ascending=False)
    rarer = earlier.get("rarer") if earlier else counts.idxmin() if len(counts) == 2 else None
    return {
        "steps": steps,
        "rarer": rarer,
        "recordings": base64.b64encode(prints.tobytes()).decode(),
        "groups": sorted(groups),
    }


def seen_in_training(known: dict[str, Any], recordings: Recordings) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the recordings that are copies of training ones, and of those whose group was in training."""
    stored, new = np.unique(_stored(known), axis=0), _fingerprints(recordings.X, known["steps"])
    search = NearestNeighbors(n_neighbors=1, algorithm="kd_tree").fit(stored)
    distance, match = (found[:, 0] for found in search.kneighbors(new))
    limit = 2e-7 * np.linalg.norm(new.astype(float), axis=1)
    if len(stored) > 2 and len(recordings.channels) * known["steps"] >= _FEWEST_VALUES:
        # A copy is far closer to its original than that is to any other, by a margin that no training pair shows.
        gaps = search.kneighbors(n_neighbors=2)[0]
        margin = min(0.2, 0.4 * np.min(gaps[:, 0] / gaps[:, 1]))
        limit = np.maximum(limit, margin * gaps[match, 0])
    return distance <= limit, np.isin(_group_hashes(recordings), known["groups"])


def _fingerprints(X: list[np.ndarray], steps: int) -> np.ndarray:
    at = np.unique(np.linspace(0, steps - 1, _STEPS).astype(int))
    values = np.array([x[:, np.minimum(at, x.shape[1] - 1)].ravel() for x in X], float)
    weights = np.random.RandomState(0).standard_normal((values.shape[1], _SUMS))  # this generator never changes
    return (np.where(np.abs(values) < 1e20, values, 0) @ weights).astype("<f4")


def _stored(known: dict[str, Any]) -> np.ndarray:
    return np.frombuffer(base64.b64decode(known.get("recordings", "")), "<f4").reshape(-1, _SUMS)


def _group_hashes(recordings: Recordings) -> list[str]:
    """Only for groups that a column names. Hashed, so that a model file does not list people."""
    if not recordings.reading.get("group") or recordings.groups is None:
        return [""] * len(recordings)
    names = (
        name.strip().casefold().encode(errors="replace") if isinstance(name, str) else b"" for name in recordings.groups
    )
    return [hashlib.sha256(name).hexdigest()[:12] if name else "" for name in names]
