"""Whether the day, the device or the log stands in for the odour."""

import numpy as np
import pandas as pd
from scipy.stats import zscore

from cirl.recordings.recordings import some
from cirl.study.checks.check import Evidence, NotRun, Result, check, decide
from cirl.study.checks.permutations import permutation_p
from cirl.study.dataset import Dataset
from cirl.study.intervals import jackknife
from cirl.study.metrics import ratio
from cirl.study.units import numbered

_LARGE_TIE = 0.5
_LARGE_GAIN = 0.1
_MIX = "Record every label in each session and on each device, in mixed order."


@check("Were the labels recorded apart?", "The labels were recorded apart")
def label_tied_to_group(evidence: Evidence) -> Result:
    dataset = evidence.dataset
    group, noun = _grouping(dataset)
    if not dataset.regression:
        spread = pd.Series(group).groupby(dataset.y).agg(["nunique", "size"])
        confined = [str(dataset.classes[at]) for at in spread.index[(spread["nunique"] == 1) & (spread["size"] > 1)]]
        if confined:
            names = f"Each of {some(confined, 5)}" if len(confined) > 1 else confined[0]
            message = f"{names} comes from a single {noun}, so the odour and the {noun} cannot be told apart."
            return Result("raised", message, _MIX, {"confined": confined})
        if noun == "log":  # a log is expected to hold one class
            return Result("passed", "Every class was recorded in two or more logs.")

    observed = _tie(dataset, group)
    rng = np.random.default_rng(0)
    null = np.array([_tie(dataset, rng.permutation(group)) for _ in range(199)])
    if null.mean() > 0.95:
        raise NotRun(f"Each {noun} holds too few recordings to show a tie.")
    tie = (observed - null.mean()) / (1 - null.mean())
    return decide(
        tie,
        _LARGE_TIE,
        permutation_p(observed, null),
        f"The tie between the labels and the {group.max() + 1} {noun}s is {max(tie, 0):.2f}, where 0 is well mixed "
        f"and 1 means that odour and {noun} cannot be told apart.",
        f"{_MIX} Where a group is a person and can have only one label, record people of each label on the same days.",
        {"tie": tie},
    )


def _grouping(dataset: Dataset) -> tuple[np.ndarray, str]:
    """The groups; failing those, the calendar days or the logs."""
    about = dataset.recordings.about
    if dataset.units.kind == "group":
        return numbered(about["group"]), "group"
    if dataset.units.cut.any() and dataset.units.log.max() > 0:
        return dataset.units.log, "log"
    if dataset.recordings.dated and "start" in about and (about["start"] // 86_400).nunique() > 1:
        return numbered(about["start"] // 86_400), "day"
    if dataset.units.kind == "log":
        return dataset.units.log, "log"
    raise NotRun("There are no groups to compare. Name the day, device or subject of each recording with --group.")


def _tie(dataset: Dataset, group: np.ndarray) -> float:
    """The largest share of variance that the groups explain: of the quantity, or of any contrast between classes."""
    sizes = np.bincount(group)
    if dataset.regression:
        return float(np.sum(np.bincount(group, zscore(dataset.y)) ** 2 / sizes) / len(group))
    counts = np.bincount(dataset.y)
    table = np.bincount(dataset.y * len(sizes) + group, minlength=len(counts) * len(sizes)).reshape(len(counts), -1)
    return float(np.linalg.svdvals(ratio(table, np.sqrt(np.outer(counts, sizes))))[1] ** 2)


@check("Would a random split flatter the model?", "A random split flatters the model")
def random_split_inflates(evidence: Evidence) -> Result:
    dataset = evidence.dataset
    if not evidence.has("model", "random-split"):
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
    )
