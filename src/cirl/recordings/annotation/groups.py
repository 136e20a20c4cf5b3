"""Finding the group where no option names one."""

import pandas as pd

from cirl.recordings.annotation.metadata import Annotator
from cirl.recordings.cells.names import bare, select
from cirl.recordings.cells.vocabulary import SESSION, SUBJECT
from cirl.recordings.columns.roles import Roles
from cirl.recordings.segmentation.grid import Grid


def default_group(annotator: Annotator, roles: Roles, about: pd.DataFrame, grid: Grid) -> str | None:
    """A column such as `subject` whose values recur: a model tested on people that it has met only recognises them.

    Failing that, one such as `session`, if holding out any one of them splits no log and leaves every class to learn.
    """
    names = annotator.logs.all_names
    taken = {*roles.labels, *roles.channels, annotator.clock.name, *select(annotator.settings.ignore or (), names)[0]}
    for pattern in (SUBJECT, SESSION):
        for name in (name for name in names if name not in taken and pattern.fullmatch(bare(name))):
            values = pd.Series(annotator.words(name, grid), dtype=object)
            if 1 < values.nunique() < values.count() and (pattern is SUBJECT or _can_be_held_out(values, about)):
                return name
    return None


def _can_be_held_out(values: pd.Series, about: pd.DataFrame) -> bool:
    spread = about["label"].dtype.kind == "f" or values.groupby(about["label"]).nunique().min() > 1
    return bool(spread and values.notna().all() and values.groupby(about["source"]).nunique().max() == 1)
