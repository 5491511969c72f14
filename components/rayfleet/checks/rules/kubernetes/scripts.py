"""What a container's script will do when it runs, and the variables that it counts on."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults.sidecars import endless_sidecar
from rayfleet.checks.model import shell
from rayfleet.checks.model.accessors import items, known, name_of, pods_of, script_of
from rayfleet.checks.model.kubernetes.commands import Process, processes_of
from rayfleet.checks.model.scripts import ANY_NAME, Command
from rayfleet.checks.model.volcano.job import job_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.conventions.images import ImageRef
from rayfleet.spec.problems import shown

_WORTH_READING = re.compile(
    r"ray start|RAY_START|vllm|sshd?\b|sleep inf|tail -f|&\s*$|source |\[\["
)
_ONLY_A_SHELL = re.compile(
    r"docker\.io/(library/(ubuntu|debian|busybox|alpine|python)|pytorch/pytorch|rayproject/ray.*)"
    r"|(docker|nvcr)\.io/nvidia/(cuda|pytorch)"
)
_WITH_DASH = re.compile(r"rayproject/ray|vllm/vllm-openai|^pytorch/pytorch|ubuntu|debian")
_LONG_RUNNING = (kinds.DEPLOYMENT, kinds.STATEFUL_SET, kinds.DAEMON_SET, "apps/ReplicaSet")
_MAIN_PROGRAM = re.compile(r"python[\d.]*|vllm|serve|torchrun|mpirun|mpiexec|jupyter|uvicorn")
_OF_TORCH = ("MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE", "RANK")
_SET_BY = {
    **dict.fromkeys(_OF_TORCH, "a PyTorchJob, or a Volcano Job with the plugin pytorch"),
    **dict.fromkeys(
        ("LWS_LEADER_ADDRESS", "LWS_GROUP_SIZE", "LWS_WORKER_INDEX"), "a LeaderWorkerSet"
    ),
    "JOB_COMPLETION_INDEX": "a Job with completionMode: Indexed",
    "MPI_HOST": "the master of a Volcano Job with the plugin mpi",
}
_OPERATORS_VARIABLE = re.compile("|".join(_SET_BY))
_PLAIN = ("batch/Job", "batch/CronJob", *_LONG_RUNNING, *kinds.VOLCANO_JOB_KINDS)


@rule("kubernetes/program-not-running", *WORKLOAD_KINDS, needs_others=True)
def program_not_running(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A container's script reaches each of its programs, and lasts as long as they do.

    A container ends with its script, so the last command stays in the foreground: `ray start`
    has `--block`, and sshd `-D`. Nothing runs after a command that never returns, and
    `$KUBERAY_GEN_RAY_START_CMD` is one. On Debian and Ubuntu, `sh` has no `source` or `[[`.
    """
    for process in processes_of(subject, scope):
        container = process.container
        if not (container["command"].raw or container["args"].raw):
            is_bare = _ONLY_A_SHELL.fullmatch(ImageRef.parse(process.image).full_name)
            is_held = container["stdin"].raw or container["tty"].raw
            if subject.kind in _LONG_RUNNING and is_bare and not is_held:
                message = (
                    f"{process.image} starts only a shell, which ends at once with no command."
                )
                yield warning(container["command"], message, "Give the container a command.")
        elif process.mentions(_WORTH_READING) and process.commands:
            yield from _ending(process)
            yield from _order(process)
            yield from _bash_only(process)


def _detaches(command: Command) -> bool:
    if (ray := command.after("ray", "start")) is not None:
        return not any(word.startswith("--block") or "$" in word[:1] for word in ray)
    is_sshd = command.program == "sshd" and not any("D" in word for word in command.words[1:])
    return is_sshd or command.words in (["service", "ssh", "start"], ["/etc/init.d/ssh", "start"])


def _blocks(command: Command) -> bool:
    is_ray = "--block" in (command.after("ray", "start") or ())
    is_sshd = command.program == "sshd" and "-D" in command.words
    is_server = command.words[:2] == ["vllm", "serve"] and "--help" not in command.words
    return is_ray or is_sshd or is_server or shell.never_returns(" ".join(command.words))


