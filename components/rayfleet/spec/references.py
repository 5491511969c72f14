"""References by name to clusters, pools, queues, stores and secrets of the stack.

They are checked against the raw stack file, so that a dangling name is reported even while what
it should point at has errors of its own. A spec built in Python has no stack around it, and its
names are taken on trust.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo

from rayfleet.fieldpath import FieldPath
from rayfleet.spec.problems import choices, invalid, shown
from rayfleet.spec.values import Name, ObjectName

BUILT_IN_QUEUES = ("default",)
BUILT_IN_PRIORITY_CLASSES = ("system-cluster-critical", "system-node-critical")


@dataclass
class Declared:
    """The validation context: a stack's raw sections, and the cluster to find pools in."""

    sections: dict[str, Any]
    cluster: str | None = None
    dangling: dict[tuple[str, str], FieldPath] = field(default_factory=dict)
    """Where each missing name should have been declared, by its error's message and fix."""

    def at(self, *path: str) -> Any:
        value: Any = self.sections
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def names(self, *path: str) -> list[str]:
        value = self.at(*path)
        return list(map(str, value)) if isinstance(value, dict | list) else []

    @property
    def queue_section(self) -> str:
        """The section that declares queues and priority classes."""
        return "kueue" if self.at("volcano") is None and self.at("kueue") is not None else "volcano"


def refers_to(noun: str, home: Callable[[Declared], tuple[str, list[str]] | None]) -> Any:
    """A validator. `home` gives where such things are declared and their names, if known."""

    def check(name: Any, info: ValidationInfo) -> Any:
        found = info.context and isinstance(name, str) and home(info.context)
        if not (info.context and found) or name in found[1]:
            return name
        where, names = found
        fix = f"{choices(name, names)} Or declare" if names else "Declare"
        error = (f"There is no {noun} {shown(name)}.", f"{fix} it under {where}.")
        path = where.removeprefix("rayfleet:").partition(",")[0].split(".")
        info.context.dangling[error] = (*path, name)
        raise invalid(*error)

    return BeforeValidator(check)  # Before the name's syntax, so that `GPU` gets the hint 'gpu'.


def _clusters(stack: Declared) -> tuple[str, list[str]]:
    return "rayfleet:clusters", stack.names("clusters")


def _pools(stack: Declared) -> tuple[str, list[str]] | None:
    if stack.cluster is None or stack.cluster not in stack.names("clusters"):
        return None
    where = f"rayfleet:clusters.{stack.cluster}.nodePools"
    return where, stack.names("clusters", stack.cluster, "nodePools")


def _queues(stack: Declared) -> tuple[str, list[str]]:
    section = stack.queue_section
    names = stack.names(section, "queues") + stack.names(section, "existingQueues")
    has_only_others = section == "kueue" and names and not stack.names(section, "queues")
    if stack.at(section) is not None and not has_only_others:
        names += (name for name in BUILT_IN_QUEUES if name not in names)
    return f"rayfleet:{section}.queues", names


def _parent_queues(stack: Declared) -> tuple[str, list[str]]:
    where, names = _queues(stack)
    return where, [*names, "root"]


def _priority_classes(stack: Declared) -> tuple[str, list[str]]:
    section = stack.queue_section
    names = stack.names(section, "priorityClasses")
    names += stack.names(section, "existingPriorityClasses")
    return f"rayfleet:{section}.priorityClasses", [*names, *BUILT_IN_PRIORITY_CLASSES]


def _secrets(stack: Declared) -> tuple[str, list[str]]:
    where = "rayfleet:secrets, with `pulumi config set --secret --path rayfleet:secrets.NAME`"
    return where, stack.names("secrets")


def _stores(stack: Declared) -> tuple[str, list[str]]:
    return "rayfleet:storage", stack.names("storage")


ClusterName = Annotated[Name, refers_to("cluster", _clusters)]
PoolName = Annotated[Name, refers_to("node pool", _pools)]
QueueName = Annotated[Name, refers_to("queue", _queues)]
ParentQueueName = Annotated[Name, refers_to("queue", _parent_queues)]
PriorityClassName = Annotated[ObjectName, refers_to("priority class", _priority_classes)]
StoreName = Annotated[Name, refers_to("store", _stores)]
ConfigSecretName = Annotated[str, refers_to("secret", _secrets)]
