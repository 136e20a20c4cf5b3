"""Held-out losses of many candidates at once, each at its own best scale."""

from dataclasses import dataclass

import numpy as np

from cirl.model.arrays import softmax

_SCALES, _HALVINGS = (0.02, 500.0), 9


@dataclass(frozen=True)
class HeldOut:
    """The truth about recordings that were answered by readers which had not seen them."""

    target: np.ndarray
    known: np.ndarray
    """(recordings, outputs): whether that reader had seen each class."""

    @property
    def balanced(self) -> np.ndarray:
        """Row weights that sum to one and give every class the same say."""
        if self.target.shape[1] == 1:
            return np.full(len(self.target), 1 / len(self.target))
        weight = self.target @ (1 / np.maximum(self.target.sum(axis=0), 1))
        return weight / weight.sum()

    def loss(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For `outputs` (recordings, outputs, candidates): each candidate's least loss, and the scale that gives it."""
        weight = self.balanced
        if self.target.shape[1] == 1:
            said, true = outputs[:, 0], self.target
            scale = np.clip(weight @ (said * true) / (weight @ said**2 + 1e-12), 0.05, 3)
            return weight @ (scale * said - true) ** 2 + 1e-9, scale
        outputs = np.ascontiguousarray(outputs.transpose(1, 2, 0), np.float32)
        barred = np.where(self.known, 0, -1e6).T[:, None].astype(np.float32)
        wanted = np.einsum("kmn,nk->mn", outputs, self.target) @ weight
        # Confidence costs log(1 + scale) once, which keeps the scale finite when every answer is right.
        low, high = np.array(_SCALES, np.float32)[:, None].repeat(outputs.shape[1], axis=1)
        for _ in range(_HALVINGS):
            scale = np.sqrt(low * high)
            expected = (softmax(scale[:, None] * outputs + barred, axis=0) * outputs).sum(axis=0) @ weight
            too_sure = expected - wanted + 1 / (len(weight) * (1 + scale)) > 0
            low, high = np.where(too_sure, low, scale), np.where(too_sure, scale, high)
        logits = scale[:, None] * outputs + barred
        top = logits.max(axis=0)
        entropy = (top + np.log(np.exp(logits - top).sum(axis=0))) @ weight - scale * wanted
        return np.maximum(entropy, 0) + np.log1p(scale) / len(weight), scale

    def score(self, outputs: np.ndarray) -> float:
        """Macro F1 of logits or, for a standardised quantity, 1 less the squared error."""
        if self.target.shape[1] == 1:
            return float(1 - np.mean((outputs - self.target) ** 2))
        said = np.eye(outputs.shape[1])[np.where(self.known, outputs, -np.inf).argmax(axis=1)]
        f1 = 2 * (said * self.target).sum(axis=0) / np.maximum((said + self.target).sum(axis=0), 1)
        return float(f1[self.target.any(axis=0)].mean())
