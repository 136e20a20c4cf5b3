"""Collecting what is wrong with the files, so that each kind of trouble is told once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cirl.errors import CirlError
from cirl.recordings.recordings import DataProblem, counted, some

PASSED_OVER = ("no-data", "other-table")


class Ambiguity(CirlError):
    """The files can be read in more than one way, and only the user knows which is right."""


@dataclass
class _Tally:
    places: dict[str, None] = field(default_factory=dict)
    columns: dict[str, None] = field(default_factory=dict)
    count: int = 0


class Notes:
    def __init__(self, guessing: bool = False) -> None:
        self.guessing = guessing
        self._tallies: dict[tuple[str, str, str], _Tally] = {}

    def add(
        self,
        code: str,
        text: str,
        where: Iterable[str] = (),
        unit: str = "",
        count: int | None = None,
        column: str = "",
    ) -> None:
        """Note a problem. With a `unit` it is counted, by default once a place, and a count of 0 notes nothing.

        The columns that share a problem are listed where its text has `{}`.
        """
        if unit and count == 0:
            return
        places = dict.fromkeys(where)
        if not unit or places or count:
            tally = self._tallies.setdefault((code, text, unit), _Tally())
            tally.places |= places
            tally.columns |= {f"'{column}'": None} if column else {}
            tally.count += int(count or 0)

    def damaged(self, rows: Iterable[str]) -> None:
        self.add("damaged-rows", "Damaged or cut-off rows were left out", rows, "row")

    def empty(self, files: Iterable[str]) -> None:
        self.add("empty-file", "Files with no data rows were passed over", files, "file")

    def doubt(self, place: str, question: str, guess: str) -> None:
        """Stop at an ambiguity; or, when guessing is allowed, note the guess."""
        if not self.guessing:
            raise Ambiguity(f"{place}: {question}")
        self.add("ambiguous", f"{question[0].upper()}{question[1:]} For now, {guess}", [place])

    def places(self, *codes: str) -> list[str]:
        return [place for (code, *_), tally in self._tallies.items() if code in codes for place in tally.places]

    def forget(self, file: str) -> None:
        """A file that was passed over as data has found another use."""
        for kind, tally in list(self._tallies.items()):
            if kind[0] in PASSED_OVER and tally.places.pop(file, True) is None and not tally.places:
                del self._tallies[kind]

    def extend(self, other: "Notes") -> None:
        for kind, theirs in other._tallies.items():
            ours = self._tallies.setdefault(kind, _Tally())
            ours.places |= theirs.places
            ours.columns |= theirs.columns
            ours.count += theirs.count

    def problems(self) -> tuple[DataProblem, ...]:
        found = []
        for (code, text, unit), tally in self._tallies.items():
            text = text.format(some(tally.columns, 64)) if tally.columns else text
            count = f" ({counted(tally.count or len(tally.places), unit)})" if unit else ""
            found.append(DataProblem(code, f"{text}{count}.", tuple(tally.places)))
        return tuple(found)
