"""Stacks with `rayfleet:kueue` on real Kueue with its webhook, KubeRay and Volcano."""

import json
import time
from collections import Counter

import pytest

from rayfleet.graph.loaded import render_loaded
from rayfleet.load.stack import load_stack
from rayfleet.sandbox.plan import plan_for
from tests.support import teams
from tests.support.kueue import GPU, QUEUE_LABEL, cluster, cluster_queue, job, ray_job
from tests.support.members import refusal_of
from tests.support.pulumi_cli import PulumiProject
from tests.support.rules import CASES, as_yaml, findings_for
from tests.support.sandbox import apply, eventually, get_json, kubectl, running_sandbox
from tests.support.stacks import POOLS, ROOT, bundle_of, data, loaded

THEIRS = {"install": False, "manageConfig": True}
QUEUES = data("""
    capped: {capability: {gpu: 8}}
    research: {deserved: {gpu: 8}}
    batch: {deserved: {gpu: 8}}
""")
SYSTEM = {"instanceType": "m7i.8xlarge", "min": 2, "max": 2}
CLUSTERS = {
    "main": {
        "existing": {"context": "rayfleet-sandbox"},
        "nodePools": POOLS | {"system": SYSTEM},
        "namespaces": {"ml": {}},
    }
}


def stack(volcano_jobs=None, kueue=True, **ray):
    """Volcano evicts nothing, so every eviction is Kueue's."""
    volcano = {
        "operator": THEIRS,
        "scheduler": {"preempt": False, "reclaim": False},
        "queues": QUEUES,
        "priorityClasses": {"urgent": {"value": 1000}},
        "jobs": volcano_jobs or {},
    }
    return {
        "clusters": CLUSTERS,
        "volcano": volcano,
        "ray": {"operator": {"install": False}, **ray},
        "teams": {"vision": {"queues": ["research"]}},
        **({"kueue": {"operator": THEIRS, "preempt": True, "reclaim": True}} if kueue else {}),
    }


def gang(queue, size=2, make=job, **more):
    """Of workers with 4 GPUs."""
    size = size if isinstance(size, dict) else {"replicas": size}
    return make(size | {"gpu": 4}, queue=queue, namespace="ml", auth="none", **more)


def volcano_gang(queue, **more):
    task = {"pool": "gpu", "gpu": 4, "replicas": 2, "command": ["true"]}
    return {"namespace": "ml", "queue": queue, "image": "trainer:1", "tasks": {"t": task}} | more


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    plan = plan_for(loaded(**stack()).spec)
    with running_sandbox(tmp_path_factory.mktemp("kueue"), plan) as running:
        yield running


@pytest.fixture(scope="module")
def platform(sandbox, tmp_path_factory):
    project = PulumiProject(tmp_path_factory.mktemp("project"), sandbox.environment(), "kueue")
    project.configure(**stack(jobs={"a": gang("capped"), "b": gang("capped")}))
    project.run("up", "--yes")
    return project


@pytest.fixture
def scene(sandbox, platform):
    """Without the platform's own jobs."""
    clear(sandbox)
    yield Scene(sandbox)
    clear(sandbox)


def clear(sandbox):
    kubectl(sandbox, "delete", "rayjobs,rayclusters,vcjob", "--all", "-nml")
    soon(lambda: not get_json(sandbox, "pods,workloads", "-nml"))


def soon(probe):
    return eventually(probe, timeout=120, interval=1)


