"""The real engine previews the stacks. The AWS plugin and the charts are stand-ins, so this proves
the graph and the policies only."""

import json
import subprocess

import pytest

from rayfleet.graph.loaded import render_loaded
from rayfleet.load.stack import load_stack
from tests.support.aws.stacks import ALL_STACKS, BOOTSTRAP, SHIPPED, eks_clusters
from tests.support.preview import offline_project, preview_stack, stack_project
from tests.support.rules import policy_pack
from tests.support.stacks import config_of


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_stack_previews_with_no_credentials(name, tmp_path):
    project = stack_project(SHIPPED[name], tmp_path)

    preview = json.loads(project.run("preview", "--json", stderr=subprocess.PIPE))

    states = [step["newState"] for step in preview["steps"]]
    on_aws = {s["urn"].rpartition("::")[2]: s for s in states if s["type"].startswith("aws:")}
    bundle = render_loaded(load_stack(SHIPPED[name]))
    (region,) = bundle.aws.values()
    assert set(on_aws) == {resource.name for resource in region.resources}
    for resource in region.resources:
        state = on_aws[resource.name]
        assert set(state["inputs"]) == set(resource.inputs), resource.name
        assert state.get("protect", False) == resource.protect, resource.name
    on_cluster = [s for s in states if s["type"].startswith("kubernetes:")]
    assert len(on_cluster) == len(bundle.clusters[name].manifests) + len(
        bundle.clusters[name].charts
    )


def test_the_bootstrap_stack_passes_both_policy_packs(tmp_path):
    packs = [policy_pack(name, tmp_path) for name in ("baseline", "production")]

    output = preview_stack(BOOTSTRAP, tmp_path, packs)

    assert "rayfleet-production" in output and "RAYFLEET_PROD" in output
    assert "bootstrap.deploy-prod.policy" in output
    # Policies that hold new ARNs are unknown to a first preview. `rayfleet check` reads them.
    assert "warning [" not in output, output


@pytest.mark.long
def test_karpenters_pools_preview_under_the_baseline_pack(tmp_path):
    output = preview_stack(ALL_STACKS["karpenter"], tmp_path, [policy_pack("baseline", tmp_path)])

    assert "NodePool elastic.pool.gpu.gpu" in output and "elastic.karpenter.queue" in output
    assert "warning [" not in output and "[fit/" not in output, output


def test_a_refused_stack_registers_nothing(tmp_path):
    project = offline_project(tmp_path)
    pools = "{big: {instanceType: p5.48xlarge, max: 8}}"
    project.set_config(config_of(clusters=eks_clusters(pools, "{network: {cidr: 10.0.0.0/20}}")))

    output = project.run("preview", succeeds=False)

    assert "8 x 100 (big)" in output
    assert "aws:" not in output
    assert "Traceback" not in output


def test_a_stack_that_refers_to_one_without_the_cluster_says_so(tmp_path):
    project = offline_project(tmp_path)
    subprocess.run(
        ["pulumi", "stack", "init", "infra", "--non-interactive"],
        cwd=project.folder,
        env=project.environment,
        check=True,
    )
    existing = {"stack": "organization/rayfleet/infra"}
    project.set_config(config_of(clusters={"main": {"existing": existing}}))

    output = project.run("preview", succeeds=False)

    assert "has created no cluster 'main'" in output
    assert "Traceback" not in output
