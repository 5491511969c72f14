# ruff: noqa: E501 (a row holds each piece of YAML on one line)
import pytest

from tests.support.fault_table import (
    assert_covers,
    assert_fires_only_on_the_fault,
    node,
    obj,
    ray_cluster,
    release,
    rows,
    template,
    volcano_job,
)
from tests.support.faults.any_pod import GPU_FAULTS
from tests.support.faults.tables import covered_in

PRESENT = "nvidia.com/gpu.present: 'true'"
TAINT = "{key: nvidia.com/gpu, value: 'true', effect: NoSchedule}"
TAINTED = node(labels=PRESENT, taints=TAINT)
TYPE = "node.kubernetes.io/instance-type"


def daemon_set(name, spec=""):
    return obj(
        "apps/v1",
        "DaemonSet",
        name,
        f"spec: {{template: {template(spec=spec)}}}",
        namespace="system",
    )


def sliced(settings="", resource="replicas: 4", method="timeSlicing"):
    return f'"sharing: {{{method}: {{resources: [{{name: nvidia.com/gpu, {resource}}}], {settings}}}}}"'


def config_map(config, namespace="system"):
    return obj("v1", "ConfigMap", "slicing", f"data: {{any: {config}}}", namespace=namespace)


def plugin(values="", **options):
    return release("nvidia-device-plugin", values, **options)


def operator(values=""):
    return release("gpu-operator", values, name="operator")


def asks(limits, container=""):
    return ray_cluster(f"resources: {{limits: {{{limits}}}}}, {container}")


def with_image(image, container=""):
    return volcano_job(container).replace("example.com/app:1", image)


