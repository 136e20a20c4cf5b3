"""Whether the day, the device or the log stands in for the odour."""

import numpy as np
import pandas as pd

from cirl.recordings.recordings import some
from cirl.study.checks.association import adjusted_for, basis_of, independent_labels, tie
from cirl.study.checks.check import INSEPARABLE, Evidence, NotNeeded, NotRun, Result, check, decide, gravest, is_finding
from cirl.study.dataset import Dataset
from cirl.study.dataset.factors import Factor, calendar_days, groupings, sessions
from cirl.study.intervals import jackknife

_LARGE_TIE = 0.5
_LARGE_GAIN = 0.1
_MANY_DAYS = 10
_MIX = "Record every label in each session, at each site and on each device, in mixed order."


@check("Were the labels recorded apart?", "The labels were recorded apart")
def label_tied_to_group(evidence: Evidence) -> Result:
    dataset = evidence.dataset
    named, source = _sessions_and_days(dataset), dataset.recordings.about["source"]
    # A subject or a log is expected to hold one label, as long as each label has several.
    samples = [dataset.subjects] if dataset.subjects else []
    if 0 < dataset.units.log.max() < len(source) - 1 and (dataset.units.cut.any() or not groupings(dataset.recordings)):
        samples.append(Factor("log", source))
    for factor in (*named, *samples):
        if confined := _confined(dataset, factor):
            names = f"Each of {some(confined, 5)}" if len(confined) > 1 else confined[0]
            message = (
                f"{names} comes from a single {factor.name}, so the odour and the {factor.name} cannot be told apart."
            )
            return Result("raised", message, evidence.design_fault, _MIX, {"factor": factor.name, "confined": confined})
    if results := [result for factor in named if (result := _tied_to(evidence, factor))]:
        return gravest(results)
    if samples:
        return Result(
            "passed", f"No label comes from a single {samples[0].name}, and no day, site or device shows a tie."
        )
    if named:
        raise NotRun(f"Each {named[0].name} holds too few recordings to show a tie.")
    raise NotRun("There are no groups to compare. Name the day, device or subject of each recording with --group.")


def _sessions_and_days(dataset: Dataset) -> list[Factor]:
    found = sessions(dataset.recordings, dataset.subjects, dataset.covariates)
    days = calendar_days(dataset.recordings)
    # A quantity in the field moves with the weather from day to day, which is no fault.
    return [*found, days] if days and not (dataset.regression and days.codes.max() >= _MANY_DAYS) else found


def _confined(dataset: Dataset, factor: Factor) -> list[str]:
    if dataset.regression:
        return []
    spread = pd.Series(factor.codes).groupby(dataset.y).agg(["nunique", "size"])
    # Among a few sessions, a class of two or three recordings may fall into one by chance.
    by_chance = np.mean(np.bincount(factor.codes)[factor.codes] / len(dataset.y)) ** (spread["size"] - 1)
    confined = spread.index[(spread["nunique"] == 1) & (spread["size"] > 1)]
    if spread["size"][confined].sum() < 0.1 * len(dataset.y) and by_chance[confined].prod() * len(spread) > 0.01:
        return []
    return [str(dataset.classes[at]) for at in confined]


def _tied_to(evidence: Evidence, factor: Factor) -> Result | None:
    dataset, name = evidence.dataset, factor.name
    # A subject's recordings share their label by nature, so they are shuffled together. A session's do not.
    together = independent_labels(dataset) if dataset.subjects else np.arange(len(dataset.y))
    strength, p = tie(dataset, basis_of(factor), together)
    if np.isnan(strength):
        return None
    measured = (
        f"The tie between the label and the {name}, which has {factor.codes.max() + 1} values, is {strength:.2f}, "
        "where 0 is well mixed and 1 means that the two cannot be told apart."
    )
    allows = evidence.design_fault
    if is_finding(strength, _LARGE_TIE, p) and strength < INSEPARABLE:
        adjusted = adjusted_for(evidence, [factor])
        measured, allows = f"{measured} {adjusted.words(name)}", "caution" if adjusted.holds else allows
    return decide(strength, _LARGE_TIE, p, measured, _MIX, {"factor": name, "tie": strength}, allows)


@check("Would a random split flatter the model?", "A random split flatters the model")
def random_split_inflates(evidence: Evidence) -> Result:
    dataset = evidence.dataset
    if not evidence.has("model", "random-split"):
        if dataset.subjects:
            raise NotNeeded(f"Each {dataset.subjects.name} has one recording, so a random split keeps them apart too.")
        raise NotRun("There are no groups, so the split is itself random. Name the day or device with --group.")
    evidence.need_enough()
    honest, random = evidence.of("model").first_repeat(), evidence.of("model", "random-split")
    rows, shuffled = honest.rows, random.predicted[np.argsort(random.rows)][honest.rows]

    def gain(kept: np.ndarray) -> float:
        return dataset.score(rows[kept], shuffled[kept]) - dataset.score(rows[kept], honest.predicted[kept])

    # The question is whether a random split misleads on these very groups, so recordings are the units.
    estimate = jackknife(gain, dataset.units.duplicate[rows])
    figures = {"random": dataset.score(rows, shuffled), "grouped": dataset.score(rows, honest.predicted)}
    return decide(
        float(estimate.value),
        _LARGE_GAIN,
        estimate.p_above(),
        f"A random split, which tests on sessions that the model has seen, gives {dataset.metric} "
        f"{figures['random']:z.2f}. The split used here gives {figures['grouped']:z.2f}.",
        "Quote the score in this report, never one from a random split. More sessions or devices will narrow the gap.",
        figures,
        allows="sound",  # the score in the report is the honest one
    )