class Scene:
    def __init__(self, sandbox):
        self.sandbox = sandbox

    def start(self, **sections):
        """Submits the workloads of a stack, as a user would their YAML."""
        manifests = bundle_of(**stack(**sections)).manifests
        apply(
            self.sandbox, *(m.body for m in manifests if m.kind in ("RayJob", "RayCluster", "Job"))
        )

    def gpu_pods(self):
        pods = get_json(self.sandbox, "pods", "-nml")
        return [pod for pod in pods if gpus_of(pod) and "deletionTimestamp" not in pod["metadata"]]

    def gpus(self):
        """By workload and state. A node autoscaler would buy for those that are `Pending`."""
        found = Counter()
        for pod in self.gpu_pods():
            state = "Gated" if pod["spec"].get("schedulingGates") else pod["status"]["phase"]
            found[f"{pod['metadata']['labels']['rayfleet.io/workload']} {state}"] += gpus_of(pod)
        return dict(found)

    def comes_to(self, *outcomes):
        def probe():
            found = self.gpus()
            assert found in outcomes
            return [found]

        return soon(probe)[0]

    def end(self, selector, code=0):
        soon(
            lambda: get_json(
                self.sandbox,
                "pods",
                "-nml",
                "-l",
                selector,
                "--field-selector=status.phase=Running",
            )
        )
        note = f"rayfleet.sandbox/exit-code={code}"
        kubectl(self.sandbox, "annotate", "pods", "-nml", "-l", selector, note)

    def delete(self, what):
        kubectl(self.sandbox, "delete", what, "-nml")


def gpus_of(pod):
    return int(pod["spec"]["containers"][0]["resources"].get("limits", {}).get(GPU, 0))


def test_a_job_waits_for_the_quota_without_pods_and_a_higher_priority_goes_first(sandbox, platform):
    scene = Scene(sandbox)
    (first,) = scene.comes_to({"a Running": 8}, {"b Running": 8})
    second = "b" if first[0] == "a" else "a"
    assert get_json(scene.sandbox, f"rayjob/{second}", "-nml")["spec"]["suspend"] is True
    assert platform.changes() == {}

    scene.delete(f"rayjob/{first[0]}")
    scene.comes_to({f"{second} Running": 8})

    scene.start(jobs={"urgent": gang("capped", priorityClass="urgent")})
    scene.comes_to({"urgent Running": 8})
    scene.delete("rayjob/urgent")
    scene.comes_to({f"{second} Running": 8})


def test_an_idle_share_is_lent_and_comes_back(scene):
    scene.start(jobs={"c": gang("research"), "d": gang("research")})
    scene.comes_to({"c Running": 8, "d Running": 8})

    scene.start(jobs={"owner": gang("batch")})

    scene.comes_to(*({f"{name} Running": 8, "owner Running": 8} for name in "cd"))


def dry_run(sandbox, body):
    arguments = ("create", "--dry-run=server", "--filename=-")
    result = kubectl(sandbox, *arguments, stdin=json.dumps(body), check=False)
    return result.stderr if result.returncode else ""


@pytest.mark.long
def test_the_webhook_refuses_what_the_rules_do(sandbox, platform):
    case = CASES / "kueue-rayjob-with-autoscaler"
    good, bad = (
        data((case / name).read_text().rpartition("---")[2]) for name in ("good.yaml", "bad.yaml")
    )
    bare, headed, reordered = ray_job(), ray_job(), cluster_queue()
    del bare["spec"]["rayClusterSpec"]["headGroupSpec"]["rayStartParams"]
    headed["spec"]["rayClusterSpec"]["workerGroupSpecs"][0]["groupName"] = "head"
    reordered["spec"]["resourceGroups"][0]["coveredResources"].reverse()
    refused = [
        *(bad, bare, headed, reordered),
        ray_job(shutdownAfterJobFinishes=False),
        ray_job(clusterSelector={"ray.io/cluster": "lab"}),
        cluster_queue(flavors={"l4": {"nominalQuota": 8, "borrowingLimit": 1}}),
        cluster_queue(flavors={"l4": {"nominalQuota": 8, "lendingLimit": 9}}, cohortName="all"),
        cluster_queue(flavors={"l4": -1}),
        cluster_queue(preemption={"borrowWithinCohort": {"policy": "LowerPriority"}}),
    ]
    for body in (good, ray_job(), cluster_queue(), *refused):
        found = [f for f in findings_for(as_yaml(body), "kueue/") if f.severity != "unchecked"]
        said = dry_run(sandbox, body)
        assert bool(found) == bool(said) == (body in refused), (said, found)
    del bare["metadata"]["labels"][QUEUE_LABEL]
    assert dry_run(sandbox, bare) == ""


