"""A saved model as an estimator."""

import os
from typing import Any

from cirl.model.classifier import CIRLClassifier
from cirl.model.inference.predictor import Predictor
from cirl.model.profiles import as_one
from cirl.model.regressor import CIRLRegressor
from cirl.model.settings import without_retired
from cirl.model.storage import file


def load(path: str | os.PathLike[str]) -> CIRLClassifier | CIRLRegressor:
    """Open a model that `save` or `cirl train` wrote, with this release or any earlier one.

    Parameters
    ----------
    path : str or path-like
        The model file. Opening it runs no code.

    Returns
    -------
    CIRLClassifier or CIRLRegressor
        Fitted, and with the parameters that it was fitted with. For a board with several heater profiles, it is a
        `cirl.model.profiles.ProfileModels` that holds one of these for each.

    Raises
    ------
    CirlError
        If the file is cut off, altered, foreign or from a newer release.
    """
    models, parameters, provenance = file.read(path)
    if parameters["views"]:
        parameters["views"] = tuple(parameters["views"])
    return as_one({name: _estimator(each, parameters) for name, each in models.items()}, provenance)


def _estimator(fitted: Predictor, parameters: dict[str, Any]) -> CIRLClassifier | CIRLRegressor:
    model = (CIRLClassifier if hasattr(fitted, "classes_") else CIRLRegressor)(**without_retired(parameters))
    for name, value in vars(fitted).items():
        setattr(model, name, value)
    return model
