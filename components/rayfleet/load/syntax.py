"""Names the usual causes of a YAML syntax error, which the parser's own message does not."""

import re

_CAUSES = {
    r"^\s*```": "Remove the Markdown fence (```).",
    r"^(<{7} |={7}$|>{7} )": "Resolve the merge conflict.",
    r"^ *\t": "Indent with spaces, not tabs.",
    r"(^ *|:)\u00a0": "Replace the no-break space (U+00A0) with a plain one.",
    r"^\s*(//|/\*)": "Remove the comment: JSON has none, and YAML's start with #.",
}


def syntax_fix(text: str, line: int | None) -> str:
    """The parser often stops one line after the cause."""
    near = text.split("\n", line)[max(line - 2, 0) : line] if line else []
    for pattern, fix in _CAUSES.items():
        if any(re.search(pattern, one.rstrip("\r")) for one in near):
            return fix
    return "Check the indentation (spaces, not tabs), brackets and quotes there."
