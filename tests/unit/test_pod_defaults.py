"""What each pod default adds, and which edition a workload gets. The cluster is a stand-in."""

import json

import pytest

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.errors import RayfleetError
from rayfleet.kubernetes import pod_defaults
from rayfleet.render.pod_defaults.editions import restart_key
from rayfleet.render.pod_specs import containers, pod_templates
from rayfleet.versions import LATEST_POD_DEFAULTS as LATEST
from tests.support.edits import diff_of, said
from tests.support.stacks import (
    CLUSTERS,
    config_of,
    data,
    loaded,
    rendered,
    spec_errors,
    stack_text,
)

KINDS = {"clusters": "RayCluster", "jobs": "RayJob", "services": "RayService"}
BASES = {"jobs": {"entrypoint": "x"}, "services": {"applications": {"a": {"importPath": "a:a"}}}}
WORKERS = "workers: {cpu: {pool: gpu, min: 0, max: 2}, gpu: {pool: gpu, gpu: 1}}"


def section(text, key="clusters"):
    return {key: {"a": {"version": "2.58.0"} | BASES.get(key, {}) | data(f"{{{text}}}")}}


def ray(text, key="clusters", **sections):
    return rendered(KINDS[key], ray=section(text, key), **sections)


def visible(container):
    return [v["value"] for v in container.get("env", []) if v["name"] == "NVIDIA_VISIBLE_DEVICES"]


def all_containers(body):
    return [container for template in pod_templates(body) for container in containers(template)]


@pytest.mark.parametrize("key", KINDS)
def test_only_containers_that_ask_for_a_gpu_see_any(key):
    body = ray(f"image: 'me/cuda:1', {WORKERS}", key)

    for container in all_containers(body):
        has_gpu = "nvidia.com/gpu" in container["resources"]["limits"]
        assert visible(container) == ([] if has_gpu else ["void"])


def test_that_holds_for_the_autoscaler_sidecars_and_volcano_jobs():
    sidecar = "patch: {spec: {headGroupSpec: {template: {spec: {containers: [{name: side}]}}}}}"
    cluster = ray(f"{WORKERS}, {sidecar}")
    job = rendered("Job", volcano="jobs: {a: {image: 'me/cuda:1', tasks: {t: {pool: gpu}}}}")

    assert visible(cluster["spec"]["autoscalerOptions"]) == ["void"]
    assert [visible(one) for one in all_containers(cluster)[:2]] == [["void"], ["void"]]
    assert [visible(one) for one in all_containers(job)] == [["void"]]


def patched_head(container):
    template = f"{{spec: {{containers: [{{name: ray-head, {container}}}]}}}}"
    return f"patch: {{spec: {{headGroupSpec: {{template: {template}}}}}}}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("env: {NVIDIA_VISIBLE_DEVICES: all}", ["all"]),
        ("head: {extendedResources: {volcano.sh/vgpu-number: 1}}", []),
        ("head: {extendedResources: {nvidia.com/mig-1g.10gb: 1}}", []),
        (patched_head("resources: {limits: {nvidia.com/gpu: '1'}}"), []),
        (patched_head("resources: {claims: [{name: gpu}]}"), []),
        (patched_head("resources: {limits: {nvidia.com/gpu: '0'}}"), ["void"]),
        ("podDefaults: 0", []),
    ],
)
def test_gpus_that_come_another_way_stay_visible(text, expected):
    assert visible(all_containers(ray(text))[0]) == expected


@pytest.mark.parametrize(
    ("key", "text", "head", "worker"),
    [
        ("services", "", {}, {}),
        ("clusters", "image: 'me/app:1'", {}, {}),
        ("services", "image: 'me/app:1'", {}, {"readiness": "8000/-/healthz"}),
        (
            "clusters",
            "image: 'me/app:1', version: 2.52.0",
            {"liveness": "52365/api/local_raylet_healthz", "readiness": "8265/api/gcs_healthz"},
            dict.fromkeys(("liveness", "readiness"), "52365/api/local_raylet_healthz"),
        ),
    ],
)
def test_an_own_image_needs_no_wget(key, text, head, worker):
    def probes(container):
        given = {
            k.removesuffix("Probe"): v["httpGet"] for k, v in container.items() if "Probe" in k
        }
        return {name: f"{get['port']}{get['path']}" for name, get in given.items()}

    body = ray(f"workers: {{w: {{}}}}, {text}", key)

    assert list(map(probes, all_containers(body))) == [head, worker]


LABELLED = {"ml": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}


