"""Impacts of removing a team, and the data that outlives a removed team or member cluster."""

from collections.abc import Iterator

from rayfleet.report.diff.impact import Effect, Impact, impact
from rayfleet.report.diff.impacts.context import STORES, WORKLOADS, DiffContext, store_name
from rayfleet.wording import counted, listed


def kept_data(context: DiffContext) -> str:
    stores = context.old.spec.storage if context.old.spec else {}
    deleted = {
        store_name(change.old)
        for change in context.inventory.changes
        if change.old and change.old.kind in STORES and change.destroys and not change.old.retain
    }
    kept = [name for name, store in stores.items() if not store.scratch and name not in deleted]
    if not kept:
        return "What its pods hold on local disks is lost, and no store of the stack keeps data."
    return f"Kept: the data in {listed(kept, 20)}. What its pods hold on local disks is lost."


def removed_teams(context: DiffContext) -> Iterator[Impact]:
    gone = [change.item for change in context.inventory.changes if change.new is None]
    for (cluster, team), namespace in context.removed_teams.items():
        name = namespace.subject.name
        here = [item for item in gone if item.cluster == cluster]
        own = [i for i in here if i.origin[:2] == ("teams", team) or i.subject.namespace == name]
        workloads = [str(item) for item in own if item.kind in WORKLOADS]
        others = f"{counted(len(own) - len(workloads), 'resource')} such as roles and policies"
        if namespace.key in context.inventory.new:
            deleted = f"Its members lose access. Namespace {name} stays, with what runs in it."
        else:
            deleted = (
                f"Its members lose access, and namespace {name} is deleted with all that they made "
                "there: running workloads, Secrets and ConfigMaps. To keep it, list it under the "
                "cluster's namespaces."
            )
        yield impact(
            Effect.REMOVES_TEAM,
            f"team {team}",
            cluster,
            deleted,
            f"The stack deletes {listed([*workloads, others], 20)}.",
            kept_data(context),
        )
