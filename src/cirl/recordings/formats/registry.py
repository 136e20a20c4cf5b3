"""The file formats, and how each is recognised. A format's module is imported only when such a file is met."""

import re
from typing import NamedTuple

from cirl.recordings.formats.input_file import InputFile

_SEARCHED_CHARACTERS = 20_000


class Format(NamedTuple):
    module: str
    suffixes: tuple[str, ...] = ()
    """Folders are searched for these. A file that no signature fits is read by its suffix."""
    magic: bytes | None = None
    """A regular expression for the first bytes of a binary file."""
    signature: str | None = None
    """A regular expression that is found near the start of a text file."""


def _line_with(*names: str) -> str:
    """A signature for a header, near the top, that has all these names in any order and case."""
    return r"(?i)\A(?:.*\n){,30}?(?![^{\n]*\{)" + "".join(f"(?=.*{name})" for name in names)


# The first that fits is taken. Content comes before the suffix, since names such as `.XLS` and `.txt` often mislead.
FORMATS = (
    Format("parquet", (".parquet", ".pq"), magic=rb"PAR1"),
    Format("numpy_arrays", (".npz", ".npy"), magic=rb"(?s)\x93NUMPY|PK\x03\x04.{,296}\.npy"),
    Format("matlab", (".mat",), magic=rb"MATLAB \d\.\d MAT-file"),
    Format("workbook", magic=rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    Format("edge_impulse", (".cbor",), rb"(?s)[\xa1-\xbf].{,2000}gpayload", r'"payload"\s*:(?s:.*)"interval_ms"'),
    Format("bosch", (".bmerawdata",), signature=r'"rawDataBody"'),
    Format("bosch", (".bmespecimen",), signature=r'"specimenData"'),
    Format("labview", signature=r"""\A[\s"]*LabVIEW Measurement"""),
    Format("sensirion", (".edf",), signature=r"""\A[\s"]*# ?EdfVersion"""),
    Format("arff", (".arff",), signature=r"(?i)\A(?:\s|%.*\n)*@relation\s"),
    Format("ts", (".ts",), signature=r"(?i)\A(?:\s|[#%].*\n)*@problemName\s"),
    Format("libsvm", (".libsvm", ".svm"), signature=r"\A\s*[-+\d.]+(?:;[\d.]*)?(?:\s+\d+:[-+.\de]+){2}\s"),
    Format("libsvm", signature=r' 1:(?<=[\d"] 1:)[-+.\de]+ 2:[-+.\de]+ 3:'),  # below a title
    Format("home_assistant", signature=_line_with("entity.id", r"\bstate\b", "last.changed")),
    Format("home_assistant", signature=r'\A\s*\[\s*\[\s*\{(?s:.*)"last_changed"'),
    Format("influxdb", signature=_line_with(r"\b_time\b", r"\b_(value|measurement)\b")),
    Format("influxdb", signature=_line_with(r"\bresult\W+table\b", r"\b_?time\b")),
    Format("influxdb", (".lp",), signature=r"\A(?:\s|#.*\n|CREATE .*\n)*[^\s=,]\S* [^\s=]+=\S+ \d{10,19}\n"),
    Format("plx_daq", signature=r"LABEL,(?s:.*)\bDATA,"),
    Format("thingspeak", signature=r'\A\s*\{(?s:.*)"feeds"'),
    Format("json_records", (".json",), signature=r'\A\s*(\{\s*["}]|\[\s*[\[{\]]|\[[-\d\s.,e]*\]\s*(\n|$))'),
    Format("json_records", (".jsonl", ".ndjson"), signature=r'\n\{".*\}\s*\n\{".*\}\s*\n\{"'),  # after a greeting
    Format("bme68x_library", signature=_line_with("gas.resistance", "status")),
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
