"""What the plugins `svc`, `ssh`, `mpi`, `pytorch` and `ray` demand of a job's pods."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import known, name_of, script_of
from rayfleet.checks.model.go_flags import flags_in
from rayfleet.checks.model.kubernetes.commands import Process, flags_of, processes_of
from rayfleet.checks.model.volcano.job import BRING_SVC, Job, job_of, role_name
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import GROUP_NAME_ANNOTATION

_HOST = re.compile(
    r"(?<![\w./$})-])([a-z][a-z0-9-]{0,62})-(\d{1,5})(?:\.([a-z][a-z0-9-]*+))?(?![\w$-])"
)
_ADDRESS = re.compile(r"ADDR|HOST|URI|ENDPOINT")
_MPIRUN = re.compile(r"\b(mpirun|mpiexec|horovodrun)\b")
_WAITS = re.compile(r"\b(sleep|until|while)\b|wait")
_IDLE = ("sleep", "tail", "echo", "mkdir", "true")
_SET_BY_PYTORCH = ("MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE", "RANK")


@rule("volcano/unknown-host", kinds.VOLCANO_JOB)
def unknown_host(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod of the job is addressed as `<job>-<task>-<index>.<job>`, under the plugin `svc`.

    A name that was copied from another job, or that lacks its last part, does not resolve.
    """
    job, name = job_of(subject), known(subject.body["metadata"]["name"])
    if not name or any(task.pod["subdomain"] or task.pod["hostname"] for task in job.tasks):
        return
    for process in processes_of(subject, scope):
        variables = [one for one in process.container["env"] if _ADDRESS.search(name_of(one))]
        texts = [(one["value"], known(one["value"])) for one in variables]
        for at, text in [*texts, (process.at, script_of(process.container))]:
            is_address = at.path[-1:] == ("value",)
            for host in _HOST.finditer(text[:20_000]):
                is_address |= bool(re.search(r"(addr|point|ress)[= ]$", text[: host.start()][-9:]))
                if why := _unresolved(host, name, job, is_address=is_address):
                    fix = f"Write {name}-<task>-<index>.{name}, with the plugin svc."
                    yield warning(at, f"{host[0]} does not resolve: {why}.", fix)
                    break


def _unresolved(host: re.Match[str], name: str, job: Job, *, is_address: bool) -> str | None:
    pod, index, domain = host[1], int(host[2]), host[3]
    task = job.by_name.get(pod.removeprefix(f"{name}-"))
    is_copied = domain and pod.removeprefix(f"{domain}-") in job.by_name
    if not (domain == name or is_copied or (task and (domain or is_address))):
        return None
    if task is None or not pod.startswith(f"{name}-"):
        return "the job has no such pod"
    if not job.plugins.keys() & BRING_SVC:
        return "without the plugin svc the pods have no host names"
    if index >= task.replicas:
        return f"{task} has {task.replicas} replicas, counted from 0"
    return None if domain == name else "its last part is not the job's name"


