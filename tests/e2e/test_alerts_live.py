"""A real Prometheus scrapes real KubeRay and Volcano, whose workloads are made to go wrong.

The rules are those that the stack renders, without their waits.
"""

import json

import pytest

from rayfleet.render.publication import is_publication
from rayfleet.sandbox.operators import scheduler_config
from tests.support.alerts.scrapes import (
    PATIENCE,
    assert_scraped,
    empty_panels,
    rules_of,
    scrape,
    wait_until_firing,
)
from tests.support.alerts.watched import panel_queries
from tests.support.pods import bound, workload_pods
from tests.support.prometheus import running_prometheus
from tests.support.sandbox import apply, eventually, kubectl, local_plan, running_sandbox
from tests.support.stacks import bundle_of

THEIRS = {"install": False}


def operator_scrapes(bundle, cluster):
    where = {"namespace": "operators"}
    kuberay = cluster.port("kuberay-operator")
    volcano = {"volcano-scheduler": "vc-scheduler", "volcano-controller": "vc-controller-manager"}
    return [
        scrape(bundle, "kuberay", "http", kuberay, pod="kuberay", **where),
        *(
            scrape(bundle, "volcano", "metrics", port, pod=app, labels={"app": app}, **where)
            for app, port in zip(volcano, map(cluster.port, volcano.values()), strict=True)
        ),
    ]


@pytest.fixture(scope="module")
def bundle():
    """Queue `hoarder` takes all 16 GPUs and gives none back, so nothing in `research` starts."""
    ray = {"version": "2.61.0", "namespace": "ml", "head": {"cpu": 1, "memory": "2Gi"}}
    workers = {"gpu": {"pool": "gpu", "cpu": 1, "memory": "4Gi", "gpu": 1, "replicas": 2}}
    stuck = ray | {"queue": "research", "workers": workers}
    job = {"namespace": "ml", "image": "trainer:1", "queue": "hoarder"}
    return bundle_of(
        monitoring={},
        volcano={
            "operator": THEIRS | {"manageConfig": True},
            "queues": {
                "hoarder": {"deserved": {"gpu": 8}, "reclaimable": False},
                "research": {"deserved": {"gpu": 8}},
            },
            "jobs": {
                "hoard": job | {"tasks": {"main": {"pool": "gpu", "gpu": 4, "replicas": 4}}},
                "crash": job | {"maxRetry": 1, "tasks": {"main": {"pool": "system"}}},
            },
        },
        ray={
            "operator": THEIRS,
            "clusters": {"healthy": ray, "train": stuck},
            "jobs": {"late": stuck | {"entrypoint": "true", "deadlineSeconds": 1}},
            "services": {"chat": stuck | {"applications": {"app": {"importPath": "a:app"}}}},
        },
    )


@pytest.fixture(scope="module")
def prometheus(bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alerts")
    with running_sandbox(folder / "sandbox", local_plan()) as sandbox:
        scrapes = operator_scrapes(bundle, sandbox.cluster())
        with running_prometheus(folder / "prometheus", scrapes, rules_of(bundle)) as running:
            cause_trouble(sandbox, bundle)
            yield running


def cause_trouble(sandbox, bundle):
    def of_kind(*kinds):
        own = (m for m in bundle.manifests if m.origin[:1] != ("monitoring",))
        return [m.body for m in own if m.kind in kinds and not is_publication(m.kind, m.name)]

    (config,) = of_kind("ConfigMap")
    kubectl(sandbox, "apply", "--filename=-", stdin=json.dumps(config))
    apply(sandbox, *of_kind("Namespace", "Queue"))
    running = scheduler_config(sandbox.cluster())
    eventually(lambda: running.read_text() in config["data"].values(), timeout=PATIENCE)
    eventually(lambda: apply(sandbox, *of_kind("Job")), timeout=PATIENCE)
    for name, count in (("hoard", 4), ("crash", 1)):
        eventually(
            lambda n=name, c=count: len(bound(workload_pods(sandbox, "ml", n))) == c,
            timeout=PATIENCE,
        )
    kubectl(sandbox, "annotate", "pod/crash-main-0", "-n", "ml", "rayfleet.sandbox/exit-code=1")
    apply(sandbox, *of_kind("RayCluster", "RayJob", "RayService"))


@pytest.mark.parametrize(
    ("name", "labels", "description"),
    [
        ("RayClusterNeverStarted", {"name": "train"}, "ml/train on main has not started"),
        ("RayJobFailed", {}, "RayJob ml/late on main is Failed"),
        ("RayServiceNotReady", {}, "RayService ml/chat on main takes no requests"),
        ("VolcanoGangStuck", {"gang": "ray-train-pg"}, "ml/ray-train-pg in queue research"),
        ("VolcanoQueueStarved", {"queue": "research"}, "its share of nvidia.com/gpu"),
        ("VolcanoJobFailed", {}, "Volcano Job ml/crash in queue hoarder on main failed"),
    ],
)
def test_it_fires(prometheus, name, labels, description):
    alert = wait_until_firing(prometheus, name, **labels)

    assert description in alert["annotations"]["description"]


def test_what_works_raises_nothing(prometheus):
    def is_quiet():
        firing = [alert["labels"] for alert in prometheus.get("alerts")["alerts"]]
        assert firing
        for labels in firing:
            assert labels["alertname"] != "OperatorNotScraped"
            assert "healthy" not in str(labels)
            assert labels.get("queue") != "hoarder"
        return True

    eventually(is_quiet, timeout=PATIENCE)


def test_every_series_and_label_is_scraped(prometheus):
    assert_scraped(prometheus, "KubeRay", "Volcano")


def test_the_queues_dashboard_is_full_and_counts_whole_gpus(prometheus):
    eventually(lambda: not empty_panels(prometheus, "rayfleet-queues"), timeout=PATIENCE)
    has, deserves, _ = (
        {labels["queue"]: value for labels, value in prometheus.query(query) if value}
        for query in panel_queries("rayfleet-queues")["Accelerators"]
    )

    assert (has, deserves) == ({"hoarder": 16}, {"hoarder": 8, "research": 8})
