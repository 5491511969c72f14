"""Ray from 2.9 on: what is rendered for it, what is refused, and what the rules say."""

import pytest

from tests.support.rules import as_yaml, findings_for, ray_cluster
from tests.support.settings import bodies, broken_rules, cluster_with, main, refusal, templates
from tests.support.stacks import data


def rendered(settings):
    (body,) = bodies(cluster_with(settings), "RayCluster")
    return body["spec"]


@pytest.mark.parametrize(
    ("settings", "tag"),
    [
        ("version: 2.9.3", "2.9.3-py311-cu121"),
        ("{version: 2.46.0, python: '3.9', cuda: '12.4'}", "2.46.0-py39-cu124"),
        ("version: 2.51.0", "2.51.0-py312-cu128"),
        ("{version: 2.9.0, image: 'rayproject/ray:2.9.0-gpu'}", "2.9.0-gpu"),
    ],
)
def test_an_old_ray_gets_an_image_of_its_time_no_token_and_a_warning(settings, tag):
    sections = cluster_with(settings)
    sections["ray"]["clusters"]["a"]["workers"] = {"w": {"gpu": 1}}

    assert main(templates(sections)[1])["image"] == f"rayproject/ray:{tag}"
    assert "authOptions" not in bodies(sections, "RayCluster")[0]["spec"]
    assert broken_rules(sections) == ["versions/ray-without-token"]


SCALING = "workers: {w: {max: 2, cpu: 1500m, unlimited: [cpu], resources: {ssd: 2}}}"


def test_an_old_autoscaler_gets_what_it_can_read():
    old, new = (rendered(f"{{version: {version}, {SCALING}}}") for version in ("2.9.3", "2.51.0"))

    assert "version" not in old["autoscalerOptions"]
    assert "resources" not in old["workerGroupSpecs"][0]
    assert old["workerGroupSpecs"][0]["rayStartParams"] == {
        "num-cpus": "2",
        "resources": """'{"ssd": 2}'""",
    }
    assert new["autoscalerOptions"]["version"] == "v2"
    assert new["workerGroupSpecs"][0]["resources"] == {"ssd": "2"}
    assert broken_rules(cluster_with(f"{{version: 2.9.3, {SCALING}}}")) == [
        "versions/ray-without-token"
    ]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("version: 2.51.1, auth: token", "Ray 2.52.0 or later"),
        ("version: 2.51.1, tokenSecret: t", "Ray 2.52.0 or later"),
        ("version: 2.54.0, auth: kubernetes, serviceAccount: a", "Ray 2.55.0 or later"),
        ("version: 2.44.0, head: {labels: {a: b}}", "Ray 2.45.0 or later"),
        ("version: 2.46.0, workers: {w: {max: 2, idleTimeoutSeconds: 5}}", "version: v2"),
        ("version: 2.52.0, python: '3.9'", "Ray 2.51 or earlier"),
        ("version: 2.46.0, python: '3.11', image: 'rayproject/ray:2.46.0'", "has Python 3.9"),
    ],
)
def test_only_what_the_version_lacks_is_refused(settings, words):
    assert words in refusal(cluster_with(f"{{{settings}}}"))


def found(body):
    faults = (one for one in findings_for(as_yaml(body)) if one.severity != "unchecked")
    return [f"{one.severity} {one.rule}" for one in faults]


def cluster(version, image="rayproject/ray", **params):
    container = {"image": f"{image}:{version}", "resources": {"limits": {"memory": "8Gi"}}}
    return ray_cluster({"rayVersion": version}, {"rayStartParams": params}, container=container)


def service(version, deployment="{}", runtime_env="{}"):
    application = {"import_path": "a:b", "runtime_env": data(runtime_env)}
    application["deployments"] = [{"name": "d"} | data(deployment)]
    spec = {"serveConfigV2": as_yaml({"applications": [application]})}
    body = cluster(version)
    return body | {"kind": "RayService", "spec": spec | {"rayClusterConfig": body["spec"]}}


FORMER_KEYS = """
    max_concurrent_queries: 20
    autoscaling_config: {max_replicas: 4, target_num_ongoing_requests_per_replica: 5}
"""
TOO_OLD = "versions/ray-too-old"


@pytest.mark.parametrize(("version", "is_read"), [("2.40.0", False), ("2.41.0", True)])
def test_an_old_autoscaler_cannot_size_a_group_by_its_request(version, is_read):
    (body,) = bodies(cluster_with(f"{{version: {version}, {SCALING}}}"), "RayCluster")
    body["spec"]["workerGroupSpecs"][0]["rayStartParams"].pop("num-cpus", None)

    assert (f"error {TOO_OLD}" not in found(body)) == is_read


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (service("2.22.0", FORMER_KEYS), []),
        (service("2.33.0", FORMER_KEYS), ["warning ray/unknown-serve-key"] * 2),
        (service("2.9.3", "max_ongoing_requests: 5"), [f"warning {TOO_OLD}"]),
        (service("2.10.0", "max_ongoing_requests: 5"), []),
        (service("2.9.3", "user_config: {deployments: {max_ongoing_requests: 5}}"), []),
        (service("2.39.0", runtime_env="uv: [a]"), [f"error {TOO_OLD}"]),
        (service("2.40.0", runtime_env="uv: [a]"), []),
        (service("2.55.0", runtime_env="working_dir: s3://a/b.tar.gz"), [f"error {TOO_OLD}"]),
        (service("2.56.0", runtime_env="working_dir: s3://a/b.tar.gz"), []),
        (cluster("2.47.0", storage="/a"), []),
        (cluster("2.48.0", storage="/a"), ["warning ray/unknown-start-param"]),
        (cluster("2.44.0", **{"labels-file": "/a"}), [f"error {TOO_OLD}"]),
        (cluster("2.44.0", "own/image", **{"labels-file": "/a"}), [f"warning {TOO_OLD}"]),
    ],
)
def test_rules_read_the_version_that_an_object_states(body, expected):
    assert found(body) == expected
