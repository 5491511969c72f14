"""Resolves unquoted YAML scalars as the Go parsers of Pulumi and Kubernetes do."""

import re
from collections.abc import Mapping
from types import MappingProxyType

Scalar = str | int | float | bool | None
Keywords = Mapping[str, bool | None]


def _spellings(**words: bool | None) -> dict[str, bool | None]:
    return {
        spelling: value
        for word, value in words.items()
        for spelling in (word, word.title(), word.upper())
    }


PULUMI_KEYWORDS: Keywords = MappingProxyType(
    {"": None, "~": None} | _spellings(null=None, true=True, false=False)
)
# Kubernetes reads YAML 1.1, where `no` and `on` are booleans too.
KUBERNETES_KEYWORDS: Keywords = MappingProxyType(
    dict(PULUMI_KEYWORDS) | _spellings(y=True, yes=True, on=True, n=False, no=False, off=False)
)

INT64 = range(-(2**63), 2**63)
_UINT64 = range(2**64)
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]*|0[xX][0-9a-fA-F]+|0[oO]?[0-7]+|0[bB][01]+)")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_MAX_NUMBER_LENGTH = 1000


def resolve_plain(text: str, keywords: Keywords) -> Scalar:
    if text in keywords:
        return keywords[text]
    if text[0] not in "0123456789+-." or len(text) > _MAX_NUMBER_LENGTH:
        return text
    # After a leading point, an underscore counts only between two digits.
    digits = re.sub(r"(?<=\d)_(?=\d)", "", text) if text[0] == "." else text.replace("_", "")
    if _INTEGER.fullmatch(digits):
        is_octal = digits.lstrip("+-").isdigit() and digits.lstrip("+-")[0] == "0"
        whole = int(digits, 8 if is_octal else 0)
        if whole in INT64 or (whole in _UINT64 and digits[0] != "+"):
            return whole
    if _FLOAT.fullmatch(digits) and abs(number := float(digits)) != float("inf"):
        return number
    return text
