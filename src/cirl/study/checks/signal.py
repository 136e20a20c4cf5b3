"""What predicts the label: the odour, which should, or things that should not."""

from dataclasses import replace

import numpy as np
from scipy.special import betainc

from cirl.study.checks.association import adjusted_for
from cirl.study.checks.check import ALPHA, INSEPARABLE, Evidence, Level, NotRun, Result, check, decide, is_finding
from cirl.study.dataset import Dataset
from cirl.study.fits.running import Predictions

_LARGE = 0.1
"""Share of the way from chance to a perfect score."""
_RIVALS = 0.5
"""Share of the model's lead over chance that a control must reach to put the score in doubt."""
# Each fold's test recordings train the other folds, which can double the variance of a score that is pure chance.
_OVERLAP = 2


def against_chance(dataset: Dataset, predictions: Predictions, *, control: bool) -> tuple[float, float, float]:
    """The score, the score by chance, and a one-sided p-value for their gap."""
    rows, predicted = predictions.rows, predictions.predicted
    score, chance = dataset.score(rows, predicted), dataset.chance(rows, predicted)

    def gap(kept: np.ndarray) -> float:
        return dataset.score(rows[kept], predicted[kept]) - dataset.chance(rows[kept], predicted[kept])

    p = dataset.p_above_zero(gap, rows, fixed_units=control, inflation=_OVERLAP if control else 1)
    if not dataset.regression and score > 0:  # the jackknife sees no spread in a handful of right answers
        effective_counts = dataset.effective_counts[np.unique(rows)].sum()
        p = max(p, float(betainc(score * effective_counts, (1 - score) * effective_counts + 1, chance)))
    return score, chance, p


@check("Is the score above chance?", "The score is no better than chance")
def no_signal(evidence: Evidence) -> Result:
    dataset = evidence.dataset
    if np.ptp(dataset.y) == 0:
        raise NotRun("All the recordings have one label, so always giving that answer would be right.")
    score, chance, p = against_chance(dataset, evidence.of("model"), control=False)
    figures = {"score": score, "chance": chance, "p": p}
    if p <= ALPHA:
        return Result("passed", f"The {dataset.metric} of {score:z.2f} is above chance, {chance:.2f}.", figures=figures)
    return Result(
        "raised",
        f"The {dataset.metric} of {score:z.2f} cannot be told from chance, {chance:.2f}, "
        f"on {dataset.units.count} {dataset.units.kind}s (p = {p:.3f}, where {ALPHA} is needed).",
        "unsound",
        "Look at the traces for a response to the odour, and check the labels. If both are right, record more, "
        "in more separate sessions.",
        figures,
    )


@check("Does the confounder give the label away?", "The confounder gives the label away")
def confounder_predicts_label(evidence: Evidence) -> Result:
    evidence.need_confounder()
    confounders = evidence.dataset.confounders
    names = " and ".join(confounder.name for confounder in confounders)
    gaps = any(np.isnan(values).any() for confounder in confounders for values in confounder.measures.values())
    result = _control(
        evidence,
        "confounder",
        f"From {names} alone{', gaps included' * gaps}, with no sensor,",
        f"Record every label over the same range of {names}, in mixed order. Until then a model can score well "
        "without smelling anything.",
        allows="unsound",
    )
    if result.allows == "unsound":  # the verdict weighs this with the checks on the model
        factors = [factor for confounder in confounders for factor in confounder.factors]
        holds = evidence.tie[0] < INSEPARABLE and adjusted_for(evidence, factors).holds
        return replace(result, figures=result.figures | {"score_holds": holds})
    return result


@check("Does ambient air give the label away?", "Ambient air gives the label away")
def baseline_predicts_label(evidence: Evidence) -> Result:
    if not evidence.dataset.recordings.baseline:
        raise NotRun("The recordings have no ambient phase. If they do, give its length with --baseline.")
    evidence.need_enough()
    return _control(
        evidence,
        "ambient",
        "From the ambient steps alone, before any odour arrives,",
        "Record the labels in random order, and let the sensors recover fully between samples. Check too that "
        "--baseline ends before the sample begins.",
        allows=evidence.design_fault,
    )


def _control(evidence: Evidence, purpose: str, subject: str, next_step: str, allows: Level) -> Result:
    dataset = evidence.dataset
    if not evidence.has("linear", purpose):
        raise NotRun("It needs two or more labels, each recorded several times.")
    tried = [against_chance(dataset, evidence.of(model, purpose), control=True) for model in ("linear", "forest")]
    results = [((score - chance) / max(1 - chance, 1e-9), p, score, chance) for score, chance, p in tried]
    effect, p, score, chance = max(results, key=lambda one: (is_finding(one[0], _LARGE, one[1]), one[0]))
    measured = f"{subject} the label is predicted at {dataset.metric} {score:z.2f}, where chance gives {chance:.2f}."
    model, luck, _ = against_chance(dataset, evidence.of("model"), control=False)
    if score - chance < _RIVALS * (model - luck):
        measured += " That is too little to account for the model's score." * bool(effect >= _LARGE)
        allows = "caution" if is_finding(effect, _LARGE, p) else "sound"
    return decide(effect, _LARGE, p, measured, next_step, {"score": score, "chance": chance}, allows)
