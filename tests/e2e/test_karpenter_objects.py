"""Karpenter's objects against its published CRDs and its chart, on the real API server.

No controller runs here: test_karpenter_pools.py has the real one.
"""

import json

import pytest
import yaml

from rayfleet import versions
from rayfleet.graph.loaded import render_loaded
from rayfleet.load.stack import load_stack
from tests.e2e.test_dry_run import dry_run, pods_in
from tests.support.charts import real_chart
from tests.support.karpenter import LABEL, existing, found, node_pool, requirement
from tests.support.pulumi_cli import PulumiProject
from tests.support.rules import SHARED
from tests.support.sandbox import get_json, kubectl
from tests.support.stacks import ROOT, bundle_of

STACKS = [ROOT / "tests" / f / "Pulumi.karpenter.yaml" for f in ("stacks", "support/edits")]
IDS = {"subnetSelectorTerms": "subnet-0a", "securityGroupSelectorTerms": "sg-0a"}
PROGRAM = """
import pulumi
import rayfleet as r

cluster = r.ClusterHandle(name="demo", region="us-east-1", version="1.35")
aws = r.KarpenterHandle(role="nodes", discovery_tags={"a": "b"}, queue="demo")
controller = r.Karpenter("demo", r.ChartSpec(chart=%r), cluster=cluster, aws=aws)
pool = r.NodePoolSpec(max=2, karpenter={"families": ["g6"]})
r.KarpenterPool("gpu", pool, aws=aws, opts=pulumi.ResourceOptions(depends_on=[controller]))
"""


@pytest.fixture
def published_crds(sandbox):
    folder = SHARED / "upstream" / "karpenter" / "crds"
    if not folder.is_dir():
        pytest.skip("needs ../shared/upstream/karpenter")
    kubectl(sandbox, "create", f"--filename={folder}")
    kubectl(sandbox, "wait", "--for=condition=Established", f"--filename={folder}")
    yield
    kubectl(sandbox, "delete", f"--filename={folder}")


def objects_of(path):
    (cluster,) = render_loaded(load_stack(path)).clusters.values()
    objects = json.loads(json.dumps([m.body for m in cluster.manifests], default=lambda _: "late"))
    for body in objects:
        for key, stand_in in IDS.items():
            for term in body.get("spec", {}).get(key, ()):
                term |= {"id": stand_in} if "id" in term else {}
    return objects


def test_the_server_takes_our_objects_and_refuses_what_the_rule_does(sandbox, published_crds):
    objects = [body for path in STACKS for body in objects_of(path)]
    shared = "{shared: {max: 2, timeSlicing: {replicas: 4}, karpenter: {families: [g4dn]}}}"
    objects += (one.body for one in bundle_of(clusters=existing(shared)).manifests)
    objects += list(pods_in(objects))
    result = dry_run(sandbox, objects)

    assert result.returncode == 0, result.stderr
    assert result.stdout.count("nodepool.karpenter.sh/") == 7
    assert result.stdout.count("ec2nodeclass.karpenter.k8s.aws/") == 6
    assert result.stdout.count("nodeoverlay.karpenter.sh/") == 3

    keys = [
        LABEL + "familly",
        "kubernetes.io/hostname",
        "karpenter.sh/nodepool",
        "a.karpenter.sh/b",
    ]
    keys += [LABEL + "hypervisor", "karpenter.sh/capacity-type", "node-role.kubernetes.io/a", "a"]
    pools = [node_pool(requirement(key, "a"), name=f"p{n}") for n, key in enumerate(keys)]
    taken = dry_run(sandbox, pools).stdout
    refused = [f"/{pool['metadata']['name']} " not in taken for pool in pools]
    assert refused == [bool(found([pool], "karpenter/restricted-label")) for pool in pools]
    assert sum(refused) == 4


@pytest.mark.long
def test_the_real_chart_is_installed_with_its_crds_before_a_pool(sandbox, tmp_path):
    folder = real_chart(versions.KARPENTER_CHART)
    version = yaml.safe_load((folder / "Chart.yaml").read_text())["version"]
    program = PROGRAM % {"path": str(folder), "version": version}
    project = PulumiProject(tmp_path, sandbox.environment(), "karpenter-chart", program)
    try:
        project.up()

        pod = get_json(sandbox, "deployment/karpenter", "-n", "kube-system")["spec"]["template"]
        variables = {one["name"]: one.get("value") for one in pod["spec"]["containers"][0]["env"]}
        wanted = {"CLUSTER_NAME": "demo", "INTERRUPTION_QUEUE": "demo", "AWS_REGION": "us-east-1"}
        assert wanted.items() <= variables.items()
        assert pod["spec"]["serviceAccountName"] == "karpenter"
        assert get_json(sandbox, "nodepool/gpu")["spec"]["limits"]["nvidia.com/gpu"] == "16"
        assert project.changes("--refresh") == {}
    finally:
        project.destroy()
        kubectl(sandbox, "delete", f"--filename={folder}/crds", "--ignore-not-found")
