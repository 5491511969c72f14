"""rayStartParams, which KubeRay pastes unquoted into the shell line of `ray start`."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model import shell
from rayfleet.checks.model.embedded import embedded_json
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.model.ray.history import FLAGS_GONE
from rayfleet.checks.model.ray.ports import PORT_FLAGS
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.version_numbers import Version, dotted
from rayfleet.spec.problems import nearest, shown

_INTEGERS = (
    *PORT_FLAGS, "min-worker-port", "max-worker-port", "memory", "object-store-memory", "num-cpus",
    "num-gpus", "system-reserved-memory",
)  # fmt: skip
_SWITCHES = (
    "head", "block", "no-redirect-output", "enable-object-reconstruction", "no-monitor",
    "ray-debugger-external", "disable-usage-stats", "enable-resource-isolation", "verbose",
)  # fmt: skip
_TEXTS = (
    "node-ip-address", "address", "node-name", "redis-username", "redis-password",
    "redis-shard-ports", "worker-port-list", "resources", "dashboard-host", "plasma-directory",
    "object-spilling-directory", "autoscaling-config", "temp-dir", "system-config",
    "tracing-startup-hook", "labels", "labels-file", "cgroup-path", "proxy-server-url",
    "log-style", "log-color",
)  # fmt: skip
_BOOLEAN = (re.compile(r"(?i)true|false|[01tfyn]|yes|no|on|off"), "true or false")
_FORMS = {
    **dict.fromkeys(_INTEGERS, (re.compile(r"[-+]?[0-9]+(_[0-9]+)*"), "a whole number")),
    **dict.fromkeys(_SWITCHES, (re.compile(r"(?i)true|false"), "true or false")),
    "include-dashboard": _BOOLEAN,
    "include-log-monitor": _BOOLEAN,
    "system-reserved-cpu": (re.compile(r"[0-9]+\.?[0-9]*|\.[0-9]+"), "a number"),
}
FLAGS = frozenset((*_FORMS, *_TEXTS))
"""Those of Ray 2.61."""

_FLAGS_VERSION = (2, 61, 0)
_HEAD_ONLY = ("port", "redis-shard-ports", "include-dashboard", "system-config", "head")
_JSON_FLAGS = ("resources", "system-config")
_PLAIN = re.compile(r"[\w.,:/@%+=-]*")
_SET_BY_KUBERAY = ("RAY_", "FQ_RAY_IP", "KUBERAY_", "REDIS_", "HOME", "HOSTNAME", "PWD", "PATH")


@rule("ray/unknown-start-param", *kinds.RAY_KINDS)
def unknown_start_param(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each key of rayStartParams is an option of `ray start`, without its dashes.

    Ray exits with "No such option", and the pod restarts for ever. The list is that of Ray 2.61,
    with the former options that the object's own version still has.
    """
    cluster = cluster_of(subject)
    for group in cluster.groups:
        for flag in group.flags:
            if flag in FLAGS or (group.param(flag) or "").lower() == "false":
                continue
            if cluster.release and cluster.release < FLAGS_GONE.get(flag, ()):
                continue
            guess = nearest(flag.lstrip("-").replace("_", "-"), FLAGS, cutoff=0.7)
            former = flag in FLAGS_GONE
            yield (warning if _may_exist(flag, cluster.version) else error)(
                group.params[flag],
                f"rayStartParams of {group} has {shown(flag)}, which is no option of `ray start` "
                f"in Ray {dotted(_FLAGS_VERSION[:2])}.",
                f"Write {guess}." if guess and not former else "Remove it.",
            )


def _may_exist(flag: str, version: Version | None) -> bool:
    if flag in FLAGS_GONE:
        return version is None or version < _FLAGS_VERSION
    return version is not None and version[:2] > _FLAGS_VERSION[:2]


