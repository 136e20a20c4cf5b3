"""Whether the confounder is still in the model's code, or moves its answers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cirl.model.data.folds import deal
from cirl.study.checks.check import Evidence, NotNeeded, NotRun, Result, check, decide, is_finding
from cirl.study.checks.dependence import Dependence, partial_confounder_test, reading_test
from cirl.study.dataset.dataset import MIN_RECORDINGS, Dataset
from cirl.study.dataset.features import Confounder
from cirl.study.fits.running import FitResult, Predictions
from cirl.study.probes import probe, residuals
from cirl.study.splits import partition_splits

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


@check("Is the confounder in the odour code?", "The confounder is still in the odour code")
def confounder_in_latent(evidence: Evidence) -> Result:
    evidence.need_confounder()
    worst, figures = _worst(evidence, _readings, _LARGE_IN_CODE)
    share, p = worst.dependence
    measured = (
        f"Among recordings of the same label, a fresh probe of the model's odour code, z_task, recovers {share:.0%} "
        f"of the variance in {worst.measure}."
    )
    next_step = _RECORD_WIDER.format(worst.confounder)
    result = evidence.if_separable(decide(share, _LARGE_IN_CODE, p, measured, next_step, figures))
    if result.status == "raised":
        result = replace(result, message=f"{measured} That harms the score only if the answers follow it too.")
    return replace(result, allows="sound")  # the checks on the answers set the verdict


@check("Do answers follow the confounder?", "The answers follow the confounder")
def prediction_follows_confounder(evidence: Evidence) -> Result:
    evidence.need_confounder()
    held_out = evidence.of("model").first_repeat()
    left = max(1 - evidence.dataset.explained_by_label(held_out.answers, held_out.rows), 1e-12)
    # Answers that barely vary within a label can follow humidity and do no harm, so the threshold rises for them.
    # It does not where humidity is tied to the label, since humidity then barely varies within a label either.
    large = _LARGE_IN_ANSWERS if evidence.tie[0] >= _TIED else max(_LARGE_IN_ANSWERS, _LARGE_IN_ALL_ANSWERS / left)
    worst, figures = _worst(evidence, _dependences, large)
    share, p = worst.dependence
    measured = (
        f"Among recordings of the same label, {worst.measure} explains {share:.0%} of the variance in the model's "
        f"answers, which is {share * min(left, 1):.0%} of all their variance."
    )
    next_step = _RECORD_WIDER.format(worst.confounder)
    return evidence.if_separable(decide(share, large, p, measured, next_step, figures))


def _worst(
    evidence: Evidence, search: Callable[[Dataset, Predictions], Iterator[_Found]], large: float
) -> tuple[_Found, dict]:
    """The model's most telling result, and for comparison that of the model without invariance."""

    def rank(found: _Found) -> tuple[bool, float]:
        return is_finding(found.dependence.share, large, found.dependence.p), found.dependence.share

    worst = {
        model: max(search(evidence.dataset, evidence.of(model).first_repeat()), key=rank, default=None)
        for model in ("model", "plain")
        if evidence.has(model)
    }
    if worst["model"] is None:
        raise NotRun("The confounder does not vary among enough held-out recordings of one label to be told from it.")
    shares = {model: found.dependence.share for model, found in worst.items() if found}
    return worst["model"], {"measure": worst["model"].measure, "share": shares}


def _measures(dataset: Dataset) -> Iterator[tuple[Confounder, str, np.ndarray]]:
    return ((one, name, values) for one in dataset.confounders for name, values in one.measures.items())


def _dependences(dataset: Dataset, predictions: Predictions) -> Iterator[_Found]:
    answers = predictions.answers
    for confounder, name, values in _measures(dataset):
        known = np.isfinite(values[predictions.rows, 0])
        if known.sum() >= MIN_RECORDINGS:
            for found in partial_confounder_test(dataset, predictions.rows[known], answers[known], confounder, values):
                yield _Found(name, confounder.name, found)


def _readings(dataset: Dataset, predictions: Predictions) -> Iterator[_Found]:
    coded = [result for result in predictions.results if result.task_code is not None]
    if not coded:
        raise NotNeeded("The model has no code to probe.")
    for confounder, name, values in _measures(dataset):
        for probe_splits in (_from_training, _from_held_out):
            parts = [
                _read(dataset, result, values, learn, test)
                for result in coded
                for learn, test in probe_splits(dataset, result, confounder)
            ]
            if sum(len(part[0]) for part in parts) >= MIN_RECORDINGS:
                rows, read, truth = (np.concatenate(column) for column in zip(*parts, strict=True))
                for found in reading_test(dataset, rows, read, truth, confounder) if truth.any() else ():
                    yield _Found(name, confounder.name, found)


def _from_training(dataset: Dataset, result: FitResult, confounder: Confounder) -> Iterator[tuple[np.ndarray, ...]]:
    """The positions, among the fold's codes, on which a probe is fitted and tested."""
    if not dataset.nested_in_units(confounder):
        held = np.isin(result.coded, result.fit.split.test)
        yield np.flatnonzero(~held), np.flatnonzero(held)


def _from_held_out(dataset: Dataset, result: FitResult, confounder: Confounder) -> Iterator[tuple[np.ndarray, ...]]:
    """A model may remove the confounder from its training codes only, so a probe is fitted on held-out ones too."""
    test = result.coded[np.isin(result.coded, result.fit.split.test)]
    unit = (dataset.units.duplicate if dataset.nested_in_units(confounder) else dataset.units.unit)[test]
    if len(test) >= _FEWEST_HELD_OUT and np.ptp(unit) > 0:
        yield from (split[:2] for split in partition_splits(deal(unit, dataset.strata[test], 3, 0)))


def _read(
    dataset: Dataset, result: FitResult, values: np.ndarray, learn: np.ndarray, test: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows tested, what the probe read there and the truth, both with the label's share taken out."""
    assert result.task_code is not None
    target, basis = values[result.coded], dataset.label_basis[result.coded]
    learn, test = (part[np.isfinite(target[part, 0])] for part in (learn, test))
    # Where the probe never saw a label, it could not allow for it.
    test = test[np.isin(dataset.strata[result.coded[test]], dataset.strata[result.coded[learn]])]
    if dataset.regression and len(learn):  # beyond its range, the label's curve would swamp both remainders alike
        label = dataset.y[result.coded]
        test = test[(label[test] >= label[learn].min()) & (label[test] <= label[learn].max())]
    if len(learn) < MIN_RECORDINGS // 2 or len(test) == 0:
        return test[:0], target[:0], target[:0]
    code, target = (residuals(np.nan_to_num(part), basis, learn) for part in (result.task_code, target))
    return result.coded[test], probe(code[learn], target[learn], code[test]), target[test]
