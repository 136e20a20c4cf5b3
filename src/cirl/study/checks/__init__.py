"""The checks on a study. docs/report.md gives each one's method."""

from cirl.study.checks import covariates, grouping, order, reliance, shift, signal
from cirl.study.checks.check import Evidence

_IN_ORDER = (
    signal.no_signal,
    signal.confounder_predicts_label,
    signal.baseline_predicts_label,
    covariates.covariate_predicts_label,
    grouping.label_tied_to_group,
    order.label_tied_to_time,
    grouping.random_split_inflates,
    reliance.confounder_in_latent,
    reliance.prediction_follows_confounder,
    shift.fails_under_shift,
)
CHECKS = {check.__name__.replace("_", "-"): check for check in _IN_ORDER}


def run_check(evidence: Evidence, code: str) -> dict:
    """The check's entry in results.json."""
    return {"code": code, **CHECKS[code](evidence)}