@pytest.mark.long
@pytest.mark.parametrize("name", ["dev", "staging", "prod", "prod-fleet"])
def test_kueue_accepts_the_queues_of_a_shipped_stack(sandbox, name):
    bundle = render_loaded(load_stack(ROOT / "stacks" / f"Pulumi.{name}.yaml"))
    manifests = [m for one in bundle.clusters.values() for m in one.manifests]
    bodies = [m.body for m in manifests if m.kind in ("ResourceFlavor", "Cohort", "ClusterQueue")]

    items = [body | {"metadata": {"name": f"probe-{n}"}} for n, body in enumerate(bodies)]

    assert items
    assert dry_run(sandbox, {"apiVersion": "v1", "kind": "List", "items": items}) == ""


@pytest.mark.long
def test_a_team_gets_gpus_only_through_its_local_queue(sandbox, platform):
    def gated(queue):
        return teams.on_gpus(metadata={"labels": {QUEUE_LABEL: queue}})

    whole = ray_job(1, queue="research")
    whole["metadata"]["labels"]["volcano.sh/queue-name"] = "research"
    for body in (whole, teams.volcano(queue="research", task=gated("research"))):
        assert dry_run(sandbox, teams.named("probe", body)) == ""
    del whole["metadata"]["labels"][QUEUE_LABEL]
    for body in (whole, teams.volcano(queue="research", task=gated("batch"))):
        assert "gets GPUs only through Kueue" in refusal_of(sandbox, teams.named("probe", body))


@pytest.mark.long
def test_a_fixed_cluster_waits_whole_and_keeps_its_head_when_it_is_evicted(scene):
    scene.start(jobs={"half": gang("capped", 1)})
    scene.comes_to({"half Running": 4})
    scene.start(clusters={"lab": gang("capped", make=cluster)})
    scene.comes_to({"half Running": 4, "lab Gated": 8})
    scene.delete("rayjob/half")
    scene.comes_to({"lab Running": 8})
    heads = ("pods", "-nml", "-lray.io/node-type=head,rayfleet.io/workload=lab")
    (head,) = get_json(scene.sandbox, *heads)

    scene.start(jobs={"urgent": gang("capped", 1, priorityClass="urgent")})
    scene.comes_to({"urgent Running": 4, "lab Gated": 8})
    scene.delete("rayjob/urgent")
    scene.comes_to({"lab Running": 8})

    assert get_json(scene.sandbox, *heads)[0]["metadata"]["uid"] == head["metadata"]["uid"]


def scale(scene, replicas):
    """As Ray's autoscaler does."""
    (name,) = (one["metadata"]["name"] for one in get_json(scene.sandbox, "rayclusters", "-nml"))
    edit = [{"op": "add", "path": "/spec/workerGroupSpecs/0/replicas", "value": replicas}]
    kubectl(
        scene.sandbox, "patch", f"raycluster/{name}", "-nml", "--type=json", "-p", json.dumps(edit)
    )


@pytest.mark.long
def test_an_autoscaled_cluster_gets_workers_up_to_its_queue(scene):
    scene.start(clusters={"lab": gang("capped", {"min": 1, "max": 4}, cluster)})
    scene.comes_to({"lab Running": 4})

    scale(scene, 4)

    scene.comes_to({"lab Running": 8, "lab Gated": 8})


