"""What a check returns, and what it works from."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property, wraps
from typing import Any, Literal

from cirl.errors import CirlError
from cirl.study.dataset.dataset import MIN_RECORDINGS, Dataset
from cirl.study.fits.running import FitResult, PlannedFit, Predictions

ALPHA = 0.01
_INSEPARABLE = 0.9


@dataclass(frozen=True)
class Result:
    status: Literal["raised", "passed", "not run"]
    message: str
    next_step: str | None = None
    figures: dict[str, Any] = field(default_factory=dict)


class NotRun(Exception):
    """Raised inside a check, with the reason."""


def is_finding(effect: float, large: float, p: float) -> bool:
    return bool(effect >= large and p <= ALPHA)


def decide(effect: float, large: float, p: float, measured: str, next_step: str, figures: dict[str, Any]) -> Result:
    """A finding needs an effect that is both large and beyond chance. A large but doubtful effect is left undecided."""
    figures = figures | {"p": p}
    if is_finding(effect, large, p):
        return Result("raised", measured, next_step, figures)
    if effect >= large * (1 if p <= 0.05 else 2):
        reason = f"{measured} There are too few recordings or groups to say whether that is chance (p = {p:.2f})."
        return Result("not run", reason, figures=figures)
    return Result("passed", measured, figures=figures)


@dataclass(frozen=True)
class Evidence:
    """Every out-of-fold prediction of a study."""

    dataset: Dataset
    fits: list[PlannedFit]
    results: list[FitResult | CirlError]

    def has(self, model: str, purpose: str = "held-out") -> bool:
        return any((fit.model, fit.purpose) == (model, purpose) for fit in self.fits)

    def of(self, model: str, purpose: str = "held-out") -> Predictions:
        found = []
        for fit, result in zip(self.fits, self.results, strict=True):
            if (fit.model, fit.purpose) == (model, purpose):
                if isinstance(result, CirlError):
                    raise NotRun(f"The model could not be fitted for this check. {result}")
                found.append(result)
        return Predictions.of(found)

    def need_enough(self) -> None:
        if len(self.dataset.y) < MIN_RECORDINGS:
            raise NotRun(f"It needs {MIN_RECORDINGS} recordings or more.")

    def need_confounder(self) -> None:
        if not self.dataset.confounders:
            raise NotRun("No confounder was recorded. Name one, such as humidity, with --confounder.")
        self.need_enough()

    @cached_property
    def tie(self) -> tuple[float, str]:
        """The most that the label explains of any confounder's variance, and of which."""
        measures = (measure for confounder in self.dataset.confounders for measure in confounder.measures.items())
        return max((self.dataset.explained_by_label(values), name) for name, values in measures)

    def if_separable(self, result: Result) -> Result:
        """Withhold a pass where the label nearly fixes a confounder, which then barely varies within a label."""
        share, name = self.tie
        if result.status != "passed" or share < _INSEPARABLE:
            return result
        reason = f"The label explains {share:.0%} of the variance in {name}, so the two cannot be separated."
        return Result("not run", reason, figures=result.figures)


def check(question: str, finding: str) -> Callable[[Callable[[Evidence], Result]], Callable[[Evidence], dict]]:
    """Make a function a check, titled by its `finding` when it is raised and otherwise by its `question`."""

    def decorate(function: Callable[[Evidence], Result]) -> Callable[[Evidence], dict]:
        @wraps(function)
        def run(evidence: Evidence) -> dict:
            try:
                result = function(evidence)
            except NotRun as reason:
                result = Result("not run", str(reason))
            return {"title": finding if result.status == "raised" else question, **asdict(result)}

        return run

    return decorate
