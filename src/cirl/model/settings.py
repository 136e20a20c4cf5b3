"""A model's settings, checked, with each preset's values filled in."""

import warnings
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from cirl.errors import CirlError, CirlWarning

FeatureSet = Literal["all", "magnitudes", "dynamics", "ratios", "windows", "level", "levels", "shape", "shapes"]
_RETIRED_VIEWS = (
    "roughness",
    "windows and roughness",
    "extremes and roughness",
    "extreme steps",
    "roughness steps",
    "slope steps",
)
_ONLY_FOR = {
    "default": ("conditional", "shrinkage", "sharpness", "views"),
    "paper": ("reconstruction_weight", "task_weight", "balance_weights", "learning_rate", "max_epochs", "patience"),
}
_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Settings(BaseModel):
    """The estimators' parameters that do not depend on the data. `CIRLClassifier` describes each."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    preset: Literal["default", "paper"] = "default"
    invariant: bool = True
    conditional: bool = True
    adversary_weight: _Weight | None = None
    shrinkage: _Positive = 1.0
    sharpness: _Weight = 1.5
    views: Annotated[tuple[FeatureSet, ...], Field(min_length=1)] | None = None
    reconstruction_weight: _Weight = 1.0
    task_weight: _Positive = 1.5
    balance_weights: bool = False
    learning_rate: _Positive | None = None
    max_epochs: PositiveInt = 300
    patience: PositiveInt | None = 40

    @classmethod
    def checked(cls, values: dict[str, Any]) -> Self:
        try:
            return cls(**without_retired(values))
        except ValidationError as error:
            first = error.errors()[0]
            raise CirlError(f"Model setting {first['loc'][0]} = {first['input']!r}: {first['msg']}.") from None

    def warn_of_unused(self) -> None:
        """Name the settings that were changed, but belong to the other preset."""
        other = "paper" if self.preset == "default" else "default"
        if unused := [name for name in _ONLY_FOR[other] if name in self.model_dump(exclude_defaults=True)]:
            message = f"The {self.preset} preset makes no use of {', '.join(unused)}. Only preset={other!r} does."
            warnings.warn(message, CirlWarning, stacklevel=4)

    @property
    def feature_sets(self) -> tuple[str, ...]:
        return tuple(name for name in get_args(FeatureSet) if name in (self.views or (name,)))

    @property
    def adversary_strength(self) -> float:
        if not self.invariant:
            return 0.0
        return (0.3 if self.preset == "paper" else 10.0) if self.adversary_weight is None else self.adversary_weight

    @property
    def loss_weights(self) -> tuple[float, float, float]:
        """Of the reconstruction, the task and the adversary."""
        if not self.invariant:
            return 0.0, 1.0, 0.0
        return self.reconstruction_weight, self.task_weight, self.adversary_strength

    @property
    def rate(self) -> float:
        return self.learning_rate or (3e-4 if self.invariant else 1e-3)


def without_retired(values: dict[str, Any]) -> dict[str, Any]:
    """Settings that an earlier release stored, less those that have lost their meaning, which a warning names."""
    values, retired = dict(values), []
    if epochs := values.pop("refine_epochs", 0):
        retired.append(f"refine_epochs = {epochs}")
    views = values.get("views")
    if isinstance(views, list | tuple) and (gone := [view for view in views if view in _RETIRED_VIEWS]):
        # What is left of the list is only the narrow sets, which is not the model that was asked for.
        retired.append(f"views, as {', '.join(map(repr, gone))} no longer exist(s)")
        values["views"] = None
    if retired:
        message = f"These model settings have lost their meaning, and are passed over: {'; '.join(retired)}."
        warnings.warn(message, CirlWarning, stacklevel=3)
    return values
