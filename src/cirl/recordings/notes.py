"""Collecting what is wrong with the files, so that each kind of trouble is told once."""

from collections.abc import Iterable

from cirl.errors import CirlError
from cirl.recordings.recordings import Problem


class Ambiguity(CirlError):
    """The files can be read in more than one way, and only the user knows which is right."""


class Notes:
    def __init__(self, guessing: bool = False) -> None:
        self.guessing = guessing
        self._places: dict[tuple[str, str, str], dict[str, None]] = {}
        self._counts: dict[tuple[str, str, str], int] = {}

    def add(self, code: str, text: str, where: Iterable[str] = (), unit: str = "", count: int | None = None) -> None:
        """Note a problem. With a `unit` it is counted, by default once a place, and a count of 0 notes nothing."""
        places = dict.fromkeys(where)
        count = len(places) if count is None else int(count)
        if count or not unit:
            self._places.setdefault((code, text, unit), {}).update(places)
            self._counts[code, text, unit] = self._counts.get((code, text, unit), 0) + count

    def damaged(self, rows: Iterable[str]) -> None:
        self.add("damaged-rows", "Damaged or cut-off rows were left out", rows, "row")

    def empty(self, files: Iterable[str]) -> None:
        self.add("empty-file", "Files with no data rows were passed over", files, "file")

    def doubt(self, place: str, question: str, guess: str) -> None:
        """Stop at an ambiguity; or, when guessing is allowed, note the guess."""
        if not self.guessing:
            raise Ambiguity(f"{place}: {question}")
        self.add("ambiguous", f"{question[0].upper()}{question[1:]} For now, {guess}", [place])

    def extend(self, other: "Notes") -> None:
        for (code, text, unit), places in other._places.items():
            self.add(code, text, places, unit, other._counts[code, text, unit])

    def problems(self) -> tuple[Problem, ...]:
        found = []
        for (code, text, unit), places in self._places.items():
            count = self._counts[code, text, unit]
            found.append(Problem(code, f"{text} ({counted(count, unit)})." if unit else f"{text}.", tuple(places)))
        return tuple(found)


def counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'s' * (count != 1)}"