def _ending(process: Process) -> Iterator[Fault]:
    last = process.commands[-1]
    # KubeRay appends its own command, and Ray's rules judge the result.
    if last.is_conditional or process.pod.is_ray_container(process.container):
        return
    if last.then == "&" or _detaches(last):
        line = shown(" ".join(last.words[:2]))
        # A command after a program that runs for good is only reached when that has failed.
        is_reached = not any(one.then != "&" and _blocks(one) for one in process.commands)
        yield (error if is_reached and len(process.commands) < 3 else warning)(
            process.at,
            f"The script ends with {line}, which goes to the background, so the container exits.",
            "Keep it in the foreground, as with ray start --block or sshd -D, or end with `wait`.",
        )


def _order(process: Process) -> Iterator[Fault]:
    commands = [one for one in process.commands if not one.is_conditional]
    for index, command in enumerate(commands):
        if command.then in ("&", "|", "||") or not _blocks(command):
            continue
        for later in (one for one in commands[index + 1 :] if _MAIN_PROGRAM.fullmatch(one.program)):
            yield (error if command.program == "ray" else warning)(
                process.at,
                f"{shown(' '.join(command.words[:3]))} never ends, so {later.program} never runs.",
                "End the first with &, or leave out --block.",
            )
            return


def _bash_only(process: Process) -> Iterator[Fault]:
    is_dash = process.argv[0] in ("sh", "/bin/sh") and _WITH_DASH.search(process.image)
    if is_dash and not re.search(r"\bbash\b|\.sh\b.*\.sh\b", " ".join(process.argv)[:20_000]):
        for word in sorted({one.words[0] for one in process.commands} & {"source", "[["}):
            message = f"In this image sh is dash, which has no `{word}`."
            yield warning(process.container["command"], message, "Use bash.")


@rule("kubernetes/variable-not-set", *_PLAIN, needs_others=True)
def variable_not_set(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A variable that only some operator sets, such as MASTER_ADDR, is used under that operator.

    Elsewhere it is empty, and the launcher fails or each pod takes itself for the first.
    """
    for process in processes_of(subject, scope):
        text = script_of(process.container)
        if not _OPERATORS_VARIABLE.search(text) or "<<" in text:
            continue
        script = process.argv[-1] if process.has_shell else ""
        used = [*shell.variables(script), *re.findall(r"\$\((\w+)\)", text)]
        may_be_set = ANY_NAME in process.env or re.search(r"(source|eval|^\s*\.) ", script, re.M)
        for name in () if may_be_set else dict.fromkeys(filter(_SET_BY.__contains__, used)):
            is_own = name in process.env or re.search(rf"\b{name}(=|:?[-=+?]| in )", text)
            if not is_own and not _is_given(name, process):
                message = f"Nothing sets {name} here: only {_SET_BY[name]} gets it."
                yield warning(process.at, message, "Use that, or set the variable in env.")


def _is_given(name: str, process: Process) -> bool:
    subject, template = process.subject, process.pod.template
    if subject.kind in kinds.VOLCANO_JOB_KINDS:
        plugin = "pytorch" if name in _OF_TORCH else "mpi" if name == "MPI_HOST" else ""
        return plugin in job_of(subject).plugins or "hcclrank" in job_of(subject).plugins
    is_made = any(name_of(one) for one in items(subject.body["metadata"]["ownerReferences"]))
    is_indexed = known(template.owner["completionMode"]) == "Indexed"
    return is_made or (is_indexed and name == "JOB_COMPLETION_INDEX")


@rule("kubernetes/sidecar-never-ends", "batch/Job", "batch/CronJob", "jobset.x-k8s.io/JobSet")
def sidecar_never_ends(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """No container of a job runs for ever beside one that finishes.

    A pod ends only when all its containers do, so the job never completes and keeps its GPUs.
    """
    for pod in pods_of(subject):
        yield from endless_sidecar(pod.spec, "the job")
