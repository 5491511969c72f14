"""A real Prometheus scrapes real Ray and real Karmada, each made to go wrong.

The rules are those that the stack renders, without their waits.
"""

import shlex
from pathlib import Path

import pytest

from rayfleet.graph.loaded import render_loaded
from rayfleet.sandbox.plan import plan_for
from tests.support.alerts.scrapes import (
    PATIENCE,
    assert_scraped,
    empty_panels,
    rules_of,
    scrape,
    wait_until_firing,
)
from tests.support.fleet import Site
from tests.support.prometheus import running_prometheus
from tests.support.pulumi_cli import PulumiProject
from tests.support.real_ray.workload import deployed, real_ray, why_ray_cannot_run
from tests.support.sandbox import apply, eventually, running_sandbox
from tests.support.stacks import POOLS, bundle_of, config_of, loaded

pytestmark = pytest.mark.long

THEIRS = {"install": False}
SERVE_TIMEOUTS = ("RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S", "RAY_SERVE_PROXY_HEALTH_CHECK_TIMEOUT_S")
TROUBLED_RAY = Path(__file__).parents[1] / "support" / "alerts" / "troubled_ray.py"


def test_real_ray_raises_its_alerts(sandbox, tmp_path):
    if reason := why_ray_cannot_run():
        pytest.skip(f"Ray {reason}")
    store = 100 * 2**20
    small = {"cpu": 1, "memory": "4Gi", "objectStoreMemory": f"{store // 2**20}Mi"}
    head = small | {"env": dict.fromkeys(SERVE_TIMEOUTS, str(PATIENCE))}
    # So that Ray takes any task on this worker for one too many.
    worker = small | {"env": {"RAY_memory_usage_threshold": "0.001"}}
    cluster = {"version": "2.61.0", "head": head, "workers": {"cpu": worker | {"replicas": 1}}}
    stack = loaded(monitoring={}, ray={"operator": THEIRS, "clusters": {"train": cluster}})
    bundle = render_loaded(stack).clusters["main"]

    with deployed(sandbox, stack), real_ray(sandbox, "default", "train", tmp_path) as ray:
        ray.wait_until_ready(workers=1)
        scrapes = [
            scrape(
                bundle,
                "ray",
                "metrics",
                ray.network.publish(pod.port(8080)),
                pod=pod.name,
                namespace="default",
                labels=pod.body["metadata"]["labels"],
            )
            | {"scrape_interval": "8s", "scrape_timeout": "8s"}
            for pod in ray.pods()
        ]
        kuberay = sandbox.cluster().port("kuberay-operator")
        scrapes.append(scrape(bundle, "kuberay", "http", kuberay, pod="kuberay", namespace="ops"))
        with running_prometheus(tmp_path / "prometheus", scrapes, rules_of(bundle)) as prometheus:
            job = {"entrypoint": shlex.join(["python", str(TROUBLED_RAY), str(store)])}
            token = {"Authorization": f"Bearer {ray.token}"}
            answer = ray.network.request(
                "POST", 8265, "/api/jobs/", json=job, headers=token, timeout=PATIENCE
            )
            assert answer.ok, answer.text
            train = {"namespace": "default", "ray_io_cluster": "train"}
            (cramped,) = ray.pods("worker")

            wait_until_firing(prometheus, "RayObjectsSpilling", **train)
            wait_until_firing(prometheus, "RayWorkerKilledForMemory", pod=cramped.name, Name="hog")
            for application in ("web", "rpc"):
                wait_until_firing(prometheus, "RayServeErrors", application=application, **train)
            assert_scraped(prometheus, "Ray", "Prometheus")
            assert ray.network.attempts_to_leave() == 0

            eventually(lambda: not prometheus.firing("RayHeadDown"))
            ray.head.stop()
            wait_until_firing(prometheus, "RayHeadDown", **train)


def test_real_karmada_raises_its_alerts(tmp_path):
    east = {"existing": {"context": "rayfleet-sandbox-east"}, "nodePools": {"cpu": POOLS["system"]}}
    fleet = {
        "clusters": {"east": east},
        "karmada": {"existing": {"context": "rayfleet-sandbox-karmada"}, "members": {"east": {}}},
    }
    plan = plan_for(loaded(**fleet).spec, operators=False)
    # The sandbox's Karmada is on no cluster, so its monitor and rules come from a stack that has.
    sections = {"clusters": {"main": {"existing": {"context": "host"}}}, "monitoring": {}}
    plane = {"endpoint": {"address": "https://karmada.test:443"}, "etcd": {"storageClass": "disk"}}
    hosted = {"host": "main", "members": {"main": {}}, "controlPlane": plane}
    bundle = bundle_of(karmada=hosted, **sections)

    with running_sandbox(tmp_path / "sandbox", plan) as sandbox:
        karmada = sandbox.cluster("rayfleet-sandbox-karmada")
        ports = {
            "karmada-controller-manager": karmada.port("karmada-controller-manager"),
            "karmada-scheduler": karmada.port("karmada-scheduler-metrics"),
        }
        scrapes = [
            scrape(bundle, "karmada", "metrics", port, pod=app, namespace="k", labels={"app": app})
            for app, port in ports.items()
        ]
        with running_prometheus(tmp_path / "prometheus", scrapes, rules_of(bundle)) as prometheus:
            (tmp_path / "project").mkdir()
            project = PulumiProject(tmp_path / "project", sandbox.environment())
            project.set_config(config_of(**fleet))
            project.run("up", "--yes", "--skip-preview")

            member = Site(sandbox, "east", "default")
            # So that the member has something allocated.
            member.run("run", "tenant", "--image=trainer:1")
            member.run("create", "quota", "full", "--hard=count/limitranges=0")
            eventually(lambda: member.get("quota/full").get("status"), timeout=PATIENCE)
            apply(sandbox, *limit_range("east"))
            wait_until_firing(
                prometheus, "KarmadaPropagationFailing", member_cluster="east", kind="LimitRange"
            )

            assert_scraped(prometheus, "Karmada")
            elsewhere = {"GPUs by cluster", "Ray clusters by cluster", "Firing alerts"}
            eventually(
                lambda: empty_panels(prometheus, "rayfleet-fleet") <= elsewhere, timeout=PATIENCE
            )
            assert not prometheus.firing("KarmadaMemberDown")

            sandbox.cluster("rayfleet-sandbox-east").stop_api_server()
            wait_until_firing(prometheus, "KarmadaMemberDown", member_cluster="east")


def limit_range(member):
    """With the policy that sends it to the member."""
    kind = {"apiVersion": "v1", "kind": "LimitRange"}
    metadata = {"name": "refused", "namespace": "default"}
    placement = {"clusterAffinity": {"clusterNames": [member]}}
    return [
        kind | {"metadata": metadata, "spec": {"limits": []}},
        {
            "apiVersion": "policy.karmada.io/v1alpha1",
            "kind": "PropagationPolicy",
            "metadata": metadata,
            "spec": {"resourceSelectors": [kind | {"name": "refused"}], "placement": placement},
        },
    ]
