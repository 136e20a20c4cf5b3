"""The file formats, and how each is recognised. A format's module is imported only when such a file is met."""

import re
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from cirl.recordings.formats.input_file import InputFile
from cirl.recordings.formats.text.body import Body
from cirl.recordings.table import Table

_SEARCHED_CHARACTERS = 20_000


class Format(NamedTuple):
    module: str
    suffixes: tuple[str, ...] = ()
    """Folders are searched for these. A file that no signature fits is read by its suffix."""
    magic: bytes | None = None
    """A regular expression for the first bytes of a binary file."""
    signature: str | None = None
    """A regular expression that is found near the start of a text file."""


# The first that fits is taken. Content comes before the suffix, since names such as `.XLS` and `.txt` often mislead.
FORMATS = (
    Format("parquet", (".parquet", ".pq"), magic=rb"PAR1"),
    Format("numpy_arrays", (".npz",), magic=rb"(?s)PK\x03\x04.{,296}\.npy"),
    Format("workbook", magic=rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    Format("bosch", (".bmerawdata",), signature=r'"rawDataBody"'),
    Format("edge_impulse", signature=r'\A\s*\{(?s:.*)"interval_ms"'),
    Format("thingspeak", signature=r'\A\s*\{(?s:.*)"feeds"'),
    Format("json_records", (".json",), signature=r'\A\s*(\{\s*["}]|\[\s*[\[{\]]|\[[-\d\s.,e]*\]\s*(\n|$))'),
    Format("json_records", (".jsonl", ".ndjson"), signature=r'\n\{".*\}\s*\n\{".*\}\s*\n\{"'),  # after a greeting
    Format("cyranose", signature=r"\A(?s:.{,300})Cyranose"),
    # Instruments also write plain text under a workbook's name.
    Format("delimited", (".csv", ".tsv", ".txt", ".dat", ".log", ".lvm", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")),
)
SUFFIXES = tuple(suffix for each in FORMATS for suffix in each.suffixes)
_BY_MAGIC = [(re.compile(each.magic), each.module) for each in FORMATS if each.magic]
_BY_SIGNATURE = [(re.compile(each.signature), each.module) for each in FORMATS if each.signature]
_BY_SUFFIX = {suffix: each.module for each in FORMATS for suffix in each.suffixes}


def format_of(file: InputFile) -> str:
    """The name of the module that reads this file."""
    for magic, module in _BY_MAGIC:
        if magic.match(file.data):
            return module
    start = file.text if len(file.data) < 2**24 else file.decoded(file.data[: 4 * _SEARCHED_CHARACTERS])
    for signature, module in _BY_SIGNATURE:
        if signature.search(start, 0, _SEARCHED_CHARACTERS):
            return module
    return _BY_SUFFIX.get(f".{file.name.rpartition('.')[2].lower()}", "delimited")


def reader_for(file: InputFile) -> Callable[[InputFile], list[Body | Table]]:
    return import_module(f"{__package__}.{format_of(file)}").read
