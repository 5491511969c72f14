"""Reads files and streams as text: UTF-8, UTF-16 or UTF-32, up to a size limit."""

import codecs
from pathlib import Path
from typing import BinaryIO

from rayfleet.errors import InputError

MAX_BYTES = 32 * 2**20
_FIRST_READ = 2**18

# UTF-32 comes first, because its little-endian mark starts with UTF-16's.
_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_file(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return read_stream(stream, str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a readable file.") from None


def read_stream(stream: BinaryIO, name: str) -> str:
    # A read allocates all that it asks for, and most files are small.
    raw = stream.read(_FIRST_READ)
    if len(raw) == _FIRST_READ:
        raw += stream.read(MAX_BYTES + 1 - len(raw))
    if len(raw) > MAX_BYTES:
        raise InputError(f"{name}: larger than the limit of {MAX_BYTES >> 20} MiB. Split it.")
    try:
        return raw.decode(_encoding_of(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}:{line}: not valid {error.encoding}. Save it as UTF-8.") from None


def _encoding_of(raw: bytes) -> str:
    for mark, encoding in _ENCODINGS:
        if raw.startswith(mark):
            return encoding
    if raw[:1] == b"\0":
        return "utf-16-be"
    return "utf-16-le" if raw[1:2] == b"\0" else "utf-8-sig"
