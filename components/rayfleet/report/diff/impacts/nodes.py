"""Impacts on EKS clusters, node groups and add-ons."""

from collections.abc import Iterator

from rayfleet.render.aws import types
from rayfleet.report.diff.changes import Change
from rayfleet.report.diff.fields import FieldChange
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.impacts.context import WORKLOADS, DiffContext, cause
from rayfleet.report.diff.impacts.karpenter import upgraded_pools
from rayfleet.report.diff.items import DiffItem, ItemType
from rayfleet.wording import counted, listed

_ESSENTIAL_ADDONS = ("vpc-cni", "kube-proxy", "coredns", "eks-pod-identity-agent")
_ROLLING = ("launchTemplate.version", "version", "releaseVersion")


def assess_cluster(change: Change, context: DiffContext) -> Iterator[Impact]:
    cluster = change.item.cluster
    subject = f"cluster {cluster}"
    if change.destroys:
        workloads = [str(item) for item in context.old_items_on(cluster) if item.kind in WORKLOADS]
        yield impact(
            Effect.REPLACES_CLUSTER if change.new else Effect.DELETES_CLUSTER,
            subject,
            cluster,
            f"Every node and workload ends{f': {listed(workloads)}' * bool(workloads)}.",
            "What the stack describes is made again, and jobs run anew." * bool(change.new),
            cause(change.replacing),
        )
        lost = "Every Kubernetes object goes, also the Secrets and claims that others made there."
        yield impact(Effect.DELETES_DATA, subject, cluster, lost)
    elif change.old is None:
        was_there = any(item.type is not ItemType.AWS for item in context.old_items_on(cluster))
        moved = "The stack's objects are deleted from the existing cluster, and made on a new one."
        if was_there:
            yield impact(Effect.REPLACES_CLUSTER, subject, cluster, moved)
    else:
        for field in change.at("version"):
            step = f"From {field.old} to {field.new}, which cannot be undone."
            yield impact(Effect.UPGRADES_CLUSTER, subject, cluster, step)
            yield from upgraded_pools(cluster, context)


def assess_node_group(change: Change, context: DiffContext) -> Iterator[Impact]:
    old = change.old
    if old is None:
        return
    cluster, name = old.cluster, pool_name(old)
    subject = f"pool {name}"
    nodes = f"up to {counted(old.body['scalingConfig']['maxSize'].integer() or 0, 'node')}"
    users = [str(item) for item in context.workloads_on(cluster, name)]
    evicted = f"Pods there are evicted{f': {listed(users)}' * bool(users)}."
    if change.new is None:
        yield impact(
            Effect.DELETES_NODES, subject, cluster, f"The pool goes, with {nodes}.", evicted
        )
    elif change.replacing:
        anew = f"A new group starts at its min, and the old one goes with {nodes}."
        why = cause(change.replacing)
        yield impact(Effect.REPLACES_NODES, subject, cluster, anew, evicted, why)
    elif rolling := change.at(*_ROLLING):
        template = context.change_of(_template_key(old))
        own = [field for field in rolling if not (template and field.is_at("launchTemplate"))]
        has_gpus = "NVIDIA" in (old.body["amiType"].text() or "")
        yield impact(
            Effect.ROLLS_GPU_NODES if has_gpus else Effect.ROLLS_NODES,
            subject,
            cluster,
            f'Pulumi says "update", and EKS drains and replaces {nodes}.',
            evicted,
            cause([*own, *(template.fields if template else ())]),
        )
    if change.operation == "update":
        yield from _in_place(change, subject)


def _in_place(change: Change, subject: str) -> Iterator[Impact]:
    assert change.old and change.new
    cluster = change.item.cluster
    quiet = Effect.IN_PLACE if change.at(*_ROLLING) else Effect.NO_EFFECT
    if _evicting_taints(change.new) - _evicting_taints(change.old):
        taint = "Pods that do not tolerate the new NoExecute taint are evicted at once."
        yield impact(Effect.REMOVES_PODS, subject, cluster, taint)
    elif marks := change.at("labels", "taints"):
        later = "It matters only to pods that are scheduled later."
        # A pod may select a label that goes, and not tolerate a taint that comes.
        repels = any(f.old if f.is_at("labels") else f.new for f in marks)
        level = Level.CAUTION if repels else Level.SAFE
        yield impact(quiet, subject, cluster, later, cause(marks), level=level)
    is_fixed = change.new.body["scalingConfig"]["minSize"].raw == _max_size(change.new)
    for field in change.at("scalingConfig.minSize", "scalingConfig.maxSize"):
        is_max = field.path[-1] == "maxSize"
        step = f"Its {'max' if is_max else 'min'} goes from {field.old} to {field.new}."
        if is_max and _falls(field):
            surplus = "Nodes above that end, whatever their pods' disruption budgets."
            full = "If more nodes than that are running, they must go before EKS takes it."
            yield impact(
                Effect.REMOVES_NODES, subject, cluster, step, surplus if is_fixed else full
            )
        elif is_max or is_fixed or _falls(field):
            yield impact(quiet, subject, cluster, step)
        else:
            small = "The deploy fails if fewer nodes are running: grow the pool first."
            yield impact(quiet, subject, cluster, step, small, level=Level.CAUTION)


def assess_addon(change: Change, context: DiffContext) -> Iterator[Impact]:
    item = change.item
    subject = f"add-on {item.body['addonName'].text()}"
    if change.new is None:
        is_vital = item.body["addonName"].text() in _ESSENTIAL_ADDONS
        effect = Effect.INTERRUPTS if is_vital else Effect.DELETES
        yield impact(effect, subject, item.cluster, "It is removed, and every pod of it ends.")
    elif edited := change.at("addonVersion", "configurationValues", "podIdentityAssociations"):
        own = "EKS rolls the add-on's own pods."
        yield impact(Effect.RESTARTS_PODS, subject, item.cluster, own, cause(edited))


def pool_name(group: DiffItem) -> str:
    return group.subject.name.partition(".pool.")[2].removesuffix(".nodes") or group.subject.name


def _template_key(group: DiffItem) -> tuple[str, str, None, str]:
    name = f"{group.subject.name.removesuffix('.nodes')}.template"
    return group.cluster, types.LAUNCH_TEMPLATE, None, name


def _max_size(group: DiffItem) -> int | None:
    return group.body["scalingConfig"]["maxSize"].integer()


def _falls(field: FieldChange) -> bool:
    sizes = (field.old, field.new)
    return all(isinstance(size, int | float) for size in sizes) and bool(field.new < field.old)


def _evicting_taints(group: DiffItem) -> set[tuple[str | None, str | None]]:
    return {
        (taint["key"].text(), taint["value"].text())
        for taint in group.body["taints"]
        if taint["effect"].text() == "NO_EXECUTE"
    }
