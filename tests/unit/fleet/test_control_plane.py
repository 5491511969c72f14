"""The control plane, its members and their order, against Pulumi's mocks."""

from datetime import UTC, datetime, timedelta

import pytest
import yaml

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.errors import RayfleetError
from rayfleet.graph.loaded import render_loaded
from rayfleet.kubernetes.karmada import pki
from rayfleet.kubernetes.karmada.answering import wait_for_api
from rayfleet.render.karmada.control_plane import CHART_PARTS
from rayfleet.render.karmada.volcano_global import render_volcano_global
from rayfleet.sandbox.ports import Ports
from rayfleet.sources.karmada import with_fleet_settings
from rayfleet.spec.karmada.section import VolcanoGlobalSpec
from tests.support.aws.stacks import load_config, registered
from tests.support.fleet import PROD_FLEET, fleet_config, with_private_push_member
from tests.support.rules import SHARED, needs_shared
from tests.support.stacks import spec_errors


def with_volcano_global(replicas=1):
    config = with_private_push_member()
    config["rayfleet:karmada"]["volcanoGlobal"] = {}
    task = {"pool": "gpu", "gpu": 4, "replicas": replicas}
    job = {"placement": {"members": ["east"]}, "image": "x:1", "tasks": {"t": task}}
    config["rayfleet:volcano"]["jobs"] = {"job": job}
    return config


@pytest.fixture(scope="module")
def stack():
    return registered(with_volcano_global())


def named(resources, kind, name):
    (found,) = (r for r in resources.values() if r.type.endswith(f":{kind}") and r.name == name)
    return found


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (("RayJob", "karmada.ray.jobs.finetune.finetune"), ("Queue", "karmada.training")),
        (("Queue", "karmada.training"), ("Cluster", "karmada.west.west")),
        (("Cluster", "karmada.west.west"), ("Deployment", "karmada.west.member.karmada-agent")),
        (("Cluster", "karmada.west.west"), ("Release", "west.volcano")),
        (("Cluster", "karmada.west.west"), ("Route", "karmada.west.host.main.route")),
        (("Cluster", "karmada.east.east"), ("Secret", "karmada.east.member.karmada-east-token")),
        (("Cluster", "karmada.east.east"), ("Service", "karmada.karmada-public")),
        (("Cluster", "karmada.east.east"), ("Release", "karmada.karmada")),
        (("Service", "karmada.karmada-private"), ("Release", "hub.aws-load-balancer-controller")),
    ],
)
def test_destroy_order(stack, first, then):
    _, resources = stack
    reached, pending = set(), [named(resources, *first).urn]
    while pending:
        new = resources[pending.pop()].dependencies - reached
        reached |= new
        pending += new

    assert named(resources, *then).urn in reached


def test_the_host_gets_no_operators_and_keeps_its_keys(stack):
    bundle, resources = stack

    assert not {"volcano", "kuberay-operator"} & {c.name for c in bundle.clusters["hub"].charts}
    assert named(resources, "Certificates", "karmada").request.protect
    assert named(resources, "Namespace", "karmada.karmada-system").request.protect


def test_a_member_is_set_up_for_queues_that_it_gets_from_karmada():
    config = fleet_config(PROD_FLEET)
    shared = render_loaded(load_config(config)).clusters["east"]
    config["rayfleet:karmada"]["members"]["east"]["ownQueues"] = True
    own = render_loaded(load_config(config)).clusters["east"]

    def queues(manifests):
        return [manifest.name for manifest in manifests if manifest.kind == "Queue"]

    assert shared.charts == own.charts
    assert queues(shared.propagated) == queues(own.manifests) == ["batch", "training"]
    assert queues(shared.manifests) == queues(own.propagated) == []


