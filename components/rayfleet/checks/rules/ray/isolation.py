"""NetworkPolicies that block a connection that a Ray cluster needs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_network

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known, mapping, name_of
from rayfleet.checks.model.gpu.agents import is_on_eks
from rayfleet.checks.model.kubernetes.network_policies import DNS, Peer, policies_in
from rayfleet.checks.model.ray.cluster import JOB_KINDS, Group, RayClusterView, cluster_of
from rayfleet.checks.model.ray.downloads import from_s3, model_sources, runtime_envs
from rayfleet.checks.model.ray.network_policies import IsolatingPolicies
from rayfleet.checks.model.ray.operator import operator_for
from rayfleet.checks.model.ray.pod_labels import pod_labels
from rayfleet.checks.model.ray.ports import listening_port
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import BATCH, Scope, Subject
from rayfleet.conventions.labels import CREATED_BY_LABEL, JOB_NAME_LABEL
from rayfleet.render.aws.layout import EKS_SERVICE_RANGES

_API_SERVER = Peer(is_pod=False)
_ANY_OPERATOR = Peer(hint="kuberay")
_OTHER_WAY = re.compile("ENDPOINT|PROXY", re.IGNORECASE)
_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")
_ANY_HIGH_PORT = 40000
_JOB_NAME_LABELS = ("ray.io/originated-from-cr-name", "job-name", JOB_NAME_LABEL)


def _fenced(cluster: RayClusterView, scope: Scope) -> bool:
    return bool(cluster.head.spec) and (
        "networkPolicy" in cluster.keys or bool(scope.derived(policies_in))
    )


@lru_cache(maxsize=16 * BATCH)
def _fence(subject: Subject, group: Group, direction: str, scope: Scope) -> IsolatingPolicies:
    return IsolatingPolicies(subject, group, direction, scope)


def _blocked(fence: IsolatingPolicies, what: str, fix: str) -> Fault:
    # Policies add up, so one that is not in the input may open what these close.
    severity = error if fence.is_own else warning
    return severity(fence.at, f"Under {', '.join(fence.sources[:3])}, {what}.", fix)


@rule("ray/policy-blocks-dns", *kinds.RAY_KINDS, needs_others=True)
def policy_blocks_dns(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Ray pods whose egress is restricted can reach DNS.

    Workers find the head by its Service's name, and wait in their init container otherwise.
    KubeRay's own networkPolicy does not open DNS.
    """
    cluster = cluster_of(subject)
    for group in cluster.workers if _fenced(cluster, scope) else ():
        fence = _fence(subject, group, "egress", scope)
        if fence.blocks(DNS, 53, 5353, protocol="UDP"):
            yield _blocked(
                fence,
                f"the egress of {group} excludes DNS (UDP port 53), so it cannot find the head",
                "Add an egress rule for port 53, UDP and TCP.",
            )


