"""What a search may change, and between which bounds."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self, get_args

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from sklearn.base import BaseEstimator, is_regressor

from cirl.errors import CirlError
from cirl.model.settings import FeatureSet, Settings

_RANGES = {
    "paper": {  # its Table 2
        "learning_rate": FloatDistribution(1e-4, 1e-2, log=True),
        "reconstruction_weight": FloatDistribution(0.5, 2.0),
        "task_weight": FloatDistribution(0.5, 2.0),
        "adversary_weight": FloatDistribution(0.1, 0.5),
    },
    "default": {
        "adversary_weight": FloatDistribution(0.5, 50, log=True),
        "shrinkage": FloatDistribution(0.03, 30, log=True),
        "sharpness": FloatDistribution(0.25, 8, log=True),
    },
}
_VIEWS = get_args(FeatureSet)
_LOSS_WEIGHTS = ("reconstruction_weight", "task_weight", "adversary_weight")


@dataclass(frozen=True)
class SearchSpace:
    """A point in it has a number for each range, and a yes or a no for each view."""

    distributions: dict[str, BaseDistribution]
    start: dict[str, Any]
    """The point at which the model stands untuned."""

    @classmethod
    def of(cls, estimator: BaseEstimator, fixed: Collection[str] = ()) -> Self:
        """Settings that are named in `fixed`, or are not at their defaults, are left as they are."""
        given = estimator.get_params()
        if not set(given) >= set(Settings.model_fields):
            raise CirlError(f"Only a CIRLClassifier or a CIRLRegressor can be tuned, not {type(estimator).__name__}.")
        settings = Settings.checked({name: given[name] for name in Settings.model_fields})
        held = {*fixed, *settings.model_dump(exclude_defaults=True), *(() if settings.invariant else _LOSS_WEIGHTS)}
        untuned = given | {"learning_rate": settings.rate, "adversary_weight": settings.adversary_strength}
        free: dict[str, BaseDistribution] = {
            name: bounds for name, bounds in _RANGES[settings.preset].items() if name not in held
        }
        start = {name: untuned[name] for name in free}
        if settings.preset == "default" and "views" not in held and not is_regressor(estimator):
            free |= dict.fromkeys(_VIEWS, CategoricalDistribution((True, False)))
            start |= dict.fromkeys(_VIEWS, True)
        if not free and settings.invariant:  # an evaluation also tunes the plain model, which has fewer settings
            raise CirlError(
                "There is nothing left to tune, since a setting that is given stays fixed. Take some of "
                f"{', '.join(_RANGES[settings.preset])} out of the [model] table."
            )
        return cls(free, start)

    @staticmethod
    def settings(point: dict[str, Any]) -> dict[str, Any]:
        """The estimator's parameters at a point. With no view chosen, all are used."""
        numbers = {name: value for name, value in point.items() if not isinstance(value, bool)}
        views = tuple(name for name in point if name not in numbers)
        return numbers | ({"views": tuple(view for view in views if point[view]) or views} if views else {})

    def known(self, point: dict[str, Any]) -> dict[str, Any]:
        """A stored point, without its choice of views if an earlier release made that among other views."""
        same_views = point.keys() == self.distributions.keys()
        return {name: value for name, value in point.items() if same_views or not isinstance(value, bool)}

    def describe(self) -> dict[str, Any]:
        ranges = {
            name: [bounds.low, bounds.high]
            for name, bounds in self.distributions.items()
            if isinstance(bounds, FloatDistribution)
        }
        return ranges | ({"views": _VIEWS} if len(ranges) < len(self.distributions) else {})
