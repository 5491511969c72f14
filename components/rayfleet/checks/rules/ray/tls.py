"""What KubeRay's TLS between Ray's processes needs from the cluster."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.rule import Fault, rule, unchecked
from rayfleet.checks.scope import Scope, Subject


@rule("ray/tls-needs-cert-manager", *kinds.RAY_KINDS, needs_others=True)
def tls_needs_cert_manager(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A cluster with tlsOptions has cert-manager to issue its certificates.

    KubeRay otherwise starts no pod. rayfleet does not install it.
    """
    at = cluster_of(subject).spec["tlsOptions"]["enabled"]
    if at.flag() and not scope.derived(_has_cert_manager):
        message = "TLS needs cert-manager, which is not in the input."
        yield unchecked(at, message, "Make sure that the cluster has it.")


def _has_cert_manager(scope: Scope) -> bool:
    return any(
        one.kind.startswith("cert-manager.io/") or one.name == "certificates.cert-manager.io"
        for one in scope.subjects
    )
