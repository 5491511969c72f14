"""What follows from a pool's instance type."""

import base64
import email
import json
import subprocess
from fractions import Fraction

import pytest

from rayfleet.checks.bundles import aws_scope
from rayfleet.checks.model.aws.node_shapes import node_group_shapes
from rayfleet.graph.loaded import render_loaded
from rayfleet.render.allocatable import addresses_held, allocatable
from rayfleet.render.aws.launch_template import efa_interfaces
from rayfleet.render.aws.node_group_terms import RESOURCE_TAG
from rayfleet.spec.instance_types import instance_type
from rayfleet.spec.quantity import MI
from tests.support.aws.stacks import (
    ALL_STACKS,
    aws_resources,
    eks_clusters,
    load_config,
    stack_config,
)

CR = "cr-0123456789abcdef0"


def pool(settings):
    made = aws_resources(clusters=eks_clusters(f"{{p: {{max: 4, {settings}}}}}"))
    return {name[12:]: r for name, r in made.items() if name.startswith("main.pool.p.")}


def user_data_parts(made):
    message = email.message_from_bytes(base64.b64decode(made["template"].inputs["userData"]))
    return {part.get_content_type(): part.get_payload() for part in message.get_payload()}


@pytest.mark.parametrize(
    ("name", "millicores", "mebibytes", "pods"),
    [
        ("m7i.xlarge", 3920, 14162, 58),
        ("g6.12xlarge", 47810, 178933, 234),
        ("g6e.48xlarge", 191450, 1449132, 250),
        ("p4d.24xlarge", 95690, 1082712, 250),
        ("p5.48xlarge", 191450, 1938410, 100),
    ],
)
def test_allocatable_equals_the_published_figures(name, millicores, mebibytes, pods):
    figures = allocatable([instance_type(name)])
    found = [figures.cautious[key] for key in ("cpu", "memory", "pods")]
    assert found == [Fraction(millicores, 1000), mebibytes * MI, pods]
    assert figures.at_most["memory"] > figures.cautious["memory"]


def test_efa_takes_its_hugepages_out_of_memory():
    figures = allocatable([instance_type("p5.48xlarge")], efa=True).cautious
    assert (figures["memory"], figures["hugepages-2Mi"]) == ((1938410 - 42242) * MI, 42242 * MI)
    assert addresses_held(instance_type("p5.48xlarge")) == 100


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("m7i.large", "AL2023_x86_64_STANDARD"),
        ("m7g.large", "AL2023_ARM_64_STANDARD"),
        ("g6.xlarge", "AL2023_x86_64_NVIDIA"),
        ("g5g.xlarge", "AL2023_ARM_64_NVIDIA"),
        ("trn1.2xlarge", "AL2023_x86_64_NEURON"),
    ],
)
def test_the_image_follows_from_the_type(name, image):
    assert pool(f"instanceType: {name}")["nodes"].inputs["amiType"] == image


def test_a_gpu_pool_is_labelled_tainted_in_one_zone_and_can_wake_from_zero():
    made = pool("instanceType: g6.12xlarge")
    group = made["nodes"].inputs
    assert group["labels"] == {
        "k8s.amazonaws.com/accelerator": "nvidia-l4",
        "nvidia.com/gpu.present": "true",
        "rayfleet.io/pool": "p",
        "topology.k8s.aws/zone-id": "use1-az1",
    }
    assert group["taints"] == [{"key": "nvidia.com/gpu", "value": "true", "effect": "NO_SCHEDULE"}]
    assert [subnet.source for subnet in group["subnetIds"]] == ["main.private.use1-az1"]
    tags = {k.removeprefix(RESOURCE_TAG): v for k, v in group["tags"].items()}
    assert (tags["cpu"], tags["memory"], tags["nvidia.com/gpu"]) == ("47810m", "178933Mi", "4")
    assert 3_000_000 < int(tags["ephemeral-storage"].removesuffix("Mi")) < 3_760 * 10**9 / MI
    config = json.loads(user_data_parts(made)["application/node.eks.aws"])
    assert config["spec"] == {"instance": {"localStorage": {"strategy": "RAID0"}}}
    assert "placement" not in made["template"].inputs


def test_only_a_size_that_the_autoscaler_owns_is_ignored():
    assert pool("instanceType: m7i.large")["nodes"].ignore_changes == ("scalingConfig.desiredSize",)
    assert pool("instanceType: m7i.large, min: 4")["nodes"].ignore_changes == ()


def test_a_new_size_label_or_taint_rolls_no_node():
    edited = pool("instanceType: g6.xlarge, min: 1, labels: {a: b}, taints: [{key: c}]")
    assert edited["template"] == pool("instanceType: g6.xlarge")["template"]


