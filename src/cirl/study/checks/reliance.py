"""Whether the confounder is still in the model's code, or moves its answers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cirl.study.checks.check import FEWEST, Evidence, NotRun, Result, decide, is_finding
from cirl.study.dependence import Dependence, partial_confounder_test, reading_test
from cirl.study.design import Design
from cirl.study.features import Confounder
from cirl.study.fitting import Outcome, Predictions
from cirl.study.probes import beyond_label, probe
from cirl.study.splits import deal, partition_splits

_LARGE_IN_CODE = 0.15
_LARGE_IN_ANSWERS = 0.1
_LARGE_IN_ALL_ANSWERS = 0.03
_TIED = 0.2
_FEWEST_HELD_OUT = 24
_RECORD_WIDER = (
    "Record each label over a wider range of {}, so that the model can learn its effect. With --preset paper, "
    "try the default preset, which removes more."
)


class _Found(NamedTuple):
    measure: str
    confounder: str
    dependence: Dependence


def confounder_in_latent(evidence: Evidence) -> Result:
    evidence.need_confounder()
    worst, figures = _worst(evidence, _readings, _LARGE_IN_CODE)
    share, p = worst.dependence
    measured = (
        f"Among recordings of the same label, a fresh probe of the model's odour code, z_task, recovers {share:.0%} "
        f"of the variance in {worst.measure}."
    )
    next_step = _RECORD_WIDER.format(worst.confounder)
    return evidence.if_separable(decide(share, _LARGE_IN_CODE, p, measured, next_step, figures))


def prediction_follows_confounder(evidence: Evidence) -> Result:
    evidence.need_confounder()
    held_out = evidence.of("model").first_repeat()
    left = max(1 - evidence.design.explained_by_label(_answers(held_out), held_out.rows), 1e-12)
    # Answers that barely vary within a label may follow humidity closely and change nothing. That excuse does not
    # hold where humidity barely varies within a label either, because it is tied to it.
    large = _LARGE_IN_ANSWERS if evidence.tie[0] >= _TIED else max(_LARGE_IN_ANSWERS, _LARGE_IN_ALL_ANSWERS / left)
    worst, figures = _worst(evidence, _dependences, large)
    share, p = worst.dependence
    measured = (
        f"Among recordings of the same label, {worst.measure} explains {share:.0%} of the variance in the model's "
        f"answers, which is {share * min(left, 1):.0%} of all their variance."
    )
    next_step = _RECORD_WIDER.format(worst.confounder)
    return evidence.if_separable(decide(share, large, p, measured, next_step, figures))


def _answers(predictions: Predictions) -> np.ndarray:
    return predictions.predicted[:, None] if predictions.probabilities is None else predictions.probabilities


def _worst(
    evidence: Evidence, search: Callable[[Design, Predictions], Iterator[_Found]], large: float
) -> tuple[_Found, dict]:
    """The model's most telling result, and for comparison that of the model without invariance."""

    def rank(found: _Found) -> tuple[bool, float]:
        return is_finding(found.dependence.share, large, found.dependence.p), found.dependence.share

    worst = {
        model: max(search(evidence.design, evidence.of(model).first_repeat()), key=rank, default=None)
        for model in ("model", "plain")
        if evidence.has(model)
    }
    if worst["model"] is None:
        raise NotRun("The confounder does not vary among enough held-out recordings of one label to be told from it.")
    shares = {model: found.dependence.share for model, found in worst.items() if found}
    return worst["model"], {"measure": worst["model"].measure, "share": shares}


def _measures(design: Design) -> Iterator[tuple[Confounder, str, np.ndarray]]:
    return ((one, name, values) for one in design.confounders for name, values in one.measures.items())


def _dependences(design: Design, predictions: Predictions) -> Iterator[_Found]:
    answers = _answers(predictions)
    for confounder, name, values in _measures(design):
        known = np.isfinite(values[predictions.rows, 0])
        if known.sum() >= FEWEST:
            for found in partial_confounder_test(design, predictions.rows[known], answers[known], confounder, values):
                yield _Found(name, confounder.name, found)


def _readings(design: Design, predictions: Predictions) -> Iterator[_Found]:
    coded = [outcome for outcome in predictions.outcomes if outcome.task_code is not None]
    if not coded:
        raise NotRun("No fold gave a model with a code to probe.")
    for confounder, name, values in _measures(design):
        for pupils in (_from_training, _from_held_out):
            parts = [
                _read(design, outcome, values, learn, test)
                for outcome in coded
                for learn, test in pupils(design, outcome, confounder)
            ]
            if sum(len(part[0]) for part in parts) >= FEWEST:
                rows, read, truth = (np.concatenate(column) for column in zip(*parts, strict=True))
                for found in reading_test(design, rows, read, truth, confounder) if truth.any() else ():
                    yield _Found(name, confounder.name, found)


def _from_training(design: Design, outcome: Outcome, confounder: Confounder) -> Iterator[tuple[np.ndarray, ...]]:
    """Positions in the fold's codes that teach a probe, and that test it."""
    if not design.is_the_grouping(confounder):
        held = np.isin(outcome.coded, outcome.task.split.test)
        yield np.flatnonzero(~held), np.flatnonzero(held)


def _from_held_out(design: Design, outcome: Outcome, confounder: Confounder) -> Iterator[tuple[np.ndarray, ...]]:
    """A model can scrub the codes of its training recordings and no others, so a probe learns on new ones too."""
    test = outcome.task.split.test
    unit = (design.units.twin if design.is_the_grouping(confounder) else design.units.unit)[test]
    if len(test) >= _FEWEST_HELD_OUT and np.ptp(unit) > 0:
        yield from (split[:2] for split in partition_splits(deal(unit, design.strata[test], 3, 0)))


def _read(
    design: Design, outcome: Outcome, values: np.ndarray, learn: np.ndarray, test: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows tested, what the probe read there and the truth, both with the label's share taken out."""
    assert outcome.task_code is not None
    target, basis = values[outcome.coded], design.label_basis[outcome.coded]
    learn, test = (part[np.isfinite(target[part, 0])] for part in (learn, test))
    # Where the probe never saw a label, it could not allow for it.
    test = test[np.isin(design.strata[outcome.coded[test]], design.strata[outcome.coded[learn]])]
    if len(learn) < FEWEST // 2 or len(test) == 0:
        return test[:0], target[:0], target[:0]
    code, target = (beyond_label(np.nan_to_num(part), basis, learn) for part in (outcome.task_code, target))
    return outcome.coded[test], probe(code[learn], target[learn], code[test]), target[test]
