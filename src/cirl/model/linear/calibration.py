"""Scaling logits so that stated confidence matches held-out accuracy."""

from dataclasses import dataclass

import numpy as np

from cirl.model.core.arrays import softmax

_SCALES, _HALVINGS = (0.02, 500.0), 10
_UNSEEN = -1e6


@dataclass(frozen=True)
class Truth:
    """The classes of recordings that were answered by discriminants which had not seen them."""

    classes: np.ndarray
    weights: np.ndarray
    known: np.ndarray
    """(recordings, classes): whether those discriminants had seen each class."""

    def logits(self, outputs: np.ndarray) -> np.ndarray:
        return np.where(self.known, outputs, _UNSEEN)

    def least_loss(self, outputs: np.ndarray) -> tuple[float, float]:
        """The least cross-entropy, with classes weighed equally, and the factor on `outputs` that gives it.

        `outputs` is (recordings, classes), or several copies of that.
        """
        weights = self.weights / np.bincount(self.classes, self.weights)[self.classes]
        weights /= weights.sum()
        copies = outputs.reshape(-1, *self.known.shape)
        right = copies[:, np.arange(len(weights)), self.classes].mean(axis=0) @ weights
        # Classes first: sums over a short last axis are slow.
        copies = np.ascontiguousarray(copies.transpose(2, 0, 1), np.float32)
        barred = self.logits(np.zeros(1, np.float32)).T[:, None]
        # Confidence costs log(1 + scale) once, which keeps the scale finite when every answer is right.
        low, high = _SCALES
        for _ in range(_HALVINGS):
            scale = (low * high) ** 0.5
            expected = (softmax(scale * copies + barred, axis=0) * copies).sum(axis=0).mean(axis=0) @ weights
            too_sure = expected - right + 1 / (len(weights) * (1 + scale)) > 0
            low, high = (low, scale) if too_sure else (scale, high)
        logits = scale * copies + barred
        top = logits.max(axis=0)
        entropy = (top + np.log(np.exp(logits - top).sum(axis=0))).mean(axis=0) @ weights - scale * right
        return max(float(entropy), 0) + np.log1p(scale) / len(weights), scale
