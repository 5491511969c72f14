"""`rayfleet:manifests`: what is rendered, in which order, and what is refused."""

import json
from pathlib import Path

import pytest
import yaml

from rayfleet.cli.main import main
from rayfleet.errors import InputError
from rayfleet.graph.loaded import graph_of, render_loaded
from rayfleet.load.stack import load_stack
from rayfleet.render.manifests.objects import render_manifests
from rayfleet.render.platform import Platform
from rayfleet.spec.manifests import ManifestsSpec
from tests.support.manifests import web_deployment
from tests.support.rules import SHARED, needs_shared
from tests.support.stacks import CLUSTERS, POOLS, bundle_of, loaded, spec_errors, stack_text

AGENT_LABELS = {"volcano.sh/colocation": "true", "volcano.sh/oversubscription": "true"}
COLOCATED = POOLS | {
    "shared": {"instanceType": "m7i.4xlarge", "min": 1, "max": 1, "labels": AGENT_LABELS}
    | {"colocation": {"os": "amazon-linux-2023"}}
}
MEMBER = {"nodePools": POOLS}
FLEET = {
    "clusters": {name: MEMBER | {"existing": {"context": name}} for name in ("east", "west")},
    "karmada": {"existing": {"context": "hub"}, "members": {"east": {}, "west": {}}},
}


def thing(kind, name="web", api="v1", **fields):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name}, **fields}


def definition(scope="Namespaced"):
    spec = {"group": "example.com", "names": {"kind": "Widget"}, "scope": scope}
    return thing(
        "CustomResourceDefinition", "widgets.example.com", "apiextensions.k8s.io/v1", spec=spec
    )


WIDGET = thing("Widget", api="example.com/v1")


def entry(*objects, **keys):
    return {"manifests": {"web": {"objects": list(objects), **keys}}}


def bodies(bundle, kind):
    return [one.body for one in bundle.manifests if one.kind == kind]


def file_with(folder, **sections):
    folder.mkdir(exist_ok=True)
    (folder / "Pulumi.dev.yaml").write_text(stack_text(**sections))
    return folder / "Pulumi.dev.yaml"


def findings(capsys, path):
    main(["check", "--format=json", str(path)])
    return json.loads(capsys.readouterr().out)["findings"]


def test_objects_get_a_namespace_and_nothing_else():
    role = thing("ClusterRole", api="rbac.authorization.k8s.io/v1")
    saved = thing("ConfigMap", data={"secure": "true", "a": "b"}, status={})
    saved["metadata"] |= {"uid": "1", "creationTimestamp": None, "namespace": "other"}

    bundle = bundle_of(**entry(web_deployment(), role, saved, namespace="shop"))

    assert bodies(bundle, "Deployment") == [
        web_deployment() | {"metadata": {"name": "web", "namespace": "shop"}}
    ]
    assert bodies(bundle, "ClusterRole") == [role]
    assert {"name": "web", "namespace": "other"} in [
        b["metadata"] for b in bodies(bundle, "ConfigMap")
    ]
    assert {b["metadata"]["name"] for b in bodies(bundle, "Namespace")} == {"shop", "other"}


@pytest.mark.parametrize(
    ("api", "limit"), [("batch/v1", "1k"), ("ray.io/v1", "1k"), ("example.com/v1", 1000)]
)
def test_quantities_are_written_as_they_will_be_saved(api, limit):
    def spec(limit, **sizes):
        return {"limits": {"cpu": limit}, "containers": [{"resources": {"limits": sizes}}]}

    written = thing("Work", api=api, spec=spec(1000, cpu=1, memory="4096Mi", odd="much", tiny="1n"))

    (body,) = bodies(bundle_of(**entry(written)), "Work")

    assert body["spec"] == spec(limit, cpu="1", memory="4Gi", odd="much", tiny="1n")
    is_forced = "pulumi.com/patchForce" in body["metadata"].get("annotations", {})
    assert is_forced == (api != "batch/v1")


@pytest.mark.parametrize("labels", [{}, {"kueue.x-k8s.io/queue-name": "team"}])
def test_suspend_is_left_to_kueue(labels):
    job = thing("Job", api="batch/v1", spec={"suspend": True})
    job["metadata"]["labels"] = labels

    (body,) = bodies(bundle_of(**entry(job)), "Job")

    assert body["spec"] == ({} if labels else {"suspend": True})


