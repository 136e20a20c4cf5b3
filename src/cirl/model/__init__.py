"""Arrays to a fitted estimator."""

from cirl.model.classifier import CIRLClassifier
from cirl.model.estimator import CIRLEstimator
from cirl.model.file import load
from cirl.model.regressor import CIRLRegressor

__all__ = ["CIRLClassifier", "CIRLEstimator", "CIRLRegressor", "load"]
