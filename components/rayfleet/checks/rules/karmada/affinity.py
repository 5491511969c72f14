"""Cluster affinities and tolerations, checked against the Clusters in the input."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import did_you_mean, having, known
from rayfleet.checks.model.karmada import policies
from rayfleet.checks.model.karmada.members import Member, admitted, is_closed, members
from rayfleet.checks.model.karmada.policies import OVERRIDE, PROPAGATION, TAINT_POLICY
from rayfleet.checks.model.kubernetes.syntax import LABEL_OPERATORS, requirement_problem
from rayfleet.checks.model.node_matching import tolerates
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.bundle import Taint
from rayfleet.wording import listed

_CHOOSERS = (*PROPAGATION, *OVERRIDE, TAINT_POLICY)
_FIELDS = ("provider", "region", "zone")
_CRITERIA = ("clusterNames", "exclude", "labelSelector", "fieldSelector")


def _affinities(policy: Subject) -> list[Field]:
    spec = policy.body["spec"]
    if policy.kind == TAINT_POLICY:
        return having([spec], "targetClusters")
    if policy.kind in OVERRIDE:
        return having(policies.override_rules(policy), "targetCluster")
    weights = spec["placement"]["replicaScheduling"]["weightPreference"]["staticWeightList"]
    terms = (*policies.affinities(policy), *policies.overflows(policy))
    return [*filter(None, terms), *having(weights, "targetCluster")]


@rule("karmada/invalid-cluster-selector", *_CHOOSERS)
def invalid_cluster_selector(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A fieldSelector uses provider, region or zone, with In or NotIn."""
    for affinity in _affinities(subject):
        for term in affinity["fieldSelector"]["matchExpressions"]:
            if (key := term["key"].text()) and key not in _FIELDS:
                message = f"fieldSelector has the unsupported key '{key}'."
                yield error(term["key"], message, "Use provider, region, zone, or labelSelector.")
            elif problem := requirement_problem(term, ("In", "NotIn")):
                yield error(term, problem, "Correct the fieldSelector's term.")
        for term in affinity["labelSelector"]["matchExpressions"]:
            if problem := requirement_problem(term, LABEL_OPERATORS):
                yield error(term, f"{problem} It matches no cluster.", "Correct the term.")


@rule("karmada/unknown-cluster", *_CHOOSERS, needs_others=True)
def unknown_cluster(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A policy names only registered members, where the input has any Cluster."""
    everyone = scope.derived(members)
    for affinity in _affinities(subject) if everyone else ():
        for key in ("clusterNames", "exclude"):
            for at in affinity[key]:
                if (name := at.text()) and name not in everyone:
                    yield warning(
                        at,
                        f"{key} has '{name}', which is not among the Clusters in the input "
                        f"({listed(everyone, empty='none')}).",
                        f"{did_you_mean(name, everyone)}Register it, or name another.",
                    )


def _described(member: Member, affinity: Field) -> str:
    facts = []
    if affinity["labelSelector"]:
        facts.append(
            "labels "
            + listed((f"{key}={value}" for key, value in member.labels.items()), empty="none")
        )
    for term in affinity["fieldSelector"]["matchExpressions"]:
        facts.append(
            f"{known(term['key'])} "
            f"{listed(member.fields.get(known(term['key']), ()), empty='none')}"
        )
    return f"{member.name} ({'; '.join(facts)})" if facts else member.name


@rule("karmada/affinity-matches-no-cluster", *_CHOOSERS, needs_others=True)
def affinity_matches_no_cluster(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An affinity or targetCluster admits some member.

    All of its parts must hold at once. A labelSelector reads a Cluster's labels; its
    spec.provider, region and zones need a fieldSelector.
    """
    everyone = scope.derived(members)
    for affinity in _affinities(subject):
        closed, names = is_closed(affinity, scope), affinity["clusterNames"]
        if admitted(affinity, scope) or not (closed or (everyone and not any(names))):
            continue
        parts = " and ".join(key for key in _CRITERIA if affinity[key].raw)
        held = listed(_described(member, affinity) for member in everyone.values())
        place = next(step for step in reversed(affinity.path) if isinstance(step, str))
        yield (error if closed and place == "clusterAffinity" else warning)(
            affinity,
            f"{place} matches no cluster by its {parts}. The input has: {held}.",
            "Correct it or the Clusters. Select provider, region and zone with fieldSelector.",
        )


def _untolerated(member: Member, tolerations: Field) -> list[str]:
    taints = (Taint(*(known(t[key]) for key in ("key", "value", "effect"))) for t in member.taints)
    return [
        f"{taint.key}:{taint.effect} on {member.name}"
        for taint in taints
        if taint.effect in ("NoSchedule", "NoExecute") and not tolerates(tolerations, taint)
    ]


@rule("karmada/cluster-taint-not-tolerated", *PROPAGATION, needs_others=True)
def cluster_taint_not_tolerated(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A policy tolerates the taints of the clusters that it names, or of one that it admits.

    The pods' own tolerations do not count here.
    """
    tolerations = subject.body["spec"]["placement"]["clusterTolerations"]
    for term in policies.affinities(subject):
        blocked = [_untolerated(member, tolerations) for member in admitted(term, scope)]
        if any(blocked) and (all(blocked) or any(term["clusterNames"])):
            yield warning(
                term or subject.body["spec"]["placement"],
                "clusterTolerations does not tolerate the taint "
                f"{listed(taint for taints in blocked for taint in taints)}, so nothing is "
                "placed there.",
                "Add it to placement.clusterTolerations.",
            )
