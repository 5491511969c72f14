"""What a placement renders, what it refuses, and what the checks say of it on each member."""

import pytest

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.graph.loaded import render_loaded
from tests.support.stacks import data, loaded, spec_errors, stack_text

SYSTEM = {"instanceType": "m7i.4xlarge", "min": 2, "max": 2}
EXISTING = {"existing": {"context": "karmada"}}


def gpus(least=2, most=2, **more):
    return {"gpu": {"instanceType": "g6.12xlarge", "min": least, "max": most, **more}}


def sections(placement="{}", workload="{}", *, key="clusters", east=None, west=None, **more):
    pools = {"east": gpus() if east is None else east, "west": gpus() if west is None else west}
    members = {"east": {"region": "us", "labels": {"tier": "a"}}, "west": {"mode": "pull"}}
    workers = {"gpu": {"pool": "gpu", "gpu": 1, "replicas": 6}}
    train = {"version": "2.58.0", "workers": workers, "placement": data(placement)}
    train |= {"entrypoint": "true"} if key == "jobs" else {}
    return {
        "clusters": {
            name: {"existing": {"context": name}, "nodePools": {"system": SYSTEM} | own}
            for name, own in pools.items()
        },
        "karmada": EXISTING | {"members": members},
        "volcano": {},
        "ray": {key: {"train": train | data(workload)}},
    } | more


def on_control_plane(kind, config):
    return [
        m.body for m in render_loaded(loaded(**config)).control_plane.manifests if m.kind == kind
    ]


def findings(config):
    found = check_stack(loaded(**config), Review())
    return [finding for finding in found if finding.severity != "unchecked"]


@pytest.mark.parametrize(
    ("config", "members"),
    [
        (sections(), ["east", "west"]),
        (sections("{members: [west]}"), ["west"]),
        (sections("{exclude: [west]}"), ["east"]),
        (sections("{regions: [us]}"), ["east"]),
        (sections("{labels: {tier: a}}"), ["east"]),
        (sections("{strategy: weighted, weights: {west: 1}}"), ["west"]),
        (sections(east={}), ["west"]),
        (sections(workload="workers: {any: {gpu: 1}}", east={}), ["west"]),
    ],
)
def test_a_workload_reaches_only_the_members_that_it_is_checked_on(config, members):
    bundle = render_loaded(loaded(**config))
    (policy,) = on_control_plane("PropagationPolicy", config)

    assert policy["spec"]["placement"]["clusterAffinity"] == {"clusterNames": members}
    for name, cluster in bundle.clusters.items():
        assert ("RayCluster" in [m.kind for m in cluster.propagated]) == (name in members)
        assert ("NetworkPolicy" in [m.kind for m in cluster.manifests]) == (name in members)
    assert findings(config) == []


def overridden(body, edits):
    for edit in edits:
        *parents, last = (s.replace("~1", "/") for s in edit["path"].split("/")[1:])
        holder = body
        for step in parents:
            holder = holder[int(step) if isinstance(holder, list) else step]
        if edit["operator"] == "remove":
            del holder[last]
        else:
            holder[int(last) if isinstance(holder, list) else last] = edit["value"]
    return body


def test_the_overrides_turn_the_template_into_each_members_own_rendering():
    config = sections(
        "overrides: {east: {labels: {a.io/b: c}}, west: {env: {A: b}, head: {cpu: 3}}}",
        west=gpus(taints=[{"key": "team", "value": "x", "effect": "NoSchedule"}]),
    )
    (template,) = on_control_plane("RayCluster", config)
    (policy,) = on_control_plane("OverridePolicy", config)
    (rule,) = policy["spec"]["overrideRules"]
    (copy,) = render_loaded(loaded(**config)).clusters["west"].propagated

    assert rule["targetCluster"] == {"clusterNames": ["west"]}
    assert template["spec"] != copy.body["spec"]
    assert overridden(template, rule["overriders"]["plaintext"])["spec"] == copy.body["spec"]


def test_a_job_is_run_anew_by_an_edit_and_not_by_a_member_leaving():
    def revision(*arguments, **options):
        (job,) = on_control_plane("RayJob", sections(*arguments, key="jobs", **options))
        return job["metadata"]["annotations"]["rayfleet.io/revision"]

    tainted = gpus(taints=[{"key": "team", "effect": "NoSchedule"}])
    assert revision(west=tainted) == revision("{exclude: [east]}", west=tainted)
    assert revision() != revision("{}", "{env: {A: b}}")
    assert revision() != revision("{overrides: {west: {env: {A: b}}}}")


