"""The values that rayfleet sets, through `helm template` on the real charts."""

import subprocess

import pytest
import yaml

from rayfleet.graph.loaded import render_loaded
from rayfleet.sandbox.programs.locate import program_path
from tests.support.aws.stacks import load_config, stack_config
from tests.support.charts import real_chart


def cluster_of(stack):
    (cluster,) = render_loaded(load_config(stack_config(stack))).clusters.values()
    return cluster


def templated(stack, name, values=None):
    (release,) = (chart for chart in cluster_of(stack).charts if chart.name == name)
    folder = real_chart(release.chart)
    command = [program_path("helm"), "template", name, folder, "--namespace", release.namespace]
    text = yaml.safe_dump(release.values | (values or {}))
    output = subprocess.run([*command, "--values", "-"], input=text, capture_output=True, text=True)
    assert output.returncode == 0, output.stderr
    defaults = yaml.safe_load((folder / "values.yaml").read_text())
    assert set(release.values) <= set(defaults)
    objects = filter(None, yaml.load_all(output.stdout, yaml.CSafeLoader))
    return {(body["kind"], body["metadata"]["name"]): body for body in objects}


def pod_of(body):
    return body["spec"]["template"]["spec"]


def variables(container):
    return {variable["name"]: variable.get("value") for variable in container["env"]}


@pytest.mark.parametrize(
    ("stack", "name", "strategy"),
    [
        ("prod", "nvidia-device-plugin", "none"),
        ("options", "nvidia-device-plugin", "none"),
        ("options", "nvidia-device-plugin-reserved", "mixed"),
        ("staging", "nvidia-device-plugin-shared", "none"),
    ],
)
def test_nvidias_plugin_gets_its_settings(stack, name, strategy):
    plugin = pod_of(templated(stack, name)["DaemonSet", name])["containers"][-1]
    assert variables(plugin)["MOFED_ENABLED"] == "false"
    assert variables(plugin)["MIG_STRATEGY"] == strategy


def test_time_slicing_reaches_the_plugins_file():
    objects = templated("staging", "nvidia-device-plugin-shared")
    config = yaml.safe_load(
        objects["ConfigMap", "nvidia-device-plugin-shared-configs"]["data"]["default"]
    )
    assert config["sharing"]["timeSlicing"]["resources"] == [
        {"name": "nvidia.com/gpu", "replicas": 4}
    ]
    assert not objects.keys() & templated("staging", "nvidia-device-plugin").keys()


def test_the_efa_plugin_selects_and_tolerates_the_pools_that_have_efa():
    name = "aws-efa-k8s-device-plugin"
    pod = pod_of(templated("options", name)["DaemonSet", name])
    required = pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    (term,) = required["nodeSelectorTerms"]
    selected = {"key": "rayfleet.io/pool", "operator": "In", "values": ["block", "described"]}
    assert term["matchExpressions"][0] == selected
    assert {toleration["key"] for toleration in pod["tolerations"]} >= {"nvidia.com/gpu", "team"}


def test_the_autoscaler_finds_the_cluster_under_the_account_that_has_its_role():
    pod = pod_of(templated("options", "cluster-autoscaler")["Deployment", "cluster-autoscaler"])
    (container,) = pod["containers"]
    assert pod["serviceAccountName"] == "cluster-autoscaler"
    assert container["image"].endswith(":v1.35.2")
    assert variables(container)["AWS_REGION"] == "us-east-1"
    assert "--skip-nodes-with-custom-controller-pods=true" in container["command"]
    assert any(
        word.endswith("k8s.io/cluster-autoscaler/Research_Lab") for word in container["command"]
    )


def test_the_load_balancer_controller_needs_no_metadata_and_blocks_no_service():
    name = "aws-load-balancer-controller"
    objects = templated("prod", name, {"vpcId": "vpc-1"})
    pod = pod_of(objects["Deployment", name])
    assert pod["serviceAccountName"] == name
    flags = ["--cluster-name=prod", "--aws-region=us-east-1", "--aws-vpc-id=vpc-1"]
    flags += (f"--enable-{feature}=false" for feature in ("shield", "waf", "wafv2"))
    assert set(flags) <= set(pod["containers"][0]["args"])
    hooks = objects["MutatingWebhookConfiguration", "aws-load-balancer-webhook"]["webhooks"]
    assert not [hook for hook in hooks if "services" in hook["rules"][0]["resources"]]
