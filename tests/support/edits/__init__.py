"""The tables of edits, each with the impact that it must be given. They are model-labelled."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from rayfleet.graph.loaded import render_loaded
from rayfleet.load.documents import Document
from rayfleet.load.stack import stack_from
from rayfleet.render.patch import merged
from rayfleet.report.diff.compare import compare
from rayfleet.report.diff.side import Side
from tests.support.stacks import config_of

RAY_NAMESPACE = "diff"
_RAY_KINDS = {"clusters": "RayCluster", "jobs": "RayJob", "services": "RayService"}


def _table(name):
    return yaml.safe_load(Path(__file__).with_name(f"{name}.yaml").read_text())


def side(config):
    """Rendered, and not checked."""
    if config is None:
        return Side("none")
    stack = stack_from(Document({"config": config}, "Pulumi.test.yaml"))
    return Side("test", config, stack.spec, render_loaded(stack))


def diff_of(old, new, preview=None):
    old, new = (one if isinstance(one, Side) else side(one) for one in (old, new))
    return compare("test", old, new, preview)


def said(diff):
    return {f"{one.level} {one.effect} {one.subject}" for one in diff.impacts}


def edited(config, **sections):
    return merged(config, {f"rayfleet:{name}": patch for name, patch in sections.items()})


@dataclass(frozen=True)
class RayEdit:
    name: str
    section: str
    old: dict
    new: dict | None
    says: list[str]

    @property
    def subject(self):
        return f"{_RAY_KINDS[self.section]}/{RAY_NAMESPACE}/{self.name}"


def ray_edits():
    table, edits = _table("ray"), []
    for section, base in table.pop("bases").items():
        for name, row in table[section].items():
            old = merged(base | {"namespace": RAY_NAMESPACE}, row.get("from", {}))
            new = None if row["edit"] == "$delete" else merged(old, row["edit"])
            edits.append(RayEdit(name, section, old, new, row["says"]))
    return edits


def ray_config(edits, version):
    """`version` is `old` or `new`."""
    ray = {"operator": {"install": False}}
    for edit in edits:
        if workload := getattr(edit, version):
            ray.setdefault(edit.section, {})[edit.name] = workload
    return config_of(
        ray=ray, volcano={"operator": {"install": False}, "queues": {"diff-other": {}}}
    )


AWS_BASE = config_of(**_table("aws")["base"])


@dataclass(frozen=True)
class AwsEdit:
    name: str
    config: dict
    says: list[str]


def aws_edits():
    edits = []
    for name, row in _table("aws")["edits"].items():
        cluster = {"eks": row.get("eks", {}), "nodePools": row.get("pools", {})}
        config = edited(AWS_BASE, clusters={"main": cluster}, storage=row.get("storage", {}))
        edits.append(AwsEdit(name, config, row["says"]))
    return edits


def write(path, config):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(config if isinstance(config, str) else yaml.safe_dump({"config": config}))
    return path
