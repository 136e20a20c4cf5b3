"""Where recordings meet models: what `cirl train` and `cirl predict` do."""

from cirl.workflow.answering import answer, matched, read_for
from cirl.workflow.training import ModelSettings, adapt, build, describe, train

__all__ = ["ModelSettings", "adapt", "answer", "build", "describe", "matched", "read_for", "train"]
