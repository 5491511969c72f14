"""Pod settings that are sound elsewhere, and break Ray."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.kinds import CLAIM
from rayfleet.checks.model.accessors import known, mapping
from rayfleet.checks.model.ray.cluster import Group, RayClusterView, by_name, cluster_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject

_ROLE = "eks.amazonaws.com/role-arn"
_SYSTEM_SETTINGS = re.compile(
    r"RAY_(MEMORY_(USAGE_THRESHOLD|MONITOR_REFRESH_MS)|HEALTH_CHECK_\w+|ENABLE_AUTOSCALER_V2"
    r"|EXTERNAL_STORAGE_NAMESPACE|GCS_RPC_SERVER_RECONNECT_TIMEOUT_S|OBJECT_SPILLING_THRESHOLD)"
)
_OF_THE_DASHBOARD = ("RAY_GRAFANA_", "RAY_PROMETHEUS_")
_TLS_FILES = ("RAY_TLS_SERVER_CERT", "RAY_TLS_SERVER_KEY", "RAY_TLS_CA_CERT")
_FRACTIONS = (
    "RAY_memory_usage_threshold",
    "RAY_object_spilling_threshold",
    "RAY_DEFAULT_OBJECT_STORE_MEMORY_PROPORTION",
)


@rule("ray/invalid-variable", *kinds.RAY_KINDS)
def invalid_variable(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Ray's own variables are spelt as it reads them, and its thresholds are fractions.

    The settings of Ray's core are in lower case after `RAY_`, and it ignores them in capitals.
    The autoscaler has a container of its own, and only the head runs the dashboard.
    """
    cluster = cluster_of(subject)
    of_autoscaler = by_name(cluster.spec["autoscalerOptions"]["env"])
    for group in cluster.groups:
        for name, variable in group.env.items():
            if name.startswith("AUTOSCALER_") and cluster.autoscaling and name not in of_autoscaler:
                message = f"The autoscaler does not see {name} in the Ray container."
                yield warning(variable, message, "Move it to autoscalerOptions.env.")
            elif name.startswith(_OF_THE_DASHBOARD) and name not in cluster.head.env:
                yield warning(variable, f"Only the head reads {name}.", "Move it there.")
            elif name == "RAY_USE_TLS" and known(variable["value"]).lower() in ("1", "true"):
                yield from _tls(cluster, group, variable)
            elif _SYSTEM_SETTINGS.fullmatch(name):
                yield warning(variable, f"Ray ignores {name}.", f"Write RAY_{name[4:].lower()}.")
            elif name in _FRACTIONS and re.fullmatch(r"[1-9][0-9]%?", known(variable["value"])):
                message = f"{name} is a fraction of 1, not a percentage."
                yield warning(variable["value"], message, "Write it like 0.9.")


def _tls(cluster: RayClusterView, group: Group, at: Field) -> Iterator[Fault]:
    options = cluster.spec["autoscalerOptions"]
    lacking = [name for name in _TLS_FILES if name not in group.env]
    if lacking and not (group.container["envFrom"] or cluster.spec["tlsOptions"]):
        yield warning(at, f"With RAY_USE_TLS, Ray exits unless {lacking[0]} is set.", "Set it.")
    is_told = options["envFrom"] or "RAY_USE_TLS" in by_name(options["env"])
    if group.is_head and cluster.autoscaling and not is_told:
        message = "The head has RAY_USE_TLS and the autoscaler has not, so it cannot reach the GCS."
        yield warning(at, message, "Repeat the variables and mounts in autoscalerOptions.")


