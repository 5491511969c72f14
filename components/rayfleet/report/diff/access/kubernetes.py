"""Access that Kubernetes objects grant: NetworkPolicies, RBAC, Ingresses and volumes."""

import json
from collections.abc import Iterator
from itertools import product

from rayfleet.checks.field import Field
from rayfleet.conventions.labels import NAMESPACE_NAME_LABEL, POD_SECURITY_LABEL
from rayfleet.report.diff.access.rules import Access, AccessRule, Term, name, names, network
from rayfleet.report.diff.items import DiffItem

NETWORK_POLICY = "networking.k8s.io/NetworkPolicy"

_DIRECTIONS = {"Ingress": ("ingress", "from"), "Egress": ("egress", "to")}
_POD_SECURITY_LEVELS = {"baseline": ["baseline"], "restricted": ["baseline", "restricted"]}


def network_policy(item: DiffItem) -> Access:
    """The first term of each rule is the pods that the policy selects."""
    spec, namespace = item.body["spec"], item.subject.namespace or ""
    pods = requirements(spec["podSelector"])
    allowed, denied = [], []
    for direction in names(spec["policyTypes"]) or ["Ingress", *["Egress"] * bool(spec["egress"])]:
        key, side = _DIRECTIONS.get(direction, _DIRECTIONS["Ingress"])
        scope = (NETWORK_POLICY, namespace, key)
        denied.append(AccessRule(scope, (pods,), f"all {key} that no NetworkPolicy admits"))
        for rule in spec[key]:
            peers = [_peer(peer, namespace) for peer in rule[side]] or [((None,) * 3, "anywhere")]
            ports = [*map(_port, rule["ports"])] or [((None, None), "")]
            for (peer, who), (port, where) in product(peers, ports):
                text = f"{key} {side} {who}{where}"
                allowed.append(AccessRule(scope, (pods, *peer, *port), text))
    return Access(allowed, denied)


def requirements(selector: Field) -> frozenset[str]:
    labels = (f"{key}={name(value)}" for key, value in selector["matchLabels"].entries())
    others = (json.dumps(e.raw, sort_keys=True, default=str) for e in selector["matchExpressions"])
    return frozenset((*labels, *others))


def _peer(peer: Field, own_namespace: str) -> tuple[tuple[Term, ...], str]:
    if block := peer["ipBlock"]:
        cidr = name(block["cidr"])
        return ("addresses", network(cidr), frozenset(names(block["except"]))), cidr
    prefix, pods = f"{NAMESPACE_NAME_LABEL}=", requirements(peer["podSelector"])
    selector = peer["namespaceSelector"]
    namespaces = requirements(selector) if selector else frozenset([prefix + own_namespace])
    where = " ".join(sorted(namespaces)).replace(prefix, "namespace ") or "any namespace"
    return ("pods", namespaces, pods), f"pods {' '.join(sorted(pods))} in " * bool(pods) + where


def _port(port: Field) -> tuple[tuple[Term, ...], str]:
    first, last = port["port"].integer(), port["endPort"].integer()
    numbers = range(first, (last or first) + 1) if first else name(port["port"]) or None
    where = f" on port {name(port['port'])}" * bool(port["port"])
    return (port["protocol"].text() or "TCP", numbers), where


def role(item: DiffItem) -> Access:
    return Access([rule for one in item.body["rules"] for rule in _role_rules(item, one)])


def _role_rules(item: DiffItem, rule: Field) -> Iterator[AccessRule]:
    resources = names(rule["resources"]) + names(rule["nonResourceURLs"])
    groups, objects = names(rule["apiGroups"]) or [""], names(rule["resourceNames"]) or ["*"]
    for terms in product(names(rule["verbs"]), resources, groups, objects):
        yield AccessRule(item.key, terms, " ".join(terms[:2]))


def role_binding(item: DiffItem) -> Access:
    target = f"{name(item.body['roleRef']['kind'])} {name(item.body['roleRef']['name'])}"
    scope = (item.kind, item.subject.namespace, target)
    subjects = (
        f"{name(one['kind'])} {'/'.join(names(one['namespace']) + names(one['name']))}"
        for one in item.body["subjects"]
    )
    return Access([AccessRule((*scope, who), (), f"{target} for {who}") for who in subjects])


def ingress(item: DiffItem) -> Access:
    routes = [
        name(rule["host"]) + name(path["path"])
        for rule in item.body["spec"]["rules"]
        for path in rule["http"]["paths"]
    ]
    return Access([AccessRule(("route",), (route,), route) for route in routes])


def volume(item: DiffItem) -> Access:
    is_read_only = "ro" in names(item.body["spec"]["mountOptions"])
    return Access(denied=[AccessRule(item.key, (), "writes, from the next mount")] * is_read_only)


def namespace(item: DiffItem) -> Access:
    level = name(item.body["metadata"]["labels"][POD_SECURITY_LABEL])
    return Access(
        denied=[
            AccessRule(item.key, (one,), f"new pods that break Pod Security's {one} level")
            for one in _POD_SECURITY_LEVELS.get(level, ())
        ]
    )
