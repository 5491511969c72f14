"""A job's plugins and their arguments."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.go_flags import GO_FALSE, GO_TRUE, flags_in
from rayfleet.checks.model.volcano.job import BRING_SVC, job_of, role_name
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import VOLCANO_JOB_NAME_LABEL
from rayfleet.conventions.names import is_dns_label
from rayfleet.spec.problems import choices, shown

_ROLES = {"master": str, "worker": str}
_ARGUMENTS: dict[str, dict[str, type]] = {
    "env": {},
    "svc": {"publish-not-ready-addresses": bool, "disable-network-policy": bool},
    "ssh": {
        "ssh-key-file-path": str,
        "ssh-private-key": str,
        "ssh-public-key": str,
        "ssh-port": int,
    },
    "mpi": {**_ROLES, "port": int},
    "pytorch": {
        **_ROLES,
        "port": int,
        "wait-master-enabled": bool,
        "wait-master-timeout": int,
        "wait-master-image": str,
    },
    "tensorflow": {**dict.fromkeys(("ps", "worker", "chief", "evaluator"), str), "port": int},
    "ray": {
        **dict.fromkeys(("head", "worker", "headContainer", "workerContainer"), str),
        **dict.fromkeys(("port", "dashboardPort", "clientPort"), int),
    },
    "hcclrank": dict(_ROLES),
}
_MAIN_ROLES = {
    "mpi": ("master", "the webhook refuses the job"),
    "pytorch": ("master", "no pod gets MASTER_ADDR, WORLD_SIZE or RANK"),
    "ray": ("head", "no pod is created"),
}
_TASK_FLAGS = ("master", "head", "worker", "ps", "chief", "evaluator")
_HOSTS = re.compile(r"/etc/volcano/(\w[\w-]*)\.host|\bVC_(\w+)_(?:HOSTS|NUM)\b")
_INDEX = re.compile(r"\bV[CK]_TASK_INDEX\b")


@rule("volcano/unknown-job-plugin", *kinds.VOLCANO_JOB_KINDS)
def unknown_job_plugin(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each of a job's plugins is one that Volcano has.

    The webhook refuses the job otherwise.
    """
    for name, at in job_of(subject).plugins.items():
        if name not in _ARGUMENTS:
            yield error(
                at, f"There is no job plugin {shown(name)}.", choices(name, list(_ARGUMENTS))
            )


