"""Results to HTML. Nothing here computes a statistic."""

from cirl.report.evaluation import write_report

__all__ = ["write_report"]
