"""The labelled recordings of a study, with the summaries that baselines and checks read."""

from cirl.study.dataset.dataset import Dataset, natural_order

__all__ = ["Dataset", "natural_order"]