def test_a_namespace_object_is_created_once_with_its_labels():
    namespace = thing("Namespace") | {"metadata": {"name": "shop", "labels": {"a": "b"}}}
    ray = {"clusters": {"train": {"version": "2.58.0", "namespace": "shop"}}}

    made = bodies(bundle_of(ray=ray, **entry(namespace)), "Namespace")

    assert [b["metadata"]["labels"]["a"] for b in made if b["metadata"]["name"] == "shop"] == ["b"]


def test_each_object_comes_after_what_it_may_need():
    webhook = thing("ValidatingWebhookConfiguration", api="admissionregistration.k8s.io/v1")
    objects = [
        WIDGET,
        webhook,
        thing("Service"),
        web_deployment(),
        thing("ConfigMap"),
        definition("Cluster"),
    ]

    steps = render_manifests(ManifestsSpec(objects=objects), Platform())

    assert [[one.kind for one in step] for step in steps] == [
        ["CustomResourceDefinition"],
        ["ConfigMap"],
        ["Service", "Deployment"],
        ["ValidatingWebhookConfiguration"],
        ["Widget"],
    ]
    assert steps[-1][0].namespace is None


def test_entries_follow_their_definitions_and_workloads_what_they_may_mount():
    entries = {
        "a": {"objects": [WIDGET], "after": ["b"]},
        "b": {"objects": [thing("ConfigMap")]},
        "c": {"objects": [definition()]},
    }
    ray = {"clusters": {"train": {"version": "2.58.0"}}}

    nodes = {n.name: n for n in graph_of(loaded(manifests=entries, ray=ray)).nodes}

    assert {nodes["main.b"], nodes["main.c"]} <= set(nodes["main.a"].depends_on)
    assert "KubeRayOperator" in {node.type for node in nodes["main.b"].depends_on}
    assert nodes["main.b"].output("prerequisites") in nodes["main.train"].depends_on


def colocated(qos, *objects):
    clusters = {"main": CLUSTERS["main"] | {"nodePools": COLOCATED}}
    return {"clusters": clusters, "volcano": {}, **entry(*objects, qos=qos, pool="shared")}


def test_an_online_deployment_on_a_colocated_pool():
    (body,) = bodies(bundle_of(**colocated("online", web_deployment())), "Deployment")

    template = body["spec"]["template"]
    assert template["metadata"]["annotations"] == {"volcano.sh/qos-level": "LS"}
    assert template["spec"]["nodeSelector"]
    assert "volcano.sh/offline-job-evicting" in {t["key"] for t in template["spec"]["tolerations"]}
    assert (
        template["spec"]["containers"] == web_deployment()["spec"]["template"]["spec"]["containers"]
    )


def test_an_offline_deployment_asks_for_batch_resources_and_passes_the_rules(tmp_path, capsys):
    sections = colocated("offline", web_deployment("500m"))
    (body,) = bodies(bundle_of(**sections), "Deployment")

    batch = {"kubernetes.io/batch-cpu": "500", "kubernetes.io/batch-memory": "2Gi"}
    (container,) = body["spec"]["template"]["spec"]["containers"]
    assert container["resources"] == {"requests": batch, "limits": batch}
    assert not [
        f for f in findings(capsys, file_with(tmp_path, **sections)) if f["severity"] == "error"
    ]


def secret(**fields):
    return entry(thing("Secret", **fields))


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        (entry(), "has no objects"),
        (entry({"kind": "Pod", "metadata": {"name": "a"}}), "Pulumi tracks an object by this"),
        (entry(thing("Pod") | {"metadata": {"generateName": "a-"}}), "Pulumi tracks"),
        (entry(thing("Pod"), thing("Pod")), "Pod/default/web is there twice"),
        (entry(thing("Pod"), patches={"Pod/wep": {"a": 1}}), "Did you mean 'Pod/web'"),
        ({"manifests": {n: {"objects": [thing("Pod")]} for n in "ab"}}, "Pod/default/web twice"),
        (entry(thing("Pod"), after=["web"]), "A cycle: web comes after web"),
        (entry(thing("Pod"), after=["db"]), "There is no entry 'db'"),
        (entry(thing("Pod"), pool="gpus"), "Did you mean 'gpu'"),
        (entry(thing("Pod"), qos="online"), "Add rayfleet:volcano"),
        (entry(thing("Pod"), placement={}), "The stack has no fleet"),
        (entry(thing("Namespace", "default")), "does not create this namespace"),
        (colocated("offline", web_deployment(cpu="0")), "Give it cpu and memory"),
        (secret(stringData={"a": "hunter2"}), "is not encrypted"),
        (secret(data="hunter2"), "is not encrypted"),
        (secret(stringData={"a": {"fromConfig": "gone"}}), "There is no secret 'gone'"),
        (
            entry(thing("Secret"), patches={"Secret/web": {"data": {"a": "hunter2"}}}),
            "is not encrypted",
        ),
        (
            FLEET | entry(web_deployment(kind="DaemonSet"), placement={"strategy": "weighted"}),
            "divide",
        ),
        (FLEET | entry(web_deployment(kind="Rollout"), placement={}), "not a apps/Rollout"),
    ],
)
def test_an_entry_that_cannot_be_deployed(sections, message):
    (error,) = map(str, spec_errors(stack_text(**sections)))

    assert message in error and "hunter2" not in error


