"""Edits beyond the tables: queues, secrets, operators, fleets, teams, monitoring and cost."""

import pytest
import yaml

from rayfleet.report.diff.formats import summary
from tests.support.edits import AWS_BASE, diff_of, edited, said, side
from tests.support.stacks import CLUSTERS, POOLS, ROOT, config_of, data

GONE = "$delete"
RAY = {"version": "2.58.0", "namespace": "ml", "workers": {"gpu": {"gpu": 1, "replicas": 2}}}
BASE = config_of(
    secrets={"hub": {"secure": "v1:first"}},
    storage={"shared": {"nfs": {"server": "nfs.example.com", "path": "/data"}}},
    volcano={
        "queues": {"research": {"deserved": {"gpu": 8}}},
        "jobs": {"mpi": {"image": "mpi:1", "tasks": {"rank": {"command": ["run"]}}}},
    },
    ray={
        "clusters": {
            "train": RAY | {"env": {"HUB": {"fromConfig": "hub"}}, "stores": ["shared"]},
        },
        "jobs": {"nightly": RAY | {"entrypoint": "python a.py", "schedule": "0 3 * * *"}},
        "services": {"chat": RAY | {"applications": {"a": {"importPath": "a:app"}}}},
    },
)
SITE = {"nodePools": POOLS}
FLEET = config_of(
    clusters={name: SITE | {"existing": {"context": name}} for name in ("east", "north", "west")},
    karmada={"existing": {"context": "karmada"}, "members": {"east": {}, "north": {}, "west": {}}},
    storage={"shared": {"nfs": {"server": "nfs.example.com", "path": "/data"}}},
    volcano={"queues": {"research": {}}},
    ray={
        "clusters": {
            "etl": RAY
            | {"placement": {"strategy": "weighted", "weights": {"north": 1, "west": 1}}},
            "free": RAY | {"placement": {"strategy": "weighted", "members": ["north", "west"]}},
        },
        "jobs": {"tune": RAY | {"entrypoint": "python a.py", "placement": {}}},
    },
)
TEAMS = config_of(
    storage={"shared": {"nfs": {"server": "nfs.example.com", "path": "/data"}}},
    volcano={"queues": {"research": {}}},
    ray={"clusters": {"train": RAY | {"namespace": "lab", "queue": "research"}}},
    teams={"lab": {"queues": ["research"], "members": {"groups": ["lab"]}, "stores": ["shared"]}},
)
MONITORED = config_of(monitoring={"prometheus": {"retentionDays": 30, "volume": {"size": "50Gi"}}})
FAULT_TOLERANT = config_of(ray={"clusters": {"train": RAY | {"faultTolerance": {}}}})
BASES = {
    "base": BASE,
    "fleet": FLEET,
    "teams": TEAMS,
    "monitored": MONITORED,
    "tolerant": FAULT_TOLERANT,
    "aws": AWS_BASE,
    "protected": edited(AWS_BASE, clusters={"main": {"eks": {"protect": True}}}),
}
TRAIN, CHAT = "RayCluster/ml/train", "RayService/ml/chat"
EDITS = [
    (
        "base",
        "secrets: {hub: {secure: 'v1:second'}}",
        "caution no-effect Secret/ml/train-raycluster",
    ),
    (
        "base",
        "volcano: {queues: {research: {deserved: {gpu: 4}}}}",
        "caution in-place Queue/research",
    ),
    (
        "base",
        "volcano: {queues: {research: {deserved: {gpu: 9}}}}",
        "safe no-effect Queue/research",
    ),
    ("base", "volcano: {jobs: {mpi: {image: 'mpi:2'}}}", "disruptive reruns-job Job/default/mpi"),
    ("base", "ray: {jobs: {nightly: {entrypoint: b}}}", "safe no-effect RayCronJob/ml/nightly"),
    (
        "base",
        "ray: {clusters: {train: {network: {clients: {lab: {namespace: lab}}}}}}",
        "safe in-place NetworkPolicy/ml/train-raycluster",
    ),
    (
        "base",
        "ray: {clusters: {train: {network: {egress: {}}}}}",
        "disruptive cuts-access NetworkPolicy/ml/train-raycluster",
    ),
    (
        "base",
        "ray: {services: {chat: {applications: {a: {importPath: 'b:app'}}}}}",
        f"caution in-place {CHAT}",
    ),
    (
        "base",
        "ray: {services: {chat: {applications: {a: $delete, b: {importPath: 'b:app'}}}}}",
        f"disruptive interrupts {CHAT}",
    ),
    (
        "base",
        "ray: {services: {chat: {workers: {gpu: {replicas: 3}}}}}",
        f"safe no-effect {CHAT}",
    ),
    (
        "base",
        "ray: {operator: {values: {reconcileConcurrency: 4}}}",
        "caution restarts-pods chart kuberay-operator",
    ),
    (
        "base",
        "ray: {operator: {install: false}}",
        "disruptive deletes chart kuberay-operator; disruptive refused this deploy; "
        "caution deletes clusters.main.namespaces.kuberay-system",
    ),
    ("base", "clusters: {main: {existing: {context: other}}}", "caution no-effect cluster main"),
    ("base", "clusters: {main: {nodePools: {gpu: {max: 1}}}}", "safe no-effect pool gpu"),
    (
        "monitored",
        "monitoring: {prometheus: {retentionDays: 7}}",
        "data-loss deletes-data chart monitoring; caution restarts-pods chart monitoring",
    ),
    (
        "monitored",
        "monitoring: {prometheus: {retentionDays: 60}}",
        "caution restarts-pods chart monitoring",
    ),
    (
        "tolerant",
        "ray: {clusters: {train: {faultTolerance: $delete}}}",
        f"data-loss deletes-data PersistentVolumeClaim/ml/train-gcs; disruptive "
        f"restarts-ray-cluster {TRAIN}; caution deletes ray.clusters.train",
    ),
    ("fleet", "ray: {jobs: {tune: {entrypoint: b}}}", "disruptive reruns-job RayJob/ml/tune"),
    (
        "fleet",
        "ray: {clusters: {etl: {placement: {weights: {west: 3}}}}}",
        "disruptive moves-workload RayCluster/ml/etl; safe no-effect RayCluster/ml/etl",
    ),
    (
        "fleet",
        "ray: {clusters: {free: {workers: {gpu: {replicas: 1}}}}}",
        "disruptive removes-pods RayCluster/ml/free",
    ),
    (
        "protected",
        "storage: {scratchpad: $delete}",
        "data-loss deletes-data store scratchpad; disruptive refused protection of main",
    ),
]


