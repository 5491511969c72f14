"""The validation that Karmada's webhook applies to a propagation policy, beyond its schema."""

from collections.abc import Iterator

from rayfleet.checks.model.accessors import known, repeats
from rayfleet.checks.model.karmada import policies
from rayfleet.checks.model.karmada.policies import PROPAGATION
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.names import LABEL_FORM, is_label_key

_CRITERIA = ("clusterNames", "exclude", "labelSelector", "fieldSelector")


@rule("karmada/invalid-affinities", *PROPAGATION)
def invalid_affinities(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A placement has clusterAffinity or clusterAffinities, whose terms have distinct names.

    Overflow terms need a primary term, and replicas divided by Aggregated or dynamic weights.
    """
    placement = subject.body["spec"]["placement"]
    terms = placement["clusterAffinities"]
    if terms and placement["clusterAffinity"]:
        yield error(terms, "clusterAffinities cannot co-exist with clusterAffinity.", "Keep one.")
    for group in (list(terms), *([term, *term["overflowAffinities"]] for term in terms)):
        for term in repeats(group, lambda term: known(term["affinityName"])):
            at = term["affinityName"]
            yield error(at, f"affinityName '{at.raw}' is not unique.", "Rename one term.")
    for term in (*terms, *policies.overflows(subject)):
        if (name := term["affinityName"].text()) and not is_label_key(name):
            message = f"affinityName '{name}' is not valid."
            yield error(term["affinityName"], message, f"Use {LABEL_FORM}.")
    for term in terms:
        overflow = term["overflowAffinities"]
        if overflow and policies.strategy(subject) not in ("Aggregated", "dynamic"):
            message = "overflowAffinities needs dynamic weights or Aggregated scheduling."
            yield error(
                overflow, message, "Set dynamicWeight, or replicaDivisionPreference: Aggregated."
            )
        if overflow and not any(term[key].raw for key in _CRITERIA):
            message = "overflowAffinities needs a term that chooses clusters itself."
            yield error(overflow, message, "Give the term clusterNames or a selector.")
    workload = placement["workloadAffinity"]
    key = workload["affinity"]["groupByLabelKey"].text()
    if key and key == workload["antiAffinity"]["groupByLabelKey"].text():
        message = f"affinity and antiAffinity both have groupByLabelKey {key}."
        yield error(workload, message, "Use different keys.")


@rule("karmada/preemption-without-name", *PROPAGATION)
def preemption_without_name(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """With `preemption: Always`, every resource selector has a name."""
    spec = subject.body["spec"]
    for selector in spec["resourceSelectors"] if spec["preemption"].text() == "Always" else ():
        if not selector["name"].text():
            message = "A selector's name cannot be empty if preemption is Always."
            yield error(selector, message, "Name the object, or remove preemption.")


@rule("karmada/invalid-failover", *PROPAGATION)
def invalid_failover(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Application failover has `propagateDeps: true`, and a grace period only when graceful."""
    spec = subject.body["spec"]
    failover = spec["failover"]["application"]
    if not failover:
        return
    imports = any(known(each["kind"]) == "ServiceImport" for each in spec["resourceSelectors"])
    if not spec["propagateDeps"].flag() and not imports:
        message = "Application failover is set, so propagateDeps must be true."
        yield error(failover, message, "Set spec.propagateDeps: true.")
    mode, grace = failover["purgeMode"].text(), failover["gracePeriodSeconds"]
    if grace and mode not in (None, "Gracefully", "Graciously"):
        message = f"gracePeriodSeconds needs purgeMode Gracefully, and this is {mode}."
        yield error(grace, message, "Remove gracePeriodSeconds.")
    for at, least in ((grace, 1), (failover["decisionConditions"]["tolerationSeconds"], 0)):
        if (seconds := at.integer()) is not None and seconds < least:
            yield error(at, f"{at.path[-1]} is {seconds}.", f"Use {least} or more.")


@rule("karmada/invalid-suspension", *PROPAGATION)
def invalid_suspension(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Dispatching is suspended for all clusters or for named ones, not both."""
    at = subject.body["spec"]["suspension"]
    if at["dispatching"].flag() and any(at["dispatchingOnClusters"]["clusterNames"]):
        yield error(at, "dispatching cannot co-exist with dispatchingOnClusters.", "Keep one.")


@rule("karmada/unknown-scheduler", *PROPAGATION)
def unknown_scheduler(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A policy's schedulerName names a Karmada scheduler, not a scheduler of pods.

    karmada-scheduler answers to `default-scheduler`, and leaves other bindings unscheduled.
    """
    at = subject.body["spec"]["schedulerName"]
    if at.text() not in (None, "", "default-scheduler"):
        yield warning(
            at,
            f"schedulerName is '{at.raw}', so nothing is placed unless a karmada-scheduler runs "
            "with that --scheduler-name.",
            "Remove it. A pod's scheduler is named in the workload.",
        )
