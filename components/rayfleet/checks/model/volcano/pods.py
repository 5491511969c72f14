"""The agent's container, and the pods that use Volcano's own resources."""

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.scope import Subject, per_subject
from rayfleet.checks.templates import PodTemplate, pod_templates

_OWN_RESOURCES = ("volcano.sh/", "kubernetes.io/batch-")
NUMA_POLICY = "volcano.sh/numa-topology-policy"
ANNOTATION_PLUGINS = {
    "sla-waiting-time": "sla",
    "volcano.sh/sla-waiting-time": "sla",
    "volcano.sh/task-topology-affinity": "task-topology",
    "volcano.sh/task-topology-anti-affinity": "task-topology",
    "volcano.sh/task-topology-task-order": "task-topology",
    "volcano.sh/revocable-zone": "tdm",
    "volcano.sh/cooldown-time": "cdp",
    NUMA_POLICY: "numa-aware",
}


def plugin_annotations(subject: Subject) -> list[tuple[str, Field]]:
    """Those for a scheduler plugin, on the workload and on its pod templates."""
    holders = dict.fromkeys((subject.body, *(pod.template for pod in pods_of(subject))))
    notes = (holder["metadata"]["annotations"] for holder in holders)
    return [(key, at[key]) for at in notes for key in mapping(at) if key in ANNOTATION_PLUGINS]


@per_subject
def pods_of(subject: Subject) -> list[PodTemplate]:
    return pod_templates(subject)


@per_subject
def containers_asking(subject: Subject) -> list[tuple[PodTemplate, Field, list[str]]]:
    """Each container with such resources, and their names."""
    found = []
    for pod in pods_of(subject):
        for container in pod.containers():
            if names := _own_resources(container["resources"].raw):
                found.append((pod, container, names))
    return found


def _own_resources(resources: object) -> list[str]:
    names: list[str] = []
    for amounts in resources.values() if type(resources) is dict else ():
        for name in amounts if type(amounts) is dict else ():
            if str(name).startswith(_OWN_RESOURCES) and name not in names:
                names.append(name)
    return names


def agent_container(subject: Subject) -> Field:
    containers = subject.body["spec"]["template"]["spec"]["containers"]
    return next((c for c in containers if "vc-agent:" in str(c["image"].raw)), Field(None))
