"""What the AWS stacks register against Pulumi's mocks, and in which order."""

import inspect
import json
import typing
from importlib import import_module

import pulumi
import pytest
from pulumi import _types

from rayfleet.aws.eks import EksCluster, EksNetwork, EksNodePool
from rayfleet.graph.loaded import render_loaded
from rayfleet.render.aws import types
from rayfleet.render.aws.cluster import cluster_identifier
from rayfleet.render.aws.handles import ClusterHandle, NetworkHandle
from rayfleet.render.late import Concat, Generated, Json, Ref
from rayfleet.spec.aws.eks import EksSpec
from rayfleet.spec.node_pool import NodePoolSpec
from tests.support.aws.stacks import (
    ALL_STACKS,
    EKS,
    SYSTEM,
    SymbolicMocks,
    load_config,
    registered,
    registered_stack,
    stack_config,
)
from tests.support.mocks import registered_by
from tests.support.monitoring import revealed
from tests.support.stacks import config_of

RELEASE = "kubernetes:helm.sh/v3:Release"


def symbolic(data):
    match data:
        case dict():
            return {key: symbolic(value) for key, value in data.items()}
        case list():
            return list(map(symbolic, data))
        case Ref(source, attribute):
            return f"${{{source}|{attribute}}}"
        case Concat(parts):
            return "".join(map(symbolic, parts))
        case Json(content):
            return json.dumps(symbolic(content), sort_keys=True)
        case Generated():
            return data.text()
    return data


@pytest.mark.parametrize("name", ALL_STACKS)
def test_each_deferred_value_is_resolved_to_the_output_that_it_names(name):
    bundle, resources = registered_stack(name)
    (region,), (cluster,) = bundle.aws.values(), bundle.clusters.values()

    on_aws = {r.name: r for r in resources.values() if r.type.startswith("aws:")}
    assert len(on_aws) == len(region.resources)
    for rendered in region.resources:
        found = on_aws[rendered.name]
        assert (found.type, found.inputs) == (rendered.type, symbolic(rendered.inputs))
        request = found.request
        assert (request.protect, request.retainOnDelete) == (rendered.protect, rendered.retain)
        assert tuple(request.ignoreChanges) == rendered.ignore_changes
        needed = {on_aws[ref.source].urn for ref in rendered.after}
        assert needed <= found.dependencies
        assert "pulumi:providers:aws::us-east-1" in request.provider

    objects = [revealed(r.inputs) for r in resources.values() if r.is_object]
    assert len(objects) == len(cluster.manifests)
    assert all(symbolic(manifest.body) in objects for manifest in cluster.manifests)
    releases = {
        r.inputs["name"]: r.inputs["values"] for r in resources.values() if r.type == RELEASE
    }
    assert releases == {chart.name: symbolic(chart.values) for chart in cluster.charts}


def assert_fits(inputs, args_class, where):
    hints = _types.input_type_types(args_class)
    for key, value in inputs.items():
        assert key in hints, f"{where} has no input {key}"
        expected = _types.unwrap_type(hints[key])
        is_list = typing.get_origin(expected) is typing.get_origin(typing.Sequence[str])
        assert is_list == isinstance(value, list), f"{where}.{key}"
        if is_list:
            expected = _types.unwrap_type(typing.get_args(expected)[0])
        for item in value if is_list else [value]:
            if isinstance(expected, type) and _types.is_input_type(expected):
                assert_fits(item, expected, f"{where}.{key}")
            elif expected in (str, bool, int):
                assert type(item) is expected, f"{where}.{key} is no {expected.__name__}"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_inputs_have_the_names_and_types_of_the_sdk():
    """Terraform's schema cannot show Pulumi's plurals, nor which lists it flattens."""
    for name in ALL_STACKS:
        for resource in registered_stack(name)[0].aws["us-east-1"].resources:
            _, path, kind = resource.type.split(":")
            module = import_module(f"pulumi_aws.{path.partition('/')[0]}")
            assert f"'{resource.type}'" in inspect.getsource(getattr(module, kind)._internal_init)
            args_class = getattr(module, f"{kind}InitArgs", None) or getattr(module, f"{kind}Args")
            assert_fits(symbolic(resource.inputs), args_class, resource.name)


def reversed_maps(data):
    if isinstance(data, dict):
        return {key: reversed_maps(data[key]) for key in reversed(data)}
    return list(map(reversed_maps, data)) if isinstance(data, list) else data


