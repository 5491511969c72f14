"""Imports objects through the command line, and compares them with what the result renders."""

import contextlib
import io
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from rayfleet.cli.main import main
from rayfleet.graph.loaded import render_loaded
from rayfleet.render.yaml_text import to_yaml
from rayfleet.spec.quantity import parse_quantity
from tests.support.stacks import load_text

RUNNING = Path(__file__).with_name("running.yaml")

_EMPTY_MEANS_NOTHING = {"metadata", "labels", "annotations", "resources", "env", "tolerations"}
_EMPTY_MEANS_NOTHING |= {"volumes", "volumeMounts", "workerGroupSpecs", "nodeSelector", "args"}
_EMPTY_MEANS_NOTHING |= {"limits", "requests", "envFrom"}


@dataclass(frozen=True)
class Imported:
    status: int
    text: str
    notes: str

    @property
    def config(self):
        return yaml.safe_load(self.text)["config"]

    def objects(self):
        (cluster,) = render_loaded(load_text(self.text)).clusters.values()
        return [manifest.body for manifest in cluster.manifests]


def run_import(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main(["import", *map(str, arguments), "--context", "rayfleet-sandbox"])
    return Imported(status, out.getvalue(), err.getvalue())


def imported(*objects):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "objects.yaml")
        path.write_text("---\n".join(map(to_yaml, objects)))
        return run_import(path)


def running_objects():
    """Each by its name, with no value shared between two places."""
    objects = yaml.safe_load_all(RUNNING.read_text())
    return {f"{one['kind']}/{one['metadata']['name']}": _unshared(one) for one in objects}


def _unshared(value):
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return list(map(_unshared, value)) if isinstance(value, list) else value


def comparable(objects):
    """By kind and name. This is stricter than the product's comparison, and shares no code."""
    found = {}
    for body in map(_normal, objects):
        metadata = body["metadata"]
        if "name" not in metadata:
            metadata["name"] = metadata.pop("generateName").rstrip("-")
        found[body["kind"], metadata.pop("namespace", "default"), metadata["name"]] = body
    return found


def _normal(value, key="", parent=""):
    if key in ("serveConfigV2", "runtimeEnvYAML"):
        return _normal(yaml.safe_load(value))
    if isinstance(value, list):
        return [_normal(item) for item in value]
    if isinstance(value, dict):
        items = {k: _normal(v, k, key) for k, v in value.items() if v is not None}
        return {k: v for k, v in items.items() if v or k not in _EMPTY_MEANS_NOTHING}
    is_amount = parent in ("limits", "requests", "capability", "deserved", "resource")
    if is_amount or key in ("sizeLimit", "nominalQuota", "borrowingLimit", "lendingLimit"):
        return parse_quantity(value)
    return (value,) if isinstance(value, bool) else value