def test_each_member_has_a_role_for_the_bucket_and_knows_its_region(stack):
    bundle, resources = stack
    accounts = {
        (r.name.partition(".")[0], r.inputs["serviceAccount"])
        for r in resources.values()
        if r.type.endswith(":PodIdentityAssociation")
    }
    (job,) = (m.body for m in bundle.clusters["west"].propagated if m.kind == "RayJob")
    (head,) = job["spec"]["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]["containers"]
    env = {variable["name"]: variable["value"] for variable in head["env"]}

    assert {("east", "finetune-rayjob"), ("west", "finetune-rayjob")} <= accounts
    assert (env["AWS_REGION"], env["STORE_CHECKPOINTS_REGION"]) == ("us-west-2", "us-east-1")


def test_the_private_balancer_admits_the_host_and_the_pull_member(stack):
    service = named(stack[1], "Service", "karmada.karmada-private").inputs

    assert service["spec"]["loadBalancerSourceRanges"] == ["10.20.0.0/16", "10.22.0.0/16"]
    assert "internal" in service["metadata"]["annotations"].values()


def test_what_a_member_could_not_reach_is_refused():
    config = fleet_config(PROD_FLEET)
    config["rayfleet:karmada"]["members"]["west"] = {}
    config["rayfleet:storage"]["fast"] = {"cluster": "east", "efs": {}}
    config["rayfleet:ray"]["jobs"]["finetune"]["stores"].append("fast")

    text = " ".join(error.message for error in spec_errors(yaml.safe_dump({"config": config})))

    assert "west resolves to its public address" in text
    assert "out of reach of west" in text


@pytest.mark.parametrize(("replicas", "rules"), [(2, []), (3, ["fleet/never-dispatched"])])
def test_volcano_global_releases_only_what_the_standing_nodes_hold(replicas, rules):
    found = check_stack(load_config(with_volcano_global(replicas)), Review())

    raised = [finding.rule for finding in found if finding.severity != "unchecked"]
    assert raised == rules


@needs_shared
def test_volcano_globals_objects_agree_with_upstreams():
    files = (SHARED / "upstream" / "volcano-global" / "samples").glob("volcano-global-*.yaml")
    theirs = {
        (body["kind"], body["metadata"]["name"]): body
        for file in files
        for body in yaml.safe_load_all(file.read_text())
    }
    objects = render_volcano_global(VolcanoGlobalSpec())

    def flags(deployment):
        (container,) = deployment["spec"]["template"]["spec"]["containers"]
        words = (word.partition("=") for word in container["args"])
        return {flag: value.rpartition("/")[2].rpartition(":")[2] for flag, _, value in words}

    for manifest in objects.on_control_plane:
        (ours,), (hook,) = (
            manifest.body["webhooks"],
            theirs[manifest.kind, manifest.name]["webhooks"],
        )
        assert ours.items() <= hook.items()
    for manifest in (m for m in objects.on_host if m.kind != "Secret"):
        upstream = theirs[manifest.kind, manifest.name]
        if manifest.kind == "Deployment":
            assert flags(manifest.body).items() <= flags(upstream).items()
        else:
            assert manifest.body.get("spec") == upstream.get("spec")


def test_the_certificates_pass_the_rule_on_custom_certificates():
    config, parts = fleet_config(PROD_FLEET), pki.issue({})
    custom = {part: parts[part] for part in CHART_PARTS}

    def rules():
        config["rayfleet:karmada"]["controlPlane"]["values"] = {"certs": {"custom": custom}}
        return {finding.rule for finding in check_stack(load_config(config), Review())}

    assert "karmada/custom-certificates" not in rules()
    custom["crt"] = parts["globalCrt"]
    assert "karmada/custom-certificates" in rules()


def test_a_renewal_changes_only_the_leaves():
    old, later = pki.issue({}), datetime.now(UTC) + timedelta(days=365 * 4 + 2)
    new = pki.issue(old, later)

    assert (
        pki.needs_renewal(old),
        pki.needs_renewal(old, later),
        pki.needs_renewal(new, later),
    ) == (False, True, False)
    changed = {part for part in pki.PARTS if old[part] != new[part]}
    assert changed == {"crt", "crtData", "frontProxyCrt", "globalCrt", "revision"}


def test_a_control_plane_out_of_reach_names_the_fix():
    with pytest.raises(RayfleetError, match=r"does not answer at https://127.*publicFrom"):
        wait_for_api(f"https://127.0.0.1:{Ports()['nothing']}", pki.issue({}), 0)


def test_a_chart_that_cannot_be_extended_is_refused():
    with pytest.raises(RayfleetError, match="Use the pinned version"):
        with_fleet_settings({"templates/etcd.yaml": b"kind: StatefulSet\n"})