@pytest.mark.parametrize("name", ALL_STACKS)
def test_a_reorder_changes_nothing(name):
    config = stack_config(name)
    assert render_loaded(load_config(reversed_maps(config))) == render_loaded(load_config(config))


def before(resources, later):
    """The names of all that `later` is created after, and deleted before."""
    pending, seen = [later], set()
    while pending:
        resource = pending.pop()
        provider = resource.request.provider.rpartition("::")[0]
        for urn in (resource.dependencies | {provider}) - seen - {""}:
            seen.add(urn)
            pending.append(resources[urn])
    return {resources[urn].name for urn in seen}


def of_type(resources, *suffixes):
    found = [r for r in resources.values() if r.type.endswith(suffixes)]
    assert found
    return found


def names(resources, *suffixes):
    return {resource.name for resource in of_type(resources, *suffixes)}


def test_nodes_come_after_the_cni_their_grants_and_every_route():
    resources = registered_stack("prod")[1]
    needed = names(resources, types.ROUTE, types.ROUTE_TABLE_ASSOCIATION, types.NAT_GATEWAY)
    needed |= {f"prod.addon.{a}" for a in ("vpc-cni", "kube-proxy", "eks-pod-identity-agent")}
    needed |= {"prod.node-role.AmazonEKS_CNI_Policy", "prod.logs", "prod.cluster-role.policy"}
    for group in of_type(resources, types.NODE_GROUP):
        assert needed <= before(resources, group)
        assert "prod.addon.coredns" not in before(resources, group)
    (dns,) = (r for r in resources.values() if r.name == "prod.addon.coredns")
    assert before(resources, dns) & names(resources, types.NODE_GROUP) == {"prod.pool.system.nodes"}


def test_all_that_is_on_the_cluster_goes_before_its_nodes_dns_routes_and_access():
    resources = registered_stack("prod")[1]
    needed = names(resources, types.NODE_GROUP, types.ADDON, types.ROUTE, types.ACCESS_POLICY)
    for resource in resources.values():
        if resource.type.startswith("kubernetes:"):
            assert needed <= before(resources, resource), resource.name


def test_workloads_go_before_operators_controllers_roles_and_volumes():
    resources = registered_stack("prod")[1]
    (train,) = (r for r in of_type(resources, "v1:RayCluster") if r.name == "prod.train.train")
    needed = names(resources, RELEASE, ":PersistentVolumeClaim", ":PersistentVolume", types.LUSTRE)
    needed -= {"prod.monitoring", "prod.dcgm-exporter"}
    needed |= {
        "prod.identity.training.train-raycluster.association",
        "prod.identity.training.train-raycluster.role.policy",
        "prod.store.checkpoints.bucket",
        "prod.store.fast.from-nodes.988",
    }
    assert needed <= before(resources, train)


@pytest.mark.parametrize("chart", ["cluster-autoscaler", "aws-load-balancer-controller"])
def test_a_controller_starts_with_its_role_in_place(chart):
    resources = registered_stack("prod")[1]
    (release,) = (r for r in of_type(resources, RELEASE) if r.inputs["name"] == chart)
    role = f"prod.identity.kube-system.{chart}"
    assert {f"{role}.association", f"{role}.role.policy"} <= before(resources, release)


def test_urns_stay_as_released():
    """Changing one replaces users' resources: a rename needs an alias."""
    urns = {
        urn.split("::", 2)[2].replace("rayfleet:index:", "") for urn in registered_stack("prod")[1]
    }
    assert urns >= {
        "pulumi:providers:aws::us-east-1",
        "pulumi:providers:kubernetes::prod",
        f"EksNetwork${types.VPC}::prod.vpc",
        f"EksNetwork${types.SUBNET}::prod.private.use1-az2",
        f"EksCluster${types.CLUSTER}::prod.cluster",
        f"EksCluster${types.KEY}::prod.key",
        f"EksCluster${types.ADDON}::prod.addon.vpc-cni",
        f"EksAddons${types.ADDON}::prod.addon.coredns",
        f"EksNodePool${types.NODE_GROUP}::prod.pool.train.nodes",
        f"EksNodePool${types.LAUNCH_TEMPLATE}::prod.pool.train.template",
        f"AwsStore${types.BUCKET}::prod.store.datasets.bucket",
        f"AwsStore${types.LUSTRE}::prod.store.fast.file-system",
        f"PodIdentity${types.ROLE}::prod.identity.training.train-raycluster.role",
        f"ClusterAutoscaler${RELEASE}::prod.cluster-autoscaler",
        f"NvidiaDevicePlugin${RELEASE}::prod.nvidia-device-plugin",
        f"EfaDevicePlugin${RELEASE}::prod.aws-efa-k8s-device-plugin",
    }


