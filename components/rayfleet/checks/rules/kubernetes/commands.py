"""A container's command, which no shell reads unless it names one."""

import posixpath
import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model import shell
from rayfleet.checks.model.accessors import (
    containers_of,
    having,
    known,
    name_of,
    pods_of,
    script_of,
)
from rayfleet.checks.model.kubernetes.commands import argv_of, environment
from rayfleet.checks.model.scripts import script_in
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.spec.problems import shown

_LAUNCHER = re.compile(r"python[0-9.]*|torchrun|deepspeed|accelerate|ray|vllm|serve|mpirun")
_VARIABLE = re.compile(r"(?:--?[\w-]+=)?\$\{?([A-Z_][A-Z0-9_]*)\}?")
_PLAIN_WORD = re.compile(r"[\w./-]+")
_OPERATORS = ("&&", "||", "|", ";", ">", "2>&1")
_FLAG_AND_VALUE = re.compile(r"--[\w-]+ [\w./:-]+")
_COMMENT = re.compile(r"^[ \t]*#.*$", re.MULTILINE)
_LINE = re.compile(r"(python3?|torchrun|vllm|ray|(ba)?sh|sleep) +\S")
_LOST_FLAG = re.compile(r"^[ \t]*+(--[a-z][\w-]*+)|\0\s*+(--[a-z][\w-]*+)", re.MULTILINE)
_REFERENCE = re.compile(r"(?<!\$)\$\(([A-Z][A-Z0-9_]*)\)")
_SET_BY_KUBERNETES = re.compile(r"_SERVICE_|_PORT|^JOB_COMPLETION_INDEX$")
# The operators of other kinds add variables of their own.
_NO_OPERATOR = ("Pod", "batch/Job", "batch/CronJob", kinds.DEPLOYMENT, kinds.STATEFUL_SET)


def _own_commands(subject: Subject) -> Iterator[tuple[Field, list[Field]]]:
    """Each container that states a command, with its words. KubeRay gives Ray's own a shell."""
    for pod in pods_of(subject):
        for container in pod.containers:
            if container["command"].raw and not pod.is_ray_container(container):
                yield container, [*container["command"], *container["args"]]


