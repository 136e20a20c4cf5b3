"""What a check returns, and what it works from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from cirl.errors import CirlError
from cirl.study.design import Design
from cirl.study.fitting import Outcome, Predictions, Task

ALPHA = 0.01
FEWEST = 12
"""Recordings, below which finding nothing would mean nothing."""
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
    """A finding needs an effect that is both large and beyond chance. One that may well be so is no pass either."""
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

    design: Design
    tasks: list[Task]
    outcomes: list[Outcome | CirlError]

    def has(self, model: str, trial: str = "held-out") -> bool:
        return any((task.model, task.trial) == (model, trial) for task in self.tasks)

    def of(self, model: str, trial: str = "held-out") -> Predictions:
        found = []
        for task, outcome in zip(self.tasks, self.outcomes, strict=True):
            if (task.model, task.trial) == (model, trial):
                if isinstance(outcome, CirlError):
                    raise NotRun(f"The model could not be fitted for this check. {outcome}")
                found.append(outcome)
        return Predictions.of(found)

    def need_enough(self) -> None:
        if len(self.design.y) < FEWEST:
            raise NotRun(f"It needs {FEWEST} recordings or more.")

    def need_confounder(self) -> None:
        if not self.design.confounders:
            raise NotRun("No confounder was recorded. Name one, such as humidity, with --confounder.")
        self.need_enough()

    @cached_property
    def tie(self) -> tuple[float, str]:
        """The most that the label explains of any confounder's variance, and of which."""
        measures = (measure for confounder in self.design.confounders for measure in confounder.measures.items())
        return max((self.design.explained_by_label(values), name) for name, values in measures)

    def if_separable(self, result: Result) -> Result:
        """Where the label all but fixes a confounder, a check within labels has little to go on, and cannot pass."""
        share, name = self.tie
        if result.status != "passed" or share < _INSEPARABLE:
            return result
        reason = f"The label explains {share:.0%} of the variance in {name}, so the two cannot be separated."
        return Result("not run", reason, figures=result.figures)
