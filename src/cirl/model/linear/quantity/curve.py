"""A calibration curve: a straight line that carries on beyond the training range, and a bounded bend."""

from dataclasses import dataclass

import numpy as np

from cirl.model.core.arrays import Array
from cirl.model.core.parts import Dense, Part
from cirl.model.linear.quantity.features import Inputs


@dataclass(frozen=True, eq=False)
class Lines(Part):
    """Regressions of the quantity or its logarithm, on the responses or theirs, each at a few penalties."""

    on_linear: Dense
    """The first half of the outputs are the quantity, and the rest its logarithm."""
    on_logarithmic: Dense
    offset: float
    """Added to the quantity before its logarithm was taken."""
    ceiling: float
    """Of that logarithm, so that an exponential cannot run away."""

    @property
    def straight(self) -> slice:
        """The answers that are linear in the responses."""
        return slice(len(self.on_linear.bias) // 2)

    def __call__(self, inputs: Inputs) -> Array:
        """(batch, regressions) answers."""
        xp, answers = inputs.linear.__array_namespace__(), []
        for output in (self.on_linear(inputs.linear), self.on_logarithmic(inputs.logarithmic)):
            logarithms = xp.minimum(output[:, self.straight.stop :], self.ceiling)
            answers += [output[:, self.straight], xp.exp(logarithms) - self.offset]
        return xp.concat(answers, axis=1)


@dataclass(frozen=True, eq=False)
class BendTerms(Part):
    """Gaussian bumps at some training recordings, and gains that follow the main components, as water's does."""

    scale: float
    middle: float
    landmarks: np.ndarray
    gains: np.ndarray
    """Positions in `Inputs.place`."""

    def __call__(self, place: Array, line: Array) -> Array:
        xp, scaled, centred = line.__array_namespace__(), self.scale * place, line[:, None] - self.middle
        return xp.concat([self.bumps(xp.concat([scaled, centred], axis=1)), scaled[:, self.gains] * centred], axis=1)

    def bumps(self, points: Array) -> Array:
        xp = points.__array_namespace__()
        halves = 0.5 * (xp.sum(points * points, axis=1, keepdims=True) + np.sum(self.landmarks**2, axis=1))
        return xp.exp(xp.minimum(points @ self.landmarks.T - halves, 0.0))


@dataclass(frozen=True, eq=False)
class Curve(Part):
    lines: Lines
    weights: np.ndarray
    terms: BendTerms
    bend: Dense
    bound: float
    """The furthest that training strayed from the straight lines. No answer strays further."""
    origin: float
    unit: float
    """The curve works on a quantity that is never negative and has a spread of 1. These two take it back."""

    def __call__(self, inputs: Inputs) -> Array:
        """(batch,) standardised quantities."""
        straight, bent = self.straight_and_bent(inputs)
        stray = straight.__array_namespace__().clip(bent - straight, -self.bound, self.bound)
        return self.origin + self.unit * (straight + stray)

    def straight_and_bent(self, inputs: Inputs) -> tuple[Array, Array]:
        answers, shares = self.lines(inputs), self.weights[self.lines.straight]
        line, straight = answers @ self.weights, answers[:, self.lines.straight] @ (shares / shares.sum())
        return straight, line + self.bend(self.terms(inputs.place, line))[:, 0]
