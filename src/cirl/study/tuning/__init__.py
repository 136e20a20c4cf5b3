"""Bayesian search for a model's settings."""

from cirl.study.tuning.estimator import Tuned
from cirl.study.tuning.search import TRIALS
from cirl.study.tuning.tuning import Tuning, tune

__all__ = ["TRIALS", "Tuned", "Tuning", "tune"]
