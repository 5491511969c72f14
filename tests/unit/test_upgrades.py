"""Upgrade strategies, a workload's own GCS server, and etcd's backup, as they are rendered."""

import pytest

import rayfleet
from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from tests.support.aws.stacks import aws_resources, eks_clusters
from tests.support.mocks import register_stack, registered_by
from tests.support.stacks import CLUSTERS, bundle_of, data, loaded, spec_errors, stack_text

BESIDE = "upgrade: sideBySide, workers: {w: {pool: gpu, gpu: 1, replicas: 2}}"
SERVICE = "applications: {a: {importPath: 'a:a'}}"
VOLCANO = {"queues": {"one": {}, "two": {}}}
FLEET = {"existing": {"context": "karmada"}, "members": {"main": {}}}


def ray(text, key="clusters", name="a", **more):
    return {key: {name: {"version": "2.58.0"} | data(f"{{{text}}}") | more}}


def objects(text, key="clusters", **more):
    manifests = bundle_of(ray=ray(text, key, **more), volcano=VOLCANO).manifests
    return {(m.kind, m.name): m for m in manifests}


def cluster_name(**more):
    (name,) = (name for kind, name in objects(BESIDE, **more) if kind == "RayCluster")
    return name


def findings(packs=("baseline",), **sections):
    return check_stack(loaded(**sections), Review(packs))


@pytest.mark.parametrize(
    ("edit", "is_new"),
    [
        ({"version": "2.59.0"}, True),
        ({"queue": "two"}, True),
        ({"env": {"A": "b"}}, True),
        ({"faultTolerance": {}}, True),
        ({"patch": {"spec": {"headServiceAnnotations": {"a": "b"}}}}, True),
        ({"workers": {"w": {"pool": "gpu", "gpu": 1, "replicas": 3}}}, False),
        ({"network": {"clients": {"c": {"namespace": "c"}}}, "timeoutSeconds": 5}, False),
    ],
)
def test_only_an_edit_of_the_pods_starts_a_second_cluster(edit, is_new):
    assert (cluster_name(**edit) != cluster_name()) == is_new


def test_the_lasting_address_selects_the_head_and_hides_the_gcs():
    service = objects(BESIDE)["Service", "a-active-svc"].body["spec"]

    assert service["selector"] == {"ray.io/cluster": cluster_name(), "ray.io/node-type": "head"}
    assert [port["port"] for port in service["ports"]] == [8265, 10001, 8000]


@pytest.mark.parametrize(
    ("key", "text", "replicas", "warns"),
    [
        ("clusters", "upgrade: sideBySide", 8, False),
        ("clusters", "upgrade: sideBySide", 9, True),
        ("clusters", "upgrade: recreate", 9, False),
        ("services", SERVICE, 9, True),
        ("services", f"upgrade: recreate, {SERVICE}", 9, False),
    ],
)
def test_the_fit_counts_the_second_cluster(key, text, replicas, warns):
    workers = {"w": {"pool": "gpu", "gpu": 1, "replicas": replicas}}
    found = findings(ray=ray(text, key, workers=workers))

    assert [f.rule for f in found] == ["fit/no-room-for-upgrade"] * warns
    assert all("upgrade: recreate" in finding.fix for finding in found)


@pytest.mark.parametrize("key", ["clusters", "services", "jobs"])
def test_a_workload_with_its_own_server_passes_both_packs(key):
    text = {"clusters": BESIDE, "services": SERVICE, "jobs": "entrypoint: x, deadlineSeconds: 9"}
    plain, tolerant = (
        {
            (f.rule, f.severity)
            for f in findings(("baseline", "production"), ray=ray(text[key], key, **more))
        }
        for more in ({}, {"faultTolerance": {}})
    )

    assert tolerant <= plain


def test_limited_egress_reaches_the_own_server_and_nothing_else_selects_it():
    found = objects("faultTolerance: {}, network: {egress: {}}")
    own = found["NetworkPolicy", "a-raycluster"].body["spec"]
    server = found["StatefulSet", "a-gcs"].body["spec"]["template"]["metadata"]["labels"]

    assert own["egress"][-1] == {
        "to": [{"podSelector": {"matchLabels": server}}],
        "ports": [{"protocol": "TCP", "port": 6379}],
    }
    assert not own["podSelector"]["matchLabels"].items() <= server.items()
    assert found["NetworkPolicy", "a-gcs"].body["spec"]["podSelector"] == {"matchLabels": server}


def test_each_member_gets_a_server_and_a_password_of_its_own():
    west = {"existing": {"context": "west"}}
    placed = ray("faultTolerance: {}, placement: {strategy: duplicated}")
    stack = loaded(
        clusters=CLUSTERS | {"west": west},
        karmada=FLEET | {"members": {"main": {}, "west": {}}},
        ray=placed | {"operator": {"install": False}},
    )
    resources = registered_by(lambda: register_stack(stack.spec)).values()

    for kind in ("Password", "StatefulSet"):
        homes = [r.name.split(".")[4] for r in resources if r.type.endswith(f":{kind}")]
        assert sorted(homes) == ["main", "west"]


