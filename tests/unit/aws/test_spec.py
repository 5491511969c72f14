"""What is refused before anything is registered."""

import pytest

from rayfleet.spec.problems import SpecError
from tests.support.aws.stacks import ADMIN, EKS, SYSTEM, eks_clusters
from tests.support.mocks import register_stack, registered_by
from tests.support.stacks import loaded, spec_errors, stack_text

CR = "cr-0123456789abcdef0"
SUBNETS = (
    "{use1-az1: {id: subnet-0000000a, cidr: 10.0.0.0/24}, "
    "use1-az2: {id: subnet-0000000b, cidr: %s}}"
)


def own_vpc(second="10.0.1.0/24"):
    vpc = f"{{id: vpc-00000000, subnets: {SUBNETS % second}}}"
    return f"{{network: {{cidr: 10.0.0.0/16, existing: {vpc}}}}}"


def only_error(**sections):
    (finding,) = spec_errors(stack_text(**sections))
    assert finding.location.line
    return finding.path, f"{finding.message} {finding.fix}"


@pytest.mark.parametrize(
    ("pool", "path", "words"),
    [
        ("instanceType: g6.xlarge, efa: true", "efa", "g6.xlarge has no EFA"),
        ("instanceType: m7i.large, alternativeTypes: [m7g.large]", "alternativeTypes", "arm64"),
        ("instanceType: g6.xlarge, alternativeTypes: [g6.2xlarge]", "alternativeTypes", "8 vCPUs"),
        ("instanceType: m7i.large, labels: {node-role.kubernetes.io/x: a}", "labels", "reserved"),
        ("instanceType: m7i.large, labels: {eks.amazonaws.com/x: a}", "labels", "reserved"),
        ("instanceType: m7i.large, labels: {rayfleet.io/pool: a}", "labels", "reserved"),
        ("instanceType: m7i.large, labels: {a: ''}", "labels.a", "empty"),
        (f"instanceType: m7i.large, labels: {{{'a' * 40}.io/{'b' * 30}: c}}", "labels", "63"),
        ("instanceType: m7i.large, taints: [{key: a, value: ''}]", "taints[0].value", "overlooks"),
        ("instanceType: m7i.large, localNvme: true", "localNvme", "no local NVMe"),
        ("instanceType: m7i.large, diskSize: 8Gi", "diskSize", "20Gi"),
        ("instanceType: m7i.large, zones: [use1-az5]", "zones", "no subnet in use1-az5"),
        ("instanceType: m7i.large, zones: [us-east-1a]", "zones[0]", "use1-az2"),
        ("instanceType: m7i.large, version: '1.36'", "version", "cannot join"),
        ("instanceType: m7i.large, gpu: 1", "gpu", "follows from"),
        ("instanceType: p9.48xlarge", "instanceType", "under machine"),
        ("cpu: 1, memory: 1Gi, labels: {a: b}", "instanceType", "needs an instance type"),
        ("instanceType: p5.48xlarge, efa: true, zones: [use1-az1, use1-az2]", "zones", "one zone"),
        (f"instanceType: p5.48xlarge, reservation: {CR}", "zones", "in one zone"),
        (
            f"instanceType: p5.48xlarge, spot: true, reservation: {CR}, zones: [use1-az1]",
            "reservation",
            "both spot",
        ),
        (
            f"instanceType: g6.xlarge, capacityBlock: {CR}, zones: [use1-az1]",
            "capacityB",
            "not sold",
        ),
        ("instanceType: g6.xlarge, mig: {profile: 1g.10gb}", "mig", "L4 has no MIG"),
        ("instanceType: p5.48xlarge, mig: {profile: 1g.5gb}", "mig.profile", "1g.10gb"),
        ("instanceType: p5.48xlarge, mig: {profile: 3g.40gb, slices: 3}", "mig.slices", "holds 2"),
        ("instanceType: m7i.large, timeSlicing: {replicas: 2}", "timeSlicing", "no NVIDIA GPUs"),
        (
            "instanceType: g6.xlarge, timeSlicing: {replicas: 1}",
            "timeSlicing.replicas",
            "2 or more",
        ),
        (f"instanceType: m7i.large, nodeConfig: {{a: {'x' * 17000}}}", "nodeConfig", "16384"),
    ],
    ids=lambda value: value[:70],
)
def test_an_impossible_pool_is_refused(pool, path, words):
    found, text = only_error(clusters=eks_clusters(f"{{p: {{max: 2, {pool}}}}}"))
    assert found.startswith(f"main.nodePools.p.{path}")
    assert words in text


