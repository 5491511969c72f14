"""Parses command lines as a POSIX shell does: quotes, operators and variables."""

import re
import shlex

_PROTECTED = re.compile(
    r"""\\.|\$'(?:[^'\\]|\\.)*+'|'[^']*+'|"(?:[^"\\]|\\.)*+"|`[^`]*+`|\$\{[^${}]*+\}"""
    r"""|\$\((?:[^()]|\([^()]*+\))*+\)|(?<!\S)(#)[^\n]*+""",
    re.DOTALL,
)
_OPERATOR = re.compile(r"&&|\|\||[0-9]?>&[0-9]|&>|>>|[;|&<>()\n]|(?<!\S)#")
_QUOTE_OR_VARIABLE = re.compile(
    r"""\\.|['"]|\$\{?([A-Za-z_]\w*+)(:?[-=+?](?=[^\s$}]*+\}))?""", re.S
)
_NEVER_RETURNS = re.compile(r"\b(sleep\s+inf(inity)?|tail\s+-[fF]\s+\S+)\s*$")
_SHELL = re.compile(r"(.*/)?(ba|da|z)?sh")
_SCRIPT_OPTION = re.compile(r"-[a-z]*c[a-z]*")


def masked(text: str) -> str:
    """`text` with quoted parts, escapes and substitutions as `_`, and a comment as `#`."""
    return _PROTECTED.sub(lambda match: "#" if match[1] else "_", text)


def has_open_quote(text: str) -> bool:
    return any(quote in masked(text) for quote in "'\"`")


def operators(text: str) -> list[str]:
    """The shell operators in a line, such as `&&`, `>` or a line break."""
    return _OPERATOR.findall(masked(text))


def variables(text: str) -> list[str]:
    """The variables that the shell replaces, but for those with a default."""
    names, quote = [], ""
    for match in _QUOTE_OR_VARIABLE.finditer(text) if "$" in text else ():
        if match[0] in ("'", '"'):
            quote = "" if quote == match[0] else quote or match[0]
        elif match[1] and not match[2] and quote != "'":
            names.append(match[1])
    return names


def words(text: str) -> list[str]:
    """The words of a line. Empty if a quote is left open."""
    if not any(special in text for special in "'\"\\"):
        return text.split()
    try:
        return shlex.split(text)
    except ValueError:
        return []


def never_returns(text: str) -> bool:
    return _NEVER_RETURNS.search(masked(text)) is not None


def runs_script(program: str, option: str) -> bool:
    """Whether these are a shell and its `-c`."""
    return bool(_SHELL.fullmatch(program) and _SCRIPT_OPTION.fullmatch(option))
