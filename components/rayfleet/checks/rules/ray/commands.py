"""The Ray container's own command, which KubeRay joins with `ray start`."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model import shell
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.model.ray.cluster import Group, RayClusterView, cluster_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject

_OVERWRITE = "ray.io/overwrite-container-cmd"
_GENERATED = "KUBERAY_GEN_RAY_START_CMD"
_LAST_COMMAND = re.compile(r"&&|[;\n]")
_STARTS_NOTHING = re.compile(
    r"(\S*sh -\w*c (-- )?)?"
    r"(\s*+(echo|ulimit|sleep|export|mkdir|pip install)\b[^;&|$`\n]*+(&&|[;\n])?)+"
)


def _words(group: Group) -> list[str]:
    keys = mapping(group.container)
    if "command" not in keys and "args" not in keys:
        return []
    return [word.text() or "" for word in (*group.container["command"], *group.container["args"])]


def _place(group: Group) -> Field:
    return group.container["args"] or group.container["command"]


def _overwritten(cluster: RayClusterView, group: Group) -> bool:
    own = group.spec["template"]["metadata"]["annotations"][_OVERWRITE]
    return any((at.text() or "").lower() == "true" for at in (own, cluster.annotation(_OVERWRITE)))


@rule("ray/command-blocks-start", *kinds.RAY_KINDS)
def command_blocks_start(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A command on the Ray container can be followed by `&& ray start`.

    KubeRay joins `command` and `args` with spaces and appends that. Ray never starts after a
    command that fails or does not return, or that ends in a line break, `;`, `&`, `|` or a comment.
    A script after `bash -c` is no longer one word, so only its first word is the script.
    """
    cluster = cluster_of(subject)
    for group in cluster.groups:
        words = _words(group)
        line = " ".join(words)
        if not words or "ray start" in line or _GENERATED in line or _overwritten(cluster, group):
            continue
        lead = f"KubeRay joins the command and args of {group} and appends `&& ray start`"
        fix = f"Write one line without a shell in front, or see the annotation {_OVERWRITE}."
        bare = shell.masked(line).rstrip(" \t")
        if shell.never_returns(line):
            yield error(_place(group), f"{lead}, but the command never returns.", "Remove it.")
        elif len(words) > 1 and shell.runs_script(*words[:2]) and words[2:] in ([], ["--"]):
            yield error(_place(group), f"{lead}, but a shell with no script fails.", "Remove it.")
        elif bare.endswith(("\n", ";", "&", "|")) or bare.split()[-1:] == ["#"]:
            yield error(
                _place(group), f"{lead}, which cannot follow a line break, ;, &, | or comment.", fix
            )
        elif _loses_script(words):
            yield warning(
                _place(group), f"{lead}, so `{words[0]} -c` runs only the script's first word.", fix
            )


def _loses_script(words: list[str]) -> bool:
    if len(words) < 3 or not shell.runs_script(*words[:2]):
        return False
    first_command = _LAST_COMMAND.split(shell.masked(words[-1]))[0]
    return len(first_command.split()) > 1


@rule("ray/command-replaces-start", *kinds.RAY_KINDS)
def command_replaces_start(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A command that replaces KubeRay's own starts Ray, and keeps running.

    With `ray.io/overwrite-container-cmd`, or with `ray start` anywhere in the command, KubeRay
    adds nothing: rayStartParams are ignored, and without `--block` the container exits at once.
    """
    cluster = cluster_of(subject)
    for group in cluster.groups:
        line = " ".join(_words(group)).strip()
        if _GENERATED in line:
            continue
        fix = f"Set the annotation {_OVERWRITE} and end the command with ${_GENERATED}."
        if "ray start" in line:
            last = _LAST_COMMAND.split(line)[-1]
            if "ray start" in last and "--block" not in last and "$" not in last:
                yield error(
                    _place(group),
                    f"The command of {group} ends with `ray start` without --block, so the "
                    "container exits as soon as Ray is up.",
                    fix,
                )
            elif group.flags:
                yield warning(
                    group.params,
                    f"rayStartParams of {group} are ignored: its command has its own `ray start`.",
                    fix,
                )
        elif cluster.metadata["annotations"] and not line and _overwritten(cluster, group):
            yield warning(
                group.container,
                f"{_OVERWRITE} is on and {group} has no command, so only the image's own "
                "entrypoint could start Ray.",
                f"Give it a command that ends with ${_GENERATED}.",
            )
        elif line and _overwritten(cluster, group) and _STARTS_NOTHING.fullmatch(line):
            yield error(
                _place(group),
                f"{_OVERWRITE} is on, and the command of {group} never starts Ray.",
                f"End it with ${_GENERATED}.",
            )
