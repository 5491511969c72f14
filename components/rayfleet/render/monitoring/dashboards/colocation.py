"""The colocation dashboard: batch resources offered, and use by online and offline pods."""

from rayfleet.render.monitoring.dashboards.layout import (
    CLUSTER,
    Dashboard,
    Panel,
    Query,
    graph,
    stack,
)
from rayfleet.render.volcano.colocation import BATCH_RESOURCES, EVICTING_TAINT

# The agent runs on the colocated nodes only, and kube-state-metrics leaves its resources out.
_OFFERED = "volcano_agent_oversubscription_resource_quantity"
_NODES = f'kube_node_labels{{{CLUSTER}, label_volcano_sh_colocation="true"}}'
_OFFLINE = f'kube_pod_annotations{{{CLUSTER}, annotation_volcano_sh_qos_level="BE"}}'
_CONTAINERS = f'{{{CLUSTER}, container!=""}}'
_POD = "on (cluster, namespace, pod)"


def _spare(title: str, resource: str, unit: str, per_unit: int) -> Panel:
    """Volcano's queues count in thousandths of a resource's own unit."""
    offered = f'sum by (cluster) ({_OFFERED}{{{CLUSTER}, resource="{resource}"}}) / {per_unit}'
    chosen = f'{{{CLUSTER}, queue_name!="root", resource="{BATCH_RESOURCES[resource]}"}}'
    queues = (
        Query(
            f"max by (cluster, queue_name) (volcano_queue_{figure}_scalar_resources{chosen}) "
            f"/ {1000 * per_unit}",
            "{{cluster}}/{{queue_name}} " + verb,
        )
        for figure, verb in (("allocated", "has"), ("request", "asks for"))
    )
    description = "What the nodes offer to offline pods, and what each queue has of it."
    return graph(title, description, unit, Query(offered, "{{cluster}} offered"), *queues)


def _used(title: str, usage: str, unit: str) -> Panel:
    here = f"({usage} and on (cluster, node) {_NODES})"
    return stack(
        title,
        "By the pods on colocated nodes. The offline part would otherwise lie idle.",
        unit,
        Query(f"sum by (cluster) ({here} unless {_POD} {_OFFLINE})", "{{cluster}} online"),
        Query(f"sum by (cluster) ({here} and {_POD} {_OFFLINE})", "{{cluster}} offline"),
    )


DASHBOARD = Dashboard(
    "rayfleet-colocation",
    "rayfleet / Colocation",
    (),
    (
        (_spare("Spare CPU", "cpu", "short", 1000), _spare("Spare memory", "memory", "bytes", 1)),
        (
            _used(
                "CPU in use",
                f"rate(container_cpu_usage_seconds_total{_CONTAINERS}[$__rate_interval])",
                "short",
            ),
            _used("Memory in use", f"container_memory_working_set_bytes{_CONTAINERS}", "bytes"),
        ),
        (
            stack(
                "Offline pods",
                "By phase. Pending pods wait for spare capacity.",
                "short",
                Query(
                    f"sum by (cluster, phase) (kube_pod_status_phase{{{CLUSTER}, "
                    f'phase=~"Pending|Running"}} and {_POD} {_OFFLINE})',
                    "{{cluster}} {{phase}}",
                ),
            ),
            graph(
                "Nodes under pressure",
                "A node above its high watermark evicts offline pods and takes no new ones.",
                "short",
                Query(f"count by (cluster) ({_NODES})", "{{cluster}} colocated"),
                Query(
                    f"count by (cluster) (kube_node_spec_taint{{{CLUSTER}, "
                    f'key="{EVICTING_TAINT.key}"}})',
                    "{{cluster}} evicting",
                ),
            ),
        ),
    ),
)
