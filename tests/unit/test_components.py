"""What the components register, against Pulumi's mocks."""

import base64
from itertools import pairwise

import pytest
from pulumi.runtime import rpc

import rayfleet
from rayfleet.load.stack import load_stack
from tests.support.mocks import register_stack, registered_by
from tests.support.stacks import EVERYTHING, loaded

NETWORK_POLICY = "kubernetes:networking.k8s.io/v1:NetworkPolicy"
READINESS = "pulumi-python:dynamic/rayfleet:Readiness"
RELEASE = "kubernetes:helm.sh/v3:Release"
QUEUE = "kubernetes:scheduling.volcano.sh/v1beta1:Queue"


@pytest.fixture(scope="module")
def everything():
    spec = load_stack(EVERYTHING).spec
    return registered_by(lambda: register_stack(spec, {"hubToken": "plain"}))


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Operators from stand-in charts, which hold only their names and one CRD."""
    monkeypatch.chdir(tmp_path)
    for name, version in (("kuberay-operator", "1.7.0"), ("volcano", "1.15.1")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "Chart.yaml").write_text(f"name: {name}\nversion: {version}\n")
    (tmp_path / "kuberay-operator" / "crds").mkdir()
    (tmp_path / "kuberay-operator" / "crds" / "a.yaml").write_text(
        "kind: CustomResourceDefinition\nmetadata: {}\n"
    )
    spec = loaded(
        ray="{operator: {chart: {path: kuberay-operator}}, clusters: {a: {version: 2.58.0}}}",
        volcano="{operator: {chart: {path: volcano}}, queues: {child: {parent: top}, top: {}}}",
    ).spec
    return registered_by(lambda: register_stack(spec))


def short(urn):
    return urn.split("::", 2)[2].replace("rayfleet:index:", "")


def waits_for(resources, first, then):
    by_name = {short(urn): resource for urn, resource in resources.items()}
    pending, seen = [by_name[first]], set()
    while pending:
        for urn in pending.pop().dependencies - seen:
            seen.add(urn)
            pending.append(resources[urn])
    return by_name[then].urn in seen


def test_urns_stay_as_released(everything, installed):
    """Changing one replaces users' resources: a rename needs an alias."""
    assert {short(urn) for urn in everything | installed} >= {
        "pulumi:providers:kubernetes::main",
        "kubernetes:core/v1:Namespace::main.everything",
        f"KubeRayOperator${RELEASE}::main.kuberay-operator-crds",
        f"KubeRayOperator${RELEASE}::main.kuberay-operator",
        f"Volcano${RELEASE}::main.volcano",
        "Volcano$kubernetes:core/v1:ConfigMapPatch::main.volcano-scheduler-configmap",
        f"Volcano${QUEUE}::main.batch",
        f"Volcano${QUEUE}Patch::main.default",
        "Volcano$kubernetes:scheduling.k8s.io/v1:PriorityClass::main.urgent",
        "VolcanoJob$kubernetes:batch.volcano.sh/v1alpha1:Job::main.finetune.finetune",
        "VolcanoJob$kubernetes:core/v1:Secret::main.finetune.finetune-volcanojob",
        "RayCluster$kubernetes:core/v1:Secret::main.shared.shared-raycluster",
        f"RayCluster${NETWORK_POLICY}::main.shared.shared-raycluster",
        "RayCluster$kubernetes:ray.io/v1:RayCluster::main.shared.shared",
        f"RayCluster${READINESS}::main.shared.shared",
        f"RayJob${NETWORK_POLICY}::main.plain.plain-rayjob",
        "RayJob$kubernetes:ray.io/v1:RayJob::main.plain.plain",
        "RayJob$kubernetes:ray.io/v1:RayCronJob::main.nightly.nightly",
        "RayService$kubernetes:ray.io/v1:RayService::main.chat.chat",
        f"RayService${READINESS}::main.chat.chat",
    }


def test_the_readiness_provider_stays_where_state_looks_for_it(everything):
    stored = {r.inputs["__provider"] for r in everything.values() if r.type == READINESS}

    assert len(stored) == 1
    assert b"rayfleet.kubernetes.readiness.resource" in base64.b64decode(stored.pop())


def test_each_thing_is_made_after_what_it_needs_and_so_deleted_before_it(installed):
    chain = [
        "RayCluster$kubernetes:ray.io/v1:RayCluster::main.a.a",
        f"RayCluster${NETWORK_POLICY}::main.a.a-raycluster",
        f"KubeRayOperator${RELEASE}::main.kuberay-operator",
        f"KubeRayOperator${RELEASE}::main.kuberay-operator-crds",
        f"Volcano${QUEUE}::main.child",
        f"Volcano${QUEUE}::main.top",
        f"Volcano${RELEASE}::main.volcano",
        "kubernetes:core/v1:Namespace::main.volcano-system",
    ]

    assert [pair for pair in pairwise(chain) if not waits_for(installed, *pair)] == []


def test_state_records_no_dependency_of_a_wait_on_its_object(installed):
    wait = f"RayCluster${READINESS}::main.a.a"
    (own,) = (resource for urn, resource in installed.items() if urn.endswith(wait))

    assert {"name": "a", "kind": "RayCluster"}.items() <= own.inputs.items()
    assert not waits_for(installed, wait, "RayCluster$kubernetes:ray.io/v1:RayCluster::main.a.a")


def test_a_plain_value_given_as_a_secret_is_registered_as_one(everything):
    secrets = [r for r in everything.values() if r.type.endswith(":Secret")]

    assert len(secrets) == 2
    assert all(rpc.is_rpc_secret(secret.inputs["stringData"]) for secret in secrets)


def test_two_instances_live_in_one_program_and_one_may_skip_the_wait():
    def program():
        for name, wait in (("a", True), ("b", False)):
            rayfleet.RayCluster(name, rayfleet.RayClusterSpec(version="2.58.0", wait=wait))

    resources = registered_by(program).values()

    assert {r.name for r in resources if r.type.endswith("v1:RayCluster")} == {"a.a", "b.b"}
    assert [r.name for r in resources if r.type == READINESS] == ["a.a"]


@pytest.mark.parametrize(
    ("name", "settings", "complaint"),
    [
        ("a", {"head": {"pool": "gpu"}}, "no node pool 'gpu'"),
        ("a", {"env": {"A": {"fromConfig": "key"}}}, "Pass it to the component in `secrets`"),
        ("My_Cluster", {}, "object_name"),
    ],
)
def test_a_component_refuses_what_it_cannot_complete(name, settings, complaint):
    spec = rayfleet.RayClusterSpec(version="2.58.0", **settings)

    with pytest.raises(rayfleet.RayfleetError, match=complaint):
        registered_by(lambda: rayfleet.RayCluster(name, spec))


def test_a_component_refuses_another_components_spec():
    spec = rayfleet.RayClusterSpec(version="2.58.0")

    with pytest.raises(rayfleet.RayfleetError, match="RayJob takes a RayJobSpec"):
        registered_by(lambda: rayfleet.RayJob("a", spec))