VOLCANO_GANG = {"jobs": {"j": {"image": "x:1", "tasks": {"t": {"replicas": 2}}}}}
VOLCANO_GANG["jobs"]["j"]["placement"] = {"strategy": "aggregated"}


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (sections("{members: [wets]}"), "Did you mean 'west'"),
        (sections("{members: [east]}", east={}), "Member east has no pool gpu"),
        (sections(east={}, west={}), "east has no pool gpu; west has no pool gpu"),
        (sections("{prefer: [west], regions: [us]}"), "Member west is not in us"),
        (sections("{}", "{cluster: east}"), "both a cluster and a placement"),
        (sections("{weights: {east: 1}}"), "Set strategy: weighted"),
        (sections("{strategy: duplicated, failover: {}}"), "nowhere to move"),
        (sections("{strategy: weighted}", key="jobs"), "whole entrypoint"),
        (sections("{strategy: weighted}", "workers: {a: {max: 2}}"), "of a fixed size"),
        (sections(volcano=VOLCANO_GANG), "no gang spans clusters"),
        (sections("{overrides: {west: {queue: x}}}"), "one queue on all members"),
        (sections("{overrides: {west: {imag: x}}}"), "Did you mean 'image'"),
        (sections("{overrides: {west: {env: {A: {fromConfig: b}}}}}"), "no secret 'b'"),
        (
            sections("{strategy: weighted, overrides: {west: {workers: {gpu: {replicas: 1}}}}}"),
            "Set weights instead",
        ),
        (sections(karmada={"members": {"east": {}}}), "where the control plane is"),
        (sections(karmada={"host": "east", "members": {"east": {}}}), "might be public"),
        (sections(karmada=EXISTING | {"volcanoGlobal": {}}), "an existing one"),
        (
            sections("{}", "{stores: [s]}", storage={"s": {"s3": {"bucket": "some-bucket"}}}),
            "Cluster west is not known to be on EKS",
        ),
    ],
)
def test_what_cannot_work_is_refused(config, words):
    errors = spec_errors(stack_text(**config))

    assert any(words in f"{error.message} {error.fix}" for error in errors), errors
    assert all(error.location.line for error in errors)


def test_a_placement_needs_a_fleet():
    config = sections()
    del config["karmada"]

    assert [error.fix for error in spec_errors(stack_text(**config))] == ["Add rayfleet:karmada."]


WEIGHTED = "{strategy: weighted, weights: {east: 2, west: 1}}"


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (sections(west=gpus(1, 1)), ("error", "fit/", "On cluster west")),
        (sections(WEIGHTED, east=gpus(1, 1), west=gpus(0, 1)), None),
        (sections("{strategy: duplicated}", west=gpus(0, 2)), None),
        (sections(west=gpus(0, 2)), ("warning", "fleet/idle-member-passed-over", "member west")),
        (sections(east=gpus(0, 2)), ("warning", "fleet/idle-member-passed-over", "member east")),
        (sections("{members: [west]}", west=gpus(0, 2)), None),
        (sections("{prefer: [west]}", west=gpus(0, 2)), None),
        (
            sections("{strategy: aggregated}", east=gpus(1, 2), west=gpus(0, 2)),
            ("warning", "fleet/divided-without-room", "4 (east) + 0 (west)"),
        ),
        (
            sections("{strategy: weighted}", west=gpus(0, 2)),
            ("warning", "fleet/divided-without-room", "member west holds no pod"),
        ),
        (
            sections("{strategy: aggregated, members: [east]}", east=gpus(1, 1)),
            ("error", "fleet/divided-without-room", "at most 4"),
        ),
        (sections("{strategy: aggregated}", east=gpus(1, 1), west=gpus(1, 1)), None),
        (sections("{failover: {}}", east={}), ("warning", "fleet/nowhere-to-fail-over", "west")),
        (sections("{failover: {}}"), None),
    ],
)
def test_each_member_is_checked(config, expected):
    found = findings(config)

    if expected is None:
        assert found == []
    else:
        severity, rule, words = expected
        assert any(
            f.severity == severity and f.rule.startswith(rule) and words in f.message for f in found
        ), found