@rule("kubernetes/command-expects-shell", *WORKLOAD_KINDS)
def command_expects_shell(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A command is a list of words, and only a shell's script holds `$NAME`.

    Kubernetes splits nothing and expands only `$(NAME)`. After `sh -c` one item is the script,
    and later ones are only its parameters. In a script, each line that goes on ends in a backslash.
    """
    for pod in pods_of(subject):
        for container in pod.containers:
            is_rays = pod.is_ray_container(container) or pod.template.role == "submitter"
            if container["args"].raw and not (container["command"].raw or is_rays):
                yield from _entrypoints_arguments(container)
    for container, words in _own_commands(subject):
        program, *rest = [known(word) for word in words] or [""]
        yield from _shell_faults(words)
        if subject.kind in _NO_OPERATOR and not container["envFrom"]:
            yield from _unset_references(container, words)
        if " " in program.strip() and "{{" not in program:
            yield error(
                words[0],
                "The first item of command is taken whole as the program's name, spaces and all.",
                "Make each word an item, or start with [sh, -c].",
            )
        elif program.startswith("-"):
            message = (
                f"command replaces the image's entrypoint, so {shown(program)} is the program."
            )
            yield error(words[0], message, "Move the options to args.")
        elif _drops_words(program, rest):
            yield warning(
                words[3],
                f"The shell's script is just {shown(rest[1])}, which never gets the later items.",
                "Write the whole line as one item.",
            )
        elif _LAUNCHER.fullmatch(posixpath.basename(program)):
            for word in words:
                if variable := _VARIABLE.fullmatch(known(word)):
                    yield warning(
                        word,
                        f"No shell is involved, so {program} gets the text ${variable[1]}.",
                        "Run the line with [sh, -c], or have the program read the variable.",
                    )
                elif word.raw in _OPERATORS or _FLAG_AND_VALUE.fullmatch(known(word)):
                    message = f"No shell is involved, so {shown(word.raw)} is one plain argument."
                    yield warning(word, message, "Make each word an item, or start with [sh, -c].")


def _entrypoints_arguments(container: Field) -> Iterator[Fault]:
    """Only a few entrypoints hand their arguments to a shell."""
    words, env = list(container["args"]), environment(container)
    if not words or script_in(argv_of(container)) is not None or words[0].raw == "-c":
        return
    if len(words) == 1 and _LINE.match(known(words[0])):
        message = "No shell is involved, so this line is one word, spaces and all."
        yield warning(words[0], message, "Add command: [sh, -c], or make each word an item.")
    for word in words:
        if (variable := _VARIABLE.fullmatch(known(word))) and variable[1] in env:
            message = f"No shell is involved, so the program gets the text ${variable[1]}."
            yield warning(word, message, f"Write $({variable[1]}).")


def _shell_faults(words: list[Field]) -> Iterator[Fault]:
    argv = [str(word.raw) for word in words]
    if not argv[1:] or not shell.runs_script(argv[0], "-c"):
        return
    if argv[2:] == [] and shell.runs_script(*argv):
        yield error(words[1], "The shell has -c and no script, so it fails.", "Add the script.")
    elif re.match(r"[\w./]\S* +\S", known(words[1])):
        yield error(words[1], "Without -c the shell takes this for a file's name.", "Add -c.")
    elif (script := script_in(argv)) and "<<" not in script and "=(" not in script:
        script = _COMMENT.sub("", script).replace("\\\n", " ")
        lost = _LOST_FLAG.search(shell.masked(script.replace("\\ ", "\0")))
        if lost:
            yield warning(
                words[-1],
                f"In the script, {lost[1] or lost[2]} is cut off from its command.",
                "Use a `|` block, and end each line that goes on in a backslash with no space.",
            )


def _unset_references(container: Field, words: list[Field]) -> Iterator[Fault]:
    """In a shell's script, `$(NAME)` may be a command."""
    env = environment(container)
    for word in words if script_in(argv_of(container)) is None else ():
        for name in _REFERENCE.findall(known(word)):
            if name not in env and not _SET_BY_KUBERNETES.search(name):
                message = f"env has no {name}, so the program gets the text $({name})."
                yield warning(word, message, "Set it in env: the image's variables do not count.")


def _drops_words(program: str, rest: list[str]) -> bool:
    return (
        len(rest) > 2
        and shell.runs_script(program, rest[0])
        and rest[1] != "--"
        and (_PLAIN_WORD.fullmatch(rest[1]) is not None or _ignores_flags(rest[1], rest[2]))
    )


def _ignores_flags(script: str, following: str) -> bool:
    is_for_the_script = re.match(r"--[a-z]", following) or _LINE.match(following)
    return bool(is_for_the_script) and not re.search(r"\$\{?[@*\d]", script)


@rule("kubernetes/init-container-never-ends", *WORKLOAD_KINDS)
def init_container_never_ends(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An init container ends, unless it is a sidecar, and so does a postStart hook.

    The pod's containers wait for them.
    """
    for hooks in having(containers_of(subject), "lifecycle"):
        at = hooks["postStart"]["exec"]["command"]
        if shell.never_returns(" ".join(map(known, at))):
            message = "The postStart hook never ends, so the container never counts as running."
            yield error(at, message, "Run it in the background, or in a sidecar.")
    for container, _ in _own_commands(subject):
        if container.path[-2] != "initContainers" or container["restartPolicy"].raw == "Always":
            continue
        line = script_of(container)
        if shell.never_returns(line) and "||" not in line and "exit" not in line:
            yield error(
                container,
                f"Init container '{name_of(container)}' never ends, so the pod never starts.",
                "Give it restartPolicy: Always, which makes it a sidecar.",
            )
