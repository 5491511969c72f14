"""Rules against the monitors that feed them: what is scraped, how often, and under which job."""

import re
from collections.abc import Iterator
from typing import Any

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import items, known, namespace_of, pods_of, script_of
from rayfleet.checks.model.kubernetes.targets import pod_selector, pod_targets
from rayfleet.checks.model.monitoring.monitors import (
    MONITORS,
    POD_MONITOR,
    endpoints,
    scraped,
    seconds,
)
from rayfleet.checks.model.monitoring.prometheuses import RULE
from rayfleet.checks.model.monitoring.promql import (
    SCALED_OBJECT,
    expressions,
    node_type,
    selectors_in,
)
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.spec.problems import choices

_PROGRAMS = {"vllm:": "vllm", "DCGM_": "dcgm-exporter", "ray_": "rayproject/ray"}
_PLAIN_EXPORTER = re.compile("vllm/vllm-openai|dcgm-exporter")
_NEED_TWO_SAMPLES = ("rate", "irate", "increase", "delta", "idelta", "deriv", "changes")


def _runs(subject: Subject, program: str) -> bool:
    containers = (container for pod in pods_of(subject) for container in pod.containers)
    is_ray = program == _PROGRAMS["ray_"] and subject.kind.startswith("ray.io/")
    return is_ray or any(program in f"{one['image'].raw} {script_of(one)}" for one in containers)


def _owners(monitor: Subject, scope: Scope) -> Iterator[Subject]:
    for target in scraped(monitor, scope):
        yield target.owner
        if target.owner.kind == "Service" and (selector := pod_selector(target.owner)):
            pods = scope.derived(pod_targets).selected(selector, [namespace_of(target.owner)])
            yield from (pod.owner for pod in pods)


def _feeds(scope: Scope) -> dict[str, list[Subject]]:
    """By the prefix of a program's series, its monitors. Only programs that the input runs."""
    feeds = {}
    for prefix, program in _PROGRAMS.items():
        if running := {one for one in scope.of_kind(*WORKLOAD_KINDS) if _runs(one, program)}:
            feeds[prefix] = [m for m in scope.of_kind(*MONITORS) if running & {*_owners(m, scope)}]
    return feeds


def _is_scraped_otherwise(scope: Scope) -> bool:
    """A chart, an annotation or a configuration of one's own may add targets."""
    text = " ".join(
        str(one.body.raw) for one in scope.subjects if one.kind not in (RULE, *MONITORS)
    )
    is_added = re.search("prometheus.io/scrape|(?i:scrape_?config)|PodMonitoring", text)
    return bool(is_added or scope.of_kind(HELM_RELEASE, "nvidia.com/ClusterPolicy"))


def _prefix(name: str | None) -> str:
    return next((prefix for prefix in _PROGRAMS if (name or "").startswith(prefix)), "")


def _drops(endpoint: Field, name: str) -> bool:
    for step in items(endpoint["metricRelabelings"]):
        action, pattern = known(step["action"]).lower(), known(step["regex"])
        if step["sourceLabels"].raw == ["__name__"] and action in ("keep", "drop"):
            # Only lists of names and prefixes, which no pattern can make slow.
            options = re.sub(r"^\^?\(?(\?:)?|\)?\$?$", "", pattern).split("|")
            is_plain = all(re.fullmatch(r"[\w:]+(\.[*+])?", option) for option in options)
            if is_plain and any(re.fullmatch(one, name) for one in options) == (action == "drop"):
                return True
    return False


def _jobs(scope: Scope) -> list[str] | None:
    """The values of `job`. None unless every monitor's is plain to see."""
    jobs = []
    for monitor in scope.of_kind(*MONITORS):
        is_pods, targets = monitor.kind == POD_MONITOR, scraped(monitor, scope)
        is_renamed = re.search(r"'job'|honorLabels", str(endpoints(monitor).raw))
        if (
            is_renamed
            or not targets
            or any(t.owner.kind != "Service" for t in targets if not is_pods)
        ):
            return None
        for target in targets:
            default = f"{namespace_of(monitor)}/{monitor.name}" if is_pods else target.owner.name
            jobs.append(target.labels.get(known(monitor.body["spec"]["jobLabel"]), default))
    return jobs


