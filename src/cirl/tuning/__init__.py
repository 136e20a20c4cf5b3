"""Bayesian search for a model's settings."""

from cirl.tuning.estimator import Tuned
from cirl.tuning.search import TRIALS
from cirl.tuning.tuning import Tuning, tune

__all__ = ["TRIALS", "Tuned", "Tuning", "tune"]
