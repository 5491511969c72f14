"""Builders for GitHub Markdown. They escape text, so that a stack file cannot inject markup."""

import re
from collections.abc import Collection, Iterable, Sequence

# With the marks that reorder text, by which one name could pose as another.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKUP = re.compile(
    r"[\\`*\[\]~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
    r"|^(?:[-+=](?![\w$])|#)|(?<=\d)[.)](?= |$)",
    re.IGNORECASE,
)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "|": "&#124;"})
# GitHub finds mentions, issue numbers and emoji after it has undone escapes.
_REFERENCE = re.compile(r"@(?=\w)|(?<!&)#(?=\d)|:(?=[\w+-]+:)")
_ZERO_WIDTH_SPACE = "&#8203;"


def visible(value: str) -> str:
    """The text on one line, with control characters escaped."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], value)


def text(value: str) -> str:
    """Escaped text, safe in a paragraph, a heading, a list item or a table cell."""
    escaped = _MARKUP.sub(_escaped, visible(value).strip())
    return _REFERENCE.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", escaped.translate(_ENTITIES))


def _escaped(match: re.Match[str]) -> str:
    ends_a_number = match[0] in ".)" and match.string[match.start() - 1].isdigit()
    starts_a_list = match.string[: match.start()].isdigit()
    return match[0] if ends_a_number and not starts_a_list else f"\\{match[0]}"


def code(value: str) -> str:
    """A code span, safe in the same places as `text`."""
    value = visible(value).strip()
    if not value or "`" in value or "|" in value:
        return f"<code>{text(value)}</code>"
    return f"`{value}`"


def table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], right: Collection[int] = ()
) -> str:
    """The cells are Markdown. `right` holds the indexes of the columns to align right."""
    rule = ["--:" if index in right else "---" for index in range(len(headers))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (headers, rule, *rows))


def fenced(content: str, language: str = "") -> str:
    longest = max(map(len, re.findall("`+", content)), default=0)
    fence = "`" * max(3, longest + 1)
    return "\n".join([fence + language, *map(visible, content.split("\n")), fence])


def details(summary: str, body: str) -> str:
    """`body` is Markdown, folded under the plain text `summary`."""
    title = _REFERENCE.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", visible(summary).translate(_ENTITIES))
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