@pytest.fixture(scope="module")
def bases():
    return {name: side(config) for name, config in BASES.items()}


def detail(diff, effect):
    (one,) = (one for one in diff.impacts if str(one.effect) == effect)
    return one.detail


@pytest.mark.parametrize(("base", "edit", "says"), EDITS, ids=[row[1] for row in EDITS])
def test_an_edit_gets_its_impacts(bases, base, edit, says):
    impacts = said(diff_of(bases[base], edited(BASES[base], **data(edit))))

    expected = set(says.split("; "))
    assert {line for line in impacts if line in expected or line[:4] != "safe"} == expected


def test_a_stack_does_not_differ_from_itself_with_its_keys_reordered():
    config = yaml.safe_load((ROOT / "stacks" / "Pulumi.prod-fleet.yaml").read_text())["config"]

    assert diff_of(config, yaml.safe_load(yaml.safe_dump(config, sort_keys=True))).is_empty


def test_a_second_cluster_counts_the_gpus_that_it_needs(bases):
    diff = diff_of(bases["base"], edited(BASE, ray={"services": {"chat": {"env": {"A": "b"}}}}))

    assert "needs 2 more GPUs" in detail(diff, "doubles-gpus")


def test_a_roll_names_its_cause_and_only_the_workloads_of_that_pool():
    workers = {"cpu": {"pool": "system", "replicas": 1}}
    old = edited(AWS_BASE, ray={"clusters": {"train": RAY, "etl": RAY | {"workers": workers}}})
    new = edited(old, clusters={"main": {"nodePools": {"gpu": {"diskSize": "300Gi"}}}})

    assert detail(diff_of(old, new), "rolls-gpu-nodes").endswith(
        f"up to 4 nodes. Pods there are evicted: {TRAIN}. Changed: volumeSize."
    )


