"""Masking of secrets in a report, including those written into a stack file by mistake."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from rayfleet.checks.model.security.credentials import in_text
from rayfleet.fieldpath import FieldPath
from rayfleet.report.diff.items import Ciphertext

MASK = "[secret]"

_WORDS = (
    r"passw(?:or)?d|passphrase|token|credentials?|dsn|authorization|webhook[_-]?url"
    r"|(?:client|cookie|app)[_-]?secret|(?:api|access|secret|private|license|routing|service)"
    r"[_-]?key(?:[_-]?id)?"
)
# A bare `secret` or `key` in lower case names a Kubernetes Secret, or one of its keys.
_NAME = rf"(?:(?i:{_WORDS}|[_-]secret)|(?<![A-Za-z])(?:SECRET|KEY|PASS|PWD|AUTH))"
_SECRET_NAME = re.compile(rf"{_NAME}$|^secure$|(?<![A-Z])(?:SECRET|TOKEN|PASSWORD)_")
_VALUE = r"""(?P<value>"[^"\n]*"|'[^'\n]*'|[^\s"',}&]+)"""
_IN_TEXT = tuple(
    map(
        re.compile,
        (
            r"\b(?:Bearer|Basic) +(?P<value>[\w.~+/=-]{8,})",
            rf"""{_NAME}(?:=|["']: *|(?<=[A-Z]): +){_VALUE}""",
            rf"(?m)^[ \t-]{{0,80}}[\w.-]{{0,80}}{_NAME}: +(?P<value>\S.*)",
            rf"(?<![\w-])--[\w-]{{0,60}}{_NAME} +(?!-){_VALUE}",
            r"://[^\s/:@]{0,100}:(?P<value>[^\s/@]{1,200})@",
            r"(?i)[?&](?:sig|signature|x-amz-signature)=(?P<value>[^\s&\"']+)",
            r"(?:://(?=\w{20,200}@)|\blogin +)(?P<value>\w{20,})",
            r"hooks\.slack\.com/(?P<value>[^\s\"']+)",
            r"(?s)(?P<value>-----BEGIN [A-Z ]{0,12}PRIVATE KEY-----.*?(?:-----END[A-Z ]*-----|\Z))",
        ),
    )
)
_WORD = re.compile(r"[\w-]{20,}")
_SHORTEST_LITERAL, _RECOGNISABLE_START = 6, 16


class Masks:
    """`configs` are the stack files' data. What is a secret there is masked wherever it recurs."""

    def __init__(self, configs: Iterable[Any] = ()) -> None:
        literals = {found for config in configs for found in _literals(config, False)}
        patterns = [
            pattern
            for literal in sorted(literals, key=len, reverse=True)
            for pattern in _patterns_of(literal)
        ]
        self._literals = re.compile("|".join(patterns) or "(?!)")

    def text(self, text: str) -> str:
        for pattern in _IN_TEXT:
            text = pattern.sub(_without_value, text)
        text = self._literals.sub(MASK, text)
        return _WORD.sub(lambda word: MASK if any(in_text(word[0])) else word[0], text)

    def value(self, kind: str, path: FieldPath, value: Any) -> Any:
        """A field's value as it may be shown."""
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, Ciphertext) or _is_secret_field(kind, path):
            return MASK
        if isinstance(value, dict):
            return {self.text(str(k)): self.value(kind, (*path, k), v) for k, v in value.items()}
        if isinstance(value, list):
            return [
                MASK if _is_secret_flag(before) else self.value(kind, path, item)
                for before, item in zip([None, *value], value, strict=False)
            ]
        if isinstance(value, float) and not math.isfinite(value):
            return str(value)  # JSON has no such number.
        return self.text(value) if isinstance(value, str) else value


def _is_secret_field(kind: str, path: FieldPath) -> bool:
    if kind == "Secret" and path[:1] in (("data",), ("stringData",)):
        return True
    name = path[-2] if path[-1:] == ("value",) and len(path) > 1 else path[-1]
    return bool(_SECRET_NAME.search(str(name)))


def _is_secret_flag(word: Any) -> bool:
    return isinstance(word, str) and word.startswith("--") and bool(_SECRET_NAME.search(word))


def _without_value(match: re.Match[str]) -> str:
    start, end = match.span("value")
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]


def _literals(data: Any, is_secret: bool) -> Iterator[str]:
    if isinstance(data, dict):
        for key, value in data.items():
            name = data.get("name") if key == "value" else key
            if key == "rayfleet:secrets" and isinstance(value, dict):
                yield from _literals(list(value.values()), True)
            else:
                yield from _literals(value, bool(_SECRET_NAME.search(str(name))))
    elif isinstance(data, list):
        for before, item in zip([None, *data], data, strict=False):
            yield from _literals(item, is_secret or _is_secret_flag(before))
    elif is_secret and len(str(data)) >= _SHORTEST_LITERAL:
        yield str(data)


def _patterns_of(literal: str) -> Iterator[str]:
    yield re.escape(literal)
    if len(literal) > _RECOGNISABLE_START:
        # A message may quote only its start.
        yield re.escape(literal[:_RECOGNISABLE_START]) + r"\S*"
