"""A container's command, which no shell reads unless it names one."""

import posixpath
import re
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model import shell
from rayfleet.checks.model.accessors import known, name_of, pods_of, script_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.spec.problems import shown

_LAUNCHER = re.compile(r"python[0-9.]*|torchrun|deepspeed|accelerate|ray")
_VARIABLE = re.compile(r"(?:--?[\w-]+=)?\$\{?([A-Z_][A-Z0-9_]*)\}?")
_PLAIN_WORD = re.compile(r"[\w./-]+")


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
    and later ones are only its parameters.
    """
    for _, words in _own_commands(subject):
        program, *rest = [known(word) for word in words] or [""]
        if " " in program.strip() and "{{" not in program:
            yield error(
                words[0],
                "The first item of command is taken whole as the program's name, spaces and all.",
                "Make each word an item, or start with [sh, -c].",
            )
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


def _drops_words(program: str, rest: list[str]) -> bool:
    return (
        len(rest) > 2
        and shell.runs_script(program, rest[0])
        and rest[1] != "--"
        and _PLAIN_WORD.fullmatch(rest[1]) is not None
    )


@rule("kubernetes/init-container-never-ends", *WORKLOAD_KINDS)
def init_container_never_ends(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An init container ends, unless it is a sidecar. The pod's containers wait for it."""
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