@pytest.mark.parametrize(
    ("name", "cards"),
    [
        ("g6.8xlarge", ["efa"]),
        ("p4d.24xlarge", ["efa", *["efa-only"] * 3]),
        ("p5.48xlarge", ["efa", *["efa-only"] * 31]),
        ("p6-b300.48xlarge", ["interface", *["efa-only"] * 16]),
        ("i8ge.48xlarge", ["efa"]),
    ],
)
def test_efa_goes_on_the_cards_that_take_it(name, cards):
    interfaces = efa_interfaces(instance_type(name), ["sg"])
    assert [one["interfaceType"] for one in interfaces] == cards
    slots = [(one["networkCardIndex"], one["deviceIndex"]) for one in interfaces]
    assert slots == [(0, 0), *((card, 1) for card in range(1, len(cards)))]


@pytest.mark.parametrize(
    ("settings", "made"),
    [
        ("", True),
        ("spot: true", False),
        ("placementGroup: none", False),
        (f"reservation: {CR}, zones: [use1-az1]", False),
        (f"capacityBlock: {CR}, zones: [use1-az1]", False),
    ],
)
def test_a_placement_group_is_made_only_for_plain_on_demand_efa(settings, made):
    found = pool(f"instanceType: p5.48xlarge, efa: true, {settings}")
    assert ("placement" in found, "placement" in found["template"].inputs) == (made, made)


def test_a_capacity_block_has_its_type_in_the_template_and_is_replaced_in_place():
    made = pool(f"instanceType: p5.48xlarge, capacityBlock: {CR}, zones: [use1-az2]")
    group, template = made["nodes"], made["template"].inputs
    assert "instanceTypes" not in group.inputs
    assert (group.inputs["capacityType"], template["instanceType"]) == (
        "CAPACITY_BLOCK",
        "p5.48xlarge",
    )
    assert group.delete_before_replace


@pytest.mark.parametrize(
    ("settings", "resource", "count"),
    [
        ("timeSlicing: {replicas: 3}", "nvidia.com/gpu.shared", "24"),
        ("timeSlicing: {replicas: 3, rename: false}", "nvidia.com/gpu", "24"),
        ("mig: {profile: 2g.20gb}", "nvidia.com/mig-2g.20gb", "24"),
    ],
)
def test_the_autoscaler_is_told_of_slices_and_not_of_whole_gpus(settings, resource, count):
    group = pool(f"instanceType: p5.48xlarge, {settings}")["nodes"].inputs
    gpus = {k.removeprefix(RESOURCE_TAG): v for k, v in group["tags"].items() if "nvidia" in k}
    assert gpus == {"nvidia.com/gpu": "0"} | {resource: count}
    assert ("k8s.amazonaws.com/accelerator" in group["labels"]) == (resource == "nvidia.com/gpu")


@pytest.mark.parametrize(
    ("mode", "devices", "rebooted", "status", "last_call"),
    [
        ("Enabled", "GPU 0", False, 0, "nvidia-smi mig -cgi 3g.40gb,3g.40gb -C"),
        ("Enabled", "MIG 3g.40gb", False, 0, "nvidia-smi -L"),
        ("Disabled", "GPU 0", False, 1, "systemctl --no-block reboot"),
        ("Disabled", "GPU 0", True, 1, "nvidia-smi --query-gpu"),
    ],
)
def test_the_mig_script_with_stand_in_commands(
    mode, devices, rebooted, status, last_call, tmp_path
):
    made = pool("instanceType: p5.48xlarge, mig: {profile: 3g.40gb}")
    text = user_data_parts(made)["text/x-shellscript"]
    script = text.split("SCRIPT")[1].partition("\n")[2].replace("/var/lib", str(tmp_path))
    if rebooted:
        (tmp_path / "rayfleet-mig-rebooted").touch()
    stand_ins = f"""
        systemctl() {{ echo "systemctl $*" >&2; }}
        nvidia-smi() {{ echo "nvidia-smi $*" >&2; [ "$1" = -L ] && echo {devices} || echo {mode}; }}
    """
    result = subprocess.run(["bash", "-c", stand_ins + script], capture_output=True, text=True)
    assert result.returncode == status
    assert result.stderr.splitlines()[-1].startswith(last_call)


def test_patches_reach_the_group_and_its_template():
    made = pool(
        "instanceType: m7i.large, patch: {nodeRepairConfig: {enabled: false}}, "
        "launchTemplatePatch: {keyName: ours}"
    )
    assert made["nodes"].inputs["nodeRepairConfig"] == {"enabled": False}
    assert made["template"].inputs["keyName"] == "ours"


@pytest.mark.parametrize("name", ALL_STACKS)
def test_shapes_read_from_node_groups_equal_those_of_the_spec(name):
    bundle = render_loaded(load_config(stack_config(name)))
    (region,), (cluster,) = bundle.aws.values(), bundle.clusters.values()
    read = node_group_shapes(aws_scope(region, lambda *_: lambda _: None))

    def essence(shape):
        return shape.pool, shape.allocatable, shape.labels, shape.taints, shape.gpu_resource

    known = [shape for shape in cluster.nodes if shape.pool != "described"]
    assert list(map(essence, read)) == [essence(one) for one in known if not one.node_pool]
