"""Evaluates NetworkPolicies for the connections of a pod."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known_texts
from rayfleet.checks.model.selectors import selects
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import NAMESPACE_NAME_LABEL

_POLICY = "networking.k8s.io/NetworkPolicy"
_PEERS = {"ingress": "from", "egress": "to"}

_Index = dict[tuple[str, tuple[str, str] | None], list[Subject]]


@dataclass(frozen=True)
class Peer:
    """The other end of a connection. Whatever is not known about it is taken to match."""

    namespace: str | None = None
    labels: dict[str, str] | None = None
    hint: str = ""
    """With unknown labels, a word that a selector meant for it would hold."""
    is_pod: bool = True


def policies_in(scope: Scope) -> _Index:
    """By namespace and the rarest label that the policy requires."""
    required = {policy: _required_labels(policy) for policy in scope.of_kind(_POLICY)}
    uses = Counter(label for labels in required.values() for label in labels)
    index: _Index = defaultdict(list)
    for policy, labels in required.items():
        rarest = min(labels, key=uses.__getitem__, default=None)
        index[policy.namespace or "default", rarest].append(policy)
    return dict(index)


def _required_labels(policy: Subject) -> list[tuple[str, str]]:
    return list(known_texts(policy.body["spec"]["podSelector"]["matchLabels"]).items())


DNS = Peer("kube-system", hint="dns")


class Fence:
    """The policies that restrict a pod's ingress, or its egress."""

    def __init__(
        self, namespace: str, labels: dict[str, str], direction: str, scope: Scope
    ) -> None:
        self._namespace = namespace
        self._peers = _PEERS[direction]
        self.rules: list[Field] = []
        self.sources: list[str] = []
        index = scope.derived(policies_in)
        for label in (None, *labels.items()):
            for policy in index.get((self._namespace, label), ()):
                spec = policy.body["spec"]
                if _restricts(spec, direction) and selects(spec["podSelector"], labels):
                    self.sources.append(str(policy))
                    self.rules += spec[direction]

    def blocks(self, party: Peer, *ports: int, protocol: str = "TCP") -> bool:
        """Whether it is certain that none of `ports`, or no port at all, is open."""
        return bool(self.sources) and not any(
            _opens(item["ports"], ports, protocol) and self._admits(item[self._peers], party)
            for item in self.rules
        )

    def ranges_open_on(self, port: int, *, unless_listed: int | None = None) -> list[str]:
        """The CIDRs of the rules that open a TCP port, without those that also list another."""
        ranges: list[str] = []
        for item in self.rules:
            listed = [entry["port"].raw for entry in item["ports"]]
            if _opens(item["ports"], (port,), "TCP") and (unless_listed or 0) not in listed:
                peers = item[self._peers]
                blocks = (peer["ipBlock"]["cidr"].text() for peer in peers)
                ranges += filter(None, blocks) if peers.raw else ["0.0.0.0/0"]
        return ranges

    def _admits(self, peers: Field, party: Peer) -> bool:
        return not peers.raw or any(self._may_match(peer, party) for peer in peers)

    def _may_match(self, peer: Field, party: Peer) -> bool:
        if peer["ipBlock"]:
            return True
        namespaces, pods = peer["namespaceSelector"], peer["podSelector"]
        wanted = (
            namespaces["matchLabels"][NAMESPACE_NAME_LABEL].text()
            if namespaces
            else self._namespace
        )
        if not party.is_pod or (wanted and party.namespace and wanted != party.namespace):
            return False
        if party.labels is not None:
            return selects(pods, party.labels)
        required = pods["matchLabels"].texts()
        return not required or party.hint in str(required)


def _restricts(spec: Field, direction: str) -> bool:
    types = [item.text() for item in spec["policyTypes"]]
    if types:
        return direction.title() in types
    return direction == "ingress" or bool(spec["egress"].raw)


def _opens(listed: Field, ports: tuple[int, ...], protocol: str) -> bool:
    if not listed.raw or not ports:
        return True
    for item in listed:
        first = item["port"].integer()
        last = item["endPort"].integer() or first
        if (item["protocol"].text() or "TCP") == protocol and (
            first is None or last is None or any(first <= port <= last for port in ports)
        ):
            return True
    return False
