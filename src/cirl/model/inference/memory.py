"""What a classifier keeps of its training set, so that it can adapt without it. It holds no recording."""

from dataclasses import dataclass

import numpy as np

from cirl.model.core.parts import Part


@dataclass(frozen=True, eq=False)
class ClassMemory(Part):
    codes: np.ndarray
    """(classes, width): each class's mean `z_task`."""
    shares: np.ndarray
    levels: np.ndarray
    """(classes, channels): each class's mean standardised response."""
    level_variance: np.ndarray
    """(channels,): within classes."""
    means: np.ndarray
    """(classes, features)"""
    noise: np.ndarray
    """(directions, features): the main directions in which features vary within a class, each at its spread."""
    error: float = 0.0
    """The share of its own training recordings that the model answers wrongly."""
    unlabelled_gain: float | None = None
    """What adapting without labels did to the accuracy of held-out training groups, if any could be tried."""
    one_class_spread: float = 0.0
    """The most that one class of training looked like a session of all classes."""
