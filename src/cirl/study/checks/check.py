"""What a check returns, and what it works from."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property, wraps
from typing import Any, Literal, get_args

from cirl.errors import CirlError
from cirl.study.dataset.dataset import MIN_RECORDINGS, Dataset
from cirl.study.fits.running import FitResult, PlannedFit, Predictions

ALPHA = 0.01
INSEPARABLE = 0.9


Level = Literal["sound", "caution", "unsound"]


@dataclass(frozen=True)
class Result:
    status: Literal["raised", "passed", "not run"]
    message: str
    allows: Level = "sound"
    """The best verdict that the study can have with this result."""
    next_step: str | None = None
    figures: dict[str, Any] = field(default_factory=dict)


class NotRun(Exception):
    """Raised inside a check, with the reason."""

    allows: Level = "caution"


class NotNeeded(NotRun):
    """The check has nothing to examine, and that leaves no doubt about the score."""

    allows = "sound"


def is_finding(effect: float, large: float, p: float) -> bool:
    return bool(effect >= large and p <= ALPHA)


def decide(
    effect: float, large: float, p: float, measured: str, next_step: str, figures: dict, allows: Level = "caution"
) -> Result:
    """A finding needs an effect that is both large and beyond chance. One that may well be so is undecided."""
    figures = figures | {"p": p}
    if is_finding(effect, large, p):
        return Result("raised", measured, allows, next_step, figures)
    if allows == "sound" or effect < large * (1 if p <= 0.05 else 2):
        return Result("passed", measured, figures=figures)
    return undecided(measured, p, "caution", figures)


def undecided(measured: str, p: float, allows: Level, figures: dict) -> Result:
    reason = f"{measured} There are too few recordings or groups to say whether that is chance (p = {p:.2f})."
    return Result("not run", reason, allows, figures=figures)


def gravest(results: Iterable[Result]) -> Result:
    return max(
        results, key=lambda one: (get_args(Level).index(one.allows), one.status == "raised", one.status != "passed")
    )


@dataclass(frozen=True)
class Evidence:
    """Every held-out prediction of a study."""

    dataset: Dataset
    fits: list[PlannedFit]
    results: list[FitResult | CirlError]
    external: bool = False
    """Whether the model was fitted beforehand, to other recordings."""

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

    @property
    def design_fault(self) -> Level:
        """What a fault in the order of recording allows. A model that was trained elsewhere cannot have learnt it."""
        return "caution" if self.external else "unsound"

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
        if result.status != "passed" or share < INSEPARABLE:
            return result
        reason = f"The label explains {share:.0%} of the variance in {name}, so the two cannot be separated."
        return Result("not run", reason, "caution", figures=result.figures)


def check(question: str, finding: str) -> Callable[[Callable[..., Result]], Callable[..., dict]]:
    """Make a function a check, titled by its `finding` when it is raised and otherwise by its `question`."""

    def decorate(function: Callable[..., Result]) -> Callable[..., dict]:
        @wraps(function)
        def run(*arguments: Any) -> dict:
            try:
                result = function(*arguments)
            except NotRun as reason:
                result = Result("not run", str(reason), reason.allows)
            return {"title": finding if result.status == "raised" else question, **asdict(result)}

        return run

    return decorate
