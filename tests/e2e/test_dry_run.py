"""Everything that we render, against the real API server's strict validation.

The sandbox's CRDs are generated from upstream's Go types; test_sandbox.py holds that they equal
upstream's published ones.
"""

import json

import pytest

from rayfleet.graph.loaded import render_loaded
from rayfleet.load.stack import load_stack
from tests.support.sandbox import kubectl
from tests.support.stacks import EVERYTHING, ROOT

STACKS = [*sorted((ROOT / "stacks").glob("Pulumi.*.yaml")), EVERYTHING]
STACKS += [ROOT / "tests/support/edits/Pulumi.settings.yaml"]
STACKS += sorted(ROOT.glob("tests/unit/settings/stacks/*.yaml"))
STACKS.remove(ROOT / "stacks" / "Pulumi.bootstrap.yaml")


def dry_run(sandbox, objects):
    # A dry run creates neither namespaces nor queues, so nothing in it can depend on them.
    items = json.loads(json.dumps(objects, default=lambda late: "late"))
    for item in items:
        if item["metadata"].get("namespace"):
            item["metadata"]["namespace"] = "default"
        if item["kind"] == "Queue":
            item["spec"]["parent"] = "root"
        elif item["apiVersion"].startswith("batch.volcano.sh/"):
            item["spec"]["queue"] = "default"
    flags = ("--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict")
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    return kubectl(sandbox, "apply", *flags, "--filename=-", stdin=listed, check=False)


def pods_in(value):
    """A CRD checks a template's shape only. Its pod is checked when an operator creates it."""
    if isinstance(value, dict) and "containers" in value.get("spec", {}):
        spec = {
            k: v
            for k, v in value["spec"].items()
            if k not in ("priorityClassName", "serviceAccountName")
        }
        metadata = value.get("metadata", {}) | {"name": "pod", "namespace": "default"}
        yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            # Beside a selector, KubeRay makes no pod of a cluster spec.
            if not (isinstance(item, dict) and "clusterSelector" in item):
                yield from pods_in(item)


def objects_of(path):
    clusters = render_loaded(load_stack(path)).clusters.values()
    return [
        manifest.body
        for cluster in clusters
        for manifest in cluster.manifests
        # No whole object without the chart's: test_volcano_extras.py applies that patch.
        if not (manifest.patch_only and manifest.kind == "DaemonSet")
    ]


@pytest.mark.parametrize("path", STACKS, ids=lambda path: path.name.split(".")[1])
@pytest.mark.usefixtures("monitor_crds", "elastic_crds")
def test_objects_and_their_pods_pass_a_strict_dry_run(sandbox, path):
    objects = objects_of(path)
    objects += list(pods_in(objects))
    result = dry_run(sandbox, objects)

    assert result.returncode == 0, result.stderr
    assert result.stdout.count("server dry run") == len(objects)


def test_the_dry_run_refuses_a_misplaced_field(sandbox):
    cluster = next(body for body in objects_of(EVERYTHING) if body["kind"] == "RayCluster")
    cluster["spec"]["workerGroupSpecs"][0]["nodeSelector"] = {"a": "b"}

    assert "nodeSelector" in dry_run(sandbox, [cluster]).stderr