@rule("volcano/job-plugin-argument", *kinds.VOLCANO_JOB_KINDS)
def job_plugin_argument(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A job plugin's arguments are flags that it has, one to an item, as `--name=value`.

    The controller logs the first that it cannot read, and drops it and all that follow.
    """
    for plugin, arguments in job_of(subject).plugins.items():
        known = _ARGUMENTS.get(plugin)
        if not known or not arguments.raw:
            continue
        lost = f"The plugin {plugin} drops this argument and those after it"
        if not (arguments[0].text() or "-").startswith("-"):
            yield warning(arguments[0], f"{lost}: it is no flag.", "Write it as --name=value.")
        for name, (value, at) in flags_in(arguments).items():
            if name not in known:
                # A key may follow a space, so only the first word is repeated.
                flag = name.partition(" ")[0]
                fix = "Write it as --name=value." if flag in known else choices(flag, list(known))
                yield warning(at, f"{lost}: it cannot read {shown(flag)}.", fix)
            elif known[name] is int and not value.isdigit():
                yield warning(at, f"{lost}: {name} is not a number.", "Correct it.")
            elif known[name] is bool and value not in GO_TRUE + GO_FALSE:
                yield warning(at, f"{lost}: {name} is not true or false.", "Correct it.")


@rule("volcano/plugin-task-missing", *kinds.VOLCANO_JOB_KINDS)
def plugin_task_missing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A framework plugin finds its tasks by name.

    They are `master` and `worker` (`head` for ray, `ps`, `chief` and `evaluator` for tensorflow)
    unless its arguments say otherwise. A task with another name gets no address or rank.
    """
    job = job_of(subject)
    for plugin in filter(job.plugins.__contains__, (*_MAIN_ROLES, "tensorflow")):
        at, names = job.plugins[plugin], ", ".join(list(job.by_name)[:10])
        role, result = _MAIN_ROLES.get(plugin, ("", ""))
        if role and (name := role_name(job, plugin, role)) not in job.by_name:
            yield error(
                at,
                f"The plugin {plugin} finds no {role} task {shown(name)} among {names}, so "
                f"{result}.",
                f"Rename the task, or pass --{role}=<task>.",
            )
            continue
        known = {role_name(job, plugin, flag) for flag in _ARGUMENTS[plugin] if flag in _TASK_FLAGS}
        worker = role_name(job, plugin, "worker")
        strays = [task for task in job.tasks if task.name not in known]
        if strays and worker not in job.by_name:
            yield warning(
                at,
                f"The plugin {plugin} finds no worker task {shown(worker)}, and gives {strays[0]} "
                "no role.",
                f"Rename the task, or pass --worker={strays[0].name}.",
            )
        elif plugin == "mpi" and worker not in job.by_name:
            message = "With no worker task MPI_HOST is not set, and Volcano up to 1.12 panics."
            yield warning(at, message, "Add the workers, or remove the plugin.")
    for role in ("head", "worker") if "ray" in job.plugins else ():
        task = job.by_name.get(role_name(job, "ray", role) or "")
        wanted = role_name(job, "ray", f"{role}Container")
        if task and all(c["name"].raw != wanted for c in task.pod["containers"]):
            yield warning(
                task.pod["containers"],
                f"The plugin ray starts Ray in the container {shown(wanted)}, which {task} lacks.",
                f"Rename the container, or pass --{role}Container=<name>.",
            )


@rule("volcano/job-plugin-missing", *kinds.VOLCANO_JOB_KINDS)
def job_plugin_missing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """What a job's commands expect of a plugin has that plugin.

    Host names, /etc/volcano/<task>.host and VC_<TASK>_HOSTS come from `svc`, which `ssh` needs
    too. VC_TASK_INDEX comes from `env`.
    """
    job = job_of(subject)
    at, has_svc = job.spec["plugins"], bool(job.plugins.keys() & BRING_SVC)
    if "ssh" in job.plugins and not has_svc:
        yield warning(at, "The plugin ssh needs svc, for the pods' host names.", "Add svc: [].")
    for task in job.tasks:
        if "env" not in job.plugins and (index := _INDEX.search(task.script)):
            yield warning(
                at, f"{index[0]} in {task} is empty without the plugin env.", "Add env: []."
            )
        for match in _HOSTS.finditer(task.script):
            # The plugin writes a task's dashes as underscores.
            tasks = {name.replace("-", "_") for name in job.by_name}
            if not has_svc:
                yield warning(at, f"{match[0]} in {task} needs the plugin svc.", "Add svc: [].")
            elif (name := match[1] or match[2].lower()) not in tasks:
                yield warning(
                    task.pod["containers"],
                    f"The plugin svc provides no {match[0]} for {task}.",
                    choices(name, sorted(tasks)),
                )
            else:
                continue
            break


@rule("volcano/job-name-unfit-for-service", kinds.VOLCANO_JOB)
def job_name_unfit_for_service(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A job with the plugin `svc` has a name that a Service may have.

    The webhook accepts it, and the controller then fails to create the Service and any pod.
    """
    name = subject.name
    if (
        subject.body["metadata"]["name"].raw == name
        and not (is_dns_label(name) and name[0].isalpha())
        and job_of(subject).plugins.keys() & BRING_SVC
    ):
        yield error(
            subject.body["metadata"]["name"],
            f"The plugin svc names a Service '{name}', which is not a DNS-1035 label.",
            "Start the job's name with a letter, and use no dots.",
        )


@rule("volcano/partial-gang", *kinds.VOLCANO_JOB_KINDS)
def partial_gang(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An MPI, PyTorch or TensorFlow job starts with all its pods or none.

    Its ranks wait for each other, so two jobs that each got a part hold their GPUs for ever.
    """
    job = job_of(subject)
    framework = next(filter(job.plugins.__contains__, ("mpi", "pytorch", "tensorflow")), None)
    at_once = sum(task.replicas for task in job.tasks if not task.depends_on)
    elastic = any(task.spec["minAvailable"] or task.partition_minimum for task in job.tasks)
    if framework and job.min_available < at_once and not elastic:
        yield warning(
            job.spec["minAvailable"],
            f"minAvailable is {job.min_available} of {at_once} pods, so the {framework} job may "
            "start with a part of its ranks and wait for the rest.",
            f"Set it to {at_once}.",
        )


@rule("volcano/service-behind-job-policy", "Service", needs_others=True)
def service_behind_job_policy(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Service for a job's pods is not cut off by the plugin `svc`.

    That plugin, which the framework plugins bring, adds a NetworkPolicy that admits only the job's
    own pods.
    """
    at = subject.body["spec"]["selector"][VOLCANO_JOB_NAME_LABEL]
    owner = scope.find(kinds.VOLCANO_JOB, at.text() or "", subject.namespace) if at else None
    if owner is None or owner.name == subject.name:
        return
    plugins = job_of(owner).plugins
    disabled = flags_in(plugins.get("svc", ())).get("disable-network-policy", ("false",))[0]
    if plugins.keys() & BRING_SVC and disabled not in GO_TRUE:
        yield warning(
            at,
            f"The plugin svc of {owner} adds a NetworkPolicy that admits only the job's own pods.",
            "Pass --disable-network-policy=true to svc, or add a policy for the clients.",
        )
