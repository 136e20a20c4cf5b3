"""An estimator and `Recordings` to results: splits, metrics, probes and checks."""

from cirl.study.evaluation import Evaluation, evaluate
from cirl.study.external import score

__all__ = ["Evaluation", "evaluate", "score"]
