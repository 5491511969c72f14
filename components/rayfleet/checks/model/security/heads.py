"""Ray heads, their ports that run submitted code, and the Services that lead to them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import ray_cluster_spec
from rayfleet.conventions.labels import (
    APP_NAME_LABEL,
    CREATED_BY_LABEL,
    RAY_CLUSTER_LABEL,
    RAY_GROUP_LABEL,
    RAY_IDENTIFIER_LABEL,
    RAY_NODE_LABEL,
    RAY_NODE_TYPE_LABEL,
)

HEAD_SERVICE_SUFFIX = "-head-svc"
DASHBOARD = "dashboard"

# What each port is, the start parameter that moves it, and its default.
_CODE_PORTS = (
    (DASHBOARD, "dashboard-port", 8265),
    ("client", "ray-client-server-port", 10001),
    ("GCS", "port", 6379),
    ("dashboard agent", "dashboard-agent-listen-port", 52365),
)
_DEFAULT_PORTS = {"dashboard": 8265, "client": 10001, "gcs-server": 6379}
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Head:
    """With no subject, a head that is not in the input: it is taken to have Ray's defaults."""

    subject: Subject | None = None

    @property
    def cluster(self) -> Field:
        return ray_cluster_spec(self.subject) if self.subject else Field(None)

    @property
    def group(self) -> Field:
        return self.cluster["headGroupSpec"]

    @property
    def container(self) -> Field:
        return self.group["template"]["spec"]["containers"][0]

    def has_token_auth(self) -> bool:
        return self.cluster["authOptions"]["mode"].text() == "token" or any(
            variable["name"].text() == "RAY_AUTH_MODE" and variable["value"].text() == "token"
            for variable in self.container["env"]
        )

    def code_ports(self) -> dict[int, str]:
        params = self.group["rayStartParams"]
        closed = (
            params["dashboard-host"].text() in _LOOPBACK
            or (params["include-dashboard"].text() or "").lower() == "false"
        )
        return {
            _number(params[param].text(), default): name
            for name, param, default in _CODE_PORTS
            if not (closed and name == DASHBOARD)
        }

    def named_ports(self) -> dict[str, int]:
        """Those of the Service that KubeRay makes."""
        declared = {
            port["name"].text() or f"{number}-port": number
            for port in self.container["ports"]
            if (number := port["containerPort"].integer())
        }
        return declared or _DEFAULT_PORTS

    def target_of(self, service_port: Field) -> int | None:
        target = service_port["targetPort"]
        if name := target.text():
            return self.named_ports().get(name)
        return target.integer() or service_port["port"].integer()

    def labels(self) -> dict[str, str]:
        labels = {
            RAY_NODE_TYPE_LABEL: "head",
            RAY_GROUP_LABEL: "headgroup",
            RAY_NODE_LABEL: "yes",
            APP_NAME_LABEL: "kuberay",
            CREATED_BY_LABEL: "kuberay-operator",
        }
        if self.subject and self.subject.kind == kinds.RAY_CLUSTER:
            name = self.subject.name
            labels |= {RAY_CLUSTER_LABEL: name, RAY_IDENTIFIER_LABEL: f"{name}-head"}
        return labels | self.group["template"]["metadata"]["labels"].texts()


def _number(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 6 else default


def head_behind(scope: Scope, namespace: str | None, service: str) -> Head | None:
    """The head for which KubeRay makes a Service of this name."""
    head = scope.derived(_by_service).get((namespace or "default", service))
    return head or (Head() if service.endswith(HEAD_SERVICE_SUFFIX) else None)


def heads_selected(scope: Scope, namespace: str | None, selector: Mapping[str, str]) -> list[Head]:
    if not selector:
        return []
    index = scope.derived(_by_label)
    candidates = min(
        (index.get((namespace or "default", *label), []) for label in selector.items()), key=len
    )
    heads = [head for head in candidates if selector.items() <= head.labels().items()]
    selects_some_head = selector.get(RAY_NODE_TYPE_LABEL, "head") == "head" and any(
        key.startswith("ray.io/") for key in selector
    )
    return heads or ([Head()] if selects_some_head else [])


def _heads(scope: Scope) -> Iterable[tuple[str, str, Head]]:
    return ((s.namespace or "default", s.name, Head(s)) for s in scope.of_kind(*kinds.RAY_KINDS))


def _by_service(scope: Scope) -> dict[tuple[str, str], Head]:
    return {
        (namespace, service): head
        for namespace, name, head in _heads(scope)
        for service in (
            name + HEAD_SERVICE_SUFFIX,
            head.group["headService"]["metadata"]["name"].raw,
        )
        if isinstance(service, str)
    }


def _by_label(scope: Scope) -> dict[tuple[str, str, str], list[Head]]:
    index = defaultdict(list)
    for namespace, _, head in _heads(scope):
        for key, value in head.labels().items():
            index[namespace, key, value].append(head)
    return index
