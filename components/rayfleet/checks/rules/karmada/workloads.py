"""Propagated workloads: their copies, their dependencies and their deletion."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import did_you_mean, known, labels_of, namespace_of
from rayfleet.checks.model.karmada import policies
from rayfleet.checks.model.karmada.members import with_own_queues
from rayfleet.checks.model.karmada.policies import (
    OVERRIDE,
    PROPAGATION,
    claimed_by,
    claims,
    is_divisible,
    may_choose_several,
)
from rayfleet.checks.model.kubernetes.references import references_of
from rayfleet.checks.rule import Fault, rule, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import volcano_job_spec
from rayfleet.conventions.labels import QUEUE_ANNOTATION, QUEUE_LABEL, SKIP_PROPAGATION_LABEL
from rayfleet.wording import listed

_INDIVISIBLE = (kinds.RAY_JOB, kinds.RAY_CLUSTER, kinds.RAY_CRON_JOB, *kinds.VOLCANO_JOB_KINDS)
_DEPENDENCIES_UNREAD = tuple(kind for kind in _INDIVISIBLE if kind != kinds.RAY_JOB)


@rule("karmada/job-copied-to-every-cluster", *PROPAGATION, needs_others=True)
def job_copied_to_every_cluster(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A policy for a RayJob, RayCluster or Volcano Job resolves to one cluster.

    Karmada reads no replica count from them, so even under Divided it sends the whole object to
    every candidate. Write `replicaSchedulingType: Duplicated` where copies are wanted.
    """
    spec = subject.body["spec"]
    scheduling = spec["placement"]["replicaScheduling"]
    if scheduling["replicaSchedulingType"].text() == "Duplicated":
        return
    for selector in spec["resourceSelectors"]:
        kind = policies.selected_kind(selector)
        if kind not in _INDIVISIBLE or (scheduling and is_divisible(kind, scope)):
            continue
        if may_choose_several(subject, scope):
            why = "by itself Divided cannot split it" if scheduling else "the default is Duplicated"
            yield warning(
                selector,
                f"A whole copy of each {selector['kind'].raw} runs in every cluster that the "
                f"placement admits: {why}.",
                "Name one cluster, or add spreadConstraints with spreadByField: cluster and "
                "minGroups and maxGroups 1, without static weights.",
            )


def _not_sent_along(needed: Subject, policy: Subject, scope: Scope) -> str | None:
    found = scope.derived(claims).get(needed)
    if not found:
        return "no policy propagates"
    wanted = policies.destinations(policy, scope)
    served = policies.destinations(found[0].policy, scope)
    if served is not None and needed.kind == kinds.QUEUE:
        served = served | scope.derived(with_own_queues)
    if wanted is None or served is None or wanted <= served:
        return None
    return f"{found[0].policy} does not send to {listed(sorted(wanted - served))}"


@rule("karmada/dependency-not-propagated", *PROPAGATION, needs_others=True)
def dependency_not_propagated(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The ConfigMaps, Secrets, claims and account of a propagated workload go with it.

    `propagateDeps` is off by default, and Karmada finds no dependencies in a RayCluster or a
    Volcano Job unless a customization tells it how.
    """
    follows = subject.body["spec"]["propagateDeps"].flag()
    for workload, selector in claimed_by(subject, scope):
        taught = (workload.kind, "dependencyInterpretation") in scope.derived(
            policies.customizations
        )
        readable = taught or workload.kind not in _DEPENDENCIES_UNREAD
        if follows and readable:
            continue
        names = dict.fromkeys((each.kind, known(each.name)) for each in references_of(workload))
        for kind, name in names:
            needed = scope.find(kind, name, workload.namespace)
            if needed and (problem := _not_sent_along(needed, subject, scope)):
                why = "is not set" if readable else "finds no dependencies in this kind"
                yield warning(
                    selector,
                    f"{workload} needs {needed}, which {problem}, and propagateDeps {why}.",
                    "Set propagateDeps: true." if readable else "Add it to resourceSelectors.",
                )


def queue_name(workload: Subject) -> str:
    if workload.kind in kinds.VOLCANO_JOB_KINDS:
        return known(volcano_job_spec(workload)["queue"])
    template = workload.body["spec"]["template"]["metadata"]
    names = (
        labels_of(workload).get(QUEUE_LABEL, ""),
        known(template["annotations"][QUEUE_ANNOTATION]),
        known(template["labels"][QUEUE_LABEL]),
    )
    return next(filter(None, names), "")


@rule("karmada/queue-not-propagated", *PROPAGATION, needs_others=True)
def queue_not_propagated(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A propagated workload's Queue reaches the same members.

    A member's Volcano refuses a job whose queue it lacks, and `propagateDeps` leaves Queues out.
    """
    for workload, selector in claimed_by(subject, scope):
        queue = scope.find(kinds.QUEUE, queue_name(workload))
        if queue and queue.name != "default" and (why := _not_sent_along(queue, subject, scope)):
            yield warning(
                selector,
                f"{workload} uses {queue}, which {why}.",
                "Send the Queue to those clusters with a ClusterPropagationPolicy.",
            )


@rule("karmada/namespace-not-propagated", *PROPAGATION, needs_others=True)
def namespace_not_propagated(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Namespace that is kept from automatic propagation reaches the members some other way."""
    for workload, selector in claimed_by(subject, scope):
        namespace = scope.find("Namespace", namespace_of(workload))
        if namespace and labels_of(namespace).get(SKIP_PROPAGATION_LABEL, "").lower() == "true":
            if problem := _not_sent_along(namespace, subject, scope):
                yield warning(
                    selector,
                    f"{workload} needs {namespace}, which has {SKIP_PROPAGATION_LABEL} and which "
                    f"{problem}.",
                    "Remove the label, or make sure that each member has the namespace.",
                )
            return


@rule("karmada/missing-dependent-override", *PROPAGATION, needs_others=True)
def missing_dependent_override(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each name in dependentOverrides is an override policy. Nothing is propagated until it is."""
    wanted = subject.body["spec"]["dependentOverrides"]
    kind = OVERRIDE[PROPAGATION.index(subject.kind)]
    for at in wanted:
        if (name := at.text()) and not scope.find(kind, name, subject.namespace):
            others = [policy.name for policy in scope.of_kind(*OVERRIDE)][:200]
            yield (warning if others else unchecked)(
                at,
                f"dependentOverrides waits for {kind.rpartition('/')[2]} '{name}', which is not "
                "in the input beside this policy.",
                f"{did_you_mean(name, set(others) - {name})}Create it, or remove the name.",
            )


@rule("karmada/deletion-protected")
def deletion_protected(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """No object that Pulumi must be able to delete has Karmada's deletion-protection label."""
    at = subject.body["metadata"]["labels"]["resourcetemplate.karmada.io/deletion-protected"]
    if at.raw == "Always":
        message = "Karmada refuses to delete this object, which stops `pulumi destroy`."
        yield warning(at, message, "Remove the label, and use Pulumi's protect option.")
