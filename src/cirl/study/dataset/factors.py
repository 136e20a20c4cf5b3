"""What else is known of each recording: whose sample it is, its session, and the columns that no option names."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from cirl.recordings.cells.names import bare, select, words_of
from cirl.recordings.cells.vocabulary import SUBJECT
from cirl.recordings.recordings import Recordings
from cirl.study.units import numbered

DAY = 86_400
_SUBJECTS_A_CLASS = 5
_SAMPLE = re.compile("(specimen|sample|bottle|vial)(id|no|nr|num|number|code|name)?")
_SESSION = re.compile(
    "(day|date|week|month|year|season|session|batch|site|centre|center|hospital|clinic|ward|lab|place|location|room"
    "|device|instrument|board|chip|nose|unit|operator)(id)?"
)
_OF_THE_BODY = re.compile("tumou?r|lesion|cancer|infection|metastasis|primary")  # a site, but no place of recording
_CIRCUMSTANCE = re.compile(
    r"smok\w*|tobacco|age|sex|gender|bmi|weight|diet|fast\w*|medic\w*|ethnicity|order|hours?|time|temp\w*|flow\w*"
)


class Factor(NamedTuple):
    name: str
    values: pd.Series
    """Numbers for a quantity, and otherwise text. Either may be missing."""

    @property
    def role(self) -> str | None:
        """`subject`, `session` or `circumstance`, where the words say so. None is the label by another name."""
        if SUBJECT.fullmatch(bare(self.name)) or _SAMPLE.fullmatch(bare(self.name)):
            return "subject"
        words = words_of(self.name).split()
        if any(map(_CIRCUMSTANCE.fullmatch, words)):
            return "circumstance"
        if any(map(_OF_THE_BODY.fullmatch, words)):
            return None
        if not self.numeric and (values := self.values.dropna().unique()[:20]).size:  # such as site 1 and site 2
            words += set.intersection(*(set(words_of(str(value)).split()) for value in values))
        return "session" if any(map(_SESSION.fullmatch, words)) else None

    @property
    def numeric(self) -> bool:
        return self.values.dtype.kind == "f"

    @property
    def codes(self) -> np.ndarray:
        return numbered(self.values)

    def purity(self, y: np.ndarray) -> float:
        """The share of its values that occur with one label only."""
        return float((pd.Series(y).groupby(self.codes).nunique() == 1).mean())


def groupings(recordings: Recordings) -> list[Factor]:
    """The group columns that vary. One that only tells logs apart is left out, since logs always stay whole."""
    log = numbered(recordings.about["source"])
    found = (Factor(str(name), _text(column)) for name, column in recordings.group_columns.items())
    windowed = log.max() + 1 < len(log)
    return [one for one in found if one.codes.any() and (one.role or not windowed or (one.codes != log).any())]


def subjects(recordings: Recordings, y: np.ndarray, classes: int) -> Factor | None:
    """The grouping whose groups are people or samples, for which it is natural to have one label each."""
    for factor in groupings(recordings):
        many = factor.values.nunique() >= _SUBJECTS_A_CLASS * max(classes, 2)
        if factor.role == "subject" or (factor.role is None and many and factor.purity(y) >= 0.8):
            return factor
    # People who each gave one recording need no group to keep them apart.
    for name, column in () if groupings(recordings) else recordings.metadata.items():
        if SUBJECT.fullmatch(bare(str(name))) and column.nunique() == len(column):
            return Factor(str(name), _text(column))
    return None


def unused(recordings: Recordings) -> pd.DataFrame:
    """The columns that describe the recordings and that no option names."""
    ignored = select(recordings.reading.get("ignore", ()), list(recordings.metadata))[0]
    return recordings.covariates.drop(
        columns=[*recordings.group_columns, *recordings.confounders, *ignored], errors="ignore"
    )


def covariates(recordings: Recordings) -> list[Factor]:
    """The unused columns that vary. Text that is new in most recordings is only a name, and is left out."""
    found = []
    for name, column in unused(recordings).items():
        factor, count = Factor(str(name), _text(column)), column.nunique(dropna=False)
        numbered_things = factor.role in ("subject", "session") and count <= len(column) / 2
        if column.dtype.kind in "iuf" and count > 5 and not numbered_things:
            found.append(Factor(str(name), column.astype(float)))
        elif 1 < count <= len(column) / 2:
            found.append(factor)
    return found


def sessions(recordings: Recordings, subjects: Factor | None, covariates: list[Factor]) -> list[Factor]:
    """The groupings other than the subjects, then the columns that are named like a day, a site or a device."""
    found = [one for one in groupings(recordings) if not (subjects and one.name == subjects.name)]
    return found + [one for one in covariates if one.role == "session" and not one.numeric]


def calendar_days(recordings: Recordings) -> Factor | None:
    days = recordings.about["start"] // DAY if recordings.dated and "start" in recordings.about else pd.Series()
    return Factor("day", _text(days)) if days.nunique() > 1 else None


def _text(column: pd.Series) -> pd.Series:
    return column.map(lambda cell: f"{cell:.12g}" if isinstance(cell, float) else str(cell), "ignore").astype(object)
