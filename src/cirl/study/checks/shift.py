"""Whether the score survives a change in humidity."""

import numpy as np
import pandas as pd

from cirl.study.checks.check import FEWEST, Evidence, NotRun, Result, decide, is_finding
from cirl.study.design import Design
from cirl.study.splits import Split

_LARGE = 0.1
_TIED = 0.3
_WORDS = {
    "wetter": "Trained on the recordings with lower {name}, the model scores {before:z.2f} on new ones like them "
    "and {after:z.2f} on those with higher {name}.",
    "reversed": "Trained where {name} goes with the label, the model scores {before:z.2f} on new recordings that "
    "follow that tie and {after:z.2f} on those that reverse it.",
}


def trial_of(design: Design, shift: str) -> str:
    """Data with a tie of their own test the model as it is. A stronger tie would test one that nobody trains."""
    tied = design.humidity and design.explained_by_label(design.humidity.level[:, None]) >= _TIED
    return "held-out" if shift == "reversed" and tied else shift


def sides(design: Design) -> dict[str, np.ndarray]:
    """For each shift, 1 for the recordings on its near side, -1 for those on its far side, and 0 for the rest.

    Each label is halved at its own median humidity, so that both sides hold the same labels.
    """
    if design.humidity is None:
        return {}
    level = pd.Series(design.humidity.level)
    by_label = level.groupby(design.strata)
    height = ((by_label.rank() - 0.5) / by_label.transform("count")).fillna(0.5).to_numpy()
    side = np.sign(height - 0.5).astype(int)
    if min(np.sum(side > 0), np.sum(side < 0)) < FEWEST:
        return {}

    # The near side is the wetter half of the wetter labels, and the drier half of the drier ones.
    typical = by_label.mean()
    if design.regression:  # a tie to a quantity runs one way through its range
        typical = typical.index.to_series() * np.sign(level.cov(pd.Series(design.y)) or 1)
    wet = np.where(typical.rank(method="first") > typical.count() / 2, 1, -1)[design.strata]
    aligned = side * wet
    # Under a strong tie, a wet label's drier half is still wet. Only the recordings that cross over reverse it.
    crossing = ((level - level.median()) * wet < 0).groupby(design.strata).transform("mean")
    share = np.maximum(crossing, np.maximum(2 * FEWEST / level.count(), 1 / by_label.transform("size")))
    contrary = np.where(wet > 0, height, 1 - height) <= np.maximum(share, 0.1)
    return {"wetter": -side, "reversed": np.where((aligned < 0) & ~contrary, 0, aligned)}


def shifted_splits(design: Design, splits: list[Split]) -> dict[str, list[Split]]:
    """The same splits, trained on one side of each shift and tested on both."""
    found = {}
    for shift, side in sides(design).items():
        parts = [split._replace(train=split.train[side[split.train] > 0]) for split in splits]
        if trial_of(design, shift) == shift and all(len(part.train) >= FEWEST // 3 for part in parts):
            found[shift] = parts
    return found


def fails_under_shift(evidence: Evidence) -> Result:
    evidence.need_confounder()
    design = evidence.design
    if design.humidity is None:
        raise NotRun("It needs a confounder that is a quantity and varies, such as humidity.")
    shifts = {
        shift: {model: _fall(evidence, model, shift, side) for model in ("model", "plain") if evidence.has(model)}
        for shift, side in sides(design).items()
        if evidence.has("model", trial_of(design, shift))
    }
    if not shifts:
        raise NotRun(f"Too few recordings of one label differ in {design.humidity.name} to make a shift.")

    falls = {shift: models["model"] for shift, models in shifts.items()}
    if not all(np.isfinite(fall["fall"]) for fall in falls.values()):
        raise NotRun(f"The held-out recordings do not cover both lower and higher {design.humidity.name}.")
    worst = max(falls, key=lambda at: (is_finding(falls[at]["fall"], _LARGE, falls[at]["p"]), falls[at]["fall"]))
    result = decide(
        falls[worst]["fall"],
        _LARGE,
        falls[worst]["p"],
        _WORDS[worst].format(name=design.humidity.name, **falls[worst]),
        f"Use the model only within the range of {design.humidity.name} that it was trained on, and record each "
        "label over the whole range that it will meet.",
        {"confounder": design.humidity.name, "shifts": shifts},
    )
    if result.status == "passed" and all(fall["before"] < fall["chance"] + _LARGE for fall in falls.values()):
        reason = "The score is near chance even before the shift, so it has nowhere to fall."
        return Result("not run", reason, figures=result.figures)
    return evidence.if_separable(result)


def _fall(evidence: Evidence, model: str, shift: str, side: np.ndarray) -> dict[str, float]:
    """One model's score on held-out recordings from the near side and the far side."""
    design = evidence.design
    rows, predicted, *_ = evidence.of(model, trial_of(design, shift))

    def score(kept: np.ndarray) -> float:
        return design.part_score(rows[kept], predicted[kept])

    near, far = side[rows] > 0, side[rows] < 0
    p = design.p_above_zero(lambda kept: score(kept & near) - score(kept & far), rows, of_these=True)
    before, after, chance = score(near), score(far), design.chance(rows[near], predicted[near])
    return {"before": before, "after": after, "chance": chance, "fall": before - after, "p": p}
