"""dcgm-exporter: its list of counters, and what its pod needs."""

import csv
import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import known, name_of
from rayfleet.checks.model.gpu.agents import INSTALLERS, operator_settings
from rayfleet.checks.model.gpu.exporter import counter_files, has_no_profiling
from rayfleet.checks.model.kubernetes.commands import (
    Process,
    environment,
    flags_of,
    is_privileged,
    processes_of,
)
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.spec.problems import choices, shown
from rayfleet.spec.quantity import GPU, MI

_TYPES = ("gauge", "counter", "histogram", "summary", "label")
_PROFILING = re.compile(r"^[ \t]*DCGM_FI_PROF_", re.MULTILINE)
_SOCKET = "/var/lib/kubelet/pod-resources/kubelet.sock"
_SMALLEST_MEMORY = 256 * MI
_HOST_ENGINE = "DCGM_REMOTE_HOSTENGINE_INFO"


@rule("gpu/invalid-counters", "ConfigMap", HELM_RELEASE, needs_others=True)
def invalid_counters(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each line of dcgm-exporter's counters has a field, a type and a help text.

    A comma in the help text makes a fourth column, and the exporter does not start. Profiling
    counters need a data-centre GPU from Volta on.
    """
    for at in counter_files(subject):
        for number, line in enumerate(known(at).splitlines(), 1):
            if line.strip().startswith("DCGM_"):
                columns = next(csv.reader([line[:10_000].replace("\0", "")]))
                if len(columns) != 3:
                    message = f"Line {number} of the counters has {len(columns)} columns, not 3."
                    yield error(at, message, "Write: field, type, help text without commas.")
                elif (kind := columns[1].strip()) not in _TYPES:
                    message = f"Line {number} of the counters has the type {shown(kind)}."
                    yield error(at, message, choices(kind, _TYPES))
        if _PROFILING.search(known(at)) and (card := scope.derived(has_no_profiling)):
            message = f"A {card} has no profiling counters, so no DCGM_FI_PROF_ series is exported."
            yield warning(at, message, "Use DCGM_FI_DEV_GPU_UTIL and the other device counters.")


@rule("gpu/exporter-cannot-collect", *INSTALLERS, needs_others=True)
def exporter_cannot_collect(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """dcgm-exporter has its host engine, its counters, its port and enough memory.

    With a GPU limit it holds one GPU and sees only that.
    """
    if (settings := operator_settings(subject)) is not None:
        exporter, env = settings["dcgmExporter"], environment(settings["dcgmExporter"])
        is_off = settings["dcgm"]["enabled"].flag() is False
        is_off |= subject.kind == HELM_RELEASE and not settings["dcgm"]["enabled"]
        if is_off and (engine := env.get(_HOST_ENGINE, "")).startswith("nvidia-dcgm"):
            message = f"{_HOST_ENGINE} is {engine}, and with dcgm.enabled off no host engine runs."
            yield error(exporter["env"], message, "Remove the variable, or enable dcgm.")
        elif is_off and env.get(_HOST_ENGINE):
            message = f"dcgm.enabled is off, so the host engine in {_HOST_ENGINE} must be your own."
            yield warning(exporter["env"], message, "Remove the variable, or run nv-hostengine.")
        is_custom = env.get("DCGM_EXPORTER_COLLECTORS", "").endswith("/dcgm-metrics.csv")
        if is_custom and not name_of(exporter["config"]):
            message = "DCGM_EXPORTER_COLLECTORS names a file that only config.name mounts."
            yield error(exporter["env"], message, "Set dcgmExporter.config.name.")
        limit = exporter["resources"]["limits"]["memory"]
        if (limit.quantity() or _SMALLEST_MEMORY) < _SMALLEST_MEMORY:
            yield warning(
                limit, f"The exporter is OOMKilled in {limit.raw} of memory.", "Use 512Mi."
            )
    for process in _exporters(subject, scope):
        yield from _pod(process)


def _exporters(subject: Subject, scope: Scope) -> list[Process]:
    processes = () if subject.implied else processes_of(subject, scope)
    return [process for process in processes if "dcgm-exporter" in process.image]


def _counters_path(process: Process) -> str:
    flags = flags_of(process.argv)
    return (
        flags.get("f") or flags.get("collectors") or process.env.get("DCGM_EXPORTER_COLLECTORS", "")
    )


def _is_remote(process: Process) -> bool:
    return bool(
        {"r", "remote_hostengine_info", _HOST_ENGINE} & {*flags_of(process.argv), *process.env}
    )


def _pod(process: Process) -> Iterator[Fault]:
    container, env, flags = process.container, process.env, flags_of(process.argv)
    limits, mounts = container["resources"]["limits"], container["volumeMounts"]
    path = _counters_path(process)
    is_shipped = path.endswith(
        ("/default-counters.csv", "-included.csv", "compatibility-metrics.csv")
    )
    if path.startswith("/") and not is_shipped and process.mount_of(path) is None:
        yield warning(mounts, f"Nothing mounts the counters file {path}.", "Mount its ConfigMap.")
    is_remote = _is_remote(process)
    engine = flags.get("r") or env.get(_HOST_ENGINE, "")
    is_alone = not (process.pod.spec["containers"][1] or process.pod.spec["hostNetwork"].raw)
    if engine.startswith(("localhost", "127.")) and is_alone and not process.has_shell:
        message = f"The exporter looks for a host engine at {engine}, and its pod has none."
        yield error(container["env"], message, f"Remove {_HOST_ENGINE}, or set hostNetwork.")
    listen = flags.get("a") or flags.get("address") or env.get("DCGM_EXPORTER_LISTEN", ":9400")
    ports = [str(port["containerPort"].integer()) for port in container["ports"]]
    if ports and "$" not in listen and listen.rpartition(":")[2] not in ports:
        message = f"The exporter listens on {listen}, and its containerPort is {ports[0]}."
        yield warning(container["ports"], message, "Make DCGM_EXPORTER_LISTEN and the port agree.")
    if limits[GPU].quantity():
        message = (
            f"With a limit of {GPU} the exporter takes a GPU on each node, and sees only that."
        )
        yield warning(limits[GPU], message, "Remove it.")
    if not is_remote and (limits["memory"].quantity() or _SMALLEST_MEMORY) < _SMALLEST_MEMORY:
        message = f"The exporter is OOMKilled in {limits['memory'].raw} of memory."
        yield warning(limits["memory"], message, "Use 512Mi.")


@rule("gpu/metrics-without-pods", kinds.DAEMON_SET, needs_others=True)
def metrics_without_pods(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """dcgm-exporter runs in Kubernetes mode, with the kubelet's socket, to name each GPU's pod."""
    for process in _exporters(subject, scope):
        container, env, flags = process.container, process.env, flags_of(process.argv)
        mounts = container["volumeMounts"]
        switch = flags.get(
            "k", flags.get("kubernetes", env.get("DCGM_EXPORTER_KUBERNETES", "false"))
        )
        socket = flags.get("pod_resources_kubelet_socket") or env.get(
            "DCGM_POD_RESOURCES_KUBELET_SOCKET"
        )
        if switch.lower() in ("false", "0") and "*" not in env and not process.has_shell:
            message = (
                "Without DCGM_EXPORTER_KUBERNETES=true the series have no pod or namespace label."
            )
            yield warning(
                container["env"], message, "Set it, and mount the kubelet's pod-resources."
            )
        elif process.mount_of(socket or _SOCKET) is None:
            message = (
                f"Nothing mounts {socket or _SOCKET}, so the series have no pod or namespace label."
            )
            yield warning(mounts, message, "Mount the node's pod-resources folder there.")


@rule("gpu/metrics-without-profiling", kinds.DAEMON_SET, needs_others=True)
def metrics_without_profiling(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """dcgm-exporter has the capability SYS_ADMIN, unless its counters leave out profiling."""
    for process in _exporters(subject, scope):
        container, path = process.container, _counters_path(process)
        is_custom = process.mount_of(path) or "m" in flags_of(process.argv)
        is_profiling = not is_custom or _PROFILING.search(process.text_at(path) or "")
        if is_profiling and not _is_remote(process) and not is_privileged(container):
            message = "Without the capability SYS_ADMIN the exporter has no DCGM_FI_PROF_ series."
            yield warning(container["securityContext"], message, "Add it, and run as root.")
