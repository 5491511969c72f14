"""The selectors and ports of PodMonitors and ServiceMonitors."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults.references import misplaced, missing_keys
from rayfleet.checks.faults.selectors import unmatched
from rayfleet.checks.model.accessors import did_you_mean, known, strings
from rayfleet.checks.model.kubernetes.references import Reference
from rayfleet.checks.model.kubernetes.syntax import LABEL_OPERATORS, requirement_problem
from rayfleet.checks.model.kubernetes.targets import pod_targets, service_targets
from rayfleet.checks.model.monitoring.monitors import (
    MAX_TARGETS,
    MONITORS,
    POD_MONITOR,
    SERVICE_MONITOR,
    endpoints,
    scraped,
    selected_namespaces,
    selection,
)
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.labels import RAY_CLUSTER_LABEL, RAY_NODE_TYPE_LABEL
from rayfleet.wording import listed

_RAY_CLUSTER_LABEL = "ray_io_cluster"


@rule("monitoring/selector-matches-nothing", *MONITORS, needs_others=True)
def selector_matches_nothing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A monitor selects some pod or Service, where the input has any that it could mean.

    It looks only in its own namespace unless it has a namespaceSelector. A ServiceMonitor reads
    the labels of the Service, not those of its pods. The labels that KubeRay and Volcano add are
    counted.
    """
    selector = subject.body["spec"]["selector"]
    for term in selector["matchExpressions"]:
        if problem := requirement_problem(term, LABEL_OPERATORS):
            yield error(term, f"{problem} The operator drops the monitor.", "Correct the term.")
            return
    pods = subject.kind == POD_MONITOR
    faults = list(
        unmatched(
            selector,
            selector,
            selected_namespaces(subject),
            scope.derived(pod_targets if pods else service_targets),
            scope,
            noun="pod" if pods else "Service",
            widen="Add that namespace to namespaceSelector.matchNames.",
        )
    )
    if not pods and not scraped(subject, scope) and selector.raw:
        pod = next(
            scope.derived(pod_targets).selected(selector, selected_namespaces(subject)), None
        )
        if pod and not pod.owner.implied:
            yield warning(
                selector,
                f"selector matches the pods of {pod.owner} but no Service in the input, and a "
                "ServiceMonitor selects by a Service's own metadata.labels.",
                "Put these labels on the Service, or use a PodMonitor.",
            )
            return
    yield from faults


@rule("monitoring/port-is-a-number", POD_MONITOR)
def port_is_a_number(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A PodMonitor's `port` is the name of a container port. No such name can be a number."""
    for endpoint in endpoints(subject):
        if known(at := endpoint["port"]).isdigit():
            yield error(
                at,
                f"podMetricsEndpoints has port '{at.raw}', but port takes the name of a container "
                "port, so there are no targets.",
                f"Write the port's name (metrics on Ray pods), or portNumber: {at.raw}.",
            )


@rule("monitoring/unknown-port", *MONITORS, needs_others=True)
def unknown_port(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each endpoint's port is declared by a pod or Service that the monitor selects.

    Prometheus discovers only declared ports. KubeRay adds `metrics`, but not the head's
    `as-metrics` (44217) or `dash-metrics` (44227).
    """
    targets, pods = selection(subject, scope), subject.kind == POD_MONITOR
    names = list(dict.fromkeys(name for target in targets for name in target.port_names))
    numbers = {number for target in targets for number in target.ports.values()}
    for endpoint in endpoints(subject) if len(targets) <= MAX_TARGETS else ():
        at = endpoint["port"] or endpoint["portNumber"]
        at = at or (endpoint["targetPort"] if pods else at)
        name, number = at.text(), at.integer()
        if name and name.isdigit() and not pods and name not in names:
            message = f"endpoints has port '{name}', but port takes the name of a Service's port."
            yield warning(at, message, f"Write its name, or targetPort: {name}.")
        elif targets and ((name and not name.isdigit() and name not in names) or number):
            if number and number in numbers:
                continue
            yield warning(
                at,
                f"{at.path[1]} has port {at.raw}, which no selected {'pod' if pods else 'Service'} "
                f"declares, so it has no targets. {targets[0].owner} has the names: "
                f"{listed(targets[0].port_names, empty='none')}.",
                f"{did_you_mean(str(at.raw), names)}Declare the port there, with that name.",
            )


@rule("monitoring/no-endpoints", *MONITORS)
def no_endpoints(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A monitor has at least one endpoint."""
    at = endpoints(subject)
    if not any(at):
        message = f"There are no {at.path[-1]}, so nothing is scraped."
        yield warning(at, message, "Add one that names the metrics port.")


@rule("monitoring/ray-cluster-label", POD_MONITOR, needs_others=True)
def ray_cluster_label(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A monitor of Ray pods sets the label ray_io_cluster, by which Ray's dashboards filter."""
    spec = subject.body["spec"]
    if RAY_CLUSTER_LABEL in strings(spec["podTargetLabels"]):
        return
    owners = (target.owner for target in scraped(subject, scope))
    keys = spec["selector"]["matchLabels"].texts()
    if not any(k.startswith("ray.io/") for k in keys) and not any(
        owner.kind in kinds.RAY_KINDS for owner in owners
    ):
        return
    for endpoint in endpoints(subject):
        steps = [*endpoint["relabelings"], *endpoint["metricRelabelings"]]
        sets = any(
            step["targetLabel"].text() == _RAY_CLUSTER_LABEL
            or known(step["action"]).lower() == "labelmap"
            for step in steps
        )
        if endpoint["port"].text() in ("metrics", "as-metrics", "dash-metrics") and not sets:
            yield warning(
                endpoint,
                f"These series get no {_RAY_CLUSTER_LABEL} label, so Ray's dashboards cannot tell "
                "clusters apart.",
                "Set podTargetLabels: [ray.io/cluster].",
            )


@rule("monitoring/ray-head-scraped-twice", SERVICE_MONITOR, needs_others=True)
def ray_head_scraped_twice(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The head of a RayJob or RayService is scraped as a pod.

    It has two Services, so a ServiceMonitor that selects both doubles every sum.
    """
    selector = subject.body["spec"]["selector"]
    if selector["matchLabels"].texts().keys() - {RAY_NODE_TYPE_LABEL}:
        return
    for target in scraped(subject, scope):
        twice = target.owner.kind in (kinds.RAY_JOB, kinds.RAY_SERVICE)
        if twice and RAY_NODE_TYPE_LABEL in target.labels and not selector["matchExpressions"]:
            message = f"{target.owner} has two head Services, and both are selected."
            yield warning(selector, message, "Use a PodMonitor.")
            return


@rule("monitoring/credentials-not-found", *MONITORS, needs_others=True)
def credentials_not_found(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An endpoint's Secrets are in the monitor's own namespace and have its keys.

    Otherwise the operator drops the whole monitor.
    """
    sources = (
        source
        for each in endpoints(subject)
        for source in (
            each["bearerTokenSecret"],
            each["authorization"]["credentials"],
            each["basicAuth"]["username"],
            each["basicAuth"]["password"],
            each["tlsConfig"]["keySecret"],
            each["tlsConfig"]["ca"]["secret"],
            each["tlsConfig"]["cert"]["secret"],
        )
    )
    wanted = [Reference("Secret", each["name"], (each["key"],)) for each in sources if each]
    yield from missing_keys(subject, scope, wanted)
    yield from misplaced(subject, scope, wanted)
