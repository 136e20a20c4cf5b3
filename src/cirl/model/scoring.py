"""Held-out losses of many candidates at once, each at its own best scale."""

from dataclasses import dataclass

import numpy as np

from cirl.model.arrays import softmax

_NEWTON_STEPS = 7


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
        # Half a recording's worth of doubt keeps the scale finite when every answer is right.
        doubt = 0.5 / (len(weight) + 1)
        truth = (1 - doubt) * self.target + doubt * self.known / self.known.sum(axis=1, keepdims=True)
        outputs = np.ascontiguousarray(outputs.transpose(1, 2, 0), np.float32)
        barred = np.where(self.known, 0, -1e4).T[:, None].astype(np.float32)
        wanted = np.einsum("kmn,nk->mn", outputs, truth) @ weight
        scale = np.full(outputs.shape[1], 2, np.float32)
        for _ in range(_NEWTON_STEPS):
            weighted = softmax(scale[:, None] * outputs + barred, axis=0) * outputs
            mean = weighted.sum(axis=0)
            curvature = ((weighted * outputs).sum(axis=0) - mean**2) @ weight
            step = (mean @ weight - wanted) / np.maximum(curvature, 1e-6)
            scale = np.clip(scale - step, scale / 2, scale * 2).astype(np.float32)
        logits = scale[:, None] * outputs + barred
        top = logits.max(axis=0)
        return (top + np.log(np.exp(logits - top).sum(axis=0))) @ weight - scale * wanted + 1e-6, scale

    def score(self, outputs: np.ndarray) -> float:
        """Macro F1 of logits or, for a standardised quantity, 1 less the squared error."""
        if self.target.shape[1] == 1:
            return float(1 - np.mean((outputs - self.target) ** 2))
        said = np.eye(outputs.shape[1])[np.where(self.known, outputs, -np.inf).argmax(axis=1)]
        f1 = 2 * (said * self.target).sum(axis=0) / np.maximum((said + self.target).sum(axis=0), 1)
        return float(f1[self.target.any(axis=0)].mean())
