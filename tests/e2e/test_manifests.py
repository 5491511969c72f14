"""`rayfleet:manifests` from files, a base and project-level config, through the real engine."""

import base64
import json

import yaml

from tests.support.manifests import WEB_SETTINGS, web_deployment
from tests.support.pods import live_pods, uids
from tests.support.pulumi_cli import PulumiProject
from tests.support.rules import policy_pack
from tests.support.sandbox import LOCAL_STACK, eventually, get_json

OPEN = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": OPEN}],
    },
}
WEB = {"apiVersion": "v1", "metadata": {"name": "web"}}
# Each before what it needs.
OBJECTS = [
    WEB | {"apiVersion": "example.com/v1", "kind": "Widget", "spec": {"size": 1}},
    WEB | {"kind": "Service", "spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}},
    web_deployment(),
    WEB | {"kind": "Secret", "stringData": {"key": {"fromConfig": "key"}}},
    WEB_SETTINGS,
    DEFINITION,
    {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"a": "b"}}},
]


def test_objects_from_a_base_deploy_in_order_and_take_a_stacks_patch(
    sandbox, strict_creates, tmp_path
):
    project = PulumiProject(tmp_path, sandbox.environment(), "shop")
    project.run("config", "set", "--secret", "--path", "rayfleet:secrets.key", "hunter2")
    entry = {"namespace": "shop", "pool": "system", "files": ["web.yaml"]}
    clusters = yaml.safe_load(LOCAL_STACK.read_text())["config"]["rayfleet:clusters"]
    base = {"rayfleet:clusters": clusters, "rayfleet:manifests": {"web": entry}}
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/web.yaml").write_text(yaml.safe_dump_all(OBJECTS))
    (tmp_path / "shared/base.yaml").write_text(yaml.safe_dump({"config": base}))
    with (tmp_path / "Pulumi.yaml").open("a") as settings:
        settings.write("config:\n  rayfleet:extends:\n    value: shared/base.yaml\n")

    def get(name):
        return get_json(sandbox, name, "--namespace", "shop")

    def scale(replicas):
        patches = {"Deployment/web": {"spec": {"replicas": replicas}}}
        project.set_config({"rayfleet:manifests": {"web": {"patches": patches}}})

    try:
        printed = project.run("up", "--yes", "--policy-pack", policy_pack("baseline", tmp_path))
        before = uids(live_pods(sandbox, "shop", "app=web"))

        assert "No nodes are known" not in printed
        assert get("deployment/web")["status"]["readyReplicas"] == 2
        assert get("widget/web")["spec"] == {"size": 1}
        assert get("namespace/shop")["metadata"]["labels"]["a"] == "b"
        assert base64.b64decode(get("secret/web")["data"]["key"]) == b"hunter2"
        state = json.dumps(project.state())
        assert "hunter2" not in state and get("secret/web")["data"]["key"] not in state

        scale(5000)
        assert "[fit/maximum-exceeds-nodes] Deployment/shop/web" in project.run("preview")

        scale(3)
        project.up()
        after = uids(live_pods(sandbox, "shop", "app=web"))
        assert len(after) == 3 and set(before) < set(after)
    finally:
        scale(3)
        project.destroy()

    assert get("namespace/shop") is None and get("crd/widgets.example.com") is None


def test_an_object_that_its_operator_saves_has_an_empty_preview_and_takes_an_edit(
    sandbox, tmp_path
):
    def group(memory):
        limits = {"cpu": 1, "memory": memory}
        container = {"name": "ray", "image": "rayproject/ray:2.58.0"}
        pod = {"containers": [container | {"resources": {"limits": limits}}]}
        return {"rayStartParams": {}, "template": {"spec": pod}}

    def configure(memory):
        workers = [group(memory) | {"groupName": "cpu", "replicas": 1, "maxReplicas": 1}]
        cluster = {"headGroupSpec": group("4096Mi"), "workerGroupSpecs": workers}
        spec = {"entrypoint": "true", "rayClusterSpec": cluster}
        spec |= {"suspend": True, "shutdownAfterJobFinishes": True}
        job = WEB | {"apiVersion": "ray.io/v1", "kind": "RayJob", "spec": spec}
        entry = {"namespace": "saved", "objects": [job, WEB_SETTINGS, web_deployment(cpu=0.1)]}
        project.set_config({"rayfleet:clusters": clusters, "rayfleet:manifests": {"web": entry}})

    def job():
        return get_json(sandbox, "rayjob/web", "--namespace", "saved")

    clusters = yaml.safe_load(LOCAL_STACK.read_text())["config"]["rayfleet:clusters"]
    project = PulumiProject(tmp_path, sandbox.environment(), "saved")
    configure("1024Mi")
    try:
        project.up()
        eventually(lambda: job()["metadata"].get("finalizers"))
        project.run("preview", "--refresh", "--expect-no-changes")

        configure("2048Mi")
        project.up()

        (workers,) = job()["spec"]["rayClusterSpec"]["workerGroupSpecs"]
        assert workers["template"]["spec"]["containers"][0]["resources"]["limits"] == {
            "cpu": "1",
            "memory": "2Gi",
        }
    finally:
        project.destroy()