def test_a_workload_that_moves_restarts_and_its_emptied_namespace_is_deleted():
    old = config_of(ray={"clusters": {"train": RAY}})

    assert said(diff_of(old, edited(old, ray={"clusters": {"train": {"namespace": "lab"}}}))) >= {
        "disruptive restarts-ray-cluster RayCluster/lab/train",
        "data-loss deletes-data Namespace/ml",
    }


def test_removing_an_operator_deletes_data_only_with_its_crds():
    kept, doomed = (config_of(ray={"operator": {"deleteCrds": flag}}) for flag in (False, True))

    assert "data-loss deletes-data chart kuberay-operator" in said(diff_of(doomed, config_of()))
    assert not any("data-loss" in line for line in said(diff_of(kept, config_of())))


def test_removing_monitoring_deletes_the_volume_with_its_metrics(bases):
    assert "data-loss deletes-data Namespace/monitoring" in said(
        diff_of(bases["monitored"], config_of())
    )


def test_a_removed_member_says_what_is_deleted_and_what_is_kept(bases):
    diff = diff_of(bases["fleet"], edited(FLEET, karmada={"members": {"east": GONE}}))

    words = detail(diff, "removes-member")
    assert "others' objects too: Queue/research, RayJob/ml/tune." in words
    assert "The cluster itself stays. Kept: the data in shared." in words
    assert {one.clusters for one in diff.impacts if one.subject == "RayJob/ml/tune"} == {("east",)}


def test_a_change_of_mode_joins_a_member_anew(bases):
    diff = diff_of(bases["fleet"], edited(FLEET, karmada={"members": {"east": {"mode": "pull"}}}))

    assert "RayJob/ml/tune" in detail(diff, "rejoins-member")


def test_a_removed_team_says_what_is_deleted_and_what_is_kept(bases):
    diff = diff_of(bases["teams"], edited(TEAMS, teams=GONE, ray={"clusters": GONE}))

    words = detail(diff, "removes-team")
    assert "namespace lab is deleted with all that they made" in words
    assert "The stack deletes RayCluster/lab/train, " in words
    assert "Kept: the data in shared." in words
    assert str(diff.level) == "disruptive"


def test_a_team_whose_namespace_is_kept_only_loses_access(bases):
    diff = diff_of(bases["teams"], edited(TEAMS, teams=GONE))

    assert "Namespace lab stays" in detail(diff, "removes-team")


def test_a_step_that_a_deploy_refuses_is_an_error(bases):
    diff = diff_of(bases["aws"], edited(AWS_BASE, clusters={"main": {"eks": {"version": "1.36"}}}))

    assert "1.35" in detail(diff, "refused")
    assert diff.has_errors


def test_capacity_quota_and_cost_follow_a_pool(bases):
    old = edited(AWS_BASE, clusters={"main": {"prices": {"pools": {"gpu": 2.0}, "diskGib": 0}}})
    old = edited(old, clusters={"main": {"prices": {"diskThroughput": 0}}})
    capacity = diff_of(
        old, edited(old, clusters={"main": {"nodePools": {"gpu": {"max": 6}}}})
    ).capacity

    (row,) = summary.pool_rows(capacity)
    assert row[:4] == ["main/gpu", "g6.12xlarge", "0 to 4 → 0 to 6", "0 to 16 → 0 to 24"]
    assert [(quota.old.max, quota.new.max) for quota in capacity.quotas] == [(192, 288)]
    assert [row[3] for row in summary.cost_rows(capacity.cost)] == ["$0", "+$2,920"]


def test_a_pool_with_no_price_changes_the_cost_by_an_unknown_amount():
    pools = {"own": {"cpu": 8, "memory": "32Gi", "labels": {"pool": "own"}, "max": 2}}
    old = config_of(clusters={"main": CLUSTERS["main"] | {"nodePools": pools}})
    new = edited(old, clusters={"main": {"nodePools": {"own": {"max": 3}}}})

    cost = diff_of(old, new).capacity.cost

    assert [row[3] for row in summary.cost_rows(cost)] == ["$0", "unknown"]