FAULTS = rows(
    "gpu",
    (
        "agent-misses-gpu-nodes",
        "error",
        "does not tolerate the taint nvidia.com/gpu",
        TAINTED,
        daemon_set("dcgm-exporter", "«|tolerations: [{operator: Exists}]»"),
    ),
    (
        "agent-misses-gpu-nodes",
        "error",
        "no GPU metrics",
        TAINTED,
        release("dcgm-exporter", "«|tolerations: [{operator: Exists}]»"),
    ),
    (
        "agent-misses-gpu-nodes",
        "error",
        "gpu.present",
        node(labels=f"«|{PRESENT}»", taints=TAINT),
        plugin("affinity: {}"),
    ),
    (
        "agent-misses-gpu-nodes",
        "warning",
        "team:NoSchedule",
        TAINTED,
        node("gpu-2", PRESENT, "«{key: team, effect: NoSchedule}|»"),
        plugin(),
    ),
    (
        "agent-misses-gpu-nodes",
        "warning",
        "feature discovery",
        node(taints=TAINT.replace("true", "«true|present»")),
        plugin("gfd: {enabled: true}"),
    ),
    (
        "agent-misses-gpu-nodes",
        "error",
        "team:NoSchedule",
        node(taints="{key: team, effect: NoSchedule}"),
        obj(
            "nvidia.com/v1",
            "ClusterPolicy",
            "p",
            "spec: {daemonsets: {«|tolerations: [{key: team}]»}}",
        ),
    ),
    (
        "agent-misses-gpu-nodes",
        "warning",
        "node exporter",
        TAINTED,
        daemon_set("node-exporter", "«|tolerations: [{operator: Exists}]»"),
    ),
    (
        "daemon-set-lands-nowhere",
        "warning",
        "pool=gpus",
        node(labels="pool: gpu"),
        daemon_set("warm-up", "nodeSelector: {pool: gpu«s|»}"),
    ),
    (
        "exporter-on-cpu-nodes",
        "warning",
        "cpu-1",
        node("cpu-1", gpus=0),
        release("dcgm-exporter", f"«|nodeSelector: {{{PRESENT}}}»"),
    ),
    (
        "agent-installed-twice",
        "warning",
        "device plugin",
        plugin(),
        operator("«|devicePlugin: {enabled: false}»"),
    ),
    (
        "second-driver",
        "warning",
        "driver",
        node(labels="eks.amazonaws.com/nodegroup: a"),
        operator("toolkit: {enabled: false}«|, driver: {enabled: false}»"),
    ),
    (
        "namespace-not-privileged",
        "error",
        "baseline",
        obj(
            "v1",
            "Namespace",
            "system",
            meta="labels: {pod-security.kubernetes.io/enforce: «baseline|privileged»}",
            namespace="",
        ),
        plugin(),
    ),
    ("invalid-plugin-config", "error", ">= 2", config_map(sliced(resource="replicas: «1|2»"))),
    (
        "invalid-plugin-config",
        "error",
        "without quotes",
        plugin(f"""config: {{map: {{a: {sliced(resource="replicas: «'4'|4»")}}}}}"""),
    ),
    (
        "invalid-plugin-config",
        "error",
        "migStrategy",
        config_map("'flags: {migStrategy: «Mixed|mixed»}'"),
    ),
    (
        "plugin-config-ignored",
        "warning",
        "flags.renameByDefault",
        config_map("'flags: {migStrategy: none«, renameByDefault: true|»}'"),
    ),
    (
        "plugin-config-ignored",
        "warning",
        "Did you mean 'timeSlicing'",
        config_map(sliced(method="time«-s|s»licing")),
    ),
    (
        "plugin-config-ignored",
        "warning",
        "renameByDefault",
        config_map(sliced(resource="replicas: 2«, rename: a|»")),
    ),
    (
        "plugin-config-not-found",
        "error",
        "config.default is 'all'",
        config_map(sliced()),
        operator("devicePlugin: {config: {name: slicing, default: «all|any»}}"),
    ),
    (
        "plugin-config-not-found",
        "error",
        "is 't4'",
        node(labels="nvidia.com/device-plugin.config: «t4|any»"),
        config_map(sliced()),
        plugin("config: {name: slicing}"),
    ),
    (
        "plugin-config-not-found",
        "warning",
        "namespace other",
        config_map(sliced(), "«other|system»"),
        plugin("config: {name: slicing}"),
    ),
    (
        "plugin-config-not-found",
        "warning",
        "none is used",
        node(),
        config_map(sliced()),
        operator("devicePlugin: {config: {name: slicing«|, default: any»}}"),
    ),
    (
        "plugin-config-unused",
        "warning",
        "CONFIG_FILE",
        config_map(sliced()),
        daemon_set("nvidia-device-plugin", "«|volumes: [{name: a, configMap: {name: slicing}}]»"),
    ),
    (
        "several-shared-gpus",
        "error",
        "UnexpectedAdmissionError",
        node(),
        config_map(sliced("failRequestsGreaterThanOne: true")),
        asks("nvidia.com/gpu: «2|1»"),
    ),
    (
        "several-shared-gpus",
        "warning",
        "one GPU",
        node(),
        node("b", "«|nvidia.com/device-plugin.config: whole»"),
        config_map(sliced()),
        asks("nvidia.com/gpu: 2"),
    ),
    (
        "shared-resource-name",
        "warning",
        "offer nvidia.com/gpu.shared",
        config_map(sliced("renameByDefault: true")),
        asks("nvidia.com/gpu«|.shared»: 1"),
    ),
    (
        "visible-devices-overridden",
        "warning",
        "NVIDIA_VISIBLE",
        asks("«nvidia.com/gpu|cpu»: 1", "env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]"),
    ),
    (
        "mig-profile-not-on-gpu",
        "error",
        "A10G has no MIG",
        node(labels=f"{TYPE}: «g5.xlarge|p4d.24xlarge», nvidia.com/mig.config: all-balanced"),
    ),
    (
        "mig-profile-not-on-gpu",
        "error",
        "80 GB",
        node(labels=f"{TYPE}: p4d«e|».24xlarge, nvidia.com/mig.config: all-1g.5gb"),
    ),
    (
        "mig-without-manager",
        "warning",
        "MIG manager",
        node(labels="nvidia.com/mig.config: all-1g.5gb"),
        f"«{plugin()}|{operator()}»",
    ),
    (
        "mig-layout-unusable",
        "error",
        "unlike slices",
        node(labels="nvidia.com/mig.config: all-balanced"),
        operator("«|mig: {strategy: mixed}»"),
    ),
    (
        "mig-layout-unusable",
        "error",
        "Did you mean 'halves'",
        node(labels="nvidia.com/mig.config: «halvs|halves»"),
        operator("migManager: {config: {data: {config.yaml: 'mig-configs: {halves: []}'}}}"),
    ),
    (
        "mig-resource-name",
        "error",
        "strategy single",
        operator("«|mig: {strategy: mixed}»"),
        asks("nvidia.com/mig-1g.5gb: 1"),
    ),
    ("mig-resource-name", "warning", "not the name", asks("nvidia.com/mig-1g«-|.»5gb: 1")),
    (
        "mig-layout-too-large",
        "error",
        "8 slices",
        config_map("'mig-configs: {a: [{mig-devices: {2g.10gb: «4|3»}}]}'"),
    ),
    (
        "invalid-counters",
        "error",
        "4 columns",
        config_map("'DCGM_FI_DEV_FB_USED, gauge, Used«,|» in MiB.'"),
    ),
    ("invalid-plugin-values", "error", "namespace default", plugin(namespace="«default|gpu»")),
    (
        "invalid-plugin-values",
        "error",
        "no default",
        plugin("config: {map: {a: a, «b|default»: b}}"),
    ),
    (
        "unrequested-gpus",
        "warning",
        "sees all",
        node(labels=PRESENT),
        with_image("me/train:1-cu128", "env: [{name: «A|NVIDIA_VISIBLE_DEVICES», value: void}]"),
    ),
    (
        "unrequested-gpus",
        "warning",
        "sees all",
        node(labels=PRESENT, taints=f"«|{TAINT}»"),
        with_image("nvidia/cuda:12.8.1"),
    ),
    (
        "unrequested-gpus",
        "warning",
        "sees all",
        node(labels=PRESENT),
        with_image("rayproject/ray:2.58.0-gpu", "resources: {limits: {nvidia.com/gpu: «0|1»}}"),
    ),
    ("mofed-clashes-with-efa", "warning", "MOFED", plugin(version="0.19.«2|3»")),
)


@pytest.mark.parametrize("row", FAULTS, ids=str)
def test_a_fault_is_reported_and_its_near_miss_is_not(row):
    assert_fires_only_on_the_fault(row)


def test_every_rule_has_a_row():
    assert_covers("gpu", [*FAULTS, *GPU_FAULTS], covered_in("gpu"))
