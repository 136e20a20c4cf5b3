"""A model for each heater profile of one board."""

import os
from typing import Any, Self

import numpy as np

from cirl.errors import CirlError
from cirl.model.inference.predictor import Predictor
from cirl.model.storage import file


class ProfileNeeded(CirlError, AttributeError):
    """Only one profile's model can do what was asked."""


class ProfileModels(Predictor):
    """The models of a board whose sensors run several heater profiles, in one file.

    Scans of two profiles measure different things, so each profile has a model of its own. `cirl.workflow.train` makes
    this, and `cirl.workflow.answer` gives each scan to its profile's model.

    Parameters
    ----------
    models : dict of str to CIRLClassifier or CIRLRegressor
        The fitted model of each profile.
    provenance : dict, optional
        What all the models were trained on.

    Attributes
    ----------
    models : dict
        As given. Each can be used, saved and exported alone.
    classes_ : ndarray
        The classes that any of the models knows.

    Examples
    --------
    >>> from cirl.simulation import simulate
    >>> from cirl.workflow import train
    >>> model = train(simulate("ketosis", n=24))
    >>> ProfileModels({"heater_301": model, "heater_354": model})
    <ProfileModels: heater_301, heater_354>
    """

    def __init__(self, models: dict[str, Any], provenance: dict[str, Any] | None = None) -> None:
        self.models, first = models, next(iter(models.values()))
        self.reading_, self.channels_, self.step_seconds_ = first.reading_, first.channels_, first.step_seconds_
        self.provenance_ = provenance or {}
        if hasattr(first, "classes_"):
            self.classes_ = np.unique(np.concatenate([model.classes_ for model in models.values()]))

    def __repr__(self) -> str:
        return f"<ProfileModels: {', '.join(self.models)}>"

    def __getattr__(self, name: str) -> Any:
        profiles = ", ".join(vars(self).get("models", ()))
        raise ProfileNeeded(
            f"This holds a model for each of the heater profiles {profiles}, and no '{name}' of its own. Train on one "
            "with --keep heater=NAME; in Python, use cirl.workflow.answer or one of `model.models`."
        )

    def of(self, profile: str | None) -> Any:
        """The model of one profile."""
        if profile not in self.models:
            raise CirlError(f"The file holds a model for each of {', '.join(self.models)}. Choose one with --profile.")
        return self.models[profile]

    def with_coverage(self, coverage: float | None) -> Self:
        models = {name: model.with_coverage(coverage) for name, model in self.models.items()}
        return type(self)(models, self.provenance_)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all the models to one file, which `cirl.load` opens."""
        file.write(file.Contents(self.models, next(iter(self.models.values())).get_params(), self.provenance_), path)


def as_one(models: dict[str, Any], provenance: dict[str, Any]) -> Any:
    """What a model file holds, as one object."""
    return models[""] if "" in models else ProfileModels(models, provenance)


def load_predictor(path: str | os.PathLike[str]) -> Predictor:
    """A saved model that only answers. It opens far more quickly than an estimator, which imports scikit-learn."""
    contents = file.read(path)
    return as_one(contents.models, contents.provenance)


def members(model: Any) -> list[Any]:
    """The models within this one, or else itself."""
    return list(model.models.values()) if isinstance(model, ProfileModels) else [model]
