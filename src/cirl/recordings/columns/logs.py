"""All the tables as one, with columns matched by name."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from cirl.errors import CirlError
from cirl.recordings.cells.names import bare, distinct, folded, key, pair, tidy
from cirl.recordings.cells.units import converted, convertible, unit_in_name
from cirl.recordings.cells.vocabulary import kind_of, kinds_of
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some
from cirl.recordings.settings import ReadingSettings, listed
from cirl.recordings.table import Column, Table, unnamed

_ONE_OF_A_KIND = ("time", "humidity", "temperature", "label")


@dataclass(frozen=True)
class Words:
    """A column as text: each row's position among `values`, or -1 where it is blank."""

    codes: np.ndarray
    values: list[str]


class Logs:
    def __init__(self, tables: list[Table], settings: ReadingSettings, notes: Notes, predicting: bool = False) -> None:
        named = _named(tables, settings, notes, predicting)
        both = zip(tables, named, strict=True)
        self.replaced = list(map(list, {tuple(old.columns): 0 for old, new in both if old.headed and old is not new}))
        """The headers that `--columns` overrode."""
        self.tables = _without_strays(named, settings.channels if predicting else None, notes)
        self.main = _main_table(self.tables)
        """A table with the columns that most sources have."""
        self.sources = [source for table in self.tables for source in table.sources]
        self.sizes = np.concatenate([table.sizes for table in self.tables])
        self.owner = np.repeat(np.arange(len(self.sources)), self.sizes)
        self.place = self.main.sources[0].name
        """A file to name in a message about them all."""

        known = settings.training_columns
        headers = dict.fromkeys(tuple(table.columns) for table in [self.main, *self.tables])
        spellings = {header: _spellings(header, known, notes) for header in headers}
        self.spellings = [spellings[tuple(table.columns)] for table in self.tables]
        """For each table, its own name for each column."""
        self.names = list(dict.fromkeys(name for spelt in spellings.values() for name in spelt))
        self.kinds = kinds_of(self.names)
        self.units: dict[str, str] = dict(settings.learned.get("units", {}))
        """The unit to which each column is brought: that of training, else its name's, else its first cell's."""
        self.metadata: dict[str, list[str]] = {}
        """Columns with one value for each source, from its path, the manifest or its banner. They override the rows."""
        for name in dict.fromkeys(name for source in self.sources for name in source.metadata):
            self.add_metadata(name, [source.metadata.get(name, "") for source in self.sources])

    def add_metadata(self, name: str, values: list[str]) -> None:
        name = pair([name], self.all_names).get(name, name)
        earlier = self.metadata.get(name, values)
        self.metadata[name] = [value or before for value, before in zip(values, earlier, strict=True)]
        self.kinds.setdefault(name, kind_of(name))

    @property
    def all_names(self) -> list[str]:
        return list(dict.fromkeys([*self.names, *self.metadata]))

    @cached_property
    def firsts(self) -> np.ndarray:
        """Each source's first row."""
        return np.cumsum(self.sizes) - self.sizes

    def columns(self, name: str) -> list[Column | None]:
        both = zip(self.tables, self.spellings, strict=True)
        return [table.columns[spelt[name]] if name in spelt else None for table, spelt in both]

    def is_numeric(self, name: str) -> bool:
        return any(column and column.is_numeric and not np.isnan(column.numbers).all() for column in self.columns(name))

    def numbers(self, name: str) -> np.ndarray:
        parts = [
            self.in_one_unit(name, table.columns[spelt[name]], spelt[name])
            if name in spelt
            else np.full(len(table), np.nan)
            for table, spelt in zip(self.tables, self.spellings, strict=True)
        ]
        return np.concatenate(parts)

    def in_one_unit(self, name: str, column: Column, spelt: str | None = None) -> np.ndarray:
        """The numbers of a column that its own file calls `spelt`."""
        if not column.unit and spelt in (None, name):
            return column.numbers
        temperature = self.kinds.get(name) == "temperature"
        unit = column.unit or unit_in_name(spelt or name, temperature)
        if wanted := self.units.get(name) or unit_in_name(name, temperature) or column.unit:
            self.units[name] = wanted
        return converted(column.numbers, unit, wanted)

    def words(self, name: str) -> Words:
        """Texts that differ only in case, spaces or a final point are one, spelt as most rows spell it."""
        if name not in self.names:
            words = self.words_by_source(name)
            return Words(np.repeat(words.codes, self.sizes), words.values)
        seen, parts = {"": -1}, []
        for table, column in zip(self.tables, self.columns(name), strict=True):
            positions, texts = column.words() if column else (np.zeros(len(table), int), None)
            parts.append(_coded([""] if texts is None else texts.to_pylist(), seen)[positions])
        codes = np.concatenate(parts)
        if name in self.metadata:
            given = _coded(self.metadata[name], seen)[self.owner]
            codes = np.where(given < 0, codes, given)
        return _merged(codes, seen)

    def words_by_source(self, name: str) -> Words:
        """As `words`, with one code for each source, for a column that only the metadata hold."""
        seen = {"": -1}
        return _merged(_coded(self.metadata.get(name, [""] * len(self.sources)), seen), seen, self.sizes)

    def extremes(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest value in each source."""
        return np.fmin.reduceat(values, self.firsts), np.fmax.reduceat(values, self.firsts)

    def where(self, rows: np.ndarray) -> list[str]:
        """The sources that hold these rows."""
        return [self.sources[source].name for source in np.flatnonzero(np.bincount(self.owner[rows]))]


def _coded(texts: list[str], seen: dict[str, int]) -> np.ndarray:
    """Each text's code in `seen`, to which new ones are added."""
    codes = {text: seen.setdefault(tidy(text), len(seen) - 1) for text in dict.fromkeys(texts)}
    return np.array([codes[text] for text in texts], int)


def _merged(codes: np.ndarray, seen: dict[str, int], rows: np.ndarray | None = None) -> Words:
    spelt, counts = list(seen)[1:], np.bincount(codes + 1, rows, len(seen))[1:]
    values: list[str] = []
    places: dict[str, int] = {}
    merged = np.full(len(seen), -1)
    for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        merged[code] = places.setdefault(same_word(spelt[code]), len(places))
        values += [spelt[code]] * (len(places) - len(values))
    return Words(merged[codes], values)


def same_word(text: str) -> str:
    text = folded(text)
    return text.removesuffix(".0") if text[:-2].isdecimal() else text.removesuffix(".") or text


def _main_table(tables: list[Table]) -> Table:
    weight: dict[frozenset[str], tuple[int, int]] = {}
    for table in tables:
        sources, rows = weight.get(header := frozenset(map(bare, table.columns)), (0, 0))
        weight[header] = sources + len(table.sources), rows + len(table)
    return max(tables, key=lambda table: weight[frozenset(map(bare, table.columns))])


def _named(tables: list[Table], settings: ReadingSettings, notes: Notes, predicting: bool) -> list[Table]:
    """Name the columns of files without a header: as told, else as in training, else as in the files beside them."""
    headed = [table for table in tables if table.headed]
    given = listed(settings.columns)
    header = settings.learned.get("header") or (list(_main_table(headed).columns) if headed else [])
    # A live feed has no label, and often nothing but the sensors.
    layouts = [
        header,
        [name for name in header if name not in (settings.label or ())],
        [n for n in header if n in (settings.channels or ())],
    ]
    fits = any(len(table.columns) == len(given) for table in tables)
    layouts, named = layouts if predicting else layouts[:1], []
    for table in tables:
        width, files = len(table.columns), [source.name for source in table.sources]
        if len(given) == width and (not table.headed or _overrides(given, list(table.columns), settings)):
            table = table.renamed(distinct(name or unnamed(at) for at, name in enumerate(given)))
        elif given and not predicting and not (table.headed and fits):
            raise CirlError(f"{files[0]}: has {width} columns, and --columns names {len(given)}. Name them all.")
        elif not table.headed or header == list(map(unnamed, range(width))):
            names = next((names for names in layouts if len(names) == width), None)
            if names and names != list(table.columns):
                table = table.renamed(names)
                text = f"With no names to match, the columns were taken for {some(names)}"
                notes.add("by-position", text, files, "file")
        named.append(table)
    return named


def _overrides(given: list[str], header: list[str], settings: ReadingSettings) -> bool:
    """Whether `--columns` replaces a header: not one that has those names, nor a new one that a model is given."""
    remembered = given == settings.learned.get("header") and header not in settings.learned.get("replaced", ())
    return not remembered and len(pair(given, header)) < len(given)


def _without_strays(tables: list[Table], needed: list[str] | None, notes: Notes) -> list[Table]:
    """Pass over tables, such as a sheet of results, that share no sensor with the rest or with those `needed`."""
    if len({tuple(table.columns) for table in tables}) == 1:
        return tables
    main = _main_table(tables)
    sensors = needed or [
        name for name, column in main.columns.items() if column.is_numeric and kind_of(name) in (None, "sensor")
    ]
    fits = [not sensors or bool(pair(sensors, table.columns)) for table in tables]
    if not any(fits):
        return tables
    files = {source.file for table in compress(tables, fits) for source in table.sources}
    others = [source for table, fit in zip(tables, fits, strict=True) if not fit for source in table.sources]
    text = "Sheets that share no sensor with the others were passed over"
    notes.add("other-sheets", text, [source.name for source in others if source.file in files], "sheet")
    strays = [source.name for source in others if source.file not in files]
    if len(strays) > max(2, len(files) / 10) and not needed:
        question = (
            f"this and {len(strays) - 1} more share no sensor with {main.sources[0].name} ({some(sensors, 6)}). "
            "Name only the files of one instrument."
        )
        notes.doubt(strays[0], question, "they are passed over")
    notes.add("other-table", "Tables that share no sensor with the others were passed over", strays, "file")
    return list(compress(tables, fits))


def _spellings(header: tuple[str, ...], known: list[str], notes: Notes) -> dict[str, str]:
    """Match a header to the names known so far, which it extends."""
    matched = pair(known, header)
    for kind in _ONE_OF_A_KIND:  # one file's `RH` is another's `Humidity`
        ours = next((name for name in known if kind_of(name) == kind), None)
        theirs = next((name for name in header if kind_of(name) == kind), None)
        if ours and theirs and ours not in matched and theirs not in matched.values():
            matched[ours] = theirs
    for ours, theirs in matched.items():
        if ours == theirs or kind_of(ours) == "time":
            continue
        units = [unit_in_name(name, kind_of(ours) == "temperature") for name in (ours, theirs)]
        if convertible(*units):
            if units[0] != units[1]:
                notes.add("converted-units", f"'{theirs}' was converted to the unit of '{ours}'")
        elif bare(ours) != key(ours) != key(theirs) != bare(theirs):
            notes.add("other-unit", f"'{theirs}' was taken for '{ours}' as it stands: check that the units agree")
    shared = {theirs: ours for ours, theirs in matched.items()}
    known += [name for name in header if name not in shared]
    return {shared.get(name, name): name for name in header}