def test_a_secret_comes_from_the_config():
    sections = secret(stringData={"a": {"fromConfig": "key"}}) | {
        "secrets": {"key": {"secure": "x"}}
    }

    (body,) = bodies(bundle_of(**sections), "Secret")

    assert body["stringData"]["a"].secret


def test_a_finding_points_into_the_file_of_objects(tmp_path, capsys):
    (tmp_path / "k8s").mkdir()
    text = "\ufeff---\n---\n" + yaml.safe_dump_all([thing("ConfigMap"), web_deployment(cpu="500")])
    (tmp_path / "k8s" / "web.yaml").write_text(text, newline="\r\n")
    path = file_with(tmp_path, manifests={"web": {"files": ["k8s"]}})

    assert main(["check", str(tmp_path)]) == 1

    printed = capsys.readouterr().out
    assert "k8s/web.yaml:" in printed and "error [fit/" in printed
    assert "Checked 1 stack file:" in printed
    assert len(load_stack(path).spec.manifests["web"].objects) == 2


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gone.yaml", "there is no file"),
        ("../x.yaml", "out of the project"),
        ("v.yaml", "holds no"),
    ],
)
def test_a_file_that_cannot_be_used(tmp_path, name, message):
    (tmp_path / "v.yaml").write_text("replicas: 2")

    with pytest.raises(InputError, match=message):
        load_stack(file_with(tmp_path, manifests={"web": {"files": name}}))


def test_karmada_places_what_makes_pods_and_each_member_has_the_rest():
    placement = {
        "strategy": "weighted",
        "weights": {"east": 3, "west": 1},
        "overrides": {"west": {"pool": "gpu"}},
    }
    sections = entry(
        web_deployment(replicas=8), thing("Service"), namespace="shop", placement=placement
    )

    bundle = render_loaded(loaded(**FLEET, **sections))

    on_plane = [one.kind for one in bundle.control_plane.manifests if one.namespace == "shop"]
    assert on_plane == ["OverridePolicy", "PropagationPolicy", "Deployment"]
    for name, share in (("east", 6), ("west", 2)):
        member = bundle.clusters[name]
        assert bodies(member, "Service") and not bodies(member, "Deployment")
        assert [one.body["spec"]["replicas"] for one in member.propagated] == [share]


CLAIM = thing(
    "PersistentVolumeClaim",
    spec={"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
)


@pytest.mark.parametrize(
    ("new", "level", "has_errors"),
    [
        ([web_deployment(), CLAIM], "safe", False),
        ([web_deployment(cpu="2"), CLAIM], "caution", False),
        ([web_deployment()], "data-loss", True),
    ],
)
def test_diff_judges_an_edit_of_a_file(tmp_path, capsys, new, level, has_errors):
    paths = []
    for side, objects in (("old", [web_deployment(), CLAIM]), ("new", new)):
        paths.append(str(file_with(tmp_path / side, manifests={"web": {"files": "web.yaml"}})))
        (tmp_path / side / "web.yaml").write_text(yaml.safe_dump_all(objects))

    main(["diff", *paths, "--format=json"])

    (stack,) = json.loads(capsys.readouterr().out)["stacks"]
    assert (stack["level"], stack["errors"]) == (level, has_errors)


@needs_shared
@pytest.mark.long
def test_no_upstream_sample_makes_a_command_fail(tmp_path, capsys):
    empty = str(file_with(tmp_path / "old"))
    path = str(file_with(tmp_path, manifests={"all": {"files": "sample.yaml", "pool": "system"}}))
    statuses = set()
    for sample in sorted(Path(SHARED, "upstream").glob("*/samples/**/*.yaml")):
        (tmp_path / "sample.yaml").write_bytes(sample.read_bytes())
        for command in (["plan", path], ["diff", empty, path], ["diff", path, empty]):
            statuses.add(main(command))
        capsys.readouterr()

    assert {0, 1} <= statuses <= {0, 1, 2}
