"""Detects credentials in text. Nothing here returns the value itself."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_FORMATS = {
    "an AWS access key": r"\b(?:AKIA|ASIA)[A-Z2-7]{16}\b",
    "a Hugging Face token": r"\bhf_[A-Za-z0-9]{34,}",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{60})",
    "a GitLab token": r"\bglpat-[\w-]{20}",
    "a Slack token": r"\bxox[abp]-[0-9]{8,}-[\w-]{10}",
    "an API key": r"\bsk-(?:ant-|proj-)?[\w-]{40}",
    "a private key": r"-----BEGIN [A-Z ]{0,12}PRIVATE KEY-----\s{1,40}[A-Za-z0-9+/]{40}",
}
_ANY_FORMAT = re.compile("|".join(f"({pattern})" for pattern in _FORMATS.values()))
_SECRET_WORD = r"(?:password|passwd|secret|token|(?:api|access|secret|private)[_-]?key)"
_SECRET_NAME = re.compile(rf"{_SECRET_WORD}$", re.IGNORECASE)
# NAME=value or NAME: value, for a name in capitals, as in a shell line or a runtime environment.
_ASSIGNMENT = re.compile(
    rf"""\b([A-Z0-9_]{{0,60}}{_SECRET_WORD.upper()})(?:=|["']?: +)["']?([^\s"',}}]+)"""
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,100}:([^\s/@]{1,200})@")
_PRINTED_SETTING = re.compile(
    rf"""(?:(?:{_SECRET_WORD}|signature|credential)(?:["']? ?=|["']?: ) *["']?"""
    r"""|--[\w-]{0,40}password +|\bbearer +|authorization: basic +)([^\s"',&]+)""",
    re.IGNORECASE,
)
# In lower case such a name is also a variable in code, so the value must hold a digit.
_WRITTEN_SETTING = re.compile(
    rf"""(?:{_SECRET_WORD}(?<!\bsecret)(?:["']? ?= ?|["']?: +|":)|--[\w-]{{0,40}}{_SECRET_WORD} +"""
    r"""|accountkey=|[?&]sig=|"auth": ?|\b(?:password|wandb login|authorization: basic) +"""
    r"""|\bbearer +|hooks\.slack\.com/)["']?"""
    r"""((?=[^\s"',&(]{0,200}[0-9])[^\s"',&(]{6,}+)(?!\()""",
    re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,12}PRIVATE KEY-----.*?(?:-----END[A-Z ]*-----|\Z)", re.DOTALL
)
_WEB_TOKEN = re.compile(r"\beyJ[\w-]{10,}\.[\w.-]+")
# That, or a line of a PEM file.
_BLOCKS_AND_TOKENS = re.compile(_WEB_TOKEN.pattern + "|^[A-Za-z0-9+/]{60,}=*$", re.MULTILINE)
_HINT = re.compile("://|AKIA|ASIA|hf_|gh|glpat-|xox|sk-|KEY|TOKEN|PASSW|SECRET")
_NOT_A_SECRET = re.compile(
    r"^(?:[/<\[{%]|\./|(?:true|false|none|null|[0-9]{1,5})$)|\$[({A-Za-z_]"
    r"|your|change.?me|replace|placeholder|dummy|x{4}|\*{3}|\.{3}|^[a-z0-9-]+-(?:secret|token)s?$",
    re.IGNORECASE,
)
_CERTAIN_NAMES = {"AWS_SECRET_ACCESS_KEY": 40, "RAY_AUTH_TOKEN": 32, "WANDB_API_KEY": 40}


@dataclass(frozen=True)
class Detection:
    what: str
    certain: bool


def in_setting(name: str, value: str) -> Detection | None:
    """The value of a variable, a flag or a key."""
    found = next(in_text(value), None)
    if found is None and _SECRET_NAME.search(name) and _may_be_secret(value):
        return _named(name, value)
    return found


def in_text(text: str) -> Iterator[Detection]:
    """A command, or a file inside a string. The surest detection comes first."""
    if not _HINT.search(text):
        return
    for match in _ANY_FORMAT.finditer(text):
        if _may_be_secret(match[0]):
            yield Detection(list(_FORMATS)[(match.lastindex or 1) - 1], "EXAMPLE" not in match[0])
    named = (_named(*pair) for pair in _ASSIGNMENT.findall(text) if _may_be_secret(pair[1]))
    yield from sorted(named, key=lambda detection: not detection.certain)
    if any(map(_may_be_secret, _URL_PASSWORD.findall(text))):
        yield Detection("a password inside a URL", False)


def masked(text: str, mask: str) -> str:
    """A program's output, without anything that may be a credential."""
    text = _ANY_FORMAT.sub(mask, _BLOCKS_AND_TOKENS.sub(mask, text))
    for pattern in (_URL_PASSWORD, _PRINTED_SETTING):
        text = pattern.sub(
            lambda m: m.string[m.start() : m.start(1)] + mask + m.string[m.end(1) : m.end()], text
        )
    return text


def without_credentials(text: str, mask: str) -> str:
    """A setting or a file, without what is likely a credential. Placeholders stay."""
    text = _WEB_TOKEN.sub(mask, _PRIVATE_KEY.sub(mask, text))
    text = _ANY_FORMAT.sub(lambda m: mask if _may_be_secret(m[0]) else m[0], text)
    for pattern in (_ASSIGNMENT, _URL_PASSWORD, _WRITTEN_SETTING):
        text = pattern.sub(lambda m: _without_last_group(m, mask), text)
    return text


def _without_last_group(match: re.Match[str], mask: str) -> str:
    start, end = match.span(match.re.groups)
    if not _may_be_secret(match.string[start:end]):
        return match[0]
    return match.string[match.start() : start] + mask + match.string[end : match.end()]


def _named(name: str, value: str) -> Detection:
    certain = name in _CERTAIN_NAMES and len(value) >= _CERTAIN_NAMES[name]
    return Detection(f"the value of {name}", certain and "EXAMPLE" not in value)


def _may_be_secret(value: str) -> bool:
    return bool(value.strip()) and not _NOT_A_SECRET.search(value[:300])
