"""What a container really runs, and the variables that it runs with."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import (
    Pod,
    find_one,
    items,
    known,
    known_texts,
    mapping,
    name_of,
    pods_of,
    script_of,
)
from rayfleet.checks.model.scripts import ANY_NAME, UNKNOWN, Command, commands_of, script_in
from rayfleet.checks.scope import Scope, Subject, per_subject

SET_BY_OPERATORS = (
    "MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE", "RANK", "JOB_COMPLETION_INDEX", "VC_TASK_INDEX",
    "VK_TASK_INDEX", "LWS_GROUP_SIZE", "LWS_WORKER_INDEX", "LWS_LEADER_ADDRESS", "PET_NNODES",
    "PET_NPROC_PER_NODE", "PET_NODE_RANK", "MPI_HOST",
)  # fmt: skip
_REFERENCE = re.compile(r"\$\$|\$\(([A-Za-z_][\w.-]*)\)")
_INDEXES = re.compile(r"\d{1,2}(, ?\d{1,2})*")


@dataclass(frozen=True, eq=False)
class Process:
    """A container's first process."""

    subject: Subject
    scope: Scope
    pod: Pod
    container: Field

    @property
    def at(self) -> Field:
        return self.container["args"] or self.container["command"] or self.container

    @property
    def image(self) -> str:
        return known(self.container["image"])

    @cached_property
    def env(self) -> dict[str, str]:
        """With the values of the ConfigMaps that the input has."""
        env: dict[str, str] = {}
        for source in items(self.container["envFrom"]):
            data = self._config_map(name_of(source["configMapRef"]))
            prefix = known(source["prefix"])
            env |= {f"{prefix}{key}": value for key, value in data.items()} or {ANY_NAME: UNKNOWN}
        for variable in items(self.container["env"]):
            key = variable["valueFrom"]["configMapKeyRef"]
            held = self._config_map(name_of(key)).get(known(key["key"])) if key else None
            env[name_of(variable)] = held or _filled(known(variable["value"]), env) or UNKNOWN
        return env

    @cached_property
    def argv(self) -> list[str]:
        """After the kubelet has filled in each `$(NAME)`."""
        return [_filled(word, self._given) for word in argv_of(self.container)]

    @cached_property
    def has_shell(self) -> bool:
        return script_in(self.argv) is not None

    @cached_property
    def commands(self) -> list[Command]:
        """Those of its script, also from a mounted ConfigMap, or else the one that it is."""
        argv = self.argv
        # A whole line in `args` is meant for an entrypoint that is a shell, as KubeRay's is.
        if len(argv) == 1 and not self.container["command"].raw:
            argv = ["sh", "-c", *argv]
        return list(commands_of(Command(argv, self._given), self.text_at)) if argv else []

    @property
    def programs(self) -> list[str]:
        """What it starts by itself, without what a script in a file starts."""
        commands = commands_of(Command(self.argv, self._given), lambda _: None) if self.argv else ()
        return [command.words[0] for command in commands]

    def mentions(self, pattern: re.Pattern[str]) -> bool:
        """Whether its commands may hold the pattern. It spares most containers the parsing."""
        text = self._text
        return bool(pattern.search(text)) or ".sh" in text

    def mount_of(self, path: str) -> Field | None:
        """The innermost mount that holds the path."""
        mounts = items(self.container["volumeMounts"])
        holding = [m for m in mounts if f"{path}/".startswith(f"{_folder(m)}/")]
        return max(holding, key=lambda mount: len(_folder(mount)), default=None)

    def volume_of(self, path: str) -> Field:
        mount = self.mount_of(path)
        volumes = items(self.pod.spec["volumes"]) if mount else []
        return next((v for v in volumes if mount and name_of(v) == name_of(mount)), Field(None))

    def text_at(self, path: str) -> str | None:
        if (mount := self.mount_of(path)) is None:
            return None
        source = self.volume_of(path)["configMap"]
        name = known(mount["subPath"]) or path[len(_folder(mount)) + 1 :]
        keys = {known(item["path"]): known(item["key"]) for item in items(source["items"])}
        return self._config_map(name_of(source)).get(keys.get(name, name))

    @cached_property
    def _text(self) -> str:
        return script_of(self.container)

    @cached_property
    def _given(self) -> dict[str, str]:
        """With those that an operator may add."""
        size = self.subject.body["spec"]["leaderWorkerTemplate"]["size"].raw
        added = {"LWS_GROUP_SIZE": str(size)} if type(size) is int else {}
        added["KUBERAY_GEN_RAY_START_CMD"] = "ray start --block"
        return dict.fromkeys(SET_BY_OPERATORS, UNKNOWN) | added | self.env

    def _config_map(self, name: str) -> dict[str, str]:
        found = find_one(self.scope, "ConfigMap", name, self.subject.namespace) if name else None
        return known_texts(found.body["data"]) if found else {}


@per_subject
def processes_of(subject: Subject, scope: Scope) -> list[Process]:
    """Of its containers, without the init containers."""
    return [
        Process(subject, scope, pod, container)
        for pod in pods_of(subject)
        for container in pod.containers[: len(items(pod.spec["containers"]))]
    ]


def _folder(mount: Field) -> str:
    """A path that is not known may hold anything."""
    return known(mount["mountPath"]).rstrip("/")


def _filled(text: str, env: Mapping[str, str]) -> str:
    if "$" not in text:
        return text
    return _REFERENCE.sub(lambda found: env.get(found[1], found[0]) if found[1] else "$", text)[
        :100_000
    ]


def argv_of(container: Field) -> list[str]:
    return [str(word.raw) for key in ("command", "args") for word in items(container[key])]


def environment(container: Field) -> dict[str, str]:
    return {name_of(one): known(one["value"]) or UNKNOWN for one in items(container["env"])}


def is_privileged(container: Field) -> bool:
    context = container["securityContext"]
    added = [known(one) for one in items(context["capabilities"]["add"])]
    return mapping(context).get("privileged") is True or "SYS_ADMIN" in " ".join(added)


def visible_gpus(env: Mapping[str, str], gpus: int) -> int:
    """How many of a container's GPUs CUDA_VISIBLE_DEVICES leaves to it."""
    listed = env.get("CUDA_VISIBLE_DEVICES", "")
    if not _INDEXES.fullmatch(listed):
        return gpus
    # A container numbers its GPUs from 0, and CUDA stops at the first that is not there.
    return len([*takewhile(gpus.__gt__, map(int, listed.split(",")))])


def flags_of(arguments: list[str]) -> dict[str, str]:
    """A launcher's long and short options, with `_` for `-`. One without a value is empty."""
    flags: dict[str, str] = {}
    for word, following in zip(arguments, [*arguments[1:], "-"], strict=False):
        if word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            is_switch = following.startswith("-")
            flags.setdefault(name.replace("-", "_"), value if equals or is_switch else following)
    return flags