@pytest.mark.parametrize("key", KINDS)
@pytest.mark.parametrize(
    "sections",
    [
        {"teams": {"ml": {"queues": ["q"], "podSecurity": "restricted"}}},
        {"clusters": {"main": CLUSTERS["main"] | {"namespaces": LABELLED}}},
    ],
    ids=["team", "label"],
)
def test_workloads_meet_the_restricted_level_with_no_patch(key, sections):
    def refused(edition):
        text = f"namespace: ml, podDefaults: {edition}, faultTolerance: {{}}, {WORKERS}"
        job = {"namespace": "ml", "image": "a:1", "tasks": {"t": {}}, "podDefaults": edition}
        stack = loaded(
            ray=section(text, key),
            volcano={"queues": {"q": {}}, "jobs": {"b": job}},
            storage={"logs": {"nfs": {"server": "nfs"}}},
            monitoring={"logs": {"store": "logs"}},
            **sections,
        )
        return [f for f in check_stack(stack, Review()) if f.rule.endswith("pod-security-level")]

    assert refused(1) == []
    assert refused(0)


def test_an_edition_that_does_not_exist_is_refused():
    (finding,) = spec_errors(stack_text(ray=section("podDefaults: 99")))

    assert finding.path.endswith("podDefaults")


@pytest.mark.parametrize(
    ("key", "effect"), [("clusters", "restarts-ray-cluster"), ("jobs", "reruns-job")]
)
def test_diff_says_that_choosing_the_latest_edition_may_restart(key, effect):
    old, new = (config_of(ray=section(text, key)) for text in ("", "podDefaults: 1"))

    assert said(diff_of(old, new)) == {f"disruptive {effect} ray.{key}.a"}
    assert said(diff_of(new, new)) == set()


class Deploys:
    """Drives the provider as the engine does. `running` is what the cluster holds."""

    def __init__(self, monkeypatch, running):
        self.provider, self.inputs, self.running = pod_defaults.PodDefaultsProvider(), {}, running
        monkeypatch.setattr(pod_defaults, "api_server_of", lambda *_: self)

    def get(self, *_):
        if isinstance(self.running, Exception):
            raise self.running
        return self.running

    def preview(self, **copies):
        keys = {
            copy: [restart_key(ray(f"podDefaults: {n}, {text}")) for n in range(LATEST + 1)]
            for copy, text in copies.items()
        }
        news = {
            "edition": LATEST,
            "keys": json.dumps(keys),
            "object": ["v", "RayCluster", "n", "a"],
        }
        return self.provider.check(self.inputs, news).inputs

    def up(self, **copies):
        inputs = self.preview(**copies)
        edition = self.provider.create(inputs).outs["edition"]
        self.inputs = inputs
        return edition


SIZE, BIGGER, EDITED = "workers: {w: {replicas: 1}}", "workers: {w: {replicas: 2}}", "env: {A: b}"


@pytest.fixture
def released(monkeypatch):
    return Deploys(monkeypatch, ray(f"podDefaults: 0, {SIZE}"))


def test_a_workload_keeps_its_edition_until_it_restarts(released):
    assert [released.up(a=text) for text in (SIZE, BIGGER, EDITED)] == [0, 0, LATEST]
    released.running = RayfleetError("not asked")
    assert released.up(a=EDITED) == LATEST


@pytest.mark.parametrize("edit", [EDITED, f"{SIZE}, namespace: other"])
def test_an_upgrade_with_an_edit_that_restarts_brings_the_latest(released, edit):
    assert released.up(a=edit) == LATEST


def test_a_new_workload_gets_the_latest(monkeypatch):
    assert Deploys(monkeypatch, None).up(a=SIZE) == LATEST


def test_reverting_an_edit_that_never_reached_the_cluster_restarts_nothing(released):
    assert [released.up(a=text) for text in (SIZE, EDITED, SIZE)] == [0, LATEST, 0]


def test_a_placed_workload_waits_until_every_copy_restarts(released):
    assert released.up(a=EDITED, b=SIZE) == 0
    released.running = ray(f"podDefaults: 0, {EDITED}")
    assert released.up(a="env: {A: c}", b=SIZE, c=SIZE) == 0
    assert released.up(a="env: {A: d}", b="env: {A: d}") == LATEST


def test_a_deploy_does_not_guess_where_a_preview_may(released, monkeypatch):
    monkeypatch.setattr("sys.tracebacklimit", 1000, raising=False)
    running, released.running = released.running, RayfleetError("the API server does not answer")

    guessed = released.preview(a=SIZE)
    with pytest.raises(RayfleetError, match="RayCluster n/a already runs: the API server"):
        released.provider.create(guessed)

    released.running = running
    assert released.provider.create(guessed).outs == {"edition": 0}
    released.inputs = guessed
    assert released.up(a=SIZE) == 0
