import json
import re
import shlex

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from rayfleet.cli.main import main
from rayfleet.graph.loaded import render_loaded
from rayfleet.load.documents import parse_documents
from rayfleet.render.pods import literal
from rayfleet.render.ray.access import access_details
from rayfleet.render.yaml_text import to_yaml
from rayfleet.spec.ray.cluster import RayClusterSpec
from tests.support.stacks import CLUSTERS, EVERYTHING, bundle_of, data, load_text, rendered

SERVICE = "applications: {app: {importPath: 'a:app'}}"


def workload(kind, key, text, **sections):
    ray = {key: {"a": {"version": "2.58.0"} | data(f"{{{text}}}")}}
    return rendered(kind, ray=ray, **sections)["spec"]


def cluster(text="", **sections):
    return workload("RayCluster", "clusters", text, **sections)


def pod(group):
    return group["template"]["spec"]


def revision(spec):
    return spec["headGroupSpec"]["template"]["metadata"]["annotations"]["rayfleet.io/revision"]


def with_pools(text):
    return {"main": CLUSTERS["main"] | {"nodePools": data(text)}}


def test_the_defaults_are_safe():
    spec = cluster()
    head = spec["headGroupSpec"]

    assert spec["authOptions"] == {"mode": "token"}
    assert head["serviceType"] == "ClusterIP"
    assert head["rayStartParams"] == {"num-cpus": "0"}
    assert "tolerations" not in pod(head)
    assert pod(head)["automountServiceAccountToken"] is False


def test_the_head_avoids_a_gpu_pool_that_has_no_taint():
    pools = """
        cpu: {cpu: 8, memory: 32Gi, max: 1, labels: {env: prod, kind: cpu}}
        gpu: {cpu: 8, memory: 32Gi, gpu: 1, max: 1, labels: {env: prod, kind: gpu}, taints: []}
    """
    affinity = pod(cluster(clusters=with_pools(pools))["headGroupSpec"])["affinity"]
    (term,) = affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][
        "nodeSelectorTerms"
    ]

    assert term["matchExpressions"] == [
        {"key": "kind", "operator": "NotIn", "values": ["gpu"]},
        {"key": "nvidia.com/gpu.present", "operator": "NotIn", "values": ["true"]},
    ]


def test_a_pool_gives_selector_tolerations_and_image():
    pools = "arm: {instanceType: g5g.xlarge, max: 1, taints: [{key: team, value: ml}]}"
    (group,) = cluster("workers: {w: {pool: arm, gpu: 1}}", clusters=with_pools(pools))[
        "workerGroupSpecs"
    ]

    assert pod(group)["nodeSelector"] == {"node.kubernetes.io/instance-type": "g5g.xlarge"}
    assert {"key": "team", "operator": "Equal", "value": "ml", "effect": "NoSchedule"} in pod(
        group
    )["tolerations"]
    assert pod(group)["containers"][0]["image"] == "rayproject/ray:2.58.0-py312-cu128-aarch64"


def test_own_images_and_the_pull_secret_reach_every_pod_of_a_job():
    job = workload(
        "RayJob",
        "jobs",
        "entrypoint: x, image: 'r/cpu:{version}', gpuImage: 'r/gpu:{version}', "
        "imagePullSecret: key, workers: {w: {gpu: 1}}",
    )
    groups = [job["rayClusterSpec"]["headGroupSpec"], *job["rayClusterSpec"]["workerGroupSpecs"]]
    pods = [job["submitterPodTemplate"]["spec"], *map(pod, groups)]

    assert [p["containers"][0]["image"] for p in pods] == ["r/cpu:2.58.0"] * 2 + ["r/gpu:2.58.0"]
    assert all(p["imagePullSecrets"] == [{"name": "key"}] for p in pods)
    assert job["shutdownAfterJobFinishes"] is True


@pytest.mark.parametrize(
    ("size", "in_cluster", "in_job"),
    [
        ("", (1, 1, 1), (1, 1, 1)),
        ("replicas: 0", (0, 0, 0), (0, 0, 0)),
        ("min: 3", (3, 3, 3), (3, 3, 3)),
        ("max: 4", (None, 0, 4), (4, 4, 4)),
        ("min: 0, max: 4", (None, 0, 4), (None, 0, 4)),
    ],
)
def test_sizes_and_who_owns_the_count(size, in_cluster, in_job):
    workers = f"workers: {{w: {{{size}}}}}"
    job = workload("RayJob", "jobs", f"entrypoint: x, {workers}")["rayClusterSpec"]

    for spec, expected in ((cluster(workers), in_cluster), (job, in_job)):
        (group,) = spec["workerGroupSpecs"]
        assert (group.get("replicas"), group["minReplicas"], group["maxReplicas"]) == expected
        assert spec.get("enableInTreeAutoscaling", False) == (expected[0] is None)


def test_custom_resources_do_not_meet_the_flags_that_kuberay_refuses_beside_them():
    head = cluster("head: {resources: {ssd: 2}}")["headGroupSpec"]

    assert (head["resources"], head["rayStartParams"]) == ({"CPU": "0", "ssd": "2"}, {})


def test_only_edits_that_need_new_pods_change_a_clusters_revision():
    base = revision(cluster("workers: {w: {min: 1, max: 2}}"))

    assert revision(cluster("workers: {w: {min: 2, max: 9}}, timeoutSeconds: 5")) == base
    assert revision(cluster("workers: {w: {min: 1, max: 2, pool: system}}")) != base


