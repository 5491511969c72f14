"""Ray's pods inside Istio's mesh."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import known, known_texts, labels_of, namespace_of
from rayfleet.checks.model.ray.cluster import Group, cluster_of
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject

_MESH_WIDE = "istio-system"
_INJECT = "sidecar.istio.io/inject"


@rule("ray/mesh-refuses-ports", *kinds.RAY_KINDS, needs_others=True)
def mesh_refuses_ports(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Under Istio's STRICT mutual TLS, Ray listens on fixed ports.

    Ray's nodes call each other by pod address, on random ports unless told otherwise. Istio
    encrypts such a call only if a headless Service lists the port, and STRICT refuses the rest.
    """
    modes, namespace = scope.derived(_modes), namespace_of(subject)
    if modes.get(namespace, modes.get(_MESH_WIDE)) != "STRICT":
        return
    for group in cluster_of(subject).groups:
        if "node-manager-port" not in group.flags and _has_sidecar(group, namespace, scope):
            yield warning(
                group.params,
                f"Istio's mutual TLS is STRICT here, and {group} listens on random ports, where "
                "calls from Ray's other pods are refused.",
                "Fix node-manager-port and Ray's other ports, and list them in a headless "
                f"Service; or label the pods {_INJECT}: 'false'.",
            )


def _modes(scope: Scope) -> dict[str, str]:
    """By namespace. Where a policy singles out pods, the mode is not known."""
    modes: dict[str, str] = {}
    for policy in scope.of_kind("security.istio.io/PeerAuthentication"):
        spec = policy.body["spec"]
        if spec["selector"].raw:
            modes[namespace_of(policy)] = ""
        elif (mode := known(spec["mtls"]["mode"])) not in ("", "UNSET"):
            modes.setdefault(namespace_of(policy), mode)
    return modes


def _has_sidecar(group: Group, namespace: str, scope: Scope) -> bool:
    metadata = group.spec["template"]["metadata"]
    own = (known_texts(metadata["annotations"]) | known_texts(metadata["labels"])).get(_INJECT)
    found = scope.find("Namespace", namespace)
    labels = labels_of(found) if found else {}
    if own == "false" or labels.get("istio-injection") == "disabled":
        return False
    return own == "true" or labels.get("istio-injection") == "enabled" or "istio.io/rev" in labels
