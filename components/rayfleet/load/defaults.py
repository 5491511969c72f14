"""Merges each workload over the stack's `defaults`, and each cluster over the one named `*`."""

from collections.abc import Iterator

from rayfleet.finding import SPEC_RULE, Finding, Severity
from rayfleet.load.documents import location_of
from rayfleet.load.loaded import CONFIG_PREFIX
from rayfleet.load.overlay import Placed, as_map, entries, overlaid
from rayfleet.spec.field_types import type_at
from rayfleet.spec.problems import UNKNOWN_KEY, choices, shown
from rayfleet.spec.ray.guest_jobs import GUEST_DEFAULTS
from rayfleet.spec.teams.defaults import WORKLOAD_KEYS, raw_map

_DEFAULTS = "defaults"
_CLUSTERS, _EVERY = f"{CONFIG_PREFIX}clusters", "*"
# A workload that has one of these does not take the other.
_RIVALS = {"cluster": "placement", "placement": "cluster"}


def with_defaults(config: Placed, file: str) -> tuple[Placed, list[Finding]]:
    """`rayfleet:defaults` serve all sections, and a section's own `defaults` come over them."""
    sections = entries(config)
    if _EVERY in raw_map(config[0].get(_CLUSTERS)):
        clusters = entries(sections[_CLUSTERS])
        common = clusters.pop(_EVERY)
        merged = {name: overlaid(common, cluster) for name, cluster in clusters.items()}
        sections[_CLUSTERS] = as_map(merged, sections[_CLUSTERS][1])
    shared = _taken(sections, CONFIG_PREFIX + _DEFAULTS)
    findings = list(_unknown(shared, list(WORKLOAD_KEYS), CONFIG_PREFIX + _DEFAULTS, "", file))
    for section, kinds in WORKLOAD_KEYS.items():
        if not raw_map(config[0].get(key := CONFIG_PREFIX + section)):
            continue
        parts = entries(sections[key])
        own = _taken(parts, _DEFAULTS)
        findings += _unknown(own, [section], key, f"{_DEFAULTS}.", file)
        defaults = overlaid(shared, own) if own else shared
        for kind in kinds:
            if defaults and kind in parts and isinstance(parts[kind][0], dict):
                known = _keys(section, kind)
                workloads = entries(parts[kind]).items()
                served = {name: _served(one, defaults, known) for name, one in workloads}
                parts[kind] = as_map(served, parts[kind][1])
        sections[key] = as_map(parts, sections[key][1])
    return as_map(sections, config[1]), findings


def _taken(items: dict[str, Placed], key: str) -> Placed | None:
    """What is not a map stays, for validation to refuse."""
    return items.pop(key) if key in items and isinstance(items[key][0], dict) else None


def _served(workload: Placed, defaults: Placed, known: tuple[str, ...]) -> Placed:
    if not isinstance(workload[0], dict) or workload[0].get("adopted") is True:
        return workload
    if "rayCluster" in workload[0]:
        known = tuple(filter(GUEST_DEFAULTS.__contains__, known))
    offered = entries(defaults).items()
    taken = {k: v for k, v in offered if k in known and _RIVALS.get(k) not in workload[0]}
    return overlaid(as_map(taken, defaults[1]), workload)


def _keys(section: str, kind: str) -> tuple[str, ...]:
    keys: tuple[str, ...] = type_at((section, kind, "")).written_keys()
    return keys


def _unknown(
    defaults: Placed | None, sections: list[str], holder: str, prefix: str, file: str
) -> Iterator[Finding]:
    if not defaults:
        return
    known = sorted({key for s in sections for kind in WORKLOAD_KEYS[s] for key in _keys(s, kind)})
    for key, (_, line, _) in entries(defaults).items():
        if key not in known:
            message, where = f"{UNKNOWN_KEY} {shown(key)}.", location_of(line, file)
            fix = choices(key, known)
            yield Finding(SPEC_RULE, Severity.ERROR, holder, prefix + key, message, fix, where)
