"""Services, the Ingresses that lead to them, and other objects that select pods."""

from collections.abc import Iterator

from rayfleet.checks.faults.selectors import unmatched
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import find_one, known, name_of, namespace_of, repeats
from rayfleet.checks.model.kubernetes.syntax import is_placeholder
from rayfleet.checks.model.kubernetes.targets import pod_selector, pod_targets
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.wording import listed

_NODE_PORTS = range(30000, 32768)
_POD_SELECTOR_KEYS = {
    "networking.k8s.io/NetworkPolicy": "podSelector",
    "policy/PodDisruptionBudget": "selector",
}


def _unmatched_pods(subject: Subject, at: Field, selector: Field, scope: Scope) -> Iterator[Fault]:
    widen = "Move this object there: it selects only in its own namespace."
    pods = scope.derived(pod_targets)
    return unmatched(at, selector, [namespace_of(subject)], pods, scope, noun="pod", widen=widen)


@rule(
    "kubernetes/service-selects-nothing",
    "Service",
    needs_others=True,
    superseded_by=("ray/service-misses-cluster",),
)
def service_selects_nothing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Service's selector matches some pod, where its namespace has workloads in the input.

    The labels that KubeRay and Volcano add are counted. A RayJob or RayService gives its cluster
    a random name, so `ray.io/cluster` cannot select its pods.
    """
    if selector := pod_selector(subject):
        yield from _unmatched_pods(subject, subject.body["spec"]["selector"], selector, scope)


@rule("kubernetes/service-target-port", "Service", needs_others=True)
def service_target_port(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A named targetPort is declared by some pod that the Service selects.

    Otherwise that port of the Service has no endpoints.
    """
    selector = pod_selector(subject)
    named = [
        port["targetPort"] for port in subject.body["spec"]["ports"] if known(port["targetPort"])
    ]
    if not selector or not named:
        return
    pods = list(scope.derived(pod_targets).selected(selector, [namespace_of(subject)]))
    declared = [name for pod in pods for name in pod.port_names]
    for at in named:
        if pods and at.raw not in declared and not is_placeholder(at.raw):
            yield warning(
                at,
                f"targetPort '{at.raw}' is not a port name of the selected pods of "
                f"{pods[0].owner}, which have: {listed(declared, empty='none')}.",
                "Use one of those names, or the port's number without quotes.",
            )


@rule("kubernetes/service-port-undeclared", "Service", needs_others=True)
def service_port_undeclared(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Where the selected pods declare ports, a Service leads to at least one of them.

    A Service that leads to none most likely has its targetPort wrong or left out. Ray's and
    Volcano's pods are not judged, since they listen on more than they declare.
    """
    selector, spec = pod_selector(subject), subject.body["spec"]
    targets = [port["targetPort"] or port["port"] for port in spec["ports"]]
    numbers = {at.integer() for at in targets}
    if not selector or not targets or None in numbers or spec["clusterIP"].text() == "None":
        return
    pods = list(scope.derived(pod_targets).selected(selector, [namespace_of(subject)]))
    if not pods or any(not pod.owner.kind.startswith("apps/") or not pod.ports for pod in pods):
        return
    declared = [number for pod in pods for number in pod.ports.values()]
    if None not in declared and numbers.isdisjoint(declared):
        yield warning(
            targets[0],
            f"It leads to port {targets[0].raw}, and {pods[0].owner} declares "
            f"{listed(declared, empty='none')}.",
            "Set targetPort to the port that it listens on.",
        )


@rule("kubernetes/node-port-out-of-range", "Service")
def node_port_out_of_range(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A nodePort is from 30000 to 32767, the only ones that an API server allows by default."""
    for port in subject.body["spec"]["ports"]:
        if (number := port["nodePort"].integer()) and number not in _NODE_PORTS:
            message = f"nodePort {number} is outside 30000 to 32767, so the Service is refused."
            yield warning(port["nodePort"], message, "Leave it out, and one is chosen.")


@rule("kubernetes/invalid-service-port", "Service")
def invalid_service_port(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Service with several ports names each, and no name or number comes twice."""
    ports = list(subject.body["spec"]["ports"])
    for port in ports if len(ports) > 1 else ():
        if not port["name"].text():
            yield error(port, "A Service with several ports must name each.", "Add name.")
    for port in repeats(ports, name_of):
        yield error(port["name"], f"Duplicate port name '{name_of(port)}'.", "Rename one.")
    for port in repeats(ports, lambda p: (p["port"].integer(), p["protocol"].text() or "TCP")):
        yield error(port["port"], f"Duplicate port {port['port'].integer()}.", "Remove one.")


@rule("kubernetes/ingress-backend-port", "networking.k8s.io/Ingress", needs_others=True)
def ingress_backend_port(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An Ingress leads to a port that its Service has, where that is in the input."""
    spec = subject.body["spec"]
    paths = (path for each in spec["rules"] for path in each["http"]["paths"])
    for backend in (spec["defaultBackend"], *(path["backend"] for path in paths)):
        service = find_one(scope, "Service", name_of(backend["service"]), subject.namespace)
        at = backend["service"]["port"]
        wanted = at["name"].text() or at["number"].integer()
        ports = list(service.body["spec"]["ports"]) if service else []
        offered = [each for p in ports for each in (name_of(p), p["port"].integer()) if each]
        # The AWS load balancer controller reads this name's meaning from an annotation.
        if offered and wanted and wanted not in (*offered, "use-annotation"):
            message = f"{service} has no port {wanted}; it has {listed(offered, empty='none')}."
            yield error(at, message, "Use the Service's port, not its targetPort.")


@rule("kubernetes/policy-selects-nothing", *_POD_SELECTOR_KEYS, needs_others=True)
def policy_selects_nothing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A NetworkPolicy or PodDisruptionBudget selects some pod. Otherwise it protects nothing."""
    selector = subject.body["spec"][_POD_SELECTOR_KEYS[subject.kind]]
    if selector.raw:
        yield from _unmatched_pods(subject, selector, selector, scope)
