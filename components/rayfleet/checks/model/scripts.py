"""The commands of a shell script, with the variables that each one sees.

Nothing is run. A value that depends on a condition or on another program is unknown.
"""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from rayfleet.checks.model.shell import runs_script, words

UNKNOWN = "$"
"""Stands for a value that only the running container has."""

ANY_NAME = "*"
"""Among the variables if there may be others, of which not even the names are known."""

_MAX_LENGTH, _MAX_DEPTH = 50_000, 3
_WORD = (
    r"""(?:\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|`[^`]*+`|\$\{[^{}]*+\}"""
    r"""|[$=]\((?:[^()]|\([^()]*+\))*+\)|[^\s;&|()<>])++"""
)
_TOKEN = re.compile(
    rf"\\\n|#[^\n]*+|(?:\d?[<>]++&?|&>>?)[ \t]*+(?:{_WORD})?"
    rf"|(?P<operator>&&|\|\||[;&|()\n])|(?P<word>{_WORD})",
    re.DOTALL,
)
_HERE_DOCUMENT = re.compile(
    r"""(?<!<)<<-?[ \t]*+['"]?(\w++)['"]?([^\n]*+).*?(?:^[ \t]*+\1[ \t]*+$|\Z)""", re.S | re.M
)
_EXPANSION = re.compile(
    r"""\\.|['"]|`[^`]*+`|\$\((?:[^()]|\([^()]*+\))*+\)"""
    r"""|\$\{(\w++)(?::?[-=]([^{}]*+))?\}|\$\{[^{}]*+\}|\$(\w++)""",
    re.DOTALL,
)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=")
_OPENERS = ("if", "case", "for", "while", "until", "{", "(")
_CLOSERS = ("fi", "esac", "done", "}", ")")
_PREFIXES = (*_OPENERS, *_CLOSERS, "then", "else", "elif", "do", "!", "exec", "nohup", "env")
_DECLARATIONS = ("export", "local", "declare", "readonly")

Reader = Callable[[str], str | None]
"""Gives the text of the file at a path, where it is known."""


class Command(NamedTuple):
    words: list[str]
    env: Mapping[str, str]
    then: str = ""
    """The operator that follows it, such as `&&` or `&`."""

    is_conditional: bool = False

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0])

    def after(self, *names: str) -> list[str] | None:
        """The words that follow these, such as `ray`, `start`, behind whatever wraps them."""
        if self.program in ("echo", "printf", "pkill", "pgrep", "grep", "which", "pip", "man"):
            return None
        for index, word in enumerate(self.words):
            end = index + len(names)
            is_program = word == names[0] or word.endswith(f"/{names[0]}")
            if is_program and tuple(self.words[index + 1 : end]) == names[1:]:
                return self.words[end:]
        return None


def script_in(argv: list[str]) -> str | None:
    """What follows `sh -c`. None if no shell is started."""
    for index, option in enumerate(argv[1:-1], 1):
        if option[:1] == "-" and any(
            runs_script(one, option) for one in (argv[0], argv[index - 1])
        ):
            return next((word for word in argv[index + 1 :] if word != "--"), None)
    return None


def commands_of(command: Command, read: Reader, depth: int = 0) -> Iterator[Command]:
    """The command itself, or those of the script that it runs."""
    argv, script = command.words, script_in(command.words)
    if script is None:
        by_shell = runs_script(argv[0], "-c") or argv[0] in ("source", ".")
        path = next((word for word in argv[by_shell:] if not word.startswith("-")), "")
        script = read(path) if path.endswith(".sh") else None
    if script is None or len(script) > _MAX_LENGTH or depth == _MAX_DEPTH:
        yield command
        return
    for inner in _parsed(script, dict(command.env)):
        # What stands around a script holds for each of its commands.
        yield from commands_of(
            inner._replace(
                then=command.then if command.then in ("&", "|") else inner.then,
                is_conditional=command.is_conditional or inner.is_conditional,
            ),
            read,
            depth + 1,
        )


def _parsed(script: str, env: dict[str, str]) -> Iterator[Command]:
    raw: list[str] = []
    nesting, before = 0, ""
    for token in _TOKEN.finditer(_HERE_DOCUMENT.sub(r"\2", script) + "\n"):
        if token["word"]:
            raw.append(token["word"].replace("\\\n", ""))
        elif operator := token["operator"]:
            while raw and raw[0] in _PREFIXES:
                nesting += (raw[0] in _OPENERS) - (raw[0] in _CLOSERS)
                # The variable of a loop has a new value in each round.
                if raw.pop(0) == "for" and raw:
                    env, raw = env | {raw[0]: UNKNOWN}, []
            is_conditional = nesting != 0 or before == "||"
            env, command = _simple(raw, env, is_conditional)
            if command:
                yield command._replace(then=operator, is_conditional=is_conditional)
            nesting += (operator == "(") - (operator == ")")
            is_test = operator == "&&" and raw[:1] in (["["], ["[["], ["test"])
            before, raw = "||" if is_test else operator if raw else before, []


def _simple(
    raw: list[str], env: dict[str, str], is_conditional: bool
) -> tuple[dict[str, str], Command | None]:
    """The script's variables after one command, and the command unless it only sets some."""
    declares = bool(raw) and raw[0] in _DECLARATIONS
    own, rest = env, raw[declares:]
    while rest and (found := _ASSIGNMENT.match(rest[0])):
        is_plain = not (found[2] or (is_conditional and (declares or len(rest) == 1)))
        value = " ".join(_expanded(rest[0][found.end() :], own)) if is_plain else UNKNOWN
        own, rest = own | {found[1]: value[:_MAX_LENGTH]}, rest[1:]
    if declares or not rest:
        return own, None
    argv = [word for one in rest for word in _expanded(one, env)]
    if argv[:1] in (["source"], ["."], ["eval"], ["read"], ["unset"]):
        env = env | dict.fromkeys([ANY_NAME, *filter(env.__contains__, argv[1:])], UNKNOWN)
    return env, Command(argv, own) if argv else None


def _expanded(word: str, env: Mapping[str, str]) -> list[str]:
    quote = ""

    def value(found: re.Match[str]) -> str:
        nonlocal quote
        if found[0] in ("'", '"'):
            quote = "" if quote == found[0] else quote or found[0]
        if quote == "'" or found[0][0] in "\\'\"":
            return found[0]
        default = UNKNOWN if ANY_NAME in env else found[2] or UNKNOWN
        text = env.get(found[1] or found[3] or "", default)
        return re.sub(r'["\\]' if quote else r"""['"\\]""", r"\\\g<0>", text)

    return words(_EXPANSION.sub(value, word)[:_MAX_LENGTH] if "$" in word or "`" in word else word)
