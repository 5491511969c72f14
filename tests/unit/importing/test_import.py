"""What `rayfleet import` writes, what it leaves out, and what it refuses."""

import base64
import json

import pytest
import yaml

from tests.support.adoption import RUNNING, comparable, imported, run_import, running_objects
from tests.support.rules import ray_cluster

LIVE = {"uid": "1", "resourceVersion": "7", "generation": 2, "managedFields": [{"manager": "x"}]}
PASSWORD = "c0rrect-h0rse-battery"


def entry(result, key, name):
    return result.config["rayfleet:ray"][key][name]


def plain(kind, name, version="v1", metadata=None, **fields):
    metadata = {"name": name} | (metadata or {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def node(name, memory="16000000Ki", **labels):
    status = {"allocatable": {"cpu": "3920m", "memory": memory, "pods": "58", "hugepages-1Gi": "0"}}
    return plain("Node", name, metadata={"labels": labels}, status=status)


def test_typed_keys_hold_what_they_can_and_a_patch_the_rest():
    result = imported(running_objects()["RayCluster/strict"])
    strict = entry(result, "clusters", "strict")

    assert {key: strict[key] for key in ("version", "python", "queue", "upgrade")} == {
        "version": "2.58.0",
        "python": "3.11",
        "queue": "legacy-train",
        "upgrade": "recreate",
    }
    assert strict["workers"]["big"]["gpu"] == 1
    assert strict["workers"]["big"]["image"] == "rayproject/ray:{version}-py311-gpu"
    assert strict["head"]["mounts"] == {"/home/ray/code": {"configMap": "code", "name": "code"}}
    assert ["small", "big"] in strict["listOrder"]
    # The key would escape the reference, so the patch has it, and the key does not.
    assert strict["head"]["env"] == {"ZONE": "b"}
    assert "$(ZONE)" in json.dumps(strict["patch"])


def test_two_refused_values_in_one_key_cost_only_that_key():
    body = running_objects()["RayCluster/strict"]
    body["spec"]["workerGroupSpecs"][1]["template"]["spec"]["nodeSelector"] = {"a": "$A", "b": "$B"}

    assert entry(imported(body), "clusters", "strict")["workers"]["big"]["gpu"] == 1


def test_namespaces_operators_and_unlisted_queues_stay_their_owners():
    config = imported(running_objects()["RayCluster/strict"], plain("Namespace", "legacy")).config

    assert config["rayfleet:clusters"]["main"]["namespaces"] == {"legacy": {"create": False}}
    assert config["rayfleet:ray"]["operator"] == {"install": False}
    assert config["rayfleet:volcano"] == {
        "operator": {"install": False},
        "existingQueues": ["legacy-train"],
        "existingPriorityClasses": ["legacy-high"],
    }


def test_a_live_object_loses_what_the_server_and_the_autoscaler_wrote():
    written = running_objects()["RayCluster/elastic"]
    live = running_objects()["RayCluster/elastic"] | {"status": {"state": "ready"}}
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(written)}
    live["metadata"] |= LIVE | {"annotations": applied, "finalizers": ["ray.io/x"]}
    live["spec"]["workerGroupSpecs"][0] |= {
        "numOfHosts": 1,
        "priority": 0,
        "scaleStrategy": {"workersToDelete": ["a"]},
    }
    del written["spec"]["workerGroupSpecs"][0]["replicas"]

    result = imported({"apiVersion": "v1", "kind": "List", "items": [live]})

    assert comparable(result.objects()) == comparable([written])
    assert entry(result, "clusters", "elastic").keys().isdisjoint({"patch", "omit"})


def test_all_that_is_left_out_is_named_in_the_file_and_on_standard_error():
    owner = {"ownerReferences": [{"kind": "RayJob", "name": "tune", "controller": True}]}
    left_out = [
        ray_cluster(name="tune-x7k", **owner),
        ray_cluster(name="going", deletionTimestamp="2026-01-01T00:00:00Z"),
        plain("Namespace", "theirs"),
        plain("ConfigMap", "kube-root-ca.crt"),
        plain("Secret", "hub"),
        plain("Queue", "root", "scheduling.volcano.sh/v1beta1"),
        plain("Node", "bare"),
    ]

    result = imported(ray_cluster(), *left_out)

    assert result.status == 0
    assert [one["metadata"]["name"] for one in result.objects()] == ["demo"]
    for name in (one["metadata"]["name"] for one in left_out):
        assert name in result.notes
        assert name in result.text.partition("config:")[0]


def test_a_name_cannot_break_out_of_the_files_comment():
    result = imported(ray_cluster(), plain("Secret", "a\nconfig: {}\u2028b: 1"))

    assert len(result.objects()) == 1


@pytest.mark.parametrize(
    "holder",
    [
        ray_cluster(container={"env": [{"name": "DB_PASSWORD", "value": PASSWORD}]}),
        ray_cluster(container={"env": [{"name": "DB", "value": f"postgres://u:{PASSWORD}@db"}]}),
        ray_cluster(container={"args": ["--password", PASSWORD]}),
        ray_cluster(container={"args": [f"tool --api-key={PASSWORD}"]}),
        ray_cluster(head={"rayStartParams": {"redis-password": PASSWORD}}),
        ray_cluster({"gcsFaultToleranceOptions": {"redisPassword": {"value": PASSWORD}}}),
        ray_cluster(annotations={"note": f"HF_TOKEN={PASSWORD}"}),
        plain("ConfigMap", "demo", data={"app.yaml": f"db:\n  password: {PASSWORD}\n"}),
        plain("ConfigMap", "demo", data={"token": PASSWORD}),
        ray_cluster(container={"env": [{"name": "MYSQL_PWD", "value": PASSWORD}]}),
        ray_cluster(container={"env": [{"name": "AZ", "value": f"Name=a;AccountKey={PASSWORD}"}]}),
        ray_cluster(container={"args": [f"wandb login {PASSWORD} && train"]}),
        plain("ConfigMap", "demo", data={"a.json": f'{{"client_secret":"{PASSWORD}"}}'}),
        plain("ConfigMap", "demo", data={"netrc": f"machine a login b password {PASSWORD}"}),
        plain("ConfigMap", "demo", data={"a": f"eyJhbGciOiJIUzI1NiJ9.{PASSWORD}.x"}),
        plain("ConfigMap", "demo", binaryData={"a": encoded(f"HF_TOKEN={PASSWORD}")}),
    ],
    ids=range(16),
)
def test_a_credential_in_plain_text_is_not_written(holder):
    result = imported(holder)

    assert PASSWORD not in result.text + result.notes
    assert result.status == 1
    assert "/default/demo (" in result.notes
    assert len(result.objects()) == 1


def test_the_value_of_a_secret_is_not_written_wherever_it_recurs():
    copy = ray_cluster(container={"env": [{"name": "HARMLESS", "value": PASSWORD}]})

    result = imported(plain("Secret", "db", data={"x": encoded(PASSWORD)}), copy)

    assert PASSWORD not in result.text + result.notes
    assert encoded(PASSWORD) not in result.text + result.notes
    reference = {"secret": "demo-credentials", "key": "HARMLESS"}
    assert entry(result, "clusters", "demo")["head"]["env"] == {"HARMLESS": reference}


def test_references_placeholders_and_code_are_no_credentials():
    env = [
        {"name": "HF_TOKEN", "value": "$(FROM_ELSEWHERE)"},
        {"name": "MAX_TOKEN", "value": "512"},
    ]
    code = (
        "token = get_token(v2)\npassword = os.environ['X1']\neos_token='</s>'\nsecret: tls-2024\n"
    )
    objects = [ray_cluster(container={"env": env}), plain("ConfigMap", "c", data={"a.py": code})]

    result = imported(*objects)

    assert (result.status, result.notes) == (0, "")
    assert comparable(result.objects()) == comparable(objects)


def test_nodes_become_pools_that_a_group_can_name():
    group = {
        "eks.amazonaws.com/nodegroup": "CPU_a",
        "node.kubernetes.io/instance-type": "m7i.xlarge",
    }
    nodes = [node("a", **group), node("b", "15999000Ki", **group), node("on-premises")]
    nodes[0]["spec"] = {"taints": [{"key": "node.kubernetes.io/unschedulable", "effect": "x"}]}
    cluster = ray_cluster(pod={"nodeSelector": {"eks.amazonaws.com/nodegroup": "CPU_a"}})

    result = imported(*nodes, cluster)

    pools = result.config["rayfleet:clusters"]["main"]["nodePools"]
    assert list(pools) == ["cpu-a", "on-premises"]
    assert pools["cpu-a"] == {
        "instanceType": "m7i.xlarge",
        "cpu": "3920m",
        "memory": "15624Mi",
        "resources": {"pods": 58},
        "labels": {"eks.amazonaws.com/nodegroup": "CPU_a"},
        "min": 2,
        "max": 2,
    }
    assert entry(result, "clusters", "demo")["head"]["pool"] == "cpu-a"
    assert comparable(result.objects()) == comparable([cluster])


def node_pool(*requirements, group="karpenter.k8s.aws", kind="EC2NodeClass"):
    listed = [{"key": key, "operator": "In", "values": values} for key, values in requirements]
    template = {"nodeClassRef": {"group": group, "kind": kind, "name": "a"}, "requirements": listed}
    spec = {"limits": {"nvidia.com/gpu": 64}, "template": {"spec": template}}
    return plain("NodePool", "gpu", "karpenter.sh/v1", spec=spec)


def test_a_node_pool_is_a_pool_that_stands_for_its_nodes():
    pool = node_pool(("karpenter.k8s.aws/instance-family", ["g6"]), ("kubernetes.io/os", ["linux"]))
    pool["spec"]["template"]["metadata"] = {"labels": {"node.kubernetes.io/workload": "gpu"}}

    result = imported(pool, node("a", **{"karpenter.sh/nodepool": "gpu"}))

    (keys,) = result.config["rayfleet:clusters"]["main"]["nodePools"].values()
    assert keys["karpenter"]["families"] == ["g6"]
    assert keys["karpenter"]["limits"] == {"gpu": 64}
    assert "patch" not in keys["karpenter"]
    assert comparable(result.objects()) == comparable([pool])


def test_what_no_section_can_hold_is_kept_whole():
    kueue = "kueue.x-k8s.io/v1beta2"
    objects = [
        ray_cluster(namespace="a"),
        ray_cluster(namespace="b"),
        ray_cluster(name="dotted.name"),
        ray_cluster(name="old") | {"apiVersion": "ray.io/v1alpha1"},
        ray_cluster(name="no-version", container={"image": "mine:latest"}),
        node_pool(("karpenter.azure.com/sku-family", ["N"]), group="karpenter.azure.com", kind="A"),
        plain("ClusterQueue", "all", "kueue.x-k8s.io/v1beta1", spec={"namespaceSelector": {}}),
        plain("LocalQueue", "ml", kueue, {"namespace": "a"}, spec={"clusterQueue": "all"}),
        plain("ConfigMap", "theirs", metadata={"annotations": {"pulumi.com/skipAwait": "true"}}),
    ]

    result = imported(*objects)

    assert list(result.config["rayfleet:ray"]["clusters"]) == ["demo"]
    assert comparable(result.objects()) == comparable(objects)
    for reason in (
        "RayCluster/b/demo (Another entry has its name)",
        "old (The keys give ray.io/v1,",
        "no-version (It states no Ray version. Give --ray-version)",
        "NodePool/gpu (The pool names no instance types)",
    ):
        assert reason in result.notes
    assert "theirs" not in result.notes


def test_a_version_can_be_given_for_objects_that_state_none(tmp_path):
    objects = [ray_cluster(name="mine", container={"image": "mine:latest"}), ray_cluster()]
    objects[0]["spec"].pop("rayVersion", None)
    (path := tmp_path / "x.yaml").write_text(yaml.safe_dump_all(objects))

    result = run_import(path, "--ray-version", "2.40.0")

    assert entry(result, "clusters", "mine")["version"] == "2.40.0"
    assert entry(result, "clusters", "demo")["version"] != "2.40.0"
    assert comparable(result.objects()) == comparable(objects)
    assert "--ray-version: " in run_import(path, "--ray-version", "2.40").notes


def test_a_job_on_an_imported_cluster_names_it():
    spec = {"entrypoint": "python x.py", "clusterSelector": {"ray.io/cluster": "demo"}}
    objects = [ray_cluster(), plain("RayJob", "guest", "ray.io/v1", spec=spec)]

    result = imported(*objects)

    assert entry(result, "jobs", "guest")["rayCluster"] == "demo"
    assert comparable(result.objects()) == comparable(objects)


def test_a_value_that_pulumis_config_would_change_is_reported():
    result = imported(ray_cluster(), plain("ConfigMap", "odd", data={"a": "\nfirst\nsecond"}))

    assert result.status == 1
    assert "ConfigMap/default/odd" in result.notes


def test_a_file_as_people_save_it_gives_the_same_stack(tmp_path):
    saved = tmp_path / "saved.yaml"
    saved.write_bytes(b"\xef\xbb\xbf---\n---\n" + RUNNING.read_bytes().replace(b"\n", b"\r\n"))

    assert run_import(saved, RUNNING) == run_import(RUNNING)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: [", "not valid YAML"),
        ("", "no Kubernetes object"),
        ("replicas: 1", "nothing to import"),
        ("apiVersion: v1\nkind: List\nitems: []", "no Kubernetes object"),
        ("apiVersion: v1\nkind: Pod\nmetadata: {}", "x.yaml:1: the object's metadata.name is"),
        ("apiVersion: v1\nkind: Pod\nmetadata: {name: 7}", "metadata.name is missing, or not text"),
        ("kind: Pod\nmetadata: {name: a}", "apiVersion is missing"),
        (yaml.safe_dump_all([ray_cluster(), ray_cluster({"suspend": True})]), "is also at"),
        (yaml.safe_dump(ray_cluster(namespace="$NS")), "x.yaml:1: '$NS' is not a namespace's"),
    ],
    ids=range(9),
)
def test_input_that_cannot_be_read(text, said, tmp_path):
    (path := tmp_path / "x.yaml").write_text(text)

    result = run_import(path)

    assert (result.status, result.text) == (2, "")
    assert said in result.notes


def _places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _places(item, (*path, key))


@pytest.mark.long
@pytest.mark.parametrize("name", ["RayCluster/strict", "RayJob/tune", "RayService/rank", "Job/etl"])
def test_a_field_of_the_wrong_type_ends_in_no_traceback(name):
    wrong = ["text", 7, ["text"], {"key": "text"}, [{"name": ["text"]}]]
    for count, (*parents, key) in enumerate(list(_places(running_objects()[name]))[1:]):
        for value in (wrong[count % 5], wrong[(count + 2) % 5]):
            owner = body = running_objects()[name]
            for step in parents:
                owner = owner[step]
            owner[key] = value

            assert imported(body).status in (0, 1, 2)
