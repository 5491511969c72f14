"""The fit rules on one job, against the published pools and the cluster's queues and quotas."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from rayfleet.checks.catalogue import rules_in
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.run import run_rules
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.subjects import object_subject
from rayfleet.checks.waivers import annotated_waivers
from rayfleet.conventions.labels import DEMANDS_ANNOTATION, QUEUE_LABEL
from rayfleet.errors import InputError
from rayfleet.finding import Finding, Severity
from rayfleet.live.api import ForbiddenError
from rayfleet.live.observation import at
from rayfleet.live.session import Session
from rayfleet.render.bundle import Data, NodeShape
from rayfleet.render.kueue.objects import API_VERSION as KUEUE_API
from rayfleet.render.publication import Publication
from rayfleet.spec.problems import choices


class Limits:
    """What bounds a job in the session's namespace, as far as the user may read it."""

    def __init__(self, session: Session, publication: Publication) -> None:
        self._pools = list(publication.platform.pools.values())
        self._queues = _readable(session, "scheduling.volcano.sh/v1beta1", "Queue", None)
        self._context = [
            *self._queues,
            *_kueue_quotas(session),
            *_readable(session, "v1", "ResourceQuota", session.namespace),
            *_readable(session, "v1", "LimitRange", session.namespace),
        ]
        self._nodes = [] if self._pools else _readable(session, "v1", "Node", None)

    @property
    def nodes(self) -> Sequence[NodeShape]:
        """The published pools, or else the nodes that are there now."""
        return self._pools or known_pools(Scope(self._nodes))

    def findings(self, job: Data) -> list[Finding]:
        """Errors and warnings. Raises InputError if its queue is not there."""
        queue, names = at(job, "metadata", "labels", QUEUE_LABEL), [q.name for q in self._queues]
        if queue and names and queue not in names:
            raise InputError(f"The cluster has no queue '{queue}'. {choices(queue, names)}")
        certain = _judged(job, self._context, self._pools)
        if not self._nodes:
            return certain
        # An autoscaler may add nodes that nothing describes, so those that are there prove nothing.
        return certain + [
            replace(one, severity=Severity.WARNING, message=f"On today's nodes: {one.message}")
            for one in _judged(job, [*self._context, *self._nodes], ())
            if one.rule not in {other.rule for other in certain}
        ]


def driver_findings(cluster: Data, gpus: float, cpus: float) -> list[Finding]:
    """Whether any pod of a standing cluster can hold a command that reserves this much."""
    demands = {"command": {"gpu": gpus, "cpu": cpus}}
    metadata = cluster["metadata"] | {"annotations": {DEMANDS_ANNOTATION: json.dumps(demands)}}
    found = _judged(cluster | {"metadata": metadata}, (), ()) if gpus or cpus else []
    return [finding for finding in found if finding.rule.startswith("fit/demand")]


def _judged(body: Data, context: Sequence[Subject], pools: Sequence[NodeShape]) -> list[Finding]:
    subject = object_subject(body, lambda _: None)
    waivers = list(annotated_waivers(subject))
    found = run_rules(
        Scope([*context, subject], pools), rules_in("fit"), [subject], survive_crashes=True
    )
    return [
        finding
        for _, finding in found
        if finding.severity is not Severity.UNCHECKED
        and not any(waiver.covers(finding) for waiver in waivers)
    ]


def _kueue_quotas(session: Session) -> list[Subject]:
    """All or none: without its cohort, a queue would seem unable to borrow."""
    with suppress(ForbiddenError):
        bodies = session.items(KUEUE_API, "LocalQueue", session.namespace)
        for kind in ("ClusterQueue", "Cohort", "ResourceFlavor") if bodies else ():
            bodies += session.items(KUEUE_API, kind, None)
        return [object_subject(body, lambda _: None, implied=True) for body in bodies]
    return []


def _readable(
    session: Session, api_version: str, kind: str, namespace: str | None
) -> list[Subject]:
    with suppress(ForbiddenError):
        bodies = session.items(api_version, kind, namespace)
        return [object_subject(body, lambda _: None, implied=True) for body in bodies]
    return []
