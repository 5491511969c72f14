"""The pods and Services that the input will create, with their labels and ports."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from rayfleet.checks import kinds
from rayfleet.checks.field import Field, UnknownValueError
from rayfleet.checks.model.accessors import (
    having,
    is_late,
    items,
    known,
    known_texts,
    labels_of,
    mapping,
    namespace_of,
)
from rayfleet.checks.model.selectors import selects
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, PodTemplate, pod_templates
from rayfleet.conventions.labels import (
    APP_NAME_LABEL,
    CREATED_BY_LABEL,
    JOB_NAME_LABEL,
    QUEUE_LABEL,
    RAY_CLUSTER_LABEL,
    RAY_GROUP_LABEL,
    RAY_IDENTIFIER_LABEL,
    RAY_NODE_LABEL,
    RAY_NODE_TYPE_LABEL,
    RAY_SERVE_LABEL,
    VOLCANO_JOB_NAME_LABEL,
    VOLCANO_JOB_NAMESPACE_LABEL,
    VOLCANO_TASK_LABEL,
)
from rayfleet.conventions.operators import INCREMENTAL, proxy_labels

Ports = Mapping[str, int | None]

_KUBERAY = {APP_NAME_LABEL: "kuberay", CREATED_BY_LABEL: "kuberay-operator"}
_RAY_HEAD_PORTS = {"gcs-server": 6379, "dashboard": 8265, "client": 10001, "serve": 8000}
_ORIGIN = ("ray.io/originated-from-cr-name", "ray.io/originated-from-crd")
_JOB_KEYS = ("job-name", JOB_NAME_LABEL, "batch.kubernetes.io/job-completion-index")
_GENERATED_KEYS = {
    "head": (*_ORIGIN, RAY_IDENTIFIER_LABEL, RAY_SERVE_LABEL, QUEUE_LABEL),
    "worker": (
        *_ORIGIN, RAY_IDENTIFIER_LABEL, RAY_SERVE_LABEL, QUEUE_LABEL,
        "ray.io/worker-group-replica-name", "ray.io/worker-group-replica-index",
        "ray.io/replica-host-index",
    ),
    "submitter": (*_ORIGIN, *_JOB_KEYS),
    "task": (
        "volcano.sh/task-index", QUEUE_LABEL, "volcano.sh/partition-id",
        VOLCANO_JOB_NAMESPACE_LABEL, VOLCANO_JOB_NAME_LABEL, VOLCANO_TASK_LABEL,
    ),
    "batch/Job": _JOB_KEYS,
    "batch/CronJob": _JOB_KEYS,
    "apps/Deployment": ("pod-template-hash",),
    "apps/StatefulSet": ("statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index"),
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Target:
    owner: Subject
    labels: Mapping[str, str]
    generated: Mapping[str, str]
    """Labels whose values are made later, each with how its value starts."""
    ports: Ports
    """A port with no name stands under its number after a colon, which no name can equal."""

    def is_selected_by(self, selector: Field) -> bool:
        labels = {key: f"{start}*" for key, start in self.generated.items()} | dict(self.labels)
        for key, value in _wanted_values(selector):
            if key not in self.labels and value.startswith(self.generated.get(key, "\0")):
                labels[key] = value
        return selects(selector, labels)

    @property
    def port_names(self) -> list[str]:
        return [name for name in self.ports if not name.startswith(":")]


def _wanted_values(selector: Field) -> Iterator[tuple[str, str]]:
    yield from selector["matchLabels"].texts().items()
    for term in selector["matchExpressions"]:
        if term["operator"].text() == "In":
            yield from ((known(term["key"]), known(value)) for value in term["values"])


def _allowed_values(selector: Field) -> Iterator[tuple[str, list[str]]]:
    """The `In` terms that are known in full."""
    for term in items(selector["matchExpressions"]):
        key, values = known(term["key"]), [known(value) for value in items(term["values"])]
        if term["operator"].raw == "In" and key and values and all(values):
            yield key, values


class Targets:
    """Indexed by label, so that many selectors over many pods stay linear."""

    def __init__(self, targets: Iterable[Target]) -> None:
        self.all = list(targets)
        self.by_namespace: dict[str, list[Target]] = defaultdict(list)
        self._by_label: dict[tuple[str, str], list[Target]] = defaultdict(list)
        self._by_start: dict[tuple[str, str], list[Target]] = defaultdict(list)
        for target in self.all:
            self.by_namespace[namespace_of(target.owner)].append(target)
            for label in target.labels.items():
                self._by_label[label].append(target)
            for label in target.generated.items():
                if label[0] not in target.labels:
                    self._by_start[label].append(target)

    def selected(self, selector: Field, namespaces: Collection[str] | None) -> Iterator[Target]:
        """`namespaces` is None for all of them."""
        within = [self.all] if namespaces is None else [self.by_namespace[n] for n in namespaces]
        options = [within, *map(self._carrying, selector["matchLabels"].texts().items())]
        options += (
            [group for value in values for group in self._carrying((key, value))]
            for key, values in _allowed_values(selector)
        )
        seen = set()
        for group in min(options, key=lambda groups: sum(map(len, groups))):
            for target in group:
                inside = namespaces is None or namespace_of(target.owner) in namespaces
                if inside and target not in seen and target.is_selected_by(selector):
                    seen.add(target)
                    yield target

    def _carrying(self, label: tuple[str, str]) -> list[list[Target]]:
        key, value = label
        starts = ["", *(value[: end + 1] for end, c in enumerate(value[:64]) if c == "-")]
        return [self._by_label.get(label, []), *(self._by_start.get((key, s), []) for s in starts)]


def _ports(ports: Iterable[Field], number: str) -> dict[str, int | None]:
    numbers = ((port, port[number].raw) for port in ports)
    return {known(port["name"]) or f":{n}": n if type(n) is int else None for port, n in numbers}


def _late_labels(labels: Field) -> dict[str, str]:
    return {key: "" for key in mapping(labels) if is_late(labels[key])}


def _cluster_label(subject: Subject) -> tuple[dict[str, str], dict[str, str]]:
    """A RayJob or RayService names its cluster after itself, with a random ending."""
    if subject.kind == kinds.RAY_CLUSTER:
        return {RAY_CLUSTER_LABEL: subject.name}, {}
    return {}, {RAY_CLUSTER_LABEL: f"{subject.name}-"}


def _pod(subject: Subject, template: PodTemplate) -> Target:
    own, role = template.template["metadata"]["labels"], template.role
    labels = known_texts(own)
    keys = _GENERATED_KEYS.get(role) or _GENERATED_KEYS.get(subject.kind, ())
    generated = dict.fromkeys(keys, "") | _late_labels(own)
    containers = items(template.spec["containers"]) + items(template.spec["initContainers"])
    ports = _ports(
        (p for each in having(containers, "ports") for p in items(each)), "containerPort"
    )
    if role in ("head", "worker"):
        fixed, open_ended = _cluster_label(subject)
        labels.pop(RAY_CLUSTER_LABEL, None)
        labels = _KUBERAY | {RAY_NODE_LABEL: "yes"} | labels | fixed
        labels |= known_texts(template.owner["labels"])
        group = "headgroup" if role == "head" else template.name
        labels |= {RAY_NODE_TYPE_LABEL: role, RAY_GROUP_LABEL: group}
        generated |= open_ended
        ports.setdefault(*RAY_METRICS_PORT)
    elif role == "submitter":
        labels = _KUBERAY | labels
    elif role == "task":
        if subject.kind == kinds.VOLCANO_JOB:
            labels[VOLCANO_JOB_NAME_LABEL] = subject.name
        if known(template.owner["name"]):
            labels[VOLCANO_TASK_LABEL] = template.name
    return Target(subject, labels, generated, ports)


def _templates(scope: Scope) -> Iterator[tuple[Subject, PodTemplate]]:
    for subject in scope.of_kind(*WORKLOAD_KINDS):
        try:
            yield from [(subject, template) for template in pod_templates(subject)]
        except UnknownValueError:
            continue


def pod_targets(scope: Scope) -> Targets:
    pods = (_pod(subject, template) for subject, template in _templates(scope))
    return Targets([*pods, *_gateway_proxies(scope)])


def _gateway_proxies(scope: Scope) -> Iterator[Target]:
    """Those that a controller runs for the Gateway of an incremental upgrade."""
    for service in scope.of_kind(kinds.RAY_SERVICE):
        if service.body["spec"]["upgradeStrategy"]["type"].raw == INCREMENTAL:
            yield Target(service, proxy_labels(service.name), {}, {})


def _ray_services(subject: Subject, head: PodTemplate) -> Iterator[Target]:
    declared = _ports(items(head.spec["containers"][0]["ports"]), "containerPort")
    named = {f"{name[1:]}-port" if name[0] == ":" else name: n for name, n in declared.items()}
    custom = head.owner["headService"]
    ports = dict([RAY_METRICS_PORT]) | (named or _RAY_HEAD_PORTS)
    ports |= _ports(items(custom["spec"]["ports"]), "port")
    fixed, generated = _cluster_label(subject)
    labels = known_texts(custom["metadata"]["labels"]) | fixed | {RAY_NODE_TYPE_LABEL: "head"}
    origin = dict.fromkeys(_ORIGIN, "")
    open_ended = origin | dict.fromkeys((*_KUBERAY, RAY_IDENTIFIER_LABEL), "") | generated
    yield Target(subject, labels, open_ended, ports)
    if subject.kind == kinds.RAY_SERVICE:
        custom = subject.body["spec"]["serveService"]
        serving = {name: n for name, n in ports.items() if name.split("-")[0] == "serve"}
        ports = serving or _ports(items(custom["spec"]["ports"]), "port")
        labels = known_texts(custom["metadata"]["labels"])
        yield Target(subject, labels, origin | {RAY_SERVE_LABEL: ""}, ports)


def service_targets(scope: Scope) -> Targets:
    found = [
        Target(
            service,
            labels_of(service),
            _late_labels(service.body["metadata"]["labels"]),
            _ports(items(service.body["spec"]["ports"]), "port"),
        )
        for service in scope.of_kind("Service")
    ]
    for subject, template in _templates(scope):
        if template.role == "head":
            found += _ray_services(subject, template)
    return Targets(found)


RAY_METRICS_PORT = ("metrics", 8080)
"""KubeRay adds it to every Ray container that has no port of that name."""


def pod_selector(service: Subject) -> Field | None:
    """A Service's plain map, in the shape of a label selector."""
    labels = service.body["spec"]["selector"].texts()
    return Field({"matchLabels": labels}) if labels else None
