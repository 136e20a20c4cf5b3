"""Bytes to text."""

import re

from cirl.errors import CirlError
from cirl.recordings.cells.names import CONTROL_CODES

_ONLY_LETTERS = bytes(byte if byte >= ord("@") else ord(" ") for byte in range(256))
_UNPRINTABLE = "\x01-\x08\x0e-\x1e\ufffd"
_NOISE = re.compile(f"[{_UNPRINTABLE}]")


def decode(name: str, data: bytes, encoding: str | None) -> str:
    encoding = encoding or ("ascii" if data.isascii() and b"\0" not in data else _detected(data))
    try:
        return data.decode(encoding, "replace")
    except (LookupError, UnicodeError):
        raise CirlError(f"{name}: cannot be read as '{encoding}'. Give an --encoding such as utf-8.") from None


def _detected(data: bytes) -> str:
    """chardet is shown only the words that are not ASCII: among columns of digits it takes `Pressão` for Chinese."""
    import chardet  # slower to import than a small file is to read

    if b"\0" not in data[:1000]:  # as UTF-16 has
        data = b"".join(
            word + b" " for word in dict.fromkeys(data.translate(_ONLY_LETTERS).split()) if not word.isascii()
        )
    return chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"] or "utf-8"


def cleaned(text: str) -> str:
    """The text with Unix line ends, and without a terminal's control codes."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return CONTROL_CODES.sub("", text) if any(mark in text for mark in "\0\x1a\x1b\ufeff") else text


def is_binary(text: str) -> bool:
    """Whether this is no text at all. A board's log may open with noise, but then has whole lines of numbers."""
    noisy = 20 * len(_NOISE.findall(text, 0, 1000)) > len(text[:1000]) or not text
    return noisy and not re.search(rf"(?:\n(?=[^\n]*\d)[^\n{_UNPRINTABLE}]+){{4}}", text[:20_000])
