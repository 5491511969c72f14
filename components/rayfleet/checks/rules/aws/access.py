"""An EKS cluster's endpoint and its access entries."""

import re
from collections.abc import Iterator

from rayfleet.checks.model.aws.isolation import isolated_vpc
from rayfleet.checks.model.aws.links import (
    address_range,
    has_unclear_link,
    known,
    link_key,
    referrers,
)
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import AWS_LOAD_BALANCER_PREFIX
from rayfleet.render.aws import types
from rayfleet.spec.aws.values import unusable_principal

_TOKEN = re.compile(r"""\btoken["']?\s*:\s*["']?k8s-aws-v1\.""")


@rule("aws/no-admin", types.CLUSTER, needs_others=True)
def no_admin(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Someone must be able to administer a cluster.

    Without the creator's permissions or an access entry, every call to Kubernetes is refused.
    """
    field = subject.body["accessConfig"]["bootstrapClusterCreatorAdminPermissions"]
    if field.flag() is not False or has_unclear_link(scope, types.ACCESS_POLICY, "clusterName"):
        return
    policies = referrers(scope, subject, types.ACCESS_POLICY, "clusterName")
    entries = referrers(scope, subject, types.ACCESS_ENTRY, "clusterName")
    if not any(entry.body["kubernetesGroups"] for entry in entries) and not any(
        (policy.body["policyArn"].text() or "").endswith("/AmazonEKSClusterAdminPolicy")
        for policy in policies
    ):
        yield error(
            field,
            "The cluster's creator is not an admin, and no access entry has "
            "AmazonEKSClusterAdminPolicy.",
            "Add an AccessEntry and an AccessPolicyAssociation for the role that deploys.",
        )


@rule("aws/invalid-principal", types.ACCESS_ENTRY, needs_others=True)
def invalid_principal(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An access entry must name an ordinary role or user, and be its only entry.

    EKS refuses session ARNs and service-linked roles, and answers a second entry with
    ResourceInUseException.
    """
    field = subject.body["principalArn"]
    if refusal := unusable_principal(known(field).text() or ""):
        yield error(field, *refusal)
    first = scope.derived(_first_entries).get(_entry_key(subject), subject)
    if first is not subject:
        yield error(field, f"{first} is for the same principal and cluster.", "Keep one.")


def _entry_key(entry: Subject) -> tuple[object, object]:
    return link_key(entry.body["clusterName"]), link_key(entry.body["principalArn"])


def _first_entries(scope: Scope) -> dict[tuple[object, object], Subject]:
    entries = reversed(list(scope.of_kind(types.ACCESS_ENTRY)))
    return {key: entry for entry in entries if None not in (key := _entry_key(entry))}


def _open_to_the_world(cluster: Subject) -> bool:
    ranges = cluster.body["vpcConfig"]["publicAccessCidrs"]
    found = [address_range(item) for item in ranges]
    return not found or any(cidr and cidr.prefixlen <= 1 for cidr in found)


@rule("aws/nodes-locked-out", types.CLUSTER)
def nodes_locked_out(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A cluster whose public endpoint is narrowed or off must have private access.

    Nodes otherwise call the public endpoint, are turned away, and never join.
    """
    config = subject.body["vpcConfig"]
    if config["endpointPrivateAccess"].flag():
        return
    # A range that is not known yet may well be the NAT gateway's.
    listed = all(known(item) for item in config["publicAccessCidrs"])
    if config["endpointPublicAccess"].flag() is False or (
        listed and not _open_to_the_world(subject)
    ):
        yield error(
            config["endpointPrivateAccess"],
            "Private access is off and the public endpoint does not admit everyone, so nodes "
            "cannot reach the API server.",
            "Set endpointPrivateAccess to true.",
        )


@rule("aws/endpoint-open", types.CLUSTER)
def endpoint_open(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A cluster's API should not be open to the whole internet.

    Callers still need credentials, but a leaked one then works from anywhere.
    """
    config = subject.body["vpcConfig"]
    if config["endpointPublicAccess"].flag() is not False and _open_to_the_world(subject):
        yield warning(
            config["publicAccessCidrs"],
            "The Kubernetes API is open to 0.0.0.0/0.",
            "List your own ranges in publicAccessCidrs (eks.endpoint.publicFrom in a stack file).",
        )


@rule("aws/endpoint-out-of-reach", types.CLUSTER, defaults={"hostedCi": False})
def endpoint_out_of_reach(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """With `hostedCi` set, a cluster should have a public endpoint.

    Hosted runners are outside the VPC, and even a preview calls the API server.
    """
    field = subject.body["vpcConfig"]["endpointPublicAccess"]
    if scope.settings["aws/endpoint-out-of-reach"]["hostedCi"] and field.flag() is False:
        yield warning(
            field,
            "The endpoint is private, which hosted CI runners cannot reach.",
            "Run Pulumi inside the VPC, or allow the runners' ranges on a public endpoint.",
        )


@rule("aws/no-route-to-endpoint", types.CLUSTER, needs_others=True)
def no_route_to_endpoint(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A cluster with a private endpoint in a new VPC should get its way in from the same program.

    No route can lead to a VPC before it exists. The Kubernetes provider tries its cluster once, so
    the first deploy fails at every object. Waive this once the routes are there by other means.
    """
    field = subject.body["vpcConfig"]["endpointPublicAccess"]
    if field.flag() is False and (vpc := isolated_vpc(subject, scope)):
        yield warning(
            field,
            f"The endpoint is private, and nothing connects the new VPC {vpc.name} to a network "
            "where Pulumi could run.",
            "Peer it with that network's VPC (eks.network.peers in a stack file), or use a public "
            "endpoint that admits only your ranges.",
        )


@rule("aws/no-route-to-karmada", "Service", needs_others=True)
def no_route_to_karmada(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Karmada's API server in a new VPC should have a way in for the program that fills it.

    With only an internal load balancer, the first deploy waits for an API server that it cannot
    reach. Waive this once the routes are there by other means.
    """
    clusters = list(scope.of_kind(types.CLUSTER))
    if len(clusters) != 1 or _karmada_scheme(subject) != "internal":
        return
    is_public = "internet-facing" in map(_karmada_scheme, scope.of_kind("Service"))
    # aws/no-route-to-endpoint reports a private cluster, which has the same fix.
    is_private = clusters[0].body["vpcConfig"]["endpointPublicAccess"].flag() is False
    if not (is_public or is_private) and (vpc := isolated_vpc(clusters[0], scope)):
        yield warning(
            subject.body["spec"]["type"],
            f"Karmada's API server is internal, and nothing connects the new VPC {vpc.name} to a "
            "network where Pulumi could run.",
            "In a stack file, set controlPlane.endpoint.publicFrom. Or name that network under "
            "the host's network.peers, and its range under controlPlane.endpoint.privateFrom.",
        )


def _karmada_scheme(service: Subject) -> str | None:
    if known(service.body["spec"]["selector"]["app"]).text() != "karmada-apiserver":
        return None
    annotations = service.body["metadata"]["annotations"]
    return known(annotations[f"{AWS_LOAD_BALANCER_PREFIX}scheme"]).text()


@rule("aws/no-audit-log", types.CLUSTER)
def no_audit_log(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A cluster should keep its audit log.

    It is the only record of who did what in Kubernetes, and cannot be had afterwards.
    """
    field = subject.body["enabledClusterLogTypes"]
    if "audit" not in (item.text() for item in field):
        yield warning(field, "The audit log is off.", "Add audit to the list.")


@rule("aws/token-in-kubeconfig", "pulumi:providers:kubernetes")
def token_in_kubeconfig(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A provider's kubeconfig must not hold an EKS token.

    It is a credential in the state, and expires after 15 minutes, in the middle of a deploy.
    """
    field = subject.body["kubeconfig"]
    if _TOKEN.search(known(field).text() or ""):
        yield error(
            field, "The kubeconfig holds an EKS token.", "Use exec with `aws eks get-token`."
        )
