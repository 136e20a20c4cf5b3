"""Bayesian search for a model's settings."""

from cirl.study.tuning.estimator import Tuned
from cirl.study.tuning.tuning import Tuning, tune

__all__ = ["Tuned", "Tuning", "tune"]