@pytest.mark.parametrize(
    ("eks", "path", "words"),
    [
        ("{version: 1.30}", "version", "quotes"),
        ("{region: us-eastt-1}", "region", "Did you mean 'us-east-1'"),
        ("{zones: [use1-az1]}", "zones", "2 zones"),
        ("{zones: [use1-az1, use1-az3]}", "zones", "does not run in zone use1-az3"),
        ("{zones: [use1-az1, usw2-az1]}", "zones", "not in us-east-1"),
        ("{zones: [use1-az1, use1-az1]}", "zones", "twice"),
        ("{adminRoles: []}", "adminRoles", "empty"),
        (
            "{adminRoles: ['arn:aws:sts::111122223333:assumed-role/a/b']}",
            "adminRoles[0]",
            "session",
        ),
        (f"{{viewerRoles: ['{ADMIN}']}}", "viewerRoles[0]", "twice"),
        ("{serviceCidr: 100.64.0.0/16}", "serviceCidr", "refuses"),
        ("{serviceCidr: 10.4.0.0/20, network: {cidr: 10.4.0.0/16}}", "serviceCidr", "overlaps"),
        ("{network: {cidr: 10.4.0.0/16, keepClearOf: [10.0.0.0/8]}}", "network.cidr", "overlaps"),
        ("{network: {cidr: 10.4.0.0/24}}", "network.cidr", "/20"),
        ("{network: {cidr: 'fd00::/64'}}", "network.cidr", "IPv6"),
        (own_vpc("10.0.0.128/25"), "network.existing.subnets.use1-az2", "overlaps"),
        (own_vpc("10.0.1.0/27"), "network.existing.subnets.use1-az2", "2 x 30 (system) = 60"),
        ("{endpoint: {publicFrom: [10.0.0.0/8]}}", "endpoint.publicFrom[0]", "privateFrom"),
        ("{logRetentionDays: 100}", "logRetentionDays", "90, 120"),
        ("{tags: {'aws:x': y1}}", "tags", "not starting with aws:"),
    ],
)
def test_an_impossible_cluster_is_refused(eks, path, words):
    found, text = only_error(clusters=eks_clusters(eks=eks))
    assert found.startswith(f"main.eks.{path}")
    assert words in text


def test_a_subnet_is_refused_at_the_first_node_that_it_cannot_hold():
    def errors(nodes):
        pools = {"big": {"instanceType": "p5.48xlarge", "max": nodes}}
        return spec_errors(
            stack_text(clusters=eks_clusters(pools, "{network: {cidr: 10.0.0.0/20}}"))
        )

    assert errors(4) == []
    assert "5 x 100 (big) + 2 x 30 (system) = 560 addresses" in errors(5)[0].message


def test_clusters_that_could_never_be_peered_are_refused_with_nothing_registered():
    one = {"eks": EKS | {"network": {"cidr": "10.8.0.0/16"}}, "nodePools": {"system": SYSTEM}}
    clusters = {"a": one, "b": one | {"eks": EKS | {"network": {"cidr": "10.8.128.0/17"}}}}
    assert only_error(clusters=clusters)[0] == "b.eks.network.cidr"

    def program():
        with pytest.raises(SpecError, match="could never be peered"):
            register_stack(loaded(clusters=clusters).spec)

    assert registered_by(program) == {}


@pytest.mark.parametrize(
    ("cluster", "words"),
    [
        ({}, "neither eks nor existing"),
        ({"eks": EKS, "existing": {"context": "a"}}, "both"),
        ({"eks": EKS, "nodePools": {"a": SYSTEM | {"min": 0}}}, "no node to start on"),
        ({"existing": {"context": "a"}, "autoscaler": {}}, "existing.eks"),
        ({"existing": {"context": "a", "output": "b"}}, "`stack` is not set"),
        (
            {"existing": {"context": "a"}, "nodePools": {"a": SYSTEM | {"reservation": CR}}},
            "nothing",
        ),
    ],
)
def test_a_contradictory_cluster_is_refused(cluster, words):
    assert words in only_error(clusters={"main": cluster})[1]


def ray_with(**settings):
    return {"clusters": {"a": {"version": "2.58.0", **settings}}}


@pytest.mark.parametrize(
    ("storage", "workload", "words"),
    [
        ("{a: {}}", {}, "names 0"),
        ("{a: {efs: {}, nfs: {server: b}}}", {}, "names 2"),
        ("{a: {lustre: {size: 2000Gi}}}", {}, "multiple of 2400Gi"),
        ("{a: {lustre: {id: fs-00000000}}}", {}, "dnsName and mountName"),
        ("{a: {lustre: {zone: use1-az6}}}", {}, "no subnet in use1-az6"),
        ("{a: {s3: {bucket: 's3://abc'}}}", {}, "without s3://"),
        ("{a: {s3: {bucket: abc, prefix: '*'}}}", {}, "not a valid prefix"),
        ("{a: {s3: {bucket: abc}, deleteData: true}}", {}, "does not create"),
        ("{a: {s3: &b {bucket: abc, create: true}}, b: {s3: *b}}", {}, "same bucket"),
        ("{a: {nfs: {server: b}, mountPath: /mnt/../etc}}", {}, "not a valid path"),
        ("{data: {efs: {}}}", {"stores": ["dta"]}, "Did you mean 'data'"),
        ("{a: {efs: {}}}", {"stores": ["a"], "readOnlyStores": ["a"]}, "under stores too"),
        ("{a: {scratch: {size: 1Gi}}}", {"readOnlyStores": ["a"]}, "cannot stop writes"),
        ("{a: &s {scratch: {size: 1Gi}}, b: *s}", {"stores": ["a", "b"]}, "both mounted at"),
    ],
)
def test_an_impossible_store_is_refused(storage, workload, words):
    assert (
        words in only_error(clusters=eks_clusters(), storage=storage, ray=ray_with(**workload))[1]
    )


def test_off_aws_a_bucket_needs_credentials_and_a_file_system_an_id():
    bucket = "{a: {s3: {bucket: abc}}}"
    assert "credentials" in only_error(storage=bucket, ray=ray_with(stores=["a"]))[1]
    assert (
        spec_errors(stack_text(storage=bucket, ray=ray_with(stores=["a"], serviceAccount="b")))
        == []
    )
    assert "give its id" in only_error(storage="{a: {efs: {}}}")[1]


def test_a_keys_text_is_not_repeated():
    store = "{endpoint: 'http://minio:9000', bucket: abc, accessKeyId: {secret: a, key: b}, "
    _, text = only_error(storage=f"{{a: {{s3Compatible: {store}secretAccessKey: hunter2}}}}}}")
    assert "hunter2" not in text
