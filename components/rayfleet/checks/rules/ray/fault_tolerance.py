"""GCS fault tolerance."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.ray.cluster import RayClusterView, cluster_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.problems import shown

_ENABLED = "ray.io/ft-enabled"
_NAMESPACE = "ray.io/external-storage-namespace"
_ADDRESS = "RAY_REDIS_ADDRESS"
_OPTIONS = "gcsFaultToleranceOptions"
_REDIS_KEYS = ("redisAddress", "redisUsername", "redisPassword", "externalStorageNamespace")
_ROCKSDB_VARIABLES = ("RAY_gcs_storage", "RAY_gcs_storage_path")


def _annotated(cluster: RayClusterView) -> bool:
    return (cluster.annotation(_ENABLED).text() or "").lower() == "true"


@rule("ray/fault-tolerance-conflict", *kinds.RAY_KINDS)
def fault_tolerance_conflict(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """GCS fault tolerance is configured in one way.

    KubeRay refuses gcsFaultToleranceOptions beside the older annotations, variables and start
    parameters, a Redis address with fault tolerance off, and a Redis user name anywhere else.
    """
    cluster = cluster_of(subject)
    head = cluster.head
    if not cluster.spec or not (head.env or head.flags or _OPTIONS in cluster.keys):
        return
    older = [("redis-username", "redisUsername"), ("REDIS_USERNAME", "redisUsername")]
    if cluster.spec[_OPTIONS]:
        older += [("redis-password", "redisPassword"), ("REDIS_PASSWORD", "redisPassword")]
        older += [(_ADDRESS, "redisAddress")]
        for key in (_ENABLED, _NAMESPACE):
            if cluster.annotation(key).text():
                yield error(
                    cluster.annotation(key),
                    f"The annotation {key} and {_OPTIONS} are both set.",
                    f"Keep only {_OPTIONS}.",
                )
    elif _ADDRESS in head.env and not _annotated(cluster):
        yield error(
            head.env[_ADDRESS],
            f"{_ADDRESS} is set, but GCS fault tolerance is not: there is no {_OPTIONS}.",
            f"Move the address to {_OPTIONS}.redisAddress.",
        )
    for name, key in older:
        if name in head.env or head.flags.get(name):
            yield error(
                head.env.get(name, head.params[name]),
                f"KubeRay refuses {name} on the head: it comes from {_OPTIONS}.",
                f"Move it to {_OPTIONS}.{key}.",
            )


@rule("ray/fault-tolerance-backend", *kinds.RAY_KINDS)
def fault_tolerance_backend(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The fault tolerance options belong to the chosen backend.

    `redis` takes no `storage`. `rocksdb` takes no Redis options, and KubeRay owns its volume
    `gcs-storage`, the mount at /data/gcs and the RAY_gcs_storage variables.
    """
    cluster = cluster_of(subject)
    if _OPTIONS not in cluster.keys:
        return
    options, head = cluster.spec[_OPTIONS], cluster.head
    storage = options["storage"]
    if options["backend"].text() != "rocksdb":
        if storage:
            yield error(
                storage, "storage applies only to backend rocksdb.", "Remove it, or set backend."
            )
        return
    for key in _REDIS_KEYS:
        if options[key].raw not in (None, ""):
            yield error(options[key], f"{key} is set with backend rocksdb.", "Remove it.")
    for key in ("size", "storageClassName", "accessModes"):
        if storage["claimName"].raw and storage[key].raw not in (None, []):
            yield error(storage[key], f"storage.claimName excludes {key}.", "Keep one of them.")
    owned = [at for name, at in head.env.items() if name in _ROCKSDB_VARIABLES]
    owned += (
        at
        for at in (*head.container["volumeMounts"], *head.pod["volumes"])
        if at["name"].raw == "gcs-storage" or at["mountPath"].raw == "/data/gcs"
    )
    for at in owned:
        yield error(
            at,
            f"{shown(at['name'].raw)} collides with what KubeRay adds for backend rocksdb.",
            "Remove it.",
        )


@rule("ray/fault-tolerance-without-redis", *kinds.RAY_KINDS)
def fault_tolerance_without_redis(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Fault tolerance through Redis has a Redis address.

    KubeRay does not check for one, and the cluster's state is then lost with the head as before.
    """
    cluster = cluster_of(subject)
    if _OPTIONS in cluster.keys:
        options = cluster.spec[_OPTIONS]
        if options and options["backend"].text() != "rocksdb" and not options["redisAddress"].raw:
            yield error(
                options,
                f"{_OPTIONS} has no redisAddress, so the GCS stores nothing outside the head.",
                "Set redisAddress, like redis:6379.",
            )
    elif cluster.spec and _annotated(cluster):
        head = cluster.head
        if _ADDRESS not in head.env and not head.container["envFrom"]:
            yield warning(
                cluster.annotation(_ENABLED),
                f"{_ENABLED} is on and the head's env has no {_ADDRESS}.",
                f"Use {_OPTIONS} with a redisAddress.",
            )


@rule("ray/shared-storage-namespace", kinds.RAY_SERVICE)
def shared_storage_namespace(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A RayService does not fix its external storage namespace.

    During an upgrade the new cluster would read the old one's state from Redis, and look ready
    before it is.
    """
    cluster, spec = cluster_of(subject), subject.body["spec"]
    at = cluster.spec[_OPTIONS]["externalStorageNamespace"] or cluster.annotation(_NAMESPACE)
    if at.raw and spec["upgradeStrategy"]["type"].text() != "None":
        yield warning(
            at,
            f"With a fixed {at.path[-1]}, both clusters of an upgrade share one state in Redis.",
            "Remove it: each cluster then uses its own UID.",
        )