@rule("ray/policy-blocks-operator", *JOB_KINDS, kinds.RAY_SERVICE, needs_others=True)
def policy_blocks_operator(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The operator, and a job's submitter, can reach the head's dashboard.

    KubeRay submits and follows jobs and configures Serve through it. KubeRay's own networkPolicy
    does not admit the operator.
    """
    cluster = cluster_of(subject)
    if not _fenced(cluster, scope) or not (port := listening_port(cluster.head, "dashboard-port")):
        return
    fence = _fence(subject, cluster.head, "ingress", scope)
    operator = operator_for(subject, scope)
    party = (
        Peer(operator.subject.namespace, operator.labels, "kuberay") if operator else _ANY_OPERATOR
    )
    if fence.blocks(party, port):
        yield _blocked(
            fence,
            f"the KubeRay operator cannot reach the head's dashboard on port {port}",
            f"Add an ingress rule for the operator's namespace and pods, to port {port}.",
        )
    has_submitter = cluster.job and cluster.submission_mode == "K8sJobMode"
    if has_submitter and not fence.is_own and fence.blocks(_submitter(subject, cluster), port):
        yield _blocked(
            fence,
            f"the job's submitter pod cannot reach the head's dashboard on port {port}",
            f"Admit pods with the label ray.io/originated-from-cr-name: {subject.name}.",
        )


def _submitter(subject: Subject, cluster: RayClusterView) -> Peer:
    labels = {
        **cluster.job["submitterPodTemplate"]["metadata"]["labels"].texts(),
        CREATED_BY_LABEL: "kuberay-operator",
        "ray.io/originated-from-crd": "RayJob",
        **dict.fromkeys(_JOB_NAME_LABELS, subject.name),
    }
    return Peer(subject.namespace or "default", labels)


@rule("ray/policy-splits-cluster", *kinds.RAY_KINDS, needs_others=True)
def policy_splits_cluster(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The head and the workers can reach each other.

    Workers join through the GCS's port, and the head checks their health on ports chosen at
    random, so all ports must be open between a cluster's pods.
    """
    cluster = cluster_of(subject)
    if not _fenced(cluster, scope):
        return
    head, namespace = cluster.head, subject.namespace or "default"
    gcs = listening_port(head, "port") or 6379
    for worker in cluster.workers:
        # Where no port is fixed, only a rule for every port lets the head in.
        raylet = worker.number("node-manager-port") or _ANY_HIGH_PORT
        for source, target, port in ((worker, head, gcs), (head, worker, raylet)):
            ends = ((source, "egress", target), (target, "ingress", source))
            for group, direction, other in ends:
                fence = _fence(subject, group, direction, scope)
                if fence.sources and fence.blocks(
                    Peer(namespace, pod_labels(subject, other)), port
                ):
                    on = f"the GCS's port {gcs}" if target.is_head else "its raylet's random port"
                    yield _blocked(
                        fence,
                        f"{source} cannot reach {target} on {on} ({direction})",
                        "Allow all ports between the pods of the cluster.",
                    )
                    return


@rule("ray/policy-blocks-autoscaler", *kinds.RAY_KINDS, needs_others=True)
def policy_blocks_autoscaler(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A head with the autoscaler can reach the API server.

    The autoscaler scales by patching the RayCluster. No pod selector matches the API server.
    """
    cluster = cluster_of(subject)
    if cluster.autoscaling and _fenced(cluster, scope):
        fence = _fence(subject, cluster.head, "egress", scope)
        if fence.blocks(_API_SERVER, 443, 6443, 8443):
            yield _blocked(
                fence,
                "the autoscaler in the head cannot reach the Kubernetes API server",
                "Add an egress rule with the API server's ipBlock, for ports 443 and 6443.",
            )


@rule("ray/policy-blocks-api-service", *kinds.RAY_KINDS, needs_others=True)
def policy_blocks_api_service(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """On EKS, a head with the autoscaler may dial the ClusterIP of the Service `kubernetes`.

    The VPC CNI judges the address that a pod dials, not the endpoint behind it. So a rule for the
    API server's own addresses does not let the autoscaler through.
    """
    cluster = cluster_of(subject)
    if not (cluster.autoscaling and _fenced(cluster, scope) and is_on_eks(scope)):
        return
    fence = _fence(subject, cluster.head, "egress", scope)
    if not fence.sources or fence.blocks(_API_SERVER, 443, 6443, 8443):
        return
    if not any(map(_may_hold_api_service, fence.ranges_open_on(443))):
        yield warning(
            fence.at,
            f"Under {', '.join(fence.sources[:3])}, the autoscaler cannot dial the API server's "
            "ClusterIP, which on EKS is 172.20.0.1 or 10.100.0.1 by default.",
            "Add the address of `kubectl get service kubernetes -n default` as a /32, on port 443.",
        )


def _may_hold_api_service(cidr: str) -> bool:
    with suppress(ValueError):
        block = ip_network(cidr, strict=False)
        defaults = (ip_network(service_range)[1] for service_range in EKS_SERVICE_RANGES)
        return block.version == 6 or cidr.endswith(".1/32") or any(a in block for a in defaults)
    return False


@rule("ray/policy-blocks-bucket", *kinds.RAY_KINDS, needs_others=True)
def policy_blocks_bucket(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Pods that are given an S3 address, and whose egress is restricted, can reach S3.

    Reads and writes time out otherwise, and a log shipper fails unseen.
    """
    for group, fence in _without_https(subject, scope):
        containers = (*group.pod["containers"], *group.pod["initContainers"])
        if variable := next(filter(None, map(_s3_variable, containers)), None):
            yield warning(
                fence.at,
                f"Under {', '.join(fence.sources[:3])}, {group} cannot reach the bucket of "
                f"{variable}: no address range is open for it on port 443.",
                "Allow egress to the ranges of S3 or of its VPC endpoint, on port 443.",
            )
            return


@rule("ray/policy-blocks-download", *JOB_KINDS, kinds.RAY_SERVICE, needs_others=True)
def policy_blocks_download(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Pods whose egress is restricted can fetch their code from S3, and their models.

    The job or the application times out as it starts otherwise. Pods that are given a proxy or
    another endpoint are not judged.
    """
    for group, fence in _without_https(subject, scope):
        names = [
            *group.env,
            *(name for env in runtime_envs(subject) for name in mapping(env["env_vars"])),
        ]
        if group.container["envFrom"] or any(_OTHER_WAY.search(str(name)) for name in names):
            continue
        on_hub = (at for at in model_sources(subject) if _HUB_ID.fullmatch(known(at)))
        for at in (*from_s3(subject), *(() if "HF_HUB_OFFLINE" in names else on_hub)):
            yield warning(
                at,
                f"Under {', '.join(fence.sources[:3])}, {group} cannot download {at.raw}: no "
                "address range is open for it on port 443.",
                "Allow egress on port 443. For a model that is in its cache, set HF_HUB_OFFLINE=1.",
            )
        return


def _without_https(subject: Subject, scope: Scope) -> Iterator[tuple[Group, IsolatingPolicies]]:
    cluster = cluster_of(subject)
    for group in cluster.groups if _fenced(cluster, scope) else ():
        fence = _fence(subject, group, "egress", scope)
        # A rule that also lists 6443 is the API server's.
        is_open = fence.ranges_open_on(443, unless_listed=6443)
        if fence.sources and not (is_open or "0.0.0.0/0" in fence.ranges_open_on(443)):
            yield group, fence


def _s3_variable(container: Field) -> str | None:
    """None where another endpoint or a proxy is set, which may be a pod."""
    env = {name_of(variable): known(variable["value"]) for variable in container["env"]}
    if any(map(_OTHER_WAY.search, env)):
        return None
    return next((name for name, value in env.items() if value.startswith(("s3://", ":s3:"))), None)
