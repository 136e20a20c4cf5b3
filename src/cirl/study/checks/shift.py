"""Whether the score survives a change in humidity."""

from dataclasses import replace

import numpy as np

from cirl.study.checks.check import Evidence, NotRun, Result, check, decide, gravest, undecided
from cirl.study.fits.shifts import purpose_of, sides

_LARGE = 0.1
_WORDS = {
    "wetter": "Trained on the recordings with lower {name}, the model scores {before:z.2f} on new ones like them "
    "and {after:z.2f} on those with higher {name}.",
    "reversed": "Trained where {name} goes with the label, the model scores {before:z.2f} on new recordings that "
    "follow that tie and {after:z.2f} on those that reverse it.",
}


@check("Does the score fall under a shift?", "The score falls when the confounder shifts")
def fails_under_shift(evidence: Evidence) -> Result:
    evidence.need_confounder()
    dataset = evidence.dataset
    if dataset.humidity is None:
        raise NotRun("It needs a confounder that is a quantity and varies, such as humidity.")
    shifts = {
        shift: {model: _fall(evidence, model, shift, side) for model in ("model", "plain") if evidence.has(model)}
        for shift, side in sides(dataset).items()
        if evidence.has("model", purpose_of(dataset, shift))
    }
    if not shifts:
        raise NotRun(f"Too few recordings of one label differ in {dataset.humidity.name} to make a shift.")

    falls = {shift: models["model"] for shift, models in shifts.items()}
    if not all(np.isfinite(fall["fall"]) for fall in falls.values()):
        raise NotRun(f"The held-out recordings do not cover both lower and higher {dataset.humidity.name}.")
    results = [_judged(evidence, shift, shifts) for shift in sorted(falls, key=lambda at: -falls[at]["fall"])]
    result = gravest(results)
    if result.status != "raised" and (made := next((one for one in results if one.status == "raised"), None)):
        return replace(made, message=f"{result.message} {made.message}", allows=result.allows)
    if result.status != "passed":
        return result
    if all(fall["before"] < fall["chance"] + _LARGE for fall in falls.values()):
        reason = "The score is near chance even before the shift, so it has nowhere to fall."
        return Result("not run", reason, "caution", figures=result.figures)
    return result


def _judged(evidence: Evidence, shift: str, shifts: dict[str, dict]) -> Result:
    assert evidence.dataset.humidity
    name, fall = evidence.dataset.humidity.name, shifts[shift]["model"]
    measured, figures = _WORDS[shift].format(name=name, **fall), {"confounder": name, "shifts": shifts}
    next_step = (
        f"Use the model only within the range of {name} that it was trained on, and record each label over the whole "
        "range that it will meet."
    )
    # A tie that was made for the test says how the model would fare in a worse study, and nothing of this score.
    made = purpose_of(evidence.dataset, shift) == "reversed"
    if made:
        measured += " That tie was made for this test, and the study does not have it."
        next_step = f"In later training data too, record every label over the same range of {name}."
    result = decide(fall["fall"], _LARGE, fall["p"], measured, next_step, figures, "sound" if made else "caution")
    result = evidence.if_separable(result)
    if result.status == "passed" and fall["fall"] >= _LARGE:  # no evidence of a fault, but no pass either
        return undecided(measured, fall["p"], "sound", result.figures)
    return result


def _fall(evidence: Evidence, model: str, shift: str, side: np.ndarray) -> dict[str, float]:
    """One model's score on held-out recordings from the near side and the far side."""
    dataset = evidence.dataset
    rows, predicted, *_ = evidence.of(model, purpose_of(dataset, shift))

    def score(kept: np.ndarray) -> float:
        return dataset.fold_score(rows[kept], predicted[kept])

    near, far = side[rows] > 0, side[rows] < 0
    p = dataset.p_above_zero(lambda kept: score(kept & near) - score(kept & far), rows, fixed_units=True)
    before, after, chance = score(near), score(far), dataset.chance(rows[near], predicted[near])
    return {"before": before, "after": after, "chance": chance, "fall": before - after, "p": p}
