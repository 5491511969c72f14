"""Volcano's components."""

import pulumi

from rayfleet.kubernetes.charts import register_chart, revision_of_release
from rayfleet.kubernetes.connection import connection_of
from rayfleet.kubernetes.editions import in_kept_edition, platform_editions
from rayfleet.kubernetes.objects import KubernetesComponent, Secrets, checked_name, register_object
from rayfleet.kubernetes.webhook import WebhookReady
from rayfleet.render.late import CONFIG_SECRETS
from rayfleet.render.platform import Platform
from rayfleet.render.volcano.job import render_volcano_job
from rayfleet.render.volcano.load import render_load_aware
from rayfleet.render.volcano.operator import render_installation
from rayfleet.render.volcano.queues import render_priority_class, render_queue
from rayfleet.render.volcano.topology import render_hyper_nodes
from rayfleet.render.volcano.webhook import volcano_probe
from rayfleet.spec.values import Name
from rayfleet.spec.volcano.job import VolcanoJobSpec
from rayfleet.spec.volcano.load import LoadAwareSpec
from rayfleet.spec.volcano.section import VolcanoJobName, VolcanoSpec, parents_first
from rayfleet.spec.volcano.topology import TopologySpec


class Volcano(KubernetesComponent):
    """Volcano with its scheduler configuration, queues and priority classes.

    They are one component because the configuration follows from the queues. The colocation
    agent is part of the chart, and runs on the pools of `platform` that ask for it. The spec's
    `jobs` are not registered here: each is a `VolcanoJob`.
    """

    def __init__(
        self,
        name: str,
        spec: VolcanoSpec,
        *,
        platform: Platform | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__(name, opts)
        rendered = render_installation(spec, platform or Platform())
        first = self._register_in_order(rendered.before)
        charts = [register_chart(name, c, self._child_options(first)) for c in rendered.charts]
        # Taking a patch back would leave somebody else's scheduler with no configuration at all.
        kept = self._child_options(charts).merge(pulumi.ResourceOptions(retain_on_delete=True))
        operator = [*charts, *(register_object(name, patch, kept) for patch in rendered.patches)]
        if charts and (probe := volcano_probe(spec)):
            revision, options = revision_of_release(charts[-1]), self._child_options(charts)
            limit, connection = spec.operator.chart.timeout_seconds, connection_of(self)
            operator.append(WebhookReady(name, probe, revision, connection, options, limit))
        if spec.topology:
            HyperNodes(name, spec.topology, platform=platform, opts=self._child_options(operator))
        if spec.load_aware:
            namespace = spec.operator.namespace
            NodeLoad(name, spec.load_aware, namespace=namespace, opts=self._child_options(operator))

        self.queues: dict[str, pulumi.CustomResource] = {}
        for queue in parents_first(spec.queues):
            parent = self.queues.get(spec.queues[queue].parent)
            options = self._child_options([parent] if parent else operator)
            self.queues[queue] = register_object(
                name, render_queue(queue, spec.queues[queue]), options
            )
        self.priority_classes = {
            key: register_object(name, render_priority_class(key, value), self._child_options())
            for key, value in spec.priority_classes.items()
        }
        self.register_outputs({})


class HyperNodes(KubernetesComponent):
    """The spec's `hyperNodes`. Discovery and the scheduler's plugin are set up by `Volcano`."""

    def __init__(
        self,
        name: str,
        spec: TopologySpec,
        *,
        platform: Platform | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        manifests = render_hyper_nodes(spec, platform or Platform())
        super().__init__(name, opts)
        self.resources: dict[str, pulumi.CustomResource] = {}
        for manifest in manifests:
            members = [self.resources[key] for key in spec.hyper_nodes[manifest.name].hyper_nodes]
            options = self._child_options(members)
            self.resources[manifest.name] = register_object(name, manifest, options)
        self.register_outputs({})


class NodeLoad(KubernetesComponent):
    """The scrape of the nodes' load, and the descheduler that acts on it. Neither needs Volcano;
    the scheduler's own use of the load is set up by `Volcano`."""

    def __init__(
        self,
        name: str,
        spec: LoadAwareSpec,
        *,
        namespace: str = "volcano-system",
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        manifests = render_load_aware(spec, checked_name(namespace, Name))
        super().__init__(name, opts)
        self.resources = self._register_in_order(manifests)
        self.register_outputs({})


class VolcanoJob(KubernetesComponent):
    """A gang-scheduled batch job. An edit runs it anew."""

    def __init__(
        self,
        name: str,
        spec: VolcanoJobSpec,
        *,
        object_name: str | None = None,
        platform: Platform | None = None,
        secrets: Secrets | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        job_name = checked_name(object_name or name, VolcanoJobName)
        platforms = platform_editions(spec, platform or Platform())
        editions = [render_volcano_job(job_name, spec, one) for one in platforms]
        super().__init__(name, opts)
        objects = in_kept_edition(name, editions, connection_of(self), self._child_options())
        self.resource = self._register_workload(objects, {CONFIG_SECRETS: secrets or {}})
        if spec.wait:
            self._wait_for(name, objects.workload, self.resource, spec.timeout_seconds)
        self.register_outputs({})
