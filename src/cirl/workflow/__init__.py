"""Where recordings meet models: what `cirl train` and `cirl predict` do."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from cirl.workflow.adapting import adapt as adapt
    from cirl.workflow.adapting import describe_adaptation as describe_adaptation
    from cirl.workflow.answering import answer as answer
    from cirl.workflow.answering import matched as matched
    from cirl.workflow.answering import read_for as read_for
    from cirl.workflow.drift import measure_drift as measure_drift
    from cirl.workflow.training import ModelSettings as ModelSettings
    from cirl.workflow.training import build as build
    from cirl.workflow.training import describe as describe
    from cirl.workflow.training import train as train

# Loaded on first use, so that answering does not wait for what training imports.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "adapting": ["adapt", "describe_adaptation"],
        "drift": ["measure_drift"],
        "answering": ["answer", "matched", "read_for"],
        "training": ["ModelSettings", "build", "describe", "train"],
    },
)
