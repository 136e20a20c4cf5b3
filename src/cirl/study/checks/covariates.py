"""Whether a column that no option names gives the label away."""

import re

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from cirl.model.data.folds import deal
from cirl.recordings.cells.names import words_of
from cirl.recordings.recordings import some
from cirl.study.checks.association import adjusted_for, basis_of, independent_labels, tie
from cirl.study.checks.check import ALPHA, INSEPARABLE, Evidence, NotNeeded, Result, check, decide, gravest
from cirl.study.dataset import Dataset
from cirl.study.dataset.factors import Factor
from cirl.study.fits.baselines import baseline_predictions, one_at_a_time
from cirl.study.splits import partition_splits

_LARGE = 0.1
_RESTATES = 0.98
_MEASURE = re.compile(r"stage|grade|severity|symptoms?|dose|dosage|conc\w*|pp[mb]|ref|reference|gc|gcms|analy[sz]er")
_OUTCOME = re.compile(
    r"label|class|target|truth|outcome|result|status|condition|categor\w*|cases?|control|positive|diagnos\w*|dx|disease"
    rf"|icd|code|level|gas|analyte|substance|odou?r|group|arm|cohort|{_MEASURE.pattern}"
)


@check("Does another column give the label away?", "Another column gives the label away")
def covariate_predicts_label(evidence: Evidence) -> Result:
    dataset = evidence.dataset
    samples = [one for one in dataset.covariates if _is_unnamed_sample(dataset, one)]
    restating = [one.name for one in dataset.covariates if restates_label(dataset, one)]
    screened = [one for one in dataset.covariates if one.name not in restating and one.role != "subject"]
    left_out = f" Left out, as they only restate the label: {some(restating, 5)}." if restating else ""
    results = [result for one in samples if not evidence.external and (result := _held_out_whole(evidence, one))]
    if twins := [one.name for one in dataset.covariates if one.name in restating and _may_be_a_cause(dataset, one)]:
        reason = (
            f"{some(twins, 5)} changes just when the label does. If it only restates the label, add --ignore "
            f"{twins[0]}. If it is a difference in how the samples were taken, the score may come from that alone."
        )
        results.append(Result("not run", reason, "caution", figures={"restating": restating, "in_doubt": twins}))
    if screened:
        evidence.need_enough()
        results.append(_screen(evidence, screened, left_out, restating))
    if not results:
        raise NotNeeded(
            f"There is no other column, such as age or smoking, to screen. Add them with --manifest.{left_out}"
        )
    return gravest(results)


def restates_label(dataset: Dataset, factor: Factor) -> bool:
    """Whether the label can be read off this column, as from a dose or a stage.

    A site or a habit that fixes the label is a fault and no restatement, unless the study is of that very thing.
    """
    studied = {Factor(str(name), factor.values).role for name in (*dataset.recordings.label_names, *dataset.classes)}
    if factor.role and not (factor.role == "circumstance" and factor.role in studied):
        return False
    if dataset.regression and factor.numeric:
        return factor.values.nunique() > 1 and factor.values.corr(pd.Series(dataset.y), "spearman") ** 2 >= _RESTATES
    if dataset.regression:
        basis = basis_of(factor)
        left = dataset.y - basis @ (basis.T @ dataset.y)
        return bool(left.var() / max(len(left) - basis.shape[1], 1) * len(left) <= (1 - _RESTATES) * dataset.y.var())
    if factor.numeric:
        values = factor.values.rank().fillna(0).to_frame("rank").to_numpy()
        cuts = DecisionTreeClassifier(max_leaf_nodes=len(dataset.classes), class_weight="balanced", random_state=0)
        with one_at_a_time():
            right = cuts.fit(values, dataset.y).predict(values) == dataset.y
    else:
        right = pd.crosstab(factor.codes, dataset.y).idxmax(axis=1).to_numpy()[factor.codes] == dataset.y
    return bool(pd.Series(right).groupby(dataset.y).mean().mean() >= _RESTATES)


def _may_be_a_cause(dataset: Dataset, factor: Factor) -> bool:
    """Whether nothing tells this column from a kind of bag that changed with the label.

    A restatement is named like an outcome, spells a label, or grades one, as a stage does.
    """
    if (
        dataset.regression
        or factor.numeric
        or factor.role
        or factor.values.nunique(dropna=False) > len(dataset.classes)
    ):
        return False

    def words(*texts: object) -> set[str]:
        return {word for text in texts for word in words_of(str(text)).split() if word != "nan"}

    own = words(factor.name, *factor.values.unique())
    return not (own & words(*dataset.recordings.label_names, *dataset.classes) or any(map(_OUTCOME.fullmatch, own)))


