"""Arrays to a fitted estimator."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from cirl.model.base import CIRLEstimator as CIRLEstimator
    from cirl.model.classifier import CIRLClassifier as CIRLClassifier
    from cirl.model.loading import load as load
    from cirl.model.regressor import CIRLRegressor as CIRLRegressor

# Loaded on first use: the estimators import scikit-learn, which answering from a saved model does not need.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "base": ["CIRLEstimator"],
        "classifier": ["CIRLClassifier"],
        "loading": ["load"],
        "regressor": ["CIRLRegressor"],
    },
)
