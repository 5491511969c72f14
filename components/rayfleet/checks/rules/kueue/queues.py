"""Kueue's ClusterQueues, Cohorts and LocalQueues."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.fit.cluster import Room, optimistic_nodes
from rayfleet.checks.fit.packing import at_most
from rayfleet.checks.model.accessors import did_you_mean, known, name_of, repeats, strings
from rayfleet.checks.model.amounts import figure, show
from rayfleet.checks.model.kueue.config import kueue_config
from rayfleet.checks.model.kueue.entries import PRIORITY_LABEL
from rayfleet.checks.model.kueue.flavors import flavor_spec, stands_for
from rayfleet.checks.model.kueue.quotas import parent_of, quota_tree, quotas_in
from rayfleet.checks.model.mentions import unused
from rayfleet.checks.rule import Fault, error, rule, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.render.teams.names import ACCELERATOR
from rayfleet.spec.problems import shown
from rayfleet.spec.quantity import MI
from rayfleet.wording import listed

_WITH_QUOTAS = (kinds.CLUSTER_QUEUE, kinds.COHORT)
_PRIORITY_CLASS = "kueue.x-k8s.io/WorkloadPriorityClass"
_CHECK = "kueue.x-k8s.io/AdmissionCheck"
_NEED_PARAMETERS = ("kueue.x-k8s.io/provisioning-request", "kueue.x-k8s.io/multikueue")


def _flavors(spec: Field) -> list[Field]:
    return [flavor for group in spec["resourceGroups"] for flavor in group["flavors"]]


@rule("kueue/invalid-quota", *_WITH_QUOTAS)
def invalid_quota(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A queue's resource groups are as Kueue's webhook requires.

    A resource and a flavor are each in one group. Every flavor lists the group's resources, in
    their order. Borrowing and lending limits need a cohort, and a queue lends at most its quota.
    """
    spec = subject.body["spec"]
    covered = [name for group in spec["resourceGroups"] for name in group["coveredResources"]]
    for at in (*repeats(covered, known), *repeats((f["name"] for f in _flavors(spec)), known)):
        yield error(at, f"{shown(at.raw)} is in the resource groups twice.", "Keep one.")
    for group in spec["resourceGroups"]:
        wanted = strings(group["coveredResources"])
        for flavor in group["flavors"]:
            if (given := [name_of(one) for one in flavor["resources"]]) != wanted:
                message = f"It lists {listed(given, empty='none')}; its group has {listed(wanted)}."
                yield error(flavor["resources"], message, "List the same, in the same order.")
    for (_, resource), quota in quotas_in(spec).items():
        for key in ("nominalQuota", "borrowingLimit", "lendingLimit"):
            if (quota.at[key].quantity() or 0) < 0:
                yield error(quota.at[key], f"{key} is negative.", "Use 0 or more.")
            elif quota.at[key] and key != "nominalQuota" and not parent_of(subject):
                yield error(
                    quota.at[key], f"{key} needs a cohort above it.", "Name one, or remove this."
                )
        if resource == "memory" and 0 < (quota.at["nominalQuota"].quantity() or 0) < MI:
            at = quota.at["nominalQuota"]
            yield warning(at, f"A quota of {at.raw} is in bytes, so no pod fits.", "Add Gi.")
        if subject.kind == kinds.CLUSTER_QUEUE and (quota.lending or 0) > quota.nominal:
            message = f"It would lend more than its quota of {show(resource, quota.nominal)}."
            yield error(quota.at["lendingLimit"], message, "Lower lendingLimit.")
    preemption = spec["preemption"]
    if preemption["borrowWithinCohort"]["policy"].text() not in (None, "Never") and (
        preemption["reclaimWithinCohort"].text() in (None, "Never")
    ):
        message = "Kueue refuses borrowWithinCohort while reclaimWithinCohort is Never."
        yield error(preemption["borrowWithinCohort"], message, "Set reclaimWithinCohort too.")