def test_a_member_with_its_own_queues_is_not_said_to_lack_them():
    found = findings(
        clusters=CLUSTERS | {"west": {"existing": {"context": "west"}}},
        karmada=FLEET | {"members": {"main": {"ownQueues": True}, "west": {}}},
        volcano=VOLCANO,
        ray=ray("queue: one, placement: {strategy: duplicated}"),
    )

    assert [finding for finding in found if finding.rule.startswith("karmada/")] == []


def test_the_switch_waits_for_readiness_and_the_cluster_for_its_server():
    spec = rayfleet.RayClusterSpec(version="2.58.0", upgrade="sideBySide", fault_tolerance={})
    resources = registered_by(lambda: rayfleet.RayCluster("a", spec))

    def needs(kind, ending=""):
        (own,) = (
            r
            for r in resources.values()
            if r.type.endswith(kind) and r.name.endswith(ending) and r.request.custom
        )
        return {resources[urn].type.rpartition(":")[2] for urn in own.dependencies}

    assert "Readiness" in needs(":Service", "active-svc")
    assert {"StatefulSet", "Secret", "NetworkPolicy"} <= needs(":RayCluster")


@pytest.mark.parametrize(
    ("section", "path", "complaint"),
    [
        (ray("upgrade: sideBySide, wait: false"), "wait", "before the new one is ready"),
        (ray("upgrade: sideBySide, placement: {}"), "upgrade", "another member"),
        (ray(f"upgrade: recreate, placement: {{}}, {SERVICE}", "services"), "upgrade", "ignore"),
        (ray("upgrade: sideBySide", name="a" * 48), "a", "can have 47"),
        (ray("faultTolerance: {}", name="a" * 48), "a", "can have 47"),
        (ray("faultTolerance: {redisAddress: 'r:1', server: {}}"), "server", "runs no server"),
        (ray("faultTolerance: {password: {secret: a, key: b}}"), "password", "new password"),
        (ray("faultTolerance: {server: {memory: 8Gi}}"), "size", "fill up"),
        (ray("faultTolerance: {server: {memory: 1Mi}}"), "memory", "refuse"),
        (ray("faultTolerance: {server: {pool: sytem}}"), "pool", "sytem"),
    ],
)
def test_what_cannot_work_is_refused(section, path, complaint):
    (error,) = spec_errors(stack_text(ray=section, karmada=FLEET))

    assert error.path.endswith(path)
    assert complaint in error.message


HOSTED = {"host": "main", "backup": {"store": "snapshots"}}
BUCKET = {"snapshots": {"s3": {"bucket": "backups", "prefix": "karmada"}}}
ON_EKS = eks_clusters({"system": {"instanceType": "m7i.xlarge", "min": 3, "max": 3}})


def test_the_backup_role_can_only_add_and_read_snapshots():
    resources = aws_resources(clusters=ON_EKS, karmada=HOSTED, storage=BUCKET)
    policy = resources["main.identity.karmada-system.etcd-backup.role.policy"].inputs["policy"]

    assert policy.data["Statement"] == [
        {
            "Effect": "Allow",
            "Action": ["s3:AbortMultipartUpload", "s3:GetObject", "s3:PutObject"],
            "Resource": ["arn:aws:s3:::backups/karmada/etcd-*"],
        }
    ]


def test_the_restore_follows_the_charts_values():
    etcd = {"internal": {"image": {"registry": "mirror.invalid"}}}
    plane = {"replicas": 1, "values": {"clusterDomain": "corp", "etcd": etcd}}
    bundle = bundle_of(clusters=ON_EKS, karmada=HOSTED | {"controlPlane": plane}, storage=BUCKET)
    jobs = {m.name: m.body["spec"] for m in bundle.manifests if m.kind == "CronJob"}
    _, restore = jobs["etcd-restore-0"]["jobTemplate"]["spec"]["template"]["spec"]["initContainers"]

    assert {name: job["suspend"] for name, job in jobs.items()} == {
        "etcd-backup": False,
        "etcd-restore-0": True,
    }
    assert restore["image"] == "mirror.invalid/etcd:3.6.6-0"
    peers = "--initial-cluster=etcd-0=http://etcd-0.etcd.karmada-system.svc.corp:2380"
    assert peers in restore["command"]


OFF_AWS = {"endpoint": {"address": "https://karmada.invalid"}, "etcd": {"storageClass": "ssd"}}


@pytest.mark.parametrize(
    ("sections", "complaint"),
    [
        ({"storage": {"snapshots": {"nfs": {"server": "a"}}}}, "not a writable bucket"),
        (
            {"storage": {"snapshots": BUCKET["snapshots"] | {"readOnly": True}}},
            "not a writable bucket",
        ),
        ({"ray": ray("stores: [snapshots]")}, "take the fleet"),
        ({"karmada": FLEET | {"backup": HOSTED["backup"]}}, "existing control plane"),
        ({"clusters": CLUSTERS, "karmada": HOSTED | {"controlPlane": OFF_AWS}}, "credentials"),
        (
            {"karmada": HOSTED | {"controlPlane": {"values": {"etcd": {"mode": "external"}}}}},
            "external etcd",
        ),
    ],
)
def test_a_backup_that_cannot_work_is_refused(sections, complaint):
    usual = {"clusters": ON_EKS, "karmada": HOSTED, "storage": BUCKET}
    (error,) = spec_errors(stack_text(**usual | sections))

    assert complaint in error.message
