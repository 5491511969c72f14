"""Small accessors for fields, pods and chart releases."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject, per_subject
from rayfleet.checks.templates import PodTemplate, pod_templates
from rayfleet.render.late import Late
from rayfleet.spec.problems import nearest

T = TypeVar("T")


class Pod(NamedTuple):
    template: PodTemplate
    spec: Field
    containers: list[Field]
    """Init containers come last."""

    def is_ray_container(self, container: Field) -> bool:
        return self.template.role in ("head", "worker") and container is self.containers[0]


@per_subject
def pods_of(subject: Subject) -> list[Pod]:
    return [Pod(t, t.spec, t.containers()) for t in pod_templates(subject)]


@per_subject
def containers_of(subject: Subject) -> tuple[Field, ...]:
    return tuple(container for pod in pods_of(subject) for container in pod.containers)


def script_of(container: Field) -> str:
    """Its command and arguments, for searching."""
    words = (word.raw for key in ("command", "args") for word in container[key])
    return " ".join(word for word in words if type(word) is str)


def having(fields: Iterable[Field], key: str) -> list[Field]:
    """`field[key]` of each field that sets it. Most do not, and this is the cheap way to tell."""
    return [f[key] for f in fields if type(f.raw) is dict and f.raw.get(key) is not None]


def minimum_pods(subject: Subject, template: PodTemplate) -> int:
    """How many pods the template has at once, before any autoscaling."""
    owner = template.owner
    if template.role == "worker":
        if owner["suspend"].flag():
            return 0
        replicas = max(owner["replicas"].integer() or 0, owner["minReplicas"].integer() or 0)
        return replicas * (owner["numOfHosts"].integer() or 1)
    if template.role == "task":
        return owner["replicas"].integer() or 0
    if template.role != "pod" or subject.kind == kinds.DAEMON_SET:
        return 1
    count = owner["parallelism" if subject.kind.startswith("batch/") else "replicas"].integer()
    return 1 if count is None else count


def known(field: Field) -> str:
    """The field's text, or "" for anything else, an unknown value included.

    Indexes use it, so that one object's unknown value does not make the rules on all the others
    unchecked.
    """
    return field.raw if type(field.raw) is str else ""


def known_texts(field: Field) -> dict[str, str]:
    return {key: value for key, value in mapping(field).items() if type(value) is str}


def mapping(field: Field) -> dict[str, Any]:
    return field.raw if type(field.raw) is dict else {}


def items(field: Field) -> list[Field]:
    return list(field) if type(field.raw) is list else []


def strings(field: Field) -> list[str]:
    return [text for item in field if (text := item.text()) is not None]


def is_late(field: Field) -> bool:
    return isinstance(field.raw, Late)


def labels_of(subject: Subject) -> dict[str, str]:
    return known_texts(subject.body["metadata"]["labels"])


def namespace_of(subject: Subject) -> str:
    return subject.namespace or "default"


def _redefined(scope: Scope) -> set[Subject]:
    found = set()
    for subject in scope.subjects:
        last = scope.find(subject.kind, subject.name, subject.namespace)
        if last and last is not subject and last.body.raw != subject.body.raw:
            found |= {subject, last}
    return found


def is_ambiguous(subject: Subject, scope: Scope) -> bool:
    """Whether the input defines it in several ways, as a folder of alternatives does."""
    return subject in scope.derived(_redefined)


def find_one(scope: Scope, kind: str, name: str, namespace: str | None = None) -> Subject | None:
    """Like `scope.find`, but None if the input defines the object in several ways.

    An error about another object's content needs that content to be certain.
    """
    found = scope.find(kind, name, namespace)
    return None if found is None or is_ambiguous(found, scope) else found


def repeats(things: Iterable[T], key: Callable[[T], Hashable]) -> Iterator[T]:
    """The items whose key is that of an earlier item. Empty keys are ignored."""
    seen = set()
    for thing in things:
        identity = key(thing)
        if identity and identity in seen:
            yield thing
        seen.add(identity)


def name_of(field: Field) -> str:
    name = field.raw.get("name") if type(field.raw) is dict else None
    return name if type(name) is str else ""


def is_chart(subject: Subject, chart: str) -> bool:
    """Whether the subject is a release of this chart, by its name, a path or an OCI address."""
    name = known(subject.body["chart"]).rstrip("/").rpartition("/")[2]
    return subject.kind == HELM_RELEASE and name == chart


def releases(scope: Scope, chart: str) -> list[Subject]:
    return [release for release in scope.of_kind(HELM_RELEASE) if is_chart(release, chart)]


def did_you_mean(name: str, names: Iterable[str]) -> str:
    guess = nearest(name, names, 0.7)
    return f"Did you mean '{guess}'? " if guess else ""
