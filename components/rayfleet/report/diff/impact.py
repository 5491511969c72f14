"""The `Impact`: one consequence of a change, with its effect and severity level."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, IntEnum


class Level(IntEnum):
    SAFE = 0
    CAUTION = 1
    DISRUPTIVE = 2
    DATA_LOSS = 3

    def __str__(self) -> str:
        return self.name.lower().replace("_", "-")


class Effect(Enum):
    """Most severe first. The names are public: JSON has them, in lower case with hyphens."""

    DELETES_DATA = "deletes data", Level.DATA_LOSS
    UNKNOWN = "has an unknown impact", Level.DISRUPTIVE
    REFUSED = "will be refused", Level.DISRUPTIVE
    DELETES_CLUSTER = "deletes the cluster", Level.DISRUPTIVE
    REPLACES_CLUSTER = "replaces the cluster", Level.DISRUPTIVE
    REMOVES_MEMBER = "removes this member", Level.DISRUPTIVE
    REJOINS_MEMBER = "joins this member anew", Level.DISRUPTIVE
    REMOVES_TEAM = "removes this team", Level.DISRUPTIVE
    CLAIMS = "claims what someone else made", Level.DISRUPTIVE
    STRANDS_DATA = "leaves its data behind", Level.DISRUPTIVE
    DELETES_NODES = "deletes every node", Level.DISRUPTIVE
    REPLACES_NODES = "replaces every node", Level.DISRUPTIVE
    ROLLS_GPU_NODES = "rolls every GPU node", Level.DISRUPTIVE
    ROLLS_NODES = "rolls every node", Level.DISRUPTIVE
    REMOVES_NODES = "removes nodes", Level.DISRUPTIVE
    STOPS_WORKLOAD = "stops this workload", Level.DISRUPTIVE
    RESTARTS_RAY_CLUSTER = "restarts this Ray cluster", Level.DISRUPTIVE
    RERUNS_JOB = "reruns this job", Level.DISRUPTIVE
    MOVES_WORKLOAD = "may move this workload", Level.DISRUPTIVE
    REMOVES_PODS = "removes pods", Level.DISRUPTIVE
    INTERRUPTS = "interrupts service", Level.DISRUPTIVE
    CUTS_ACCESS = "cuts access", Level.DISRUPTIVE
    GOES_PUBLIC = "opens it to the internet", Level.DISRUPTIVE
    DOUBLES_GPUS = "needs twice the GPUs while it upgrades", Level.CAUTION
    NEEDS_ROOM = "needs extra room while it upgrades", Level.CAUTION
    UPGRADES_CLUSTER = "upgrades the control plane", Level.CAUTION
    RESTARTS_PODS = "restarts pods", Level.CAUTION
    LOWERS_LIMIT = "lowers a limit", Level.CAUTION
    UNASSESSED = "is not known to be safe", Level.CAUTION
    KEEPS_DATA = "keeps the data", Level.CAUTION
    HANDS_BACK = "is handed back", Level.CAUTION
    REPLACES = "replaces", Level.CAUTION
    DELETES = "deletes", Level.CAUTION
    NO_EFFECT = "has no effect on running pods", Level.SAFE
    IN_PLACE = "applies in place", Level.SAFE
    ADOPTS = "is adopted as it runs", Level.SAFE
    CREATES = "creates", Level.SAFE

    def __init__(self, words: str, level: Level) -> None:
        self.words, self.level = words, level

    def __str__(self) -> str:
        return self.name.lower().replace("_", "-")


_RANKS = {effect: rank for rank, effect in enumerate(Effect)}


@dataclass(frozen=True)
class Impact:
    effect: Effect
    subject: str
    """Such as `pool gpu` or `RayCluster/research/train`."""
    clusters: tuple[str, ...]
    """The clusters on which it happens."""
    detail: str
    level: Level
    live: bool = False
    """Only the live preview shows it."""


def impact(
    effect: Effect, subject: str, cluster: str, *sentences: str, level: Level | None = None
) -> Impact:
    detail = " ".join(filter(None, sentences))
    clusters = (cluster,) if cluster else ()
    return Impact(effect, subject, clusters, detail, effect.level if level is None else level)


def most_severe_first(impacts: Iterable[Impact]) -> list[Impact]:
    """Sorts impacts, and merges those that are the same on several clusters."""
    clusters: dict[Impact, set[str]] = {}
    for one in impacts:
        clusters.setdefault(replace(one, clusters=()), set()).update(one.clusters)
    merged = (replace(one, clusters=tuple(sorted(where))) for one, where in clusters.items())
    return sorted(
        merged, key=lambda i: (-i.level, _RANKS[i.effect], i.clusters, i.subject, i.detail)
    )
