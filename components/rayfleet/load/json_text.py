"""Converts JSON that a YAML parser refuses into YAML, keeping the line numbers."""

import json
import re

_STARTS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_ESCAPE = re.compile(r"(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})|\\.")
_SPACE = re.compile(r"\s*")


def json_as_yaml(text: str) -> str | None:
    """None unless `text` is JSON. YAML lacks its surrogate pairs, and streams of values."""
    if not _STARTS_AS_JSON.match(text):
        return None
    decoder, pieces, position = json.JSONDecoder(), [], 0
    while (start := _end_of_space(text, position)) < len(text):
        try:
            _, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            return None
        breaks = "\n" * text.count("\n", position, start) or "\n" * bool(position)
        pieces.append(f"{breaks}--- {text[start:end]}")
        position = end
    return _ESCAPE.sub(_unescaped_pair, "".join(pieces))


def _end_of_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _unescaped_pair(match: re.Match[str]) -> str:
    return str(json.loads(f'"{match[1]}"')) if match[1] else match[0]
