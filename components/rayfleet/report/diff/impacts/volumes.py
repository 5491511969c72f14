"""Impacts on the volumes that a chart or StatefulSet claims. A shrinking one is refused."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.render.claims import claims_of
from rayfleet.report.diff.changes import Change
from rayfleet.report.diff.impact import Effect, Impact, Level, impact
from rayfleet.report.diff.items import ItemType

_RENAMING = ("values.fullnameOverride", "values.nameOverride")


def volume_impacts(change: Change) -> Iterator[Impact]:
    old, new = change.old, change.new
    if old is None or old.kind == kinds.CLAIM or old.type is ItemType.AWS:
        return
    subject = f"chart {old.subject.name}" if old.type is ItemType.CHART else str(old)
    before, after = claims_of(old.body.raw), claims_of(new.body.raw) if new else {}
    is_renamed = bool(change.at("metadata.name", "metadata.namespace", *_RENAMING))
    for path in {**before, **after}:
        was, now = before.get(path), after.get(path)
        volume = f"the volume of {path.removeprefix('values.')}"
        if was is None:
            empty = f"Pods start again on {volume}, which is empty. What they held before is lost."
            yield impact(Effect.DELETES_DATA, subject, old.cluster, empty)
        elif (now is None or is_renamed) and not was.is_template:
            yield impact(Effect.DELETES_DATA, subject, old.cluster, f"Helm deletes {volume}.")
        elif new and (now is None or is_renamed):
            left = f"Pods start again without {volume}. Its claim stays, and is still billed."
            yield impact(Effect.STRANDS_DATA, subject, old.cluster, left)
        elif now and now.is_template and now.size != was.size:
            stays = f"The claim behind {volume} stays at {was.size} until you expand it yourself."
            yield impact(Effect.NO_EFFECT, subject, old.cluster, stays, level=Level.CAUTION)
