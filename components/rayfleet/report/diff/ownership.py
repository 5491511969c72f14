"""Objects that exist on both sides of a change, while the stack takes or gives up their care."""

from collections.abc import Iterator
from dataclasses import replace

from rayfleet.checks.subjects import object_subject
from rayfleet.render.adopted.meaning import differences
from rayfleet.render.bundle import ClusterBundle, Manifest, StackBundle
from rayfleet.report.diff.impact import Effect, Impact, impact

_ADOPTS = (
    "Nothing is written to it and no pod restarts: a deploy is refused if it differs from its "
    "entry. From then on, removing the entry deletes it."
)
_HANDS_BACK = "It stays as it runs, and the stack no longer manages it."


def with_bystanders(old: StackBundle, new: StackBundle) -> tuple[StackBundle, StackBundle]:
    """An adopted object was there before, and one that is handed back is there afterwards."""
    before, after = dict(old.clusters), dict(new.clusters)
    for name, cluster in new.clusters.items():
        was = old.clusters.get(name) or ClusterBundle(name=name)
        if adopted := _adopted(was, cluster):
            before[name] = replace(was, manifests=(*was.manifests, *adopted))
        after[name] = replace(cluster, manifests=(*cluster.manifests, *_handed_back(was, cluster)))
    return replace(old, clusters=before), replace(new, clusters=after)


def ownership_impacts(old: StackBundle, new: StackBundle) -> Iterator[Impact]:
    for name, cluster in new.clusters.items():
        was = old.clusters.get(name) or ClusterBundle(name=name)
        for manifest in _adopted(was, cluster):
            yield impact(Effect.ADOPTS, subject_of(manifest), name, _ADOPTS)
        for manifest in _handed_back(was, cluster):
            yield impact(Effect.HANDS_BACK, subject_of(manifest), name, _HANDS_BACK)
        made = {one.identity: one for one in was.manifests if not (one.adopted or one.patch_only)}
        for manifest in (one for one in cluster.manifests if one.adopted and one.identity in made):
            if differences(manifest.body, made[manifest.identity].body):
                why = "The stack has made it, with other fields. Remove `adopted`."
                yield impact(Effect.REFUSED, subject_of(manifest), name, why)


def subject_of(manifest: Manifest) -> str:
    return str(object_subject(manifest.body, lambda _: None))


def _adopted(old: ClusterBundle, new: ClusterBundle) -> list[Manifest]:
    known = {manifest.identity for manifest in old.manifests}
    return [m for m in new.manifests if m.adopted and not m.patch_only and m.identity not in known]


def _handed_back(old: ClusterBundle, new: ClusterBundle) -> list[Manifest]:
    kept = {one.identity for one in new.manifests}
    read = {one.identity for one in new.external} - kept
    return [one for one in old.manifests if one.identity in read and not one.patch_only]