@rule("volcano/plugin-overrides-pod", *kinds.VOLCANO_JOB_KINDS)
def plugin_overrides_pod(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A task leaves alone what the controller and its plugins set.

    `pytorch` appends its four variables, `ray` replaces the command, and every pod is put in the
    job's own PodGroup.
    """
    job = job_of(subject)
    for task in job.tasks:
        if at := task.spec["template"]["metadata"]["annotations"][GROUP_NAME_ANNOTATION]:
            message = f"Volcano replaces {GROUP_NAME_ANNOTATION} with the job's own PodGroup."
            yield warning(at, message, "Remove it, and set minAvailable and queue on the job.")
        role = next((r for r in ("head", "worker") if role_name(job, "ray", r) == task.name), "")
        for container in task.pod["containers"]:
            is_rays = role and name_of(container) == role_name(job, "ray", f"{role}Container")
            if is_rays and (at := container["command"] or container["args"]):
                message = f"The plugin ray replaces the command of {task}, so this never runs."
                yield warning(at, message, "Remove it, or start Ray yourself under svc.")
            for variable in container["env"] if "pytorch" in job.plugins else ():
                if name_of(variable) in _SET_BY_PYTORCH:
                    message = f"The plugin pytorch sets {name_of(variable)} again, and wins."
                    yield warning(variable, message, "Remove it. The plugin takes --port.")


@rule("volcano/mpi-cannot-reach-workers", *kinds.VOLCANO_JOB_KINDS, needs_others=True)
def mpi_cannot_reach_workers(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """mpirun can log in to the workers, and has a slot for each process.

    That takes the plugin `ssh` or `mpi`, sshd in each worker, and keys in the home of the user
    that runs. Open MPI counts one slot for each bare host name. A gang's pods are placed together
    but start at their own pace, so a launcher that is not restarted has to wait for the workers.
    """
    job, processes = job_of(subject), processes_of(subject, scope)
    launchers = [one for one in processes if _MPIRUN.search(script_of(one.container))]
    uses_hosts = [p for p in launchers if re.search(r"HOST|\.host\b", script_of(p.container))]
    if not uses_hosts or len(job.tasks) < 2:
        return
    if not job.plugins.keys() & {"ssh", "mpi"}:
        if not any("ssh" in str(one.container["volumeMounts"].raw) for one in launchers):
            message = "mpirun logs in to the workers, and without the plugin ssh it has no keys."
            yield warning(job.spec["plugins"], message, "Add ssh: [] and svc: [].")
        return
    ssh = flags_in(job.plugins.get("ssh", ()))
    for process in (one for one in processes if one.container is one.pod.containers[0]):
        pod, task = process.pod.spec, f"task '{process.pod.template.name}'"
        user = (
            process.container["securityContext"]["runAsUser"] or pod["securityContext"]["runAsUser"]
        )
        if user.integer() and "ssh-key-file-path" not in ssh:
            message = f"The plugin ssh puts its keys in /root/.ssh, and {task} is not root."
            yield warning(user, message, "Pass --ssh-key-file-path to the plugin ssh.")
        if process in launchers:
            yield from _slots(process, job)
            yield from _early_start(process, job)
        elif process.commands and all(one.program in _IDLE for one in process.commands):
            yield warning(process.at, f"No sshd runs in {task}.", "Start /usr/sbin/sshd -D.")
        elif pod["hostNetwork"].flag() and not re.search(
            r"-p ?\d|Port", script_of(process.container)
        ):
            message = f"With hostNetwork, port 22 of {task} is the node's own sshd."
            yield warning(pod["hostNetwork"], message, "Use another port on both sides.")


def _early_start(launcher: Process, job: Job) -> Iterator[Fault]:
    task, pod = job.by_name.get(launcher.pod.template.name), launcher.pod.spec
    if task is None or pod["restartPolicy"].raw != "Never" or pod["initContainers"].raw:
        return
    is_retried = "PodFailed" in f"{job.spec['policies'].raw} {task.spec['policies'].raw}"
    if not (is_retried or task.depends_on or _WAITS.search(script_of(launcher.container))):
        yield warning(
            pod["restartPolicy"],
            f"mpirun in {task} may start before the workers' sshd, and then fails for good.",
            "Use restartPolicy: OnFailure, or dependsOn with the task left out of minAvailable.",
        )


def _slots(process: Process, job: Job) -> Iterator[Fault]:
    script = script_of(process.container)
    is_bare = re.search(r"""(-H|-host)[ =]"?\$[{(]?(MPI_HOST|VC_\w+_HOSTS)[})]?"?\s""", script)
    if not is_bare or re.search(r"oversubscribe|slots|:\d|:\$|-ppn", script):
        return
    hosts = sum(task.replicas for task in job.tasks if task.name != process.pod.template.name)
    for command in (one for one in process.commands if _MPIRUN.match(one.program)):
        flags = flags_of(command.words)
        wanted = flags.get("np") or flags.get("n") or ""
        if wanted.isdecimal() and len(wanted) < 7 and int(wanted) > hosts > 0:
            message = f"mpirun has -np {wanted}, and {hosts} bare hosts give as many slots."
            yield warning(process.at, message, "Add replicas, or give each host as name:slots.")
