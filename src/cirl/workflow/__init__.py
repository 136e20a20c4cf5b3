"""Where recordings meet models: what `cirl train` and `cirl predict` do."""

from cirl.workflow.answering import answer, matched, read_for
from cirl.workflow.training import ModelSettings, build, train

__all__ = ["ModelSettings", "answer", "build", "matched", "read_for", "train"]
