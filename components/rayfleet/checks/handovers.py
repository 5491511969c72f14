"""Refuses an edit that would create a Kubernetes object which is already there.

Pulumi creates new resources before it deletes old ones. So if an object moves from one component
to another, the provider fails with AlreadyExists half-way through the deploy. Before 4.29 it takes
the object over instead, and then deletes it with the old resource. No preview shows either.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

from rayfleet.graph.inventory import Inventory
from rayfleet.render.bundle import SOMEONE_ELSE
from rayfleet.wording import listed

# An import records all their fields, and some that the server sets cannot be edited.
_FILLED_BY_THE_SERVER = (
    *("PersistentVolumeClaim", "PersistentVolume", "Service"),
    *("StatefulSet", "Job.batch", "Pod"),
)
_OVERRIDE = "If it is not there, add --replace '**rayfleet:Deployed**' once."


def handover_problems(old: Inventory, new: Inventory, skipped: Collection[str]) -> Iterator[str]:
    """`skipped` are clusters that are made anew, or whose moves another refusal explains."""
    moves: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for name, creator in sorted(new.creators.items()):
        cluster, _, what = name.partition("/")
        before = old.creators.get(name, creator)
        if before == SOMEONE_ELSE and name in new.adopted:
            continue
        is_owned = creator != SOMEONE_ELSE and name not in new.adopted
        if is_owned and name in old.adopted and what.partition("/")[0] in _FILLED_BY_THE_SERVER:
            yield (
                f"On cluster {cluster}: without `adopted`, Pulumi would drop what the server has "
                f"filled into {what}, and make it anew. Keep the key: it withholds nothing there."
            )
        if creator not in (before, SOMEONE_ELSE) and cluster not in skipped:
            moves[cluster, before, creator].append(what)
    for (cluster, before, after), objects in moves.items():
        fix = f"Give it another name, or remove {before} in one deploy and add this in the next."
        if before == SOMEONE_ELSE:
            fix = (
                "Tell the stack that it exists, with create: false for a namespace, adopted: true "
                "for an object, or volcano.operator.existingAgentConfig."
            )
        yield (
            f"On cluster {cluster}: {after} would create {listed(objects)}, which {before} has "
            f"created already. {fix} {_OVERRIDE}"
        )