@rule("ray/host-network-without-dns", *kinds.RAY_KINDS)
def host_network_without_dns(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A worker on the host's network has `dnsPolicy: ClusterFirstWithHostNet`.

    It otherwise uses the node's resolver, which does not know the head's Service.
    """
    for group in cluster_of(subject).workers:
        if mapping(group.pod).get("hostNetwork") is not True or "address" in group.flags:
            continue
        if group.pod["dnsPolicy"].text() not in ("ClusterFirstWithHostNet", "None"):
            yield warning(
                group.pod["dnsPolicy"],
                f"With hostNetwork and this dnsPolicy, {group} cannot resolve the head's Service.",
                "Set dnsPolicy: ClusterFirstWithHostNet.",
            )


@rule("ray/node-resolver", *kinds.RAY_KINDS)
def node_resolver(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A worker does not have `dnsPolicy: Default`.

    Despite its name, that is the node's resolver, which does not know the head's Service.
    """
    for group in cluster_of(subject).workers:
        pod = mapping(group.pod)
        on_own_network = pod.get("hostNetwork") is not True
        if pod.get("dnsPolicy") == "Default" and on_own_network and "address" not in group.flags:
            yield warning(
                group.pod["dnsPolicy"],
                f"With the node's resolver, {group} cannot resolve the head's Service.",
                "Leave dnsPolicy out, which gives ClusterFirst.",
            )


@rule("ray/nowhere-to-write", *kinds.RAY_KINDS)
def nowhere_to_write(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Ray container with a read-only root has a volume for /tmp/ray.

    Ray keeps its sockets and logs there, and exits at start otherwise.
    """
    cluster = cluster_of(subject)
    for group in cluster.groups:
        at = group.container["securityContext"]["readOnlyRootFilesystem"]
        if at.raw is not True or "temp-dir" in cluster.head.flags or "RAY_TMPDIR" in group.env:
            continue
        # KubeRay mounts its own for the autoscaler and the history collector.
        mounted = (group.is_head and cluster.autoscaling) or "historyServerOptions" in cluster.keys
        paths = {
            (mount["mountPath"].text() or "").rstrip("/")
            for mount in group.container["volumeMounts"]
        }
        if not mounted and "TMPDIR" not in group.env and not paths & {"/tmp", "/tmp/ray"}:
            yield error(
                at,
                f"readOnlyRootFilesystem is on for {group}, and nothing is mounted at /tmp/ray.",
                "Mount an emptyDir at /tmp.",
            )


@rule("ray/container-name-taken", *kinds.RAY_KINDS)
def container_name_taken(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A head with autoscaling has no container of its own named `autoscaler`.

    KubeRay adds one, and the API server refuses a pod with a name twice.
    """
    cluster = cluster_of(subject)
    if cluster.autoscaling and (at := by_name(cluster.head.pod["containers"]).get("autoscaler")):
        yield error(
            at,
            "With enableInTreeAutoscaling, KubeRay adds its own container named autoscaler.",
            "Remove yours, and use autoscalerOptions.",
        )


@rule("ray/storage-on-some-groups", *kinds.RAY_KINDS, needs_others=True)
def storage_on_some_groups(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Shared storage, and the identity for it, are the same in every group.

    A task may run on any pod. A ReadWriteMany claim that one group lacks, or a service account
    with an IAM role on the head alone, fails only when a task lands there.
    """
    cluster = cluster_of(subject)
    head = cluster.head
    if not mapping(head.pod).keys() & {"volumes", "serviceAccountName"}:
        return
    shared = _shared_paths(head, subject, scope)
    account = scope.find(
        "ServiceAccount", str(head.pod["serviceAccountName"].raw), subject.namespace
    )
    for group in cluster.workers:
        paths = {str(mount["mountPath"].raw) for mount in group.container["volumeMounts"]}
        for path in sorted(shared - paths):
            yield warning(
                group.container["volumeMounts"],
                f"The head mounts a shared claim at {path}, and {group} has nothing there.",
                "Mount it at the same path in every group.",
            )
        has_role = account and account.body["metadata"]["annotations"][_ROLE]
        if account and has_role and not group.pod["serviceAccountName"]:
            yield warning(
                group.pod["serviceAccountName"],
                f"The head has the IAM role of the service account '{account.name}', and {group} "
                "has no serviceAccountName.",
                "Set it in every group.",
            )


def _shared_paths(group: Group, subject: Subject, scope: Scope) -> set[str]:
    volumes, paths = by_name(group.pod["volumes"]), set()
    for mount in group.container["volumeMounts"]:
        volume = volumes.get(str(mount["name"].raw), Field(None))
        claim = scope.find(
            CLAIM, str(volume["persistentVolumeClaim"]["claimName"].raw), subject.namespace
        )
        modes = [mode.raw for mode in claim.body["spec"]["accessModes"]] if claim else []
        if "ReadWriteMany" in modes:
            paths.add(str(mount["mountPath"].raw))
    return paths
