"""A Mermaid flowchart of what changes, by cluster, and of the workloads that depend on it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rayfleet.checks import kinds
from rayfleet.conventions.labels import QUEUE_LABEL
from rayfleet.render.aws import types
from rayfleet.report.diff.impact import Impact, Level
from rayfleet.report.diff.impacts.context import WORKLOADS, DiffContext
from rayfleet.report.diff.impacts.nodes import pool_name
from rayfleet.report.diff.wording import clipped
from rayfleet.report.markdown import visible

# Well inside Mermaid's own limits of 50,000 characters and 500 edges, and still readable.
MOST_BOXES = 40
_COLOURS = {
    Level.DATA_LOSS: "fill:#a40e26,color:#fff",
    Level.DISRUPTIVE: "fill:#ffcecb,color:#000",
    Level.CAUTION: "fill:#fff1b8,color:#000",
    Level.SAFE: "fill:#d2f4d9,color:#000",
}
_NOT_PLAIN = re.compile(r"[^A-Za-z0-9 ./,-]")


@dataclass(frozen=True)
class Link:
    cluster: str
    source: str
    """A pool or queue that changes."""
    workload: str


def links_between(context: DiffContext) -> Iterator[Link]:
    for change in context.inventory.changes:
        old = change.old
        if old and old.kind == types.NODE_GROUP:
            name = pool_name(old)
            for item in context.workloads_on(old.cluster, name):
                yield Link(old.cluster, f"pool {name}", str(item))
        elif old and old.kind == kinds.QUEUE:
            for item in context.old_items_on(old.cluster):
                queue = item.body["metadata"]["labels"][QUEUE_LABEL] or item.body["spec"]["queue"]
                if item.kind in WORKLOADS and (queue.text() or "default") == old.subject.name:
                    yield Link(old.cluster, str(old), str(item))


def flowchart(impacts: Sequence[Impact], links: Sequence[Link]) -> str:
    """`impacts` are in order, so the most severe get the boxes."""
    boxes: dict[tuple[str, str], Impact | None] = {}
    for one in impacts:
        for cluster in one.clusters or ("",):
            boxes.setdefault((cluster, one.subject), one)
    links = [link for link in links if (link.cluster, link.source) in boxes]
    for link in links:
        boxes.setdefault((link.cluster, link.workload), None)
    ids = {key: f"n{index}" for index, key in enumerate(list(boxes)[:MOST_BOXES])}
    by_cluster = defaultdict(list)
    for key, node in ids.items():
        by_cluster[key[0]].append(_box(node, key[1], boxes[key]))
    lines = ["flowchart LR"]
    for index, (cluster, nodes) in enumerate(sorted(by_cluster.items())):
        lines += [f'  subgraph c{index}["{_label(cluster or "stack")}"]', "    direction LR"]
        lines += [*nodes, "  end"]
    for link in dict.fromkeys(links):
        ends = [ids.get((link.cluster, end)) for end in (link.source, link.workload)]
        lines += [f"  {ends[0]} --> {ends[1]}"] if all(ends) else []
    if len(boxes) > len(ids):
        lines.append(f'  more["and {len(boxes) - len(ids)} more"]')
    levels = sorted({shown.level for key in ids if (shown := boxes[key])}, reverse=True)
    return "\n".join([*lines, *(f"  classDef {lv.name.lower()} {_COLOURS[lv]}" for lv in levels)])


def _box(node: str, subject: str, one: Impact | None) -> str:
    if one is None:
        return f'    {node}["{_label(subject)}"]'
    return f'    {node}["{_label(subject)}<br>{one.effect.words}"]:::{one.level.name.lower()}'


def _label(text: str) -> str:
    """In Mermaid's entity codes, so that no character of a name is syntax."""
    label = _NOT_PLAIN.sub(lambda match: f"#{ord(match[0])};", clipped(visible(text), 70))
    # Mermaid looks for this statement anywhere on a line, inside quotes too.
    return re.sub(r"(?i)(direction) ", r"\1#32;", label)
