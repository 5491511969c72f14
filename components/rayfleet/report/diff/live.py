"""The live cluster as the old side of a comparison."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.render.adopted.meaning import differences
from rayfleet.render.adopted.ownership import ADOPTED_ANNOTATION
from rayfleet.render.adopted.stored import as_authored
from rayfleet.render.bundle import ChartRelease, ClusterBundle, Data, Manifest
from rayfleet.render.objects import MANAGED_BY
from rayfleet.render.pod_specs import map_at, maps_in
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.ownership import subject_of

_CLAIMS = (
    "It exists, and Pulumi has not written to it. Unless this stack has adopted it, the deploy "
    "fails or overwrites it, and a destroy would then delete it"
)
_NOT_AS_IT_RUNS = (
    "It differs from its entry. That is an edit if the stack has adopted it, and refused if not."
)
_STRAY = (
    "A rayfleet stack made it, and this file does not name it. If that was this stack, the deploy "
    "deletes it. Give the file as it was deployed too, to see what that does."
)


@dataclass
class LiveCluster:
    """`read` gives the live object of a manifest. `earlier` is what an older file renders."""

    wanted: ClusterBundle
    read: Callable[[Manifest], Data | None]
    has_release: Callable[[ChartRelease], bool]
    earlier: ClusterBundle = field(default_factory=lambda: ClusterBundle(name=""))
    impacts: list[Impact] = field(default_factory=list)

    def bundles(self) -> tuple[ClusterBundle, ClusterBundle]:
        """What runs, and what is wanted. An adopted object that is missing will be created."""
        running: list[Manifest] = []
        wanted: list[Manifest] = []
        owned = {manifest.identity: manifest for manifest in self.earlier.manifests}
        for manifest in self.wanted.manifests:
            live, is_owned = self.read(manifest), owned.pop(manifest.identity, None) is not None
            wanted.append(manifest if live else replace(manifest, adopted=False))
            if live:
                running += self._as_it_runs(manifest, live, is_owned)
        running += filter(self.read, owned.values())
        releases = {one.name: one for one in (*self.wanted.charts, *self.earlier.charts)}
        charts = tuple(filter(self.has_release, releases.values()))
        old = replace(self.wanted, manifests=tuple(running), charts=charts)
        return old, replace(self.wanted, manifests=tuple(wanted))

    def add_strays(self, labelled: Iterable[Data]) -> None:
        """Without an older file, only rayfleet's label hints at an entry that was removed."""
        named = {one.identity for one in (*self.wanted.manifests, *self.wanted.external)}
        for body in labelled:
            manifest, is_made = Manifest(body), map_at(body, "metadata").get("ownerReferences")
            if manifest.identity not in named and not is_made and _has_pulumis_fields(body):
                stray = Effect.UNASSESSED, subject_of(manifest), self.wanted.name, _STRAY
                self.impacts.append(impact(*stray))

    def _as_it_runs(self, manifest: Manifest, live: Data, is_owned: bool) -> Iterator[Manifest]:
        subject, cluster = subject_of(manifest), self.wanted.name
        paths = [] if manifest.kind == "Secret" else differences(manifest.body, live)
        is_marked = ADOPTED_ANNOTATION in map_at(live, "metadata", "annotations")
        if manifest.adopted and not (is_owned or is_marked):
            if paths:
                unsure = Effect.UNASSESSED, subject, cluster, _NOT_AS_IT_RUNS
                self.impacts.append(impact(*unsure, level=Level.CAUTION))
            elif not manifest.patch_only:
                return  # `ownership_impacts` reports it.
        elif not (is_owned or manifest.patch_only or _is_pulumis(manifest, live)):
            end = " with all that is in it. Set create: false." * (manifest.kind == "Namespace")
            end = end or ". Bring it in with `rayfleet import`."
            self.impacts.append(impact(Effect.CLAIMS, subject, cluster, _CLAIMS + end))
        yield replace(manifest, body=with_live_values(manifest.body, live)) if paths else manifest


def with_live_values(written: Data, live: Data) -> Data:
    """`written`, with the live value wherever the two differ in more than spelling."""
    body, theirs = deepcopy(written), as_authored(live)
    for path in differences(written, live):
        if path[0] in written:
            _copy(theirs, body, path)
    return body


def _is_pulumis(manifest: Manifest, live: Data) -> bool:
    if MANAGED_BY.items() <= map_at(manifest.body, "metadata", "labels").items():
        labels = map_at(live, "metadata", "labels")
        if ADOPTED_ANNOTATION not in map_at(live, "metadata", "annotations"):
            return MANAGED_BY.items() <= labels.items()
    return _has_pulumis_fields(live)


def _has_pulumis_fields(live: Data) -> bool:
    managers = maps_in(map_at(live, "metadata").get("managedFields"))
    return any(str(entry.get("manager")).startswith("pulumi-") for entry in managers)


def _copy(source: Any, target: Any, path: FieldPath) -> None:
    """Sets the value at `path`, or the nearest whole that holds it, such as embedded YAML."""
    step, *rest = path
    theirs = source[step] if isinstance(step, int) else source.get(step)
    ours = target[step] if isinstance(step, int) else target.get(step)
    if rest and type(theirs) is type(ours) and isinstance(ours, dict | list):
        _copy(theirs, ours, tuple(rest))
    elif theirs is None:
        target.pop(step, None)
    else:
        target[step] = theirs
