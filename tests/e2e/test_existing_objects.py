"""No stack creates an object that Kubernetes, an operator or one of its charts creates too.

The deploys of other tests run under `strict_creates`, which shows the same for them.
"""

import json

import pytest

from rayfleet.graph.loaded import render_loaded
from rayfleet.load.stack import load_stack
from tests.support.charts import templated
from tests.support.karmada_chart import packaged
from tests.support.pulumi_cli import PulumiProject
from tests.support.sandbox import get_json, kubectl
from tests.support.stacks import ROOT
from tests.support.strict_creates import REFUSAL

STACKS = sorted((*ROOT.glob("stacks/Pulumi.*.yaml"), *ROOT.glob("tests/stacks/Pulumi.*.yaml")))


def identity(body):
    group, metadata = body["apiVersion"].rpartition("/")[0], body["metadata"]
    return group, body["kind"], metadata["name"]


@pytest.fixture(scope="module")
def servers():
    return [one for path in STACKS for one in render_loaded(load_stack(path)).api_servers()]


def created(server):
    return {(identity(m.body), m.namespace) for m in server.manifests if not m.patch_only}


def test_none_is_on_a_running_cluster(sandbox, servers):
    kinds = kubectl(sandbox, "api-resources", "--verbs=list,create", "--output=name").stdout.split()
    objects = get_json(sandbox, ",".join(kinds), "--all-namespaces")
    there = {
        (identity(body), body["metadata"].get("namespace"))
        for body in objects
        # With the label, it is another test's.
        if body["metadata"].get("labels", {}).get("app.kubernetes.io/managed-by") != "rayfleet"
    }
    # Kubernetes puts these in every namespace.
    everywhere = {("", "ServiceAccount", "default"), ("", "ConfigMap", "kube-root-ca.crt")}

    assert (("scheduling.volcano.sh", "Queue", "default"), None) in there
    for server in (server for server in servers if server.name != "karmada"):
        # A stack that installs Volcano is not for a cluster that, like this one, has it.
        installs = [release.namespace for release in server.charts if release.name == "volcano"]
        assert created(server) & there <= {(("", "Namespace", name), None) for name in installs}
        assert {name for name, _ in created(server)} & everywhere == set()


@pytest.mark.long
def test_none_is_in_a_chart_or_its_hooks(servers, tmp_path):
    folders, rendered = {}, {}
    for server in servers:
        for release in server.charts:
            if release.chart not in folders:
                folders[release.chart] = packaged(release.chart, tmp_path)
            key = release.name, release.namespace, json.dumps(release.values, default=str)
            if key not in rendered:
                rendered[key] = templated(release, folders[release.chart])
            theirs = {
                (identity(body), namespace)
                for body in rendered[key]
                for namespace in (body["metadata"]["namespace"], None)
            }

            assert created(server) & theirs == set(), release.name
    assert len(folders) == 9


@pytest.mark.usefixtures("strict_creates")
def test_a_deploy_over_an_existing_namespace_fails_until_the_stack_says_so(sandbox, tmp_path):
    kubectl(sandbox, "create", "namespace", "theirs")
    project = PulumiProject(tmp_path, sandbox.environment(), "existing")
    cluster = {"existing": {"context": "rayfleet-sandbox"}}
    try:
        project.configure(clusters={"main": cluster | {"namespaces": {"theirs": {}}}})
        assert REFUSAL in project.up(succeeds=False)

        project.configure(
            clusters={"main": cluster | {"namespaces": {"theirs": {"create": False}}}}
        )
        project.up()
        project.destroy()
        assert get_json(sandbox, "namespace/theirs")["status"]["phase"] == "Active"
    finally:
        kubectl(sandbox, "delete", "namespace", "theirs", "--wait=false")