def test_a_services_revision_follows_its_queue_but_not_sizes_or_applications():
    def of(text):
        spec = workload("RayService", "services", text, volcano="queues: {q: {}}")
        return revision(spec["rayClusterConfig"])

    base = of(f"{SERVICE}, workers: {{w: {{max: 2}}}}")

    assert of("applications: {b: {importPath: 'b:app'}}, workers: {w: {max: 2}}") == base
    assert of(f"{SERVICE}, workers: {{w: {{max: 3}}}}") == base
    assert of(f"{SERVICE}, workers: {{w: {{max: 2}}}}, queue: q") != base


def test_a_patch_merges_named_items_and_deletes():
    spec = cluster(
        """workers: {a: {}, b: {}}, patch: {spec: {authOptions: $delete, workerGroupSpecs: [
            {groupName: b, template: {spec: {containers: [
                {name: ray-worker, tty: true}, {name: side, image: s}]}}}]}}"""
    )
    first, second = spec["workerGroupSpecs"]
    worker, side = pod(second)["containers"]

    assert "authOptions" not in spec
    assert len(pod(first)["containers"]) == 1
    assert (worker["tty"], worker["image"]) == (True, "rayproject/ray:2.58.0-py312")
    assert (side["name"], side["image"], "tty" in side) == ("side", "s", False)


@pytest.mark.parametrize(
    ("text", "mode"),
    [
        ("entrypoint: python a.py --n=1", "K8sJobMode"),
        ("entrypoint: python a.py, runtimeEnv: {pip: ['a>=1; b']}", "K8sJobMode"),
        ("entrypoint: a; b", "HTTPMode"),
        ("entrypoint: \"python -c 'print(1)'\"", "HTTPMode"),
        ('entrypoint: "a\\nb"', "HTTPMode"),
        ("entrypoint: a, runtimeEnv: {envVars: {A: $HOME}}", "HTTPMode"),
    ],
)
def test_text_that_a_shell_would_change_bypasses_the_submitter_pod(text, mode):
    assert workload("RayJob", "jobs", text)["submissionMode"] == mode


AWKWARD_TEXT = st.text() | st.text("$(A)'\" \n\\`yn01e.:#-_x")


@settings(derandomize=True, deadline=None, database=None)
@given(AWKWARD_TEXT)
def test_text_survives_the_kubelets_expansion(text):
    expanded = re.sub(r"\$\$|\$\([^)]*\)", lambda m: "$" if m[0] == "$$" else "!", literal(text))

    assert expanded == text


@settings(derandomize=True, deadline=None, database=None)
@given(AWKWARD_TEXT)
def test_text_survives_yaml_for_go_and_for_python(text):
    written = to_yaml({"key": text})

    assert parse_documents(written, "test")[0].data == yaml.safe_load(written) == {"key": text}


def test_a_context_stays_one_word_in_the_printed_commands():
    details = access_details("a", RayClusterSpec(version="2.58.0"), "my $(cluster); x")

    assert shlex.split(details["port_forward_command"])[:3] == [
        "kubectl",
        "--context",
        "my $(cluster); x",
    ]


def test_reordering_the_stack_file_changes_nothing():
    def reversed_maps(value):
        if isinstance(value, dict):
            return {key: reversed_maps(item) for key, item in reversed(value.items())}
        return [reversed_maps(item) for item in value] if isinstance(value, list) else value

    written = yaml.safe_load(EVERYTHING.read_text())
    backwards = json.dumps(reversed_maps(written))

    assert render_loaded(load_text(backwards)) == render_loaded(load_text(json.dumps(written)))


def test_render_prints_a_placeholder_for_a_secret(capsys):
    assert main(["render", str(EVERYTHING)]) == 0
    secrets = [o for o in yaml.safe_load_all(capsys.readouterr().out) if o["kind"] == "Secret"]

    assert [secret["stringData"] for secret in secrets] == [{"hubToken": "<secrets.hubToken>"}] * 2


def test_operator_settings_can_differ_on_one_cluster():
    sections = {
        "clusters": CLUSTERS | {"other": {"existing": {"context": "other"}}},
        "ray": """
            operator: {namespace: ops, values: {logging: {baseDir: /a}}}
            operatorOverrides: {other: {values: {logging: {fileName: b}}}}
        """,
    }
    (usual,), (other,) = (bundle_of(name, **sections).charts for name in ("main", "other"))

    assert usual.values["logging"] == {"baseDir": "/a"}
    assert (other.namespace, other.values["logging"]) == ("ops", {"baseDir": "/a", "fileName": "b"})
    assert "batchScheduler" not in usual.values


@pytest.mark.parametrize(
    ("written", "cpu", "memory"),
    [
        ("cpu: 0.5, memory: 1.5Gi", "500m", "1536Mi"),
        ("cpu: 2000m, memory: 2048Mi", "2", "2Gi"),
        ("cpu: 1.25, memory: 4000000000", "1250m", "4G"),
    ],
)
def test_amounts_are_spelt_as_the_operator_would_save_them(written, cpu, memory):
    (container,) = pod(cluster(f"head: {{{written}}}")["headGroupSpec"])["containers"]

    assert container["resources"]["limits"] == {"cpu": cpu, "memory": memory}
