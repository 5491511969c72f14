"""The Secrets, ConfigMaps, claims and service accounts that a workload refers to."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.kinds import CLAIM
from rayfleet.checks.model.accessors import Pod, find_one, having, is_late, known, mapping, pods_of
from rayfleet.checks.scope import Scope, Subject, per_subject
from rayfleet.checks.templates import ray_cluster_spec


class Reference(NamedTuple):
    kind: str
    name: Field
    keys: tuple[Field, ...] = ()


def _required(kind: str, sources: Iterable[Field], name: str = "name") -> Iterator[Reference]:
    for source in sources:
        if source["optional"].raw is not True:
            keys = having([source, *source["items"]], "key")
            yield Reference(kind, source[name], tuple(keys))


def _variable_references(variables: Iterable[Field]) -> Iterator[Reference]:
    if sources := having(variables, "valueFrom"):
        yield from _required("Secret", having(sources, "secretKeyRef"))
        yield from _required("ConfigMap", having(sources, "configMapKeyRef"))


def _container_references(containers: list[Field]) -> Iterator[Reference]:
    for variables in having(containers, "env"):
        yield from _variable_references(variables)
    for whole in having(containers, "envFrom"):
        yield from _required("Secret", having(whole, "secretRef"))
        yield from _required("ConfigMap", having(whole, "configMapRef"))


def _pod_references(pod: Pod) -> Iterator[Reference]:
    yield from _container_references(pod.containers)
    if volumes := list(pod.spec["volumes"]):
        projected = [source for each in having(volumes, "projected") for source in each["sources"]]
        yield from _required("Secret", having(volumes, "secret"), "secretName")
        yield from _required("Secret", having(projected, "secret"))
        yield from _required("ConfigMap", having([*volumes, *projected], "configMap"))
        yield from _required(CLAIM, having(volumes, "persistentVolumeClaim"), "claimName")
    for secrets in having([pod.spec], "imagePullSecrets"):
        yield from _required("Secret", secrets)
    for account in having([pod.spec], "serviceAccountName"):
        if account.raw != "default":
            yield Reference("ServiceAccount", account)


def _ray_references(cluster: Field) -> Iterator[Reference]:
    """Those that KubeRay copies into the head's pod."""
    redis = having([cluster], "gcsFaultToleranceOptions")
    autoscaler = having([cluster], "autoscalerOptions")
    yield from _variable_references(
        [*having(redis, "redisUsername"), *having(redis, "redisPassword")]
    )
    yield from _container_references(autoscaler)


@per_subject
def references_of(subject: Subject) -> list[Reference]:
    references = [reference for pod in pods_of(subject) for reference in _pod_references(pod)]
    if subject.kind in kinds.RAY_KINDS:
        references += _ray_references(ray_cluster_spec(subject))
    return references


def keys_of(holder: Subject) -> list[str] | None:
    """The keys of a Secret or ConfigMap. None if a controller fills it in, as with a token."""
    parts = [holder.body[part] for part in ("data", "stringData", "binaryData")]
    if any(map(is_late, parts)) or holder.body["type"].raw == "kubernetes.io/service-account-token":
        return None
    return [str(key) for part in parts for key in mapping(part)] or None


def files_in(volume: Field, subject: Subject, scope: Scope) -> list[str] | None:
    """The names at the top of a ConfigMap's or Secret's volume, where they are known."""
    for kind, source, key in (
        ("ConfigMap", volume["configMap"], "name"),
        ("Secret", volume["secret"], "secretName"),
    ):
        if paths := [(item["path"].text() or "").partition("/")[0] for item in source["items"]]:
            return paths
        if holder := find_one(scope, kind, known(source[key]), subject.namespace):
            return keys_of(holder)
    return None