@rule("ray/invalid-start-param", *kinds.RAY_KINDS)
def invalid_start_param(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each value in rayStartParams has the type that `ray start` takes.

    CPUs, GPUs and ports are whole numbers, and memory is a whole number of bytes: Ray reads no
    Kubernetes quantity.
    """
    for group in cluster_of(subject).groups:
        for flag in group.flags:
            text = group.param(flag) if flag in _FORMS else None
            if text is None or "$" in text or "`" in text:
                continue
            form, expected = _FORMS[flag]
            if not form.fullmatch(text if flag in _SWITCHES else text.rstrip().strip("'\"")):
                at = group.params[flag]
                yield error(
                    at,
                    f"rayStartParams.{flag} of {group} is {shown(text)}, and `ray start` takes "
                    f"{expected} for --{flag}.",
                    _typed_fix(flag, at, expected),
                )


def _typed_fix(flag: str, at: Field, expected: str) -> str:
    amount = at.quantity()
    if amount and flag.endswith("memory"):
        return f'Write the bytes: "{int(amount)}".'
    return f"Write {expected}, in quotes."


@rule("ray/head-only-start-param", *kinds.RAY_KINDS)
def head_only_start_param(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A worker group has no start parameter that belongs to the head.

    `ray start` exits when a worker is given `port`, `include-dashboard`, `redis-shard-ports` or
    `system-config`.
    """
    for group in cluster_of(subject).workers:
        for flag in filter(group.flags.__contains__, _HEAD_ONLY):
            if flag != "head" or (group.param(flag) or "").lower() == "true":
                yield error(
                    group.params[flag],
                    f"rayStartParams of {group} has {flag}, which only the head may be given.",
                    "Move it to the head's rayStartParams.",
                )


@rule("ray/start-param-quoting", *kinds.RAY_KINDS)
def start_param_quoting(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each value in rayStartParams reaches `ray start` as one word.

    KubeRay pastes it unquoted into a bash line. Bare JSON loses its quotes and is split at its
    spaces, so it needs quotes of its own inside the YAML string.
    """
    for group in cluster_of(subject).groups:
        for flag, raw in group.flags.items():
            if type(raw) is not str or _PLAIN.fullmatch(raw):
                continue
            if damage := _shell_damage(raw, is_json=flag in _JSON_FLAGS):
                example = f""": {flag}: "'{{\\"name\\": 1}}'\"""" if flag in _JSON_FLAGS else "."
                yield error(
                    group.params[flag],
                    f"rayStartParams.{flag} of {group} goes unquoted into `ray start --{flag}=`, "
                    f"where the shell {damage}.",
                    f"Put quotes inside the value{example}",
                )


def _shell_damage(text: str, *, is_json: bool) -> str | None:
    if shell.has_open_quote(text):
        return "finds a quote that is never closed"
    bare = shell.masked(text)
    if is_json and bare.lstrip().startswith("{") and text.strip() != "{}":
        return "strips the JSON's quotes and splits it at spaces and commas"
    if "\n" in bare:
        return "ends the command at the line break"
    if shell.operators(f"={text}"):
        return "acts on its special characters"
    rest = f"={bare}".split()[1:]
    return "splits it at the space" if rest and not rest[0].startswith("--") else None


@rule("ray/invalid-custom-resources", *kinds.RAY_KINDS)
def invalid_custom_resources(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """rayStartParams.resources is a JSON map of custom names to whole amounts.

    Ray exits on anything else, and on CPU, GPU or memory, which have their own options.
    `system-config` is a JSON map too.
    """
    for group in cluster_of(subject).groups:
        for flag in filter(group.flags.__contains__, _JSON_FLAGS):
            text, at = group.param(flag), group.params[flag]
            if text is None or "$" in text or _shell_damage(text, is_json=True):
                continue
            parsed = embedded_json(at, "".join(shell.words(text)[:1]))
            if parsed.problem:
                yield error(
                    at,
                    f"What the shell passes to --{flag} from rayStartParams is {parsed.problem}",
                    "Write a JSON map, with double quotes around its names.",
                )
            elif flag == "resources":
                yield from _custom_amounts(parsed.root)


def _custom_amounts(resources: Field) -> Iterator[Fault]:
    for name, at in resources.entries():
        if name in ("CPU", "GPU", "memory", "object_store_memory"):
            yield error(
                at,
                f"rayStartParams.resources has {name}, which Ray refuses as a custom resource.",
                "Use num-cpus, num-gpus, memory or object-store-memory.",
            )
        elif (amount := at.integer()) is None or amount < 0:
            yield error(
                at,
                f"rayStartParams.resources gives {shown(name)} as {shown(at.raw)}, and a Ray "
                "node's resources are whole numbers of 0 or more.",
                "Use a whole number, without quotes; tasks may still ask for fractions.",
            )


@rule("ray/start-param-variable-unset", *kinds.RAY_KINDS)
def start_param_variable_unset(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A variable in rayStartParams is defined in the Ray container.

    Otherwise the shell replaces it with nothing, unless the image sets it.
    """
    for group in cluster_of(subject).groups:
        for flag, raw in group.flags.items():
            if type(raw) is not str or "$" not in raw or group.container["envFrom"]:
                continue
            unset = (name for name in shell.variables(raw) if name not in group.env)
            if name := next((n for n in unset if not n.startswith(_SET_BY_KUBERAY)), None):
                variable = "a variable" if "password" in flag else f"${name}"
                yield warning(
                    group.params[flag],
                    f"rayStartParams.{flag} uses {variable}, which the env of {group} lacks.",
                    "Add it to the Ray container's env.",
                )
