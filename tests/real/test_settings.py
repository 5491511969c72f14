"""Pod settings as the programs in real containers see them, and an old Ray under KubeRay."""

import json

import pytest
import requests

from rayfleet.sandbox.images.catalogue import SHELL_IMAGE
from tests.support.real_nodes import PATIENCE_SECONDS, RAY_VERSION, patiently
from tests.support.sandbox import apply, kubectl

pytestmark = pytest.mark.long

LOOK_AROUND = """
import json, os, pathlib, ray

def look():
    files = ("/etc/app/level", "/etc/token", "/code/lib/note.txt", "/out/first", "/data/seed")
    names = ("APP_level", "token", "LEVEL", "POD")
    return {
        "files": [pathlib.Path(name).read_bytes().decode() for name in files],
        "variables": [os.environ[name] for name in names],
        "user": os.getuid(),
    }

pathlib.Path("/out/seen.json").write_text(json.dumps(ray.get(ray.remote(look).remote())) + "\\n")
"""
CLAIMED = "/mnt/claimed"
PRINT_WHEN_THERE = "until [ -s /in/seen.json ]; do sleep 1; done; cat /in/seen.json; sleep inf"


def v1(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


@pytest.fixture(scope="module")
def objects(platform):
    """What exists before the stack: a ConfigMap, a Secret, and a claim on a folder of the node."""
    shared = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    volume = shared | {"capacity": {"storage": "1Gi"}, "hostPath": {"path": CLAIMED}}
    claim = shared | {"volumeName": "claimed", "resources": {"requests": {"storage": "1Gi"}}}
    apply(
        platform.sandbox,
        v1("ConfigMap", "tuning", data={"level": "3"}),
        v1("Secret", "keys", stringData={"token": "s3cret"}),
        v1("PersistentVolume", "claimed", spec=volume),
        v1("PersistentVolumeClaim", "claimed", spec=claim),
    )


def log_of(platform, pod, container):
    return kubectl(platform.sandbox, "logs", pod, "-c", container).stdout


def test_a_job_on_a_standing_cluster_sees_that_clusters_settings(platform, objects):
    shared = {
        "version": RAY_VERSION,
        "stores": ["data"],
        "runAsUser": 0,
        "terminationGracePeriodSeconds": 1,
        "envFrom": [{"configMap": "tuning", "prefix": "APP_"}, {"secret": "keys"}],
        "env": {
            "LEVEL": {"configMap": "tuning", "key": "level"},
            "POD": {"field": "metadata.name"},
        },
        "mounts": {
            "/etc/app": {"configMap": "tuning"},
            "/etc/token": {"secret": "keys", "key": "token"},
            "/code": {"files": {"main.py": LOOK_AROUND, "lib/note.txt": "$(HOME) é\r\n"}},
            "/out": {"emptyDir": {}},
        },
        "initContainers": {
            "first": {
                "command": ["bash", "-c", "printf $(echo ran) | tee /to/first /node/seed"],
                "mounts": {"/to": {"sameAs": "/out"}, "/node": {"hostPath": CLAIMED}},
            }
        },
        "sidecars": {
            "reader": {
                "image": SHELL_IMAGE,
                "command": ["bash", "-c", PRINT_WHEN_THERE],
                "mounts": {"/in": {"sameAs": "/out", "readOnly": True}},
            }
        },
        "head": {"takesWork": True, "requests": {"cpu": "500m", "memory": "2Gi"}},
    }
    job = {"rayCluster": "shared", "entrypoint": "cd /code && python main.py", "wait": True}

    platform.deploy(
        storage={"data": {"claim": "claimed", "mountPath": "/data"}},
        ray={"clusters": {"shared": shared}, "jobs": {"quick": job}},
    )

    (head,) = platform.ray_pods("shared", "head")
    name = head["metadata"]["name"]
    assert json.loads(patiently(lambda: log_of(platform, name, "reader"))) == {
        "files": ["3", "s3cret", "$(HOME) é\r\n", "ran", "ran"],
        "variables": ["3", "s3cret", "3", name],
        "user": 0,
    }
    assert platform.get("rayjob/quick")["status"]["jobStatus"] == "SUCCEEDED"
    assert [one["metadata"]["name"] for one in platform.get("rayclusters")] == ["shared"]
    # So the job had the token.
    with platform.inside(), requests.Session() as session:
        session.trust_env = False
        address = f"http://{head['status']['podIP']}:8265/api/jobs/"
        assert session.get(address, timeout=60).status_code == 401


def test_a_volcano_job_ends_despite_its_sidecar_and_an_edited_file_reaches_it(platform, objects):
    def printed(word):
        script = f'#!/bin/bash\necho {word} "$UID" "$token" "$(< /nvme/local)"\n'
        job = {
            "image": SHELL_IMAGE,
            "wait": True,
            "runAsUser": 4321,
            "terminationGracePeriodSeconds": 1,
            "envFrom": [{"secret": "keys"}],
            "mounts": {
                "/opt/run.sh": {"text": script, "mode": "0755"},
                "/nvme": {"hostPath": "/mnt/nvme", "readOnly": True},
            },
            "initContainers": {
                "count": {
                    "command": ["bash", "-c", "printf I >> /node/local"],
                    "securityContext": {"runAsUser": 0},
                    "mounts": {"/node": {"hostPath": "/mnt/nvme"}},
                }
            },
            "sidecars": {"forever": {"command": ["sleep", "inf"]}},
            "tasks": {"main": {"pool": "system", "command": ["/opt/run.sh"], "memory": "128Mi"}},
        }
        platform.deploy(volcano={"jobs": {"report": job}})
        return log_of(platform, "report-main-0", "main")

    assert printed("one") == "one 4321 s3cret I\n"
    assert printed("two") == "two 4321 s3cret II\n"


def test_ray_2_9_starts_and_scales_for_a_custom_resource(platform):
    group = {"min": 0, "max": 1, "unlimited": ["cpu"], "resources": {"ssd": 2}}
    old = {"version": "2.9.3", "timeoutSeconds": PATIENCE_SECONDS, "workers": {"ssd": group}}

    output = platform.deploy(ray={"clusters": {"old": old}})

    assert "has no token authentication" in output
    (head,) = platform.ray_pods("old", "head")
    assert platform.python_in(
        head,
        "import json, ray\n"
        "ran_on = ray.get(ray.remote(resources={'ssd': 1})(lambda: ray.__version__).remote())\n"
        "print(json.dumps([ran_on, *map(ray.cluster_resources().get, ('ssd', 'CPU'))]))",
    ) == ["2.9.3", 2, 1]
    assert len(platform.ray_pods("old", "worker")) == 1
