"""The checks on a study. docs/report.md gives each one's method."""

from dataclasses import asdict

from cirl.study.checks.check import Evidence, NotRun, Result
from cirl.study.checks.grouping import label_tied_to_group, random_split_inflates
from cirl.study.checks.reliance import confounder_in_latent, prediction_follows_confounder
from cirl.study.checks.shift import fails_under_shift
from cirl.study.checks.signal import baseline_predicts_label, confounder_predicts_label, no_signal

# For each code: the check, the question that it asks, and the heading of its finding.
CHECKS = {
    "no-signal": (no_signal, "Is the score above chance?", "The score is no better than chance"),
    "confounder-predicts-label": (
        confounder_predicts_label,
        "Does the confounder give the label away?",
        "The confounder gives the label away",
    ),
    "baseline-predicts-label": (
        baseline_predicts_label,
        "Does ambient air give the label away?",
        "Ambient air gives the label away",
    ),
    "label-tied-to-group": (
        label_tied_to_group,
        "Were the labels recorded apart?",
        "The labels were recorded apart",
    ),
    "random-split-inflates": (
        random_split_inflates,
        "Would a random split flatter the model?",
        "A random split flatters the model",
    ),
    "confounder-in-latent": (
        confounder_in_latent,
        "Is the confounder in the odour code?",
        "The confounder is still in the odour code",
    ),
    "prediction-follows-confounder": (
        prediction_follows_confounder,
        "Do answers follow the confounder?",
        "The answers follow the confounder",
    ),
    "fails-under-shift": (
        fails_under_shift,
        "Does the score fall under a shift?",
        "The score falls when the confounder shifts",
    ),
}


def run_check(evidence: Evidence, code: str) -> dict:
    """The check's entry in results.json."""
    check, question, heading = CHECKS[code]
    try:
        result = check(evidence)
    except NotRun as reason:
        result = Result("not run", str(reason))
    return {"code": code, "title": heading if result.status == "raised" else question, **asdict(result)}
