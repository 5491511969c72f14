"""The checks judge what the deploy registers. Pulumi's mocks stand in for the engine."""

import inspect
import random
from dataclasses import replace
from functools import cache

import pytest
import yaml

import rayfleet
from rayfleet.graph.loaded import graph_of
from rayfleet.graph.render import render_graph
from rayfleet.load.stack import load_stack
from rayfleet.register.graph import register_graph
from rayfleet.register.primitives import PRIMITIVES
from rayfleet.render.late import Late
from rayfleet.versions import LATEST_POD_DEFAULTS
from tests.release.deploys import STACKS, run_program
from tests.support.fleet import PROD_FLEET, fleet_config
from tests.support.monitoring import revealed
from tests.support.stacks import ROOT, load_text

FILES = [
    *sorted((ROOT / "stacks").glob("Pulumi.*.yaml")),
    *sorted((ROOT / "tests" / "stacks").glob("Pulumi.*.yaml")),
    *sorted((ROOT / "examples").glob("ray/*/Pulumi.*.yaml")),
    STACKS / "Pulumi.team.yaml",
]
WITH_TEAMS = "a fleet with teams and volcano-global"
NAMES = [*(str(path.relative_to(ROOT)) for path in FILES), WITH_TEAMS]


def fleet_with_teams():
    config = fleet_config(PROD_FLEET)
    config["rayfleet:karmada"]["volcanoGlobal"] = {}
    queue = next(iter(config["rayfleet:volcano"]["queues"]))
    config.setdefault("rayfleet:storage", {})["shared"] = {"nfs": {"server": "nfs", "path": "/a"}}
    team = {"queues": [queue], "readOnlyStores": ["shared"]}
    config.setdefault("rayfleet:teams", {})["readers"] = team
    return load_text(yaml.safe_dump({"config": config}))


@cache
def loaded(name):
    return fleet_with_teams() if name == WITH_TEAMS else load_stack(ROOT / name)


def registered(name, graph):
    secrets = dict.fromkeys(loaded(name).spec.secrets, "0123456789abcdef")
    pools = {"nodePools": {}, "kubeconfig": "theirs"}
    other_stack = {"clusters": dict.fromkeys(loaded(name).spec.clusters, pools)}
    return run_program(
        lambda: register_graph(graph, secrets), other_stack, LATEST_POD_DEFAULTS
    ).resources


@cache
def both_sides(name):
    graph = graph_of(loaded(name))
    return render_graph(graph), registered(name, graph)


def with_values_from(rendered, deployed):
    """`rendered`, with each deferred value as it was deployed."""
    if isinstance(rendered, Late):
        return deployed
    if isinstance(rendered, dict) and isinstance(deployed, dict):
        known = {key: with_values_from(item, deployed.get(key)) for key, item in rendered.items()}
        return {key: item for key, item in known.items() if item is not None}
    if isinstance(rendered, list | tuple) and isinstance(deployed, list):
        return [with_values_from(*pair) for pair in zip(rendered, deployed, strict=True)]
    return rendered


def assert_same(rendered, deployed):
    assert rendered.keys() == deployed.keys()
    for key, data in rendered.items():
        assert with_values_from(data, deployed[key]) == deployed[key], key


def by_identity(bodies):
    found = {(b["kind"], b["metadata"].get("namespace"), b["metadata"]["name"]): b for b in bodies}
    assert len(found) == len(bodies), "an object is there twice"
    return found


@pytest.mark.parametrize("name", NAMES)
def test_the_deploy_registers_what_is_rendered_field_by_field(name):
    bundle, resources = both_sides(name)

    def made_by(package, provider):
        marker = f"providers:{package}::{provider}::"
        return [one for one in resources.values() if marker in one.request.provider]

    seen = 0
    for server in bundle.api_servers():
        own = made_by("kubernetes", server.name)
        objects = [revealed(one.inputs) for one in own if one.is_object]
        assert_same(by_identity([m.body for m in server.manifests]), by_identity(objects))
        releases = {
            one.inputs["name"]: revealed(one.inputs["values"])
            for one in own
            if one.type.endswith(":Release") and not one.inputs["name"].endswith("-crds")
        }
        assert_same({chart.name: chart.values for chart in server.charts}, releases)
        seen += len(own)
    for region in bundle.aws.values():
        own = {(one.type, one.name): revealed(one.inputs) for one in made_by("aws", region.region)}
        assert_same({(one.type, one.name): one.inputs for one in region.resources}, own)
        seen += len(own)
    assert seen == sum(one.type.startswith(("aws:", "kubernetes:")) for one in resources.values())


def test_members_get_their_region_and_capacity_and_readers_a_read_only_volume():
    resources = both_sides(WITH_TEAMS)[1].values()
    members = [one.inputs for one in resources if one.inputs.get("kind") == "Cluster"]
    assert {one["spec"]["region"] for one in members} == {"us-east-1", "us-west-2"}
    assert all("rayfleet.io/capacity" in one["metadata"]["annotations"] for one in members)
    volumes = [one.inputs for one in resources if one.inputs.get("kind") == "PersistentVolume"]
    of_readers = [one for one in volumes if one["spec"]["claimRef"]["namespace"] == "readers"]
    assert {one["spec"]["mountOptions"][-1] for one in of_readers} == {"ro"}


def test_the_order_of_the_nodes_changes_no_resource_and_no_dependency():
    graph = graph_of(loaded(WITH_TEAMS))
    shuffled = replace(graph, nodes=random.Random(1).sample(graph.nodes, len(graph.nodes)))

    def summary(resources):
        return {urn: (one.inputs, one.dependencies) for urn, one in resources.items()}

    assert summary(registered(WITH_TEAMS, shuffled)) == summary(both_sides(WITH_TEAMS)[1])


def test_every_component_of_a_graph_is_public_and_has_a_renderer_with_its_parameters():
    nodes = (node for name in NAMES for node in graph_of(loaded(name)).nodes)
    renderers = {node.type: node.render for node in nodes if node.type not in PRIMITIVES}
    assert len(renderers) > 25
    for component, renderer in renderers.items():
        taken = set(inspect.signature(getattr(rayfleet, component)).parameters)
        assert set(inspect.signature(renderer).parameters) - {"origin", "_"} <= taken, component
