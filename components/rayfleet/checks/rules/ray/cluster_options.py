"""Authentication, TLS, the history server and the upgrade strategy of a cluster."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.ray.cluster import JOB_KINDS, Group, by_name, cluster_of
from rayfleet.checks.model.ray.images import ray_image
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.problems import shown

_TOKEN_SINCE = (2, 52, 0)
_KUBERNETES_TOKEN_SINCE = (2, 55, 0)
_TLS_VARIABLES = ("RAY_USE_TLS", "RAY_TLS_SERVER_CERT", "RAY_TLS_SERVER_KEY", "RAY_TLS_CA_CERT")
_COLLECTOR = "ray-history-collector"
_COLLECTOR_VARIABLES = (
    "POD_IP", "FQ_RAY_IP", "RAY_CLUSTER_NAME", "RAY_CLUSTER_NAMESPACE", "RAY_ROLE", "OWNER_KIND",
    "OWNER_NAME", "EVENTS_PORT",
)  # fmt: skip
_BACKEND_VARIABLES = {
    "S3": ("S3_REGION",),
    "GCS": ("GCS_BUCKET",),
    "ALIYUNOSS": ("OSS_BUCKET", "OSS_ENDPOINT", "OSS_REGION"),
}
_AZURE_STRING, _AZURE_URL = "AZURE_STORAGE_CONNECTION_STRING", "AZURE_STORAGE_ACCOUNT_URL"
_AZURE_VARIABLES = {
    "connection_string": (_AZURE_STRING,),
    "workload_identity": (_AZURE_URL,),
    "default": (_AZURE_URL,),
}


@rule("ray/invalid-auth", *kinds.RAY_KINDS)
def invalid_auth(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """authOptions suit the Ray version and the kind of object.

    Token mode needs rayVersion 2.52.0. Kubernetes tokens need token mode, 2.55.0, no secretName,
    and a plain RayCluster.
    """
    cluster = cluster_of(subject)
    if "authOptions" not in cluster.keys:
        return
    auth = cluster.spec["authOptions"]
    token = auth["mode"].text() == "token"
    if token and (lack := cluster.lacks_version(_TOKEN_SINCE)):
        yield error(auth["mode"], f"authOptions.mode token {lack}.", "Set rayVersion.")
    at = auth["enableK8sTokenAuth"]
    if not at.flag():
        return
    if subject.kind != kinds.RAY_CLUSTER:
        yield error(at, "enableK8sTokenAuth works only in a RayCluster.", "Remove it.")
    elif not token:
        yield error(at, "enableK8sTokenAuth needs authOptions.mode token.", "Set the mode.")
    elif auth["secretName"].raw:
        yield error(at, "enableK8sTokenAuth excludes secretName.", "Keep one of them.")
    elif lack := cluster.lacks_version(_KUBERNETES_TOKEN_SINCE):
        yield error(at, f"enableK8sTokenAuth {lack}.", "Use a newer Ray.")


@rule("ray/tls-conflict", *kinds.RAY_KINDS)
def tls_conflict(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """With tlsOptions, no container sets up TLS itself.

    KubeRay owns the RAY_USE_TLS and RAY_TLS_* variables and the mount `ray-tls` at /etc/ray/tls.
    """
    cluster = cluster_of(subject)
    if "tlsOptions" not in cluster.keys or not cluster.spec["tlsOptions"]["enabled"].flag():
        return
    for holder in (*(g.container for g in cluster.groups), cluster.spec["autoscalerOptions"]):
        owned = [at for name, at in by_name(holder["env"]).items() if name in _TLS_VARIABLES]
        owned += (
            at
            for at in holder["volumeMounts"]
            if at["name"].raw == "ray-tls" or at["mountPath"].raw == "/etc/ray/tls"
        )
        for at in owned:
            yield error(
                at,
                f"{shown(at['name'].raw)} collides with what KubeRay adds for tlsOptions.",
                "Remove it, or remove tlsOptions.",
            )


@rule("ray/tls-on-some-groups", *kinds.RAY_KINDS)
def tls_on_some_groups(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """RAY_USE_TLS is on in every group or in none.

    A worker that differs from the head cannot reach the GCS, and waits in its init container.
    """
    cluster = cluster_of(subject)
    on = [group for group in cluster.groups if _uses_tls(group)]
    for group in cluster.groups if on else ():
        if "RAY_USE_TLS" not in group.env and not group.container["envFrom"]:
            # An image of the user's own may set it.
            yield (error if ray_image(group.container) else warning)(
                group.container["env"],
                f"RAY_USE_TLS is on for {on[0]} and not set for {group}, so they cannot connect.",
                "Set the same TLS variables in every group.",
            )


def _uses_tls(group: Group) -> bool:
    return "RAY_USE_TLS" in group.env and group.env["RAY_USE_TLS"]["value"].raw in ("1", "true")


@rule("ray/invalid-history-server", *kinds.RAY_KINDS)
def invalid_history_server(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """historyServerOptions name an image and a storage backend with its variables.

    KubeRay also refuses the variables that it sets itself, and a container with the collector's
    name.
    """
    cluster = cluster_of(subject)
    if cluster.keys.get("historyServerOptions") is None:
        return
    collector = cluster.spec["historyServerOptions"]["collectorOptions"]
    env = by_name(collector["env"])
    if not collector["image"].raw:
        yield error(collector["image"], "collectorOptions.image is not set.", "Set it.")
    for name in filter(env.__contains__, _COLLECTOR_VARIABLES):
        yield error(env[name], f"KubeRay sets {name} in the collector itself.", "Remove it.")
    for name in _missing_variables(env):
        yield error(collector["env"], f"The collector's env has no value for {name}.", "Add it.")
    for group in cluster.groups:
        if (container := by_name(group.pod["containers"]).get(_COLLECTOR)) is not None:
            yield error(container, f"KubeRay adds its own container {_COLLECTOR}.", "Rename yours.")


def _missing_variables(env: dict[str, Field]) -> list[str]:
    def literal(name: str) -> str:
        return (env[name]["value"].text() or "").strip() if name in env else ""

    backend = literal("STORAGE_BACKEND").upper()
    if not backend:
        return ["STORAGE_BACKEND"]
    given = {name for name, at in env.items() if at["value"].raw or at["valueFrom"]}
    needed = _BACKEND_VARIABLES.get(backend, ())
    if backend == "AZUREBLOB":
        either = (
            () if given & {_AZURE_STRING, _AZURE_URL} else (f"{_AZURE_STRING} or {_AZURE_URL}",)
        )
        needed = _AZURE_VARIABLES.get(literal("AZURE_STORAGE_AUTH_MODE").lower(), either)
    return [name for name in needed if name not in given]


@rule("ray/upgrade-strategy-on-owned-cluster", *JOB_KINDS, kinds.RAY_SERVICE)
def upgrade_strategy_on_owned_cluster(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The cluster of a job or service has no upgradeStrategy of its own.

    KubeRay accepts the owner, refuses the cluster that it creates, and the owner waits for ever.
    """
    at = cluster_of(subject).spec["upgradeStrategy"]["type"]
    if at:
        yield error(
            at,
            "upgradeStrategy cannot be set on a cluster that a RayJob or RayService creates.",
            "Remove it. A RayService has its own, in spec.upgradeStrategy.",
        )