def test_the_kubeconfig_has_no_token_and_a_harmless_edit_keeps_the_provider():
    (provider,) = of_type(registered_stack("dev")[1], "providers:kubernetes")
    (user,) = json.loads(provider.inputs["kubeconfig"])["users"]
    assert list(user["user"]) == ["exec"]
    assert "get-token" in user["user"]["exec"]["args"]

    def identifier(**edits):
        return cluster_identifier("dev", EksSpec.model_validate(EKS | edits))

    assert provider.inputs["clusterIdentifier"] == identifier()
    assert identifier(version="1.36", endpoint={"public": False}, tags={"a": "b"}) == identifier()
    assert identifier(name="other") != identifier() != identifier(serviceCidr="10.0.0.0/20")


def test_components_work_alone_and_their_handles_carry_the_order():
    spec, pool = EksSpec.model_validate(EKS), NodePoolSpec.model_validate(SYSTEM)

    def program():
        network = EksNetwork("a", spec).handle
        cluster = EksCluster("a", spec, network=network).handle
        EksNodePool("ours", pool, cluster=cluster, network=network)
        late = pulumi.Output.from_input
        EksNodePool(
            "theirs",
            pool,
            cluster=ClusterHandle(
                name="b",
                region="us-east-1",
                version="1.35",
                security_group_id=late("sg-1"),
                node_role_arn=late("arn"),
            ),
            network=NetworkHandle(
                vpc_id="vpc-1", cidr="10.0.0.0/16", subnet_ids={"use1-az1": late("subnet-1")}
            ),
        )

    resources = registered_by(program, SymbolicMocks())
    groups = {group.name: group for group in of_type(resources, types.NODE_GROUP)}
    assert {"a.addon.vpc-cni", "a.nat.use1-az1"} <= before(resources, groups["ours.nodes"])
    theirs = groups["theirs.nodes"].inputs
    assert (theirs["clusterName"], theirs["subnetIds"]) == ("b", ["subnet-1"])


class WithStack(SymbolicMocks):
    def __init__(self, outputs):
        self.outputs = outputs

    def new_resource(self, args):
        if args.typ == "pulumi:pulumi:StackReference":
            return args.name, {"name": args.name, "outputs": self.outputs, "secretOutputNames": []}
        return super().new_resource(args)


def second_stack(existing, outputs):
    cluster = {"existing": {"stack": "infra"} | existing, "nodePools": {"system": SYSTEM}}
    workload = {"version": "2.58.0", "wait": False, "head": {"pool": "system"}, "stores": ["a"]}
    config = config_of(
        clusters={"main": cluster},
        storage="{a: {s3: {bucket: abc}}}",
        ray={"clusters": {"r": workload}},
    )
    return registered(config, WithStack(outputs))[1]


THEIR_EKS = {"eks": {"name": "main", "region": "us-east-1", "version": "1.35"}}


def test_a_second_stack_takes_the_kubeconfig_and_selects_pools_by_their_label():
    outputs = {
        "clusters": {
            "main": {"kubeconfig": "theirs", "nodePools": {"system": "up to 3 x m7i.xlarge"}}
        }
    }
    resources = second_stack(THEIR_EKS, outputs)
    assert of_type(resources, "providers:kubernetes")[0].inputs["kubeconfig"] == "theirs"
    head = of_type(resources, "v1:RayCluster")[0].inputs["spec"]["headGroupSpec"]["template"][
        "spec"
    ]
    assert head["nodeSelector"] == {"rayfleet.io/pool": "system"}
    (association,) = of_type(resources, types.POD_IDENTITY)
    assert association.inputs["serviceAccount"] == head["serviceAccountName"]
    assert [r.inputs["name"] for r in of_type(resources, RELEASE)] == ["kuberay-operator"]


def test_another_projects_stack_gives_its_kubeconfig_as_text_or_a_map():
    resources = second_stack(THEIR_EKS | {"output": "config"}, {"config": {"kind": "Config"}})
    assert (
        of_type(resources, "providers:kubernetes")[0].inputs["kubeconfig"] == '{"kind": "Config"}'
    )
