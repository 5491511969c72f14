"""Kueue's components."""

from collections.abc import Sequence

import pulumi

from rayfleet.kubernetes.charts import register_chart, revision_of_release
from rayfleet.kubernetes.connection import connection_of
from rayfleet.kubernetes.objects import KubernetesComponent, checked_name, register_object
from rayfleet.kubernetes.webhook import WebhookReady
from rayfleet.render.kueue.installation import PROBE, render_installation
from rayfleet.render.kueue.queues import render_local_queues
from rayfleet.render.platform import Platform
from rayfleet.spec.kueue import KueueSpec
from rayfleet.spec.values import Name


class Kueue(KubernetesComponent):
    """Kueue, with a flavor for the pools of `platform`, and the spec's queues and priority classes.

    To put it in front of Volcano, pass `spec.in_front_of(volcano_spec)`. A namespace uses its
    queues through `LocalQueues`, and workloads through `Platform(kueue=admission_of(spec))`.
    """

    def __init__(
        self,
        name: str,
        spec: KueueSpec,
        *,
        platform: Platform | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        rendered = render_installation(spec, platform or Platform())
        super().__init__(name, opts)
        first = self._child_options()
        charts = [register_chart(name, chart, first) for chart in rendered.operator.charts]
        # Taking the patch back would leave somebody else's Kueue with no configuration at all.
        kept = first.merge(pulumi.ResourceOptions(retain_on_delete=True))
        patches = [register_object(name, patch, kept) for patch in rendered.operator.manifests]
        before = [*charts, *patches]
        if charts:
            revision, options = revision_of_release(charts[-1]), self._child_options(charts)
            limit, connection = spec.operator.chart.timeout_seconds, connection_of(self)
            before.append(WebhookReady(name, PROBE, revision, connection, options, limit))
        queues = rendered.queues
        for stage in (queues.flavors, *([cohort] for cohort in queues.cohorts)):
            options = self._child_options(before)
            before += [register_object(name, manifest, options) for manifest in stage]
        self.cluster_queues = {
            manifest.name: register_object(name, manifest, self._child_options(before))
            for manifest in queues.cluster_queues
        }
        self.priority_classes = {
            manifest.name: register_object(name, manifest, first)
            for manifest in rendered.priority_classes
        }
        self.register_outputs({})


class LocalQueues(KubernetesComponent):
    """Lets the workloads of one namespace use these queues of a `Kueue`."""

    def __init__(
        self,
        name: str,
        queues: Sequence[str],
        *,
        namespace: str,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        names = [checked_name(queue, Name) for queue in queues]
        manifests = render_local_queues(names, checked_name(namespace, Name))
        super().__init__(name, opts)
        self.resources = [register_object(name, one, self._child_options()) for one in manifests]
        self.register_outputs({})