@rule("monitoring/series-not-scraped", RULE, needs_others=True)
def series_not_scraped(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A rule's series are scraped and kept, under the `job` that it names.

    This is judged for vLLM, Ray and dcgm-exporter where the input runs them. A PodMonitor's job is
    `<namespace>/<name>`, and a ServiceMonitor's is the Service's name.
    """
    for each in expressions(subject):
        for selector in selectors_in(each.nodes):
            monitors = scope.derived(_feeds).get(_prefix(selector.name))
            if monitors == [] and not scope.derived(_is_scraped_otherwise):
                program = _PROGRAMS[_prefix(selector.name)]
                message = (
                    f"expr uses {selector.name}, and no monitor in the input scrapes {program}."
                )
                yield warning(each.at, message, "Add a PodMonitor or ServiceMonitor for it.")
            elif monitors and all(_drops(e, selector.name) for m in monitors for e in endpoints(m)):
                message = f"expr uses {selector.name}, which {monitors[0]} drops."
                yield warning(each.at, message, "Keep it in metricRelabelings.")
            else:
                yield from _job(each.at, selector, scope, is_fed=bool(monitors))


def _job(at: Field, selector: Any, scope: Scope, *, is_fed: bool) -> Iterator[Fault]:
    for matcher in selector.matchers.matchers:
        if matcher.name == "job" and str(matcher.op).endswith(".Equal"):
            jobs, wanted = scope.derived(_jobs), matcher.value
            is_ours = is_fed or any(monitor.name == wanted for monitor in scope.of_kind(*MONITORS))
            if jobs and is_ours and wanted not in jobs:
                message = f"expr matches job='{wanted}', which no monitor in the input gives."
                yield warning(at, message, choices(wanted, sorted(set(jobs))))


def _interval(name: str | None, scope: Scope) -> float | None:
    """The shortest at which the series may be scraped, if the input's monitors all state one."""
    monitors = scope.derived(_feeds).get(_prefix(name)) or list(scope.of_kind(*MONITORS))
    stated = [seconds(known(one["interval"])) for m in monitors for one in endpoints(m)]
    return min(filter(None, stated)) if stated and all(stated) else None


@rule("monitoring/window-too-short", RULE, needs_others=True)
def window_too_short(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The range of a rate, and an alert's `for`, span two scrapes or more.

    A rate over one sample is empty. A `for` of one scrape lets a single sample fire the alert.
    """
    for each in expressions(subject):
        for node in (n for n in each.nodes if node_type(n) == "Call"):
            if node.func.name in _NEED_TWO_SAMPLES and node_type(node.args[0]) == "MatrixSelector":
                span = node.args[0].range.total_seconds()
                step = _interval(node.args[0].vector_selector.name, scope)
                if step and span < 2 * step:
                    message = (
                        f"{node.func.name}() over {span:g} s seldom has two scrapes of {step:g} s."
                    )
                    yield warning(each.at, message, "Use a range of four scrape intervals.")
        wait, selectors = seconds(known(each.rule["for"])), selectors_in(each.nodes)
        if wait and selectors and wait <= (step := _interval(selectors[0].name, scope) or 0):
            message = (
                f"for is {wait:g} s and the scrape interval {step:g} s, so one sample fires it."
            )
            yield warning(each.rule["for"], message, "Wait for several scrapes, or remove for.")


@rule("monitoring/wrong-path", *MONITORS, needs_others=True)
def wrong_path(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """vLLM and dcgm-exporter are scraped at /metrics, and over plain HTTP unless they have TLS.

    A port that is named `https` is scraped with that scheme.
    """
    for endpoint in endpoints(subject):
        is_relabelled = "__scheme__" in str(endpoint["relabelings"].raw)
        if known(endpoint["port"]).startswith("https") and not (
            endpoint["scheme"] or is_relabelled
        ):
            message = f"The port {endpoint['port'].raw} is scraped over plain HTTP."
            yield warning(endpoint["scheme"], message, "Set scheme: https.")
    if not any(one["path"] or one["scheme"] for one in endpoints(subject)):
        return
    for owner in dict.fromkeys(_owners(subject, scope)):
        containers = [container for pod in pods_of(owner) for container in pod.containers]
        # Another container may be the one that is scraped.
        if len(containers) != 1 or not _PLAIN_EXPORTER.search(known(containers[0]["image"])):
            continue
        for endpoint in endpoints(subject):
            path, scheme = known(endpoint["path"]), known(endpoint["scheme"]).lower()
            if path.rstrip("/") not in ("", "/metrics"):
                yield warning(endpoint["path"], f"{owner} has no series at {path}.", "Remove this.")
            elif scheme == "https" and not re.search(
                "ssl|tls|web.config", str(owner.body.raw), re.I
            ):
                yield warning(endpoint["scheme"], f"{owner} serves plain HTTP.", "Remove this.")
        return


@rule("monitoring/never-scales-from-zero", SCALED_OBJECT)
def never_scales_from_zero(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A workload that KEDA scales to zero has a trigger that does not come from its own pods.

    With no replica there is no series of vLLM's, so no request can bring one back.
    """
    spec, queries = subject.body["spec"], expressions(subject)
    names = [selector.name or "" for each in queries for selector in selectors_in(each.nodes)]
    is_own = names and all(name.startswith("vllm:") for name in names)
    reaches_zero = not spec["minReplicaCount"].integer() or spec["idleReplicaCount"].raw == 0
    if is_own and reaches_zero and len(queries) == len(items(spec["triggers"])):
        message = "It scales to zero, and only a running replica exports the series that it reads."
        fix = "Set minReplicaCount: 1, or add a trigger on a gateway's requests."
        yield warning(spec["minReplicaCount"], message, fix)
