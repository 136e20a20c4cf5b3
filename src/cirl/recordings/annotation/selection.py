"""`--keep`, `--drop` and `--rename`: choosing recordings and mending their labels."""

from collections.abc import Callable, Collection
from difflib import get_close_matches
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from cirl.errors import CirlError
from cirl.recordings.columns.logs import same_word
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some
from cirl.recordings.settings import ReadingSettings, assignments, listed


def renamed(labels: set[str], settings: ReadingSettings, place: str, predicting: bool) -> dict[str, str]:
    """The new name of each label that `--rename` changes."""
    names: dict[str, str] = {}
    for old, new in assignments(settings.rename):
        names |= dict.fromkeys(_matching(old, labels, None if predicting else f"{place}: --rename {old}={new}"), new)
    return names


def chosen(
    column: Callable[[str, str], list[list[str | None]]],
    names: pd.Series,
    settings: ReadingSettings,
    notes: Notes,
    predicting: bool,
) -> tuple[np.ndarray, dict[str, list[str]]]:
    """A mask of the recordings to read, and for each column of `--keep` the values that it left out.

    `column(option, name)` gives each recording's value in each of its spellings, such as a label before and after it
    is renamed. A model's remembered `--keep` leaves out only the values that it left out of training, so that one
    trained with `--keep day=1` still answers tomorrow.
    """
    remembered = {option: getattr(settings, option) == settings.learned.get(option) for option in ("keep", "drop")}
    kept, left_out = np.ones(len(names), bool), {}
    for option in ("keep", "drop"):
        entries, strict = assignments(getattr(settings, option)), not (predicting and remembered[option])
        for name in dict.fromkeys(name for name, _ in entries):
            spellings = [pd.Series(values, dtype=object) for values in column(option, name)]
            values = {value for spelling in spellings for value in spelling.dropna().unique()}
            wanted = [value for other, value in entries if other == name]
            by_training = option == "keep" and not strict
            if by_training:
                unwanted = set(map(same_word, settings.learned["not_kept"].get(name, ())))
                found = {value for value in values if same_word(value) in unwanted}
            else:
                blame = f"{names[0]}: --{option} {name}=" if not predicting or (strict and option == "keep") else None
                found = {value for entry in wanted for value in _matching(entry, values, blame and blame + entry)}
            holds = np.any([np.zeros(len(names), bool), *(spelling.isin(found) for spelling in spellings)], axis=0)
            kept &= holds if option == "keep" and strict else ~holds
            if option == "keep" and strict:
                left_out[name] = sorted({value for spelling in spellings for value in spelling[~holds].dropna()})
    if not kept.any() and predicting and all(remembered.values()):
        notes.add("not-chosen", "The model's --keep and --drop would leave no recording, so all were read")
        return ~kept, left_out
    if not kept.any():
        raise CirlError(f"{names[0]}: --keep and --drop leave no recording. Give other values.")
    left = "--keep and --drop left some recordings out"
    if predicting and all(remembered.values()):
        left = f"Training's {left}, which --keep 'file=*' would read"
    notes.add("not-chosen", left, names[~kept], "recording")
    return kept, left_out


def _matching(entry: str, values: Collection[str], blame: str | None) -> list[str]:
    """The values that a text, a pattern such as `Specimen*` or a list with commas stands for."""
    spelt = {value: same_word(value) for value in values}
    if exact := [value for value, word in spelt.items() if word == same_word(entry)]:
        return exact
    found = []
    for part in map(same_word, listed([entry])):
        matches = [value for value, word in spelt.items() if fnmatchcase(word, part.replace("[", "[[]"))]
        if blame and not matches:
            close = get_close_matches(part, list(spelt.values()), 1)
            hint = f"Did you mean '{close[0]}'? " if close else ""
            raise CirlError(
                f"{blame} fits no recording. {hint}The values are {some(sorted(values), 20) or 'all blank'}."
            )
        found += matches
    return found
