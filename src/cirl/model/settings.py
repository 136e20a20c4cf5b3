"""A model's settings, checked, with each preset's values filled in."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from cirl.errors import CirlError

View = Literal[
    "level",
    "levels",
    "shape",
    "shapes",
    "windows",
    "roughness",
    "windows and roughness",
    "extremes and roughness",
    "extreme steps",
    "roughness steps",
    "slope steps",
]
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
    views: Annotated[tuple[View, ...], Field(min_length=1)] | None = None
    refine_epochs: NonNegativeInt = 0
    reconstruction_weight: _Weight = 1.0
    task_weight: _Positive = 1.5
    balance_weights: bool = False
    learning_rate: _Positive | None = None
    max_epochs: PositiveInt = 300
    patience: PositiveInt | None = 40

    @classmethod
    def checked(cls, values: dict[str, Any]) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            raise CirlError(f"Model setting {first['loc'][0]} = {first['input']!r}: {first['msg']}.") from None

    @property
    def loss_weights(self) -> tuple[float, float, float]:
        """Of the reconstruction, the task and the adversary."""
        if not self.invariant:
            return 0.0, 1.0, 0.0
        usual = 0.3 if self.preset == "paper" else 10.0
        return (
            self.reconstruction_weight,
            self.task_weight,
            usual if self.adversary_weight is None else self.adversary_weight,
        )

    @property
    def rate(self) -> float:
        return self.learning_rate or (3e-4 if self.invariant else 1e-3)
