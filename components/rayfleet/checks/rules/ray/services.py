"""Services and Ingresses that are meant to reach a Ray cluster."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.model.ray.pod_labels import DEFAULT_LABELS, pod_labels
from rayfleet.checks.model.ray.ports import listening_port, service_ports
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import (
    APP_NAME_LABEL,
    RAY_CLUSTER_LABEL,
    RAY_IDENTIFIER_LABEL,
    RAY_NODE_TYPE_LABEL,
)
from rayfleet.spec.problems import shown

_OWNERS = (kinds.RAY_CLUSTER, kinds.RAY_SERVICE, kinds.RAY_JOB)
_GENERATED_NAME = re.compile(r"(.+?)(-kuberay)?-(head|serve)-svc")


def _owner(name: str, namespace: str | None, scope: Scope) -> Subject | None:
    return next(filter(None, (scope.find(kind, name, namespace) for kind in _OWNERS)), None)


@rule("ray/head-label-breaks-service", *kinds.RAY_KINDS)
def head_label_breaks_service(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The head keeps the labels that its Service selects.

    Of those, the selector follows only a template's `app.kubernetes.io/name`. With another
    `app.kubernetes.io/created-by` or `ray.io/identifier` it has no endpoint, and no worker joins.
    """
    head = cluster_of(subject).head
    template = head.spec["template"]["metadata"]["labels"]
    if not template and "labels" not in head.keys:
        return
    selected = {**DEFAULT_LABELS, RAY_IDENTIFIER_LABEL: f"{subject.name}-head"}
    selected[APP_NAME_LABEL] = template[APP_NAME_LABEL].text() or selected[APP_NAME_LABEL]
    for key, value in selected.items():
        at = head.spec["labels"][key] or template[key]
        if at.text() not in (None, value):
            yield error(
                at,
                f"The head's label {key} is {shown(at.raw)}, and the head Service's selector "
                f"keeps {shown(value)}, so it selects no pod.",
                "Remove the label.",
            )


@rule("ray/service-misses-cluster", "Service", needs_others=True)
def service_misses_cluster(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Service that selects Ray pods selects the right ones.

    `ray.io/node-type` is `head` or `worker`. The cluster of a RayJob or RayService has a random
    suffix, so `ray.io/cluster` cannot hold the owner's name. Only the head serves the dashboard,
    client and GCS ports.
    """
    at = subject.body["spec"]["selector"]
    if not any(key.startswith("ray.io/") for key in mapping(at)):
        return
    selector = at.texts()
    if selector.get(RAY_NODE_TYPE_LABEL, "head") not in ("head", "worker", "redis-cleanup"):
        message = (
            f"The selector has {RAY_NODE_TYPE_LABEL}: {selector[RAY_NODE_TYPE_LABEL]}, which no "
            "pod has."
        )
        yield error(at[RAY_NODE_TYPE_LABEL], message, "Use head or worker.")
        return
    owner = _owner(selector.get(RAY_CLUSTER_LABEL, ""), subject.namespace, scope)
    if owner is None:
        return
    if owner.kind != kinds.RAY_CLUSTER:
        yield error(
            at[RAY_CLUSTER_LABEL],
            f"The selector matches no pod of {owner}: their {RAY_CLUSTER_LABEL} has a random "
            "suffix.",
            "Select on a label of your own in the pod templates, or use KubeRay's Services.",
        )
        return
    cluster = cluster_of(owner)
    labelled = [(group, pod_labels(owner, group)) for group in cluster.groups]
    chosen = [group for group, labels in labelled if selector.items() <= labels.items()]
    if labelled and not chosen:
        unmet = [key for key, value in selector.items() if labelled[0][1].get(key) != value]
        yield warning(
            at,
            f"The selector matches no pod of {owner}: the head differs in {', '.join(unmet)}.",
            f"Select {RAY_CLUSTER_LABEL} and {RAY_NODE_TYPE_LABEL}: head.",
        )
    elif worker := next((group for group in chosen if not group.is_head), None):
        flags = ("port", "dashboard-port", "ray-client-server-port")
        head_only = [listening_port(cluster.head, flag) for flag in flags]
        for port in subject.body["spec"]["ports"]:
            target = (port["targetPort"] or port["port"]).integer()
            if target and target in head_only:
                yield warning(
                    port,
                    f"Only the head serves port {target}, and the selector also matches {worker}.",
                    f"Add {RAY_NODE_TYPE_LABEL}: head to the selector.",
                )


@rule("ray/ingress-misses-service", "networking.k8s.io/Ingress", needs_others=True)
def ingress_misses_service(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An Ingress names a Service and port that KubeRay really creates.

    They are `<name>-head-svc`, with the head's ports, and for a RayService `<name>-serve-svc`.
    """
    spec = subject.body["spec"]
    paths = (path for item in spec["rules"] for path in item["http"]["paths"])
    for backend in (spec["defaultBackend"], *(path["backend"] for path in paths)):
        service = backend["service"]
        match = _GENERATED_NAME.fullmatch(service["name"].text() or "")
        if not match or scope.find("Service", match[0], subject.namespace):
            continue
        exact = _owner(match[1] + (match[2] or ""), subject.namespace, scope)
        if exact:
            yield from _backend(service, exact, match[3])
        elif owner := _owner(match[1], subject.namespace, scope):
            yield warning(
                service["name"],
                f"KubeRay creates no Service {match[0]} for {owner}.",
                f"Use {match[1]}-{match[3]}-svc.",
            )


def _backend(service: Field, owner: Subject, role: str) -> Iterator[Fault]:
    cluster = cluster_of(owner)
    ports = service_ports(cluster.head)
    if role == "serve":
        if owner.body["spec"]["serveService"]:
            return
        if owner.kind != kinds.RAY_SERVICE and not cluster.annotation(
            "ray.io/enable-serve-service"
        ):
            yield warning(
                service["name"],
                f"KubeRay creates no Serve Service for {owner}.",
                "Use a RayService, or the head Service.",
            )
            return
        ports = {name: port for name, port in ports.items() if name.split("-")[0] == "serve"}
    wanted = service["port"]["number"].integer() or service["port"]["name"].text()
    if wanted and wanted not in (*ports, *ports.values()) and cluster.head.container:
        listed = ", ".join(f"{name} {port}" for name, port in ports.items()) or "none"
        yield error(
            service["port"],
            f"The Service {service['name'].raw} of {owner} has no port {wanted}; it has {listed}.",
            "Use one of those, or add the port to the head's container.",
        )