@pytest.mark.long
def test_an_elastic_job_starts_whole_and_grows_when_there_is_room(scene):
    scene.start(jobs={"grows": gang("research", {"min": 2, "max": 4})})
    scene.comes_to({"grows Running": 8})
    scene.start(volcano_jobs={"other": volcano_gang("batch")})
    scene.comes_to({"grows Running": 8, "other Running": 8})

    scale(scene, 4)
    scene.comes_to({"grows Running": 8, "grows Gated": 8, "other Running": 8})

    scene.delete("vcjob/other")
    scene.comes_to({"grows Running": 16})


@pytest.mark.long
def test_a_volcano_job_restarts_whole_and_frees_its_quota_however_it_ends(scene):
    gives_up = {"policies": [{"events": ["PodFailed"], "action": "TerminateJob"}]}
    scene.start(volcano_jobs={"a": volcano_gang("capped")})
    scene.comes_to({"a Running": 8})
    before = {pod["metadata"]["uid"] for pod in scene.gpu_pods()}
    scene.end("volcano.sh/job-name=a,volcano.sh/task-index=0", 1)
    soon(lambda: before.isdisjoint(pod["metadata"]["uid"] for pod in scene.gpu_pods()))
    scene.comes_to({"a Running": 8})

    scene.start(volcano_jobs={"b": volcano_gang("capped", **gives_up)})
    scene.comes_to({"a Running": 8, "b Gated": 8})
    scene.start(jobs={"urgent": gang("capped", priorityClass="urgent")})
    scene.comes_to({"urgent Running": 8, "a Gated": 8, "b Gated": 8})
    scene.delete("vcjob/a")
    scene.delete("rayjob/urgent")
    scene.comes_to({"b Running": 8})

    scene.start(volcano_jobs={"c": volcano_gang("capped"), "d": volcano_gang("capped")})
    scene.end("volcano.sh/job-name=b,volcano.sh/task-index=0", 1)
    found = scene.comes_to(
        *({"b Failed": 4, f"{x} Running": 8, f"{y} Gated": 8} for x, y in ("cd", "dc"))
    )
    first, second = "cd" if "c Running" in found else "dc"
    scene.end(f"volcano.sh/job-name={first}")
    scene.comes_to({"b Failed": 4, f"{first} Succeeded": 8, f"{second} Running": 8})


@pytest.mark.long
def test_adding_kueue_restarts_only_what_it_must_and_a_refresh_nothing(scene, platform):
    workloads = {
        "clusters": {
            "kept": gang("batch", 1, cluster, kueue=False),
            "lab": gang("batch", 1, cluster),
        },
        "jobs": {"ended": gang("research", 1, deadlineSeconds=15), "runs": gang("research", 1)},
    }
    running = {"kept Running": 4, "lab Running": 4, "runs Running": 4}

    def pods():
        scene.comes_to(running)
        return {
            p["metadata"]["labels"]["rayfleet.io/workload"]: p["metadata"] for p in scene.gpu_pods()
        }

    def uids():
        return {name: metadata["uid"] for name, metadata in pods().items()}

    platform.configure(**stack(kueue=False, **workloads))
    platform.up("--refresh")
    ended = ("rayjob/ended", "-nml")
    soon(
        lambda: (
            get_json(scene.sandbox, *ended).get("status", {}).get("jobDeploymentStatus") == "Failed"
        )
    )
    before, job_before = uids(), get_json(scene.sandbox, *ended)["metadata"]["uid"]

    platform.configure(**stack(**workloads))
    platform.run("up", "--yes")
    soon(lambda: {name for name, uid in uids().items() if uid != before[name]} == {"lab", "runs"})
    assert QUEUE_LABEL in pods()["lab"]["labels"]
    assert get_json(scene.sandbox, *ended)["metadata"]["uid"] == job_before

    after = uids()
    platform.up("--refresh")
    time.sleep(10)
    assert uids() == after


@pytest.mark.long
def test_a_destroy_leaves_no_queue(sandbox, platform):
    platform.destroy()

    assert get_json(sandbox, "clusterqueues,cohorts,resourceflavors") == []
