"""Spread constraints and weights."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import repeats
from rayfleet.checks.model.karmada import policies
from rayfleet.checks.model.karmada.members import admitted, is_closed, members, reach
from rayfleet.checks.model.karmada.policies import PROPAGATION, spread_field
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.wording import listed


def _constraints(policy: Subject) -> Field:
    return policy.body["spec"]["placement"]["spreadConstraints"]


def _weights(policy: Subject) -> Field:
    return policy.body["spec"]["placement"]["replicaScheduling"]["weightPreference"]


@rule("karmada/invalid-spread", *PROPAGATION)
def invalid_spread(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Spread constraints use each field once, include `cluster`, and have ordered bounds."""
    constraints = list(_constraints(subject))
    for each in constraints:
        least, most = each["minGroups"].integer() or 1, each["maxGroups"].integer() or 0
        if each["spreadByField"].text() and each["spreadByLabel"].text():
            yield error(each, "spreadByLabel cannot co-exist with spreadByField.", "Keep one.")
        if min(least, most) < 0 or 0 < most < least:
            message = f"minGroups is {least} and maxGroups is {most}."
            yield error(each, message, "Make 1 <= minGroups <= maxGroups.")
    for each in repeats(constraints, spread_field):
        yield error(each, f"spreadConstraints has {spread_field(each)} twice.", "Keep one.")
    fields = [field for each in constraints if (field := spread_field(each))]
    if fields and "cluster" not in fields:
        yield error(
            _constraints(subject),
            f"spreadConstraints by {listed(fields)} need a cluster spread constraint beside them.",
            "Add one with spreadByField: cluster, minGroups and maxGroups.",
        )


@rule("karmada/spread-without-max-groups", *PROPAGATION)
def spread_without_max_groups(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A spread constraint sets maxGroups.

    Left out, it is 0 and not "no limit": the policy is accepted and no cluster is chosen.
    """
    spread = policies.effective_spread(subject)
    # Spreading by region takes one cluster from each, whatever the cluster constraint allows.
    field = "region" if "region" in spread else "cluster"
    if field in spread and not spread[field]["maxGroups"].integer():
        yield error(
            spread[field],
            f"This item of spreadConstraints has no maxGroups, which means 0: the scheduler "
            f"chooses no {field}, and the workload runs nowhere.",
            f"Set maxGroups to {spread[field]['minGroups'].integer() or 1} or more.",
        )


@rule("karmada/spread-ignored", *PROPAGATION)
def spread_ignored(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Spread constraints are not combined with static weights, under which they are skipped.

    Divided scheduling with no weightPreference counts as static, with equal weights.
    """
    if any(_constraints(subject)) and policies.ignores_spread(subject):
        equal = "" if _weights(subject) else " (equal weights, since there is no weightPreference)"
        yield warning(
            _constraints(subject),
            "spreadConstraints are ignored when replicas are Divided and Weighted by a "
            f"staticWeightList{equal}, so minGroups and maxGroups do not hold.",
            "Use dynamicWeight: AvailableReplicas or Aggregated, or remove the constraints.",
        )


@rule("karmada/spread-not-implemented", *PROPAGATION)
def spread_not_implemented(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Spreading is by cluster or region, the only two that the scheduler implements.

    By zone or provider it only leaves out clusters that lack the field. By label alone it fails.
    """
    spread = policies.effective_spread(subject)
    for field, constraint in spread.items():
        if field is None and len(spread) == 1:
            message = "The scheduler does not implement spreadByLabel, and places nothing."
            own = subject.body["spec"]["schedulerName"].text() in (None, "default-scheduler")
            yield (error if own else warning)(constraint, message, "Spread by cluster or region.")
        elif field not in ("cluster", "region"):
            how = f"spreadByField {field}" if field else "spreadByLabel"
            message = f"The scheduler ignores minGroups and maxGroups of {how}."
            yield warning(constraint, message, "Spread by cluster or region.")


@rule("karmada/spread-exceeds-clusters", *PROPAGATION, needs_others=True)
def spread_exceeds_clusters(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The affinity admits at least minGroups clusters or regions.

    A cluster that lacks a field which the policy spreads by is not admitted.
    """
    if not any(_constraints(subject)) or policies.overflows(subject):
        return
    terms = policies.affinities(subject)
    needed = [field for each in _constraints(subject) if (field := spread_field(each))]
    groups = [admitted(term, scope) for term in terms]
    usable = [[m for m in group if all(m.fields.get(f) for f in needed)] for group in groups]
    report = error if all(is_closed(term, scope) for term in terms) else warning
    if any(groups) and not any(usable):
        lacking = [f for f in needed if any(not m.fields.get(f) for g in groups for m in g)]
        message = f"spreadConstraints use {listed(lacking)}, which no admitted Cluster sets."
        yield report(_constraints(subject), message, "Set it in each Cluster's spec.")
        return
    for field, constraint in policies.effective_spread(subject).items():
        if any(groups) and field in ("cluster", "region"):
            most = max(({m.fields[field][0] for m in group} for group in usable), key=len)
        elif field == "cluster" and not scope.derived(members):
            named = [reach(term, scope) for term in terms]
            if None in named:
                continue
            most, report = max((names or set() for names in named), key=len), error
        else:
            continue
        if (least := constraint["minGroups"].integer() or 1) > len(most):
            yield report(
                constraint["minGroups"],
                f"spreadConstraints ask for minGroups {least} by {field}, and the affinity admits "
                f"only {len(most)} ({listed(sorted(most), empty='none')}), so nothing is placed.",
                "Lower minGroups, or admit more clusters.",
            )


@rule("karmada/weights-ignored", *PROPAGATION)
def weights_ignored(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A weightPreference is used only when replicas are Divided and Weighted."""
    weights, strategy = _weights(subject), policies.strategy(subject)
    if weights.raw and strategy in ("Duplicated", "Aggregated"):
        yield warning(
            weights,
            f"weightPreference and its staticWeightList are ignored under {strategy} scheduling.",
            "Set replicaSchedulingType: Divided and replicaDivisionPreference: Weighted.",
        )
    elif strategy == "dynamic" and any(weights["staticWeightList"]):
        message = "staticWeightList is ignored, because dynamicWeight is set."
        yield warning(weights["staticWeightList"], message, "Keep one of the two.")


@rule("karmada/weights-miss-clusters", *PROPAGATION, needs_others=True)
def weights_miss_clusters(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Static weights and the affinity name the same clusters.

    An admitted cluster with no weight gets no replicas, and a weight for any other is unused.
    """
    at = _weights(subject)["staticWeightList"]
    if not any(at) or policies.strategy(subject) != "static":
        return
    allowed = policies.destinations(subject, scope)
    weighted = [(weight, reach(weight["targetCluster"], scope)) for weight in at]
    if not allowed:
        return
    for weight, names in weighted:
        if names and not names & allowed:
            yield warning(
                weight,
                f"staticWeightList gives a weight to {listed(sorted(names))}, which "
                f"clusterAffinity does not admit ({listed(sorted(allowed), empty='none')}).",
                "Admit the cluster, or remove the weight.",
            )
    if all(names is not None for _, names in weighted):
        left_out = allowed.difference(*(names or () for _, names in weighted))
        if left_out and left_out != allowed and any(t for t in policies.affinities(subject)):
            yield warning(
                at,
                f"staticWeightList gives no weight to {listed(sorted(left_out))}, so no replicas "
                "go there although clusterAffinity admits it.",
                "Add a weight, or narrow the affinity.",
            )
