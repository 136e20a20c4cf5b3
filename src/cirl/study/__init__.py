"""An estimator and `Recordings` to results: splits, metrics, probes and checks."""

from cirl.study.evaluation import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]
