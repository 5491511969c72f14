"""Impacts on data: buckets, file systems, logs, keys, claims and namespaces."""

from collections.abc import Iterator

from rayfleet.render.claims import claims_of
from rayfleet.report.diff.changes import Change
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.impacts.context import STORES, WORKLOADS, DiffContext, cause, store_name
from rayfleet.report.diff.items import DiffItem, ItemType
from rayfleet.spec.karmada.section import CONTROL_PLANE
from rayfleet.wording import listed

CLAIM, VOLUME = "PersistentVolumeClaim", "PersistentVolume"

_LUSTRE_PAUSES = ("storageCapacity", "perUnitStorageThroughput")


def assess_store(change: Change, context: DiffContext) -> Iterator[Impact]:
    old, new = change.old, change.new
    if old is None:
        return
    subject, cluster = f"store {store_name(old)}", old.cluster
    what = " ".join(filter(None, (STORES[old.kind], old.body["bucket"].text())))
    why = cause(change.replacing)
    if change.destroys and not old.retain:
        empty = "A new, empty one takes its place." * bool(new)
        gone = f"The {what} is deleted with all that it holds."
        yield impact(Effect.DELETES_DATA, subject, cluster, gone, empty, why)
    elif change.destroys:
        kept = f"The {what} stays in the account, outside the stack, and is still billed."
        successor = context.stores_left_behind.get(store_name(old))
        empty = "Workloads get a new, empty one." if new else _moved(successor)
        effect = Effect.STRANDS_DATA if empty else Effect.KEEPS_DATA
        yield impact(effect, subject, cluster, empty, kept, why)
    elif new and old.retain and not new.retain:
        later = "After this deploy, removing or replacing it deletes its data."
        yield impact(Effect.KEEPS_DATA, subject, cluster, later)
    if change.operation == "update" and (grown := change.at(*_LUSTRE_PAUSES)):
        pause = "The data stays. Clients wait while the file system is out of reach for minutes."
        yield impact(Effect.IN_PLACE, subject, cluster, pause, cause(grown), level=Level.CAUTION)


def repointed_stores(context: DiffContext) -> Iterator[Impact]:
    """The stores left behind that the stack did not create, or does not replace."""
    for name, successor in context.stores_left_behind.items():
        if name not in context.destroyed_stores:
            yield impact(Effect.STRANDS_DATA, f"store {name}", "", _moved(successor))


def _moved(successor: str | None) -> str:
    moved = f"Its users get store {successor} at another location, and no data is copied there."
    return moved if successor else ""


def assess_logs(change: Change, context: DiffContext) -> Iterator[Impact]:
    old, new = change.old, change.new
    if old is None or (change.destroys and old.retain):
        return
    subject = f"log group {old.body['name'].text()}"
    if change.destroys:
        yield impact(Effect.DELETES_DATA, subject, old.cluster, "Its logs are deleted.")
    elif new and (days := new.body["retentionInDays"].integer()):
        before = old.body["retentionInDays"].integer()
        if not before or days < before:
            expired = f"Logs older than {days} days are deleted."
            yield impact(Effect.DELETES_DATA, subject, old.cluster, expired)


def assess_key(change: Change, context: DiffContext) -> Iterator[Impact]:
    if change.old and change.destroys and not change.old.retain:
        unreadable = "Once its waiting period is over, nothing that it encrypted can be read."
        yield impact(Effect.DELETES_DATA, str(change.old), change.old.cluster, unreadable)


def assess_claim(change: Change, context: DiffContext) -> Iterator[Impact]:
    old = change.old
    if old is None:
        return
    if not change.destroys:
        if change.at("spec.resources"):
            grows = "A volume grows only if its storage class allows that, and never shrinks."
            yield impact(Effect.IN_PLACE, str(old), old.cluster, grows, level=Level.CAUTION)
    elif _is_retained(old, context):
        kept = "The claim goes. Its volume is retained, and no file is deleted."
        yield impact(Effect.KEEPS_DATA, str(old), old.cluster, kept, cause(change.replacing))
    else:
        gone = "Its volume is deleted with it, unless the storage class retains volumes."
        yield impact(Effect.DELETES_DATA, str(old), old.cluster, gone, cause(change.replacing))


def assess_volume(change: Change, context: DiffContext) -> Iterator[Impact]:
    if change.old and change.operation == "replace":
        held = "Running pods keep the old mount, and the deploy waits until its claim is deleted."
        item = change.old
        yield impact(Effect.INTERRUPTS, str(item), item.cluster, held, cause(change.replacing))


def assess_namespace(change: Change, context: DiffContext) -> Iterator[Impact]:
    old = change.old
    if old is None or change.new or old.type is ItemType.PATCH:
        return
    name = old.subject.name
    held = [item for item in context.old_items_on(old.cluster) if item.subject.namespace == name]
    volumes = [str(item) for item in held if _holds_volumes(item, context)]
    is_user_namespace = not held or any(
        item.kind in WORKLOADS or item.origin[:1] == ("teams",) for item in held
    )
    if old in context.removed_teams.values() or old.origin[:2] == ("karmada", "members"):
        is_user_namespace = False
    if old.cluster == CONTROL_PLANE and is_user_namespace:
        theirs = "What others submitted to Karmada there goes too, and leaves the members."
        yield impact(Effect.DELETES, str(old), old.cluster, theirs)
    elif volumes or is_user_namespace:
        yield impact(
            Effect.DELETES_DATA,
            str(old),
            old.cluster,
            "All that is in it goes, also the claims and Secrets that the stack did not make.",
            f"So do the volumes of {listed(volumes)}." * bool(volumes),
            "To keep it, list it under the cluster's namespaces." * is_user_namespace,
        )


def _is_retained(claim: DiffItem, context: DiffContext) -> bool:
    key = (claim.cluster, VOLUME, None, claim.body["spec"]["volumeName"].text() or "")
    volume = context.inventory.old.get(key)
    return bool(volume and volume.body["spec"]["persistentVolumeReclaimPolicy"].text() == "Retain")


def _holds_volumes(item: DiffItem, context: DiffContext) -> bool:
    if item.kind == CLAIM:
        return not _is_retained(item, context)
    return bool(claims_of(item.body.raw))
