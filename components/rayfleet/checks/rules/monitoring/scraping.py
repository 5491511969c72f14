"""The settings of a monitor's endpoints, and NetworkPolicies that block a scrape."""

import re
from collections import defaultdict
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import is_chart, known, namespace_of, strings
from rayfleet.checks.model.gpu.agents import CLUSTER_POLICY, EXPORTER_CHART, operator_settings
from rayfleet.checks.model.kubernetes.targets import Target, pod_targets
from rayfleet.checks.model.monitoring.monitors import (
    MONITORS,
    POD_MONITOR,
    endpoints,
    scraped,
    seconds,
)
from rayfleet.checks.model.monitoring.prometheuses import (
    namespace_matches,
    servers,
    why_not_selected,
)
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.wording import listed

_DEFAULT_INTERVAL = "30s"
_NEED_A_TARGET = ("replace", "hashmod", "lowercase", "uppercase", "keepequal", "dropequal")
_LOOKAROUND = re.compile(r"(?<!\\)\(\?<?[=!]")


@rule(
    "monitoring/timeout-above-interval", *MONITORS, HELM_RELEASE, CLUSTER_POLICY, needs_others=True
)
def timeout_above_interval(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An endpoint's scrapeTimeout is at most its interval, or else Prometheus's own.

    Otherwise the operator drops the whole monitor, and says so only in its log and an event. The
    monitor that dcgm-exporter's chart or the GPU operator makes waits 10 s or more by default.
    """
    settings = operator_settings(subject)
    made = (settings["dcgmExporter"] if settings else subject.body["values"])["serviceMonitor"]
    if (settings or is_chart(subject, EXPORTER_CHART)) and made["enabled"].raw is not False:
        wait, at = seconds(known(made["scrapeTimeout"])) or 10, made["interval"]
        if (seconds(known(at)) or wait) < wait:
            message = f"The interval {at.raw} is below the scrapeTimeout of {wait:g}s."
            yield warning(at, f"{message} The operator drops the monitor.", "Raise the interval.")
    for endpoint in endpoints(subject):
        at, own = endpoint["scrapeTimeout"], endpoint["interval"].text()
        if not (timeout := seconds(at.text() or "")):
            continue
        takers = [
            each for each in scope.derived(servers) if not why_not_selected(each, subject, scope)
        ]
        inherited = [known(each.spec["scrapeInterval"]) or _DEFAULT_INTERVAL for each in takers]
        intervals = [own] if own else inherited or [_DEFAULT_INTERVAL]
        if all(timeout > (seconds(interval) or timeout) for interval in intervals):
            whose = "the" if own else "Prometheus's" if inherited else "the default"
            yield (error if own or inherited else warning)(
                at,
                f"scrapeTimeout {at.raw} is greater than {whose} scrape interval {intervals[0]}, "
                "so the operator drops the monitor.",
                f"Set interval to {at.raw} or more.",
            )


def _relabelings(monitor: Subject) -> Iterator[Field]:
    for endpoint in endpoints(monitor):
        yield from endpoint["relabelings"]
        yield from endpoint["metricRelabelings"]


@rule("monitoring/invalid-relabeling", *MONITORS)
def invalid_relabeling(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A relabeling has the fields that its action needs, and an RE2 regex.

    Otherwise the operator drops the whole monitor.
    """
    for step in _relabelings(subject):
        action, regex = (step["action"].text() or "replace").lower(), step["regex"].text() or ""
        if action in _NEED_A_TARGET and not step["targetLabel"].text():
            yield error(step, f"Action {action} needs a targetLabel.", "Add it, or set action.")
        if action == "hashmod" and not step["modulus"].integer():
            yield error(step, "Action hashmod needs a modulus.", "Add it.")
        extra = [key for key in ("sourceLabels", "targetLabel", "modulus") if step[key].raw]
        if action in ("labeldrop", "labelkeep") and extra:
            message = f"Action {action} takes only a regex, and this has {listed(extra)}."
            yield error(step, message, "Match the label's name with regex.")
        if _LOOKAROUND.search(regex) or regex.startswith(("*", "+", "?")):
            message = "regex is not RE2, which has no lookarounds and no bare * wildcard."
            yield error(step["regex"], message, "Write .* for anything; negate with action drop.")


@rule("monitoring/relabeling-reads-nothing", *MONITORS)
def relabeling_reads_nothing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A relabeling's source labels exist at its stage.

    `__meta_*` labels exist only in `relabelings`, with `_` for each `.`, `/` and `-`.
    `__name__` exists only in `metricRelabelings`.
    """
    for step in _relabelings(subject):
        after_scrape = "metricRelabelings" in step.path
        for at in step["sourceLabels"]:
            name = at.text() or ""
            if name.startswith("__meta_") and after_scrape:
                message = f"{name} is gone by the time of metricRelabelings, and reads as empty."
                yield warning(at, message, "Move this step to relabelings.")
            elif name == "__name__" and not after_scrape:
                message = "relabelings act on targets, which have no __name__."
                yield warning(at, message, "Move this step to metricRelabelings.")
            elif name.startswith("__meta_") and (plain := re.sub(r"\W", "_", name)) != name:
                yield warning(at, f"There is no label {name}.", f"Write {plain}.")


def _ingress_policies(scope: Scope) -> dict[str, list[Subject]]:
    found = defaultdict(list)
    for policy in scope.of_kind("networking.k8s.io/NetworkPolicy"):
        found[namespace_of(policy)].append(policy)
    return found


def _isolation(scope: Scope, namespace: str) -> dict[Target, list[Subject]]:
    """The policies that isolate each pod of a namespace. An unknown value in one of them says
    nothing about other namespaces."""
    found = defaultdict(list)
    for policy in scope.derived(_ingress_policies).get(namespace, ()):
        spec = policy.body["spec"]
        if "Ingress" in (strings(spec["policyTypes"]) or ["Ingress"]):
            for pod in scope.derived(pod_targets).selected(spec["podSelector"], [namespace]):
                found[pod].append(policy)
    return found


def _opens(ingress: Field, name: str, number: int | None) -> bool:
    return not any(ingress["ports"]) or any(
        not (at := each["port"])
        or at.text() == name
        or (at.integer() or 65536)
        <= (number or 0)
        <= (each["endPort"].integer() or at.integer() or 0)
        for each in ingress["ports"]
    )


def _admits(ingress: Field, target: Target, scope: Scope) -> bool:
    homes = [namespace_of(server.owner) for server in scope.derived(servers)]
    if not homes or not any(ingress["from"]):
        return True
    return any(
        peer["ipBlock"]
        or (
            namespace_matches(peer["namespaceSelector"], home, scope)
            if peer["namespaceSelector"]
            else home == namespace_of(target.owner)
        )
        for peer in ingress["from"]
        for home in homes
    )


@rule("monitoring/scrape-blocked", POD_MONITOR, needs_others=True)
def scrape_blocked(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod under an ingress NetworkPolicy admits Prometheus on the scraped port."""
    for endpoint in endpoints(subject) if scope.derived(_ingress_policies) else ():
        name = endpoint["port"].text() or ""
        for target in scraped(subject, scope):
            isolating = scope.derived(_isolation, namespace_of(target.owner)).get(target)
            if not isolating or name not in target.ports:
                continue
            allowed = (each for policy in isolating for each in policy.body["spec"]["ingress"])
            number = target.ports[name]
            if not any(_opens(a, name, number) and _admits(a, target, scope) for a in allowed):
                yield warning(
                    endpoint["port"],
                    f"{isolating[0]} isolates the pods of {target.owner}, and no policy admits "
                    f"Prometheus on port {name} ({number}).",
                    "Add an ingress rule for that port from Prometheus's namespace.",
                )
                break
