"""Matching column names whatever their case, spaces and units."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache

from cirl.errors import CirlError
from cirl.recordings.recordings import some

UNIT = (
    r"[kmμu]?(?:ohms?|ω)|m?v|volts?|pp[mb]|[hk]?pa|mbar|°[cf]|deg ?[cf]|%(?: ?rh)?|pct|percent|raw|adc|counts|[km]?hz"
)
CONTROL_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00\x1a\x1b\ufeff]")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_SUFFIX = re.compile(rf"(?<=\w)[\s_/,]+(?:{UNIT}|[cf]|[mμu]?s)\s*$")


def tidy(text: str) -> str:
    """Text as written, but for spare spaces, control codes and the way in which accents are stored."""
    return " ".join(unicodedata.normalize("NFC", CONTROL_CODES.sub("", text)).split())


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(maxsize=8192)
def key(name: str) -> str:
    return re.sub(r"[\W_]", "", folded(name))


@lru_cache(maxsize=8192)
def bare(name: str) -> str:
    """The key of a name without its unit."""
    return key(_SUFFIX.sub("", _BRACKETED.sub("", folded(name)))) or key(name)


def words_of(name: str) -> str:
    """`humPct (raw)` as `hum pct`."""
    name = _BRACKETED.sub(" ", name) if re.search(r"\w", _BRACKETED.sub("", name)) else name
    return " ".join(re.findall(r"[^\W\d_]+|\d+", folded(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name))))


def pair(wanted: Iterable[str], present: Iterable[str]) -> dict[str, str]:
    """For each wanted name the present one that means it. Closer matches go first, and none is used twice."""
    pairs: dict[str, str] = {}
    wanted, present = list(wanted), list(present)
    spellings: tuple[Callable[[str], str], ...] = (str, folded, key, bare)
    for spelling in spellings:
        taken = set(pairs.values())
        theirs = _alone((name for name in present if name not in taken), spelling)
        ours = _alone((name for name in wanted if name not in pairs), spelling)
        pairs |= {name: theirs[spelt] for spelt, name in ours.items() if spelt and spelt in theirs}
        if len(pairs) == len(wanted):
            break
    return pairs


def _alone(names: Iterable[str], spelling: Callable[[str], str]) -> dict[str, str]:
    spelt: dict[str, list[str]] = {}
    for name in names:
        spelt.setdefault(spelling(name), []).append(name)
    return {text: names[0] for text, names in spelt.items() if len(names) == 1}


def find(wanted: str, names: Sequence[str]) -> str | None:
    """The column that a user means by a name, or by a position counted from 1."""
    found = pair([wanted], names).get(wanted)
    if found is None and re.fullmatch("[0-9]{1,4}", wanted) and 0 < int(wanted) <= len(names):
        return names[int(wanted) - 1]
    return found


def select(entries: Iterable[str], names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The columns that names, patterns and ranges stand for, and the entries that match none."""
    found: list[str] = []
    unknown: list[str] = []
    exact = set(names)
    for entry in entries:
        whole = entry in exact or ("," in entry and folded(entry) in map(folded, names))
        for part in [entry] if whole else filter(None, map(str.strip, entry.split(","))):
            matches = [part] if part in exact else _matches(part, names)
            found += matches
            unknown += [] if matches else [part]
    return list(dict.fromkeys(found)), unknown


def _matches(part: str, names: Sequence[str]) -> list[str]:
    if "*" in part or "?" in part:
        return [name for name in names if fnmatchcase(folded(name), folded(part).replace("[", "[[]"))]
    ends = [find(end.strip(), names) for end in part.split("..")]
    places = [names.index(end) for end in ends if end is not None]
    return list(names[min(places) : max(places) + 1]) if len(places) == len(ends) else []


def no_such_column(place: str, option: str, wanted: str, names: Sequence[str]) -> CirlError:
    spelt = {folded(name): name for name in names}
    close = [name for name in names if bare(name) == bare(wanted)]
    close = close or [spelt[text] for text in get_close_matches(folded(wanted), list(spelt), 1)]
    hint = f"Did you mean {' or '.join(map(repr, close[:3]))}? " if close else ""
    return CirlError(f"{place}: has no column '{wanted}' for --{option}. {hint}Its columns are {some(names, 40)}.")


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a count after each repeat."""
    counts: dict[str, int] = {}
    for name in names:
        unique = name
        while unique in counts:
            counts[name] += 1
            unique = f"{name} ({counts[name]})"
        counts[unique] = 1
    return list(counts)