@rule("kueue/cohort-cycle", kinds.COHORT, needs_others=True)
def cohort_cycle(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Cohorts form a tree.

    Kueue admits nothing in the queues below a circle.
    """
    tree = scope.derived(quota_tree)
    if subject.name in tree.cohorts and not tree.ancestry(tree.cohorts[subject.name]):
        at = subject.body["spec"]["parentName"]
        yield error(at, "The parents of this cohort form a circle.", "Remove one of them.")


@rule(
    "kueue/unknown-reference",
    *_WITH_QUOTAS,
    kinds.LOCAL_QUEUE,
    kinds.RESOURCE_FLAVOR,
    _CHECK,
    *WORKLOAD_KINDS,
    needs_others=True,
)
def unknown_reference(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The flavors, ClusterQueues, topologies, admission checks and priority classes in use exist.

    The queue is inactive otherwise. A name that the input lacks is a warning if it has a similar
    or an unused one, and else unchecked. A provisioning check needs its ProvisioningRequestConfig.
    """
    spec = subject.body["spec"]
    if spec["controllerName"].raw in _NEED_PARAMETERS and not spec["parameters"]:
        message = "Without parameters this check is inactive, and so is each queue that has it."
        yield error(spec["parameters"], message, "Name its configuration there.")
    checks = spec["admissionChecksStrategy"]["admissionChecks"]
    named = {
        kinds.CLUSTER_QUEUE: [spec["clusterQueue"]],
        kinds.RESOURCE_FLAVOR: [flavor["name"] for flavor in _flavors(spec)],
        "kueue.x-k8s.io/Topology": [spec["topologyName"]],
        _CHECK: [*spec["admissionChecks"], *(c["name"] for c in checks)],
        _PRIORITY_CLASS: [subject.body["metadata"]["labels"][PRIORITY_LABEL]],
    }
    for kind, at in ((kind, at) for kind, places in named.items() for at in places):
        if (name := at.text()) and not scope.find(kind, name):
            absent = f"The {kind.partition('/')[2]} {shown(name)} is not in the input."
            names = [one.name for one in scope.of_kind(kind)]
            longer = (f"Did you mean '{one}'?" for one in names if name in one or one in name)
            if hint := did_you_mean(name, names).strip() or next(longer, ""):
                yield warning(at, f"{absent} Without it, nothing is admitted here.", hint)
            elif kind == _PRIORITY_CLASS and scope.find(kinds.PRIORITY_CLASS, name):
                message = f"{absent} Kueue does not take the PriorityClass of that name."
                yield warning(at, message, "Create one, or use the pods' priorityClassName.")
            elif spare := unused(scope, kind):
                message = f"{absent} Without it, nothing is admitted here."
                yield warning(at, message, f"Create it, or use {listed(spare)}.")
            elif kind != _PRIORITY_CLASS:
                yield unchecked(at, absent, "Check the two together.")


@rule("kueue/quota-not-served", *_WITH_QUOTAS, needs_others=True)
def quota_not_served(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The nodes that a flavor stands for have the devices that its quotas promise.

    Kueue admits by quota and never looks at the nodes, so the pods would stay Pending and hold the
    quota. Quotas that add up to more than the nodes have are a warning.
    """
    tree, rooms = scope.derived(quota_tree), scope.derived(optimistic_nodes).rooms
    member = (tree.queues if subject.kind == kinds.CLUSTER_QUEUE else tree.cohorts).get(
        subject.name
    )
    line = tree.ancestry(member) if member and rooms else []
    for (name, resource), quota in line[0].quotas.items() if line else ():
        flavor = flavor_spec(name, scope)
        own, most = scope.derived(_supply, name, resource)
        at = quota.at["nominalQuota"]
        if not quota.nominal or _is_virtual(resource, scope):
            continue
        promise = f"No node can serve the {show(resource, quota.nominal)} of flavor {name}"
        if not own:
            labels = listed(f"{key}={value}" for key, value in flavor["nodeLabels"].texts().items())
            yield error(at, f"{promise}: no pool has {labels}.", "Correct the flavor's nodeLabels.")
            return
        if not re.search(ACCELERATOR, resource):
            continue
        if not most:
            pools = listed(room.pool for room in own)
            yield error(
                at, f"{promise}: there is none on {pools}.", "Set it to 0, or add such nodes."
            )
        elif (family := tree.holders(line[-1], (name, resource)))[0] is member:
            whole = sum(one.quota((name, resource)).nominal for one in family)
            names = listed(one.name for one in family)
            if most < whole:
                yield warning(
                    at,
                    f"The quotas of {names} in flavor {name} come to "
                    f"{show(resource, whole)}, and its nodes have {figure(resource, most)}. "
                    "Kueue admits work that then waits for nodes.",
                    "Lower the quotas, or add nodes.",
                )


def _supply(scope: Scope, flavor: str, resource: str) -> tuple[list[Room], int]:
    """The nodes that a flavor stands for, and the most that they have of a resource."""
    spec, rooms = flavor_spec(flavor, scope), scope.derived(optimistic_nodes).rooms
    own = [room for room in rooms if stands_for(spec, room.pool)]
    return own, at_most((room.as_bin(), room.offers(resource)) for room in own)


def _is_virtual(resource: str, scope: Scope) -> bool:
    """Kueue's configuration can count what pods ask for under a name that no node offers."""
    config = scope.derived(kueue_config)
    made = config.root["resources"]["transformations"] if config else ()
    return any(one["outputs"][resource] for one in made)