def _screen(evidence: Evidence, factors: list[Factor], left_out: str, restating: list[str]) -> Result:
    dataset, together = evidence.dataset, independent_labels(evidence.dataset)
    ties = {one.name: tie(dataset, basis_of(one), together) for one in factors}
    ties = {name: found for name, found in ties.items() if np.isfinite(found.strength)}
    figures = {"ties": {name: found._asdict() for name, found in ties.items()}, "restating": restating}
    if not ties:
        raise NotNeeded(f"Each other column has too few recordings a value to show a tie.{left_out}")

    def is_tied(factor: Factor) -> bool:
        strength, p = ties.get(factor.name, (0, 1))
        if strength >= _LARGE and p * len(ties) <= ALPHA:
            return True
        return p <= ALPHA and adjusted_for(evidence, [factor]).kept < 0.5  # a weak tie that makes most of the score

    tied = sorted(filter(is_tied, factors), key=lambda one: -ties[one.name].strength)
    if not tied:
        name = max(ties, key=lambda name: ties[name].strength)
        measured = (
            f"Of the other columns, {name} has the strongest tie to the label: {ties[name].strength:.2f}.{left_out}"
        )
        return decide(ties[name].strength, _LARGE, min(1, ties[name].p * len(ties)), measured, "", figures)

    names, strongest = some([one.name for one in tied], 5), ties[tied[0].name].strength
    adjusted = adjusted_for(evidence, tied)
    adjusted = adjusted._replace(holds=adjusted.holds and strongest < INSEPARABLE)
    message = (
        f"The label is tied to {names}: the tie to {tied[0].name} is {strongest:.2f}, where 0 is none and 1 means that "
        f"it fixes the label. {adjusted.words(names)}{left_out}"
    )
    next_step = (
        f"Match the labels on {names}, or name each with --confounder. If one is a result of the label, such as a "
        "symptom or a second measurement of it, name it with --ignore."
    )
    sessions_only = all(one.role == "session" for one in tied)
    excused = adjusted.holds or all(map(_measures_the_label, tied))
    allows = "caution" if excused else evidence.design_fault if sessions_only else "unsound"
    return Result(
        "raised", message, allows, next_step, figures | {"tied": [one.name for one in tied], "kept": adjusted.kept}
    )


def _measures_the_label(factor: Factor) -> bool:
    """Whether it is named like a reference's reading or a severity, beyond which no model could tell labels apart."""
    return not factor.role and any(map(_MEASURE.fullmatch, words_of(factor.name).split()))


def _is_unnamed_sample(dataset: Dataset, factor: Factor) -> bool:
    """Whether each label has several values of its own, such as bottles, whose recordings a split may part."""
    if factor.purity(dataset.y) < 0.9 or _measures_the_label(factor):
        return False
    codes = pd.Series(factor.codes)
    several = codes.max() >= 9 if dataset.regression else codes.groupby(dataset.y).nunique().min() > 1
    return bool(several and (pd.Series(dataset.units.unit).groupby(codes).nunique() > 1).mean() > 0.5)


def _held_out_whole(evidence: Evidence, factor: Factor) -> Result | None:
    """What the linear baseline loses when the recordings of each value stay on one side of the split."""
    dataset, features, rows = evidence.dataset, evidence.dataset.features["sensors"], np.arange(len(evidence.dataset.y))
    scores = []
    for unit in (dataset.units.unit, factor.codes):
        predicted = np.empty_like(dataset.y)
        for train, test, *_ in partition_splits(deal(unit, dataset.strata, 5, 0)):
            predicted[test] = baseline_predictions("linear", features[train], dataset.y[train], features[test])
        scores.append(dataset.score(rows, predicted))
    parted, whole = scores
    if parted - whole < _LARGE:
        return None
    chance = dataset.chance(rows, predicted)
    return Result(
        "raised",
        f"Each {factor.name} has one label, and its recordings both train and test. With each kept whole, a linear "
        f"model's {dataset.metric} falls from {parted:z.2f} to {whole:z.2f}.",
        "unsound" if whole - chance < 0.5 * (parted - chance) else "caution",
        f"Add --group {factor.name}.",
        {"tied": [factor.name], "parted": parted, "whole": whole},
    )
