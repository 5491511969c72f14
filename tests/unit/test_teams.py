"""Teams in a stack file: what they render, what is refused, and what the rules say."""

import json

import pytest

import rayfleet
from rayfleet.checks.plain_manifests import check_manifests
from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack, stack_cluster
from rayfleet.conventions.operators import NAMESPACE_QUEUE_WEBHOOK
from rayfleet.graph.loaded import render_loaded
from tests.support.mocks import register_stack, registered_by
from tests.support.rules import as_yaml, subjects_for
from tests.support.stacks import POOLS, bundle_of, data, loaded, spec_errors, stack_text
from tests.support.teams import CASES, PLATFORM

QUEUES = "queues: {research: {}, other: {}}"
ONE_TEAM = {"volcano": QUEUES, "teams": "research: {queues: [research]}"}
ROLE = "arn:aws:iam::111122223333:role/research"
ADMIN = "arn:aws:iam::111122223333:role/platform"
EKS = {"region": "us-east-1", "version": "1.35", "adminRoles": [ADMIN]}
ON_EKS = {"main": {"eks": EKS, "nodePools": POOLS}}
JOB = {"version": "2.58.0", "namespace": "research", "entrypoint": "true"}


def by_kind(bundle, namespace="research"):
    return {m.kind: m.body for m in bundle.manifests if m.namespace in (None, namespace)}


def test_one_line_gives_a_team_all_that_it_needs_and_passes_the_rules():
    stack = loaded(**ONE_TEAM, ray={})
    own = [m for m in render_loaded(stack).clusters["main"].manifests if m.origin[0] == "teams"]

    assert [m.kind for m in own] == [
        "Namespace",
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
        "NetworkPolicy",
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
        "ServiceAccount",
        "ClusterRole",
        "ClusterRoleBinding",
        "Role",
        "RoleBinding",
    ]
    assert own[0].body["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == "baseline"
    assert [s["name"] for s in own[-1].body["subjects"]] == ["rayfleet:team:research"]
    assert check_stack(stack, Review()) == []


def test_only_a_stack_with_teams_changes_the_operators():
    def values(**sections):
        return json.dumps([chart.values for chart in bundle_of(ray={}, **sections).charts])

    for needed in (NAMESPACE_QUEUE_WEBHOOK, "RayCronJob"):
        assert needed in values(**ONE_TEAM)
        assert needed not in values(volcano=QUEUES)


def test_chart_values_that_drop_the_queue_webhook_are_named():
    values = {"custom": {"enabled_admissions": "/jobs/validate"}}
    stack = loaded(**ONE_TEAM | {"volcano": data(QUEUES) | {"operator": {"values": values}}})

    assert "teams/scheduled-runs-refused" in {f.rule for f in check_stack(stack, Review())}


def test_the_boundary_admits_the_namespace_the_operator_prometheus_and_clients():
    team = (
        "research: {queues: [research], network: {clients: {web: {namespace: web, ports: [80]}}}}"
    )
    ray = "{operator: {namespace: ray}, prometheus: {namespace: metrics}}"
    policy = by_kind(bundle_of(volcano=QUEUES, teams=team, ray=ray))["NetworkPolicy"]["spec"]
    own, *others = policy["ingress"]

    assert (policy["podSelector"], own) == ({}, {"from": [{"podSelector": {}}]})
    assert {
        next(iter(rule["from"][0]["namespaceSelector"]["matchLabels"].values())): [
            port["port"] for port in rule["ports"]
        ]
        for rule in others
    } == {"ray": [8000, 8265], "metrics": [8080, 44217, 44227], "web": [80]}


def test_a_workload_in_the_namespace_gets_the_first_queue_and_a_gpu_head_can_be_evicted():
    jobs = {"tune": JOB | {"head": {"pool": "gpu", "gpu": 1, "takesWork": True}}}
    jobs["nightly"] = JOB | {"schedule": "@daily", "queue": "research"}
    stack = loaded(**ONE_TEAM, ray={"jobs": jobs})

    job = by_kind(render_loaded(stack).clusters["main"])["RayJob"]
    assert job["metadata"]["labels"]["volcano.sh/queue-name"] == "research"
    assert [str(f) for f in check_stack(stack, Review()) if f.severity == "error"] == []


def test_a_namespace_that_someone_else_owns_is_only_patched():
    cluster = {"existing": {"context": "a"}, "namespaces": {"research": {"create": False}}}
    manifests = bundle_of(clusters={"main": cluster}, **ONE_TEAM).manifests
    (namespace,) = (m for m in manifests if (m.kind, m.name) == ("Namespace", "research"))

    assert namespace.patch_only
    assert "app.kubernetes.io/managed-by" not in namespace.body["metadata"]["labels"]


def test_on_eks_a_role_has_one_entry_and_a_team_one_identity_for_its_own_buckets():
    members = {"members": {"roles": [ROLE]}}
    sections = {
        "clusters": ON_EKS,
        "volcano": QUEUES,
        "storage": {name: {"s3": {"bucket": name, "create": True}} for name in ("mine", "open")},
        "ray": {"jobs": {"tune": JOB | {"readOnlyStores": ["mine"]}}},
        "teams": {
            "research": {"queues": ["research"], "stores": ["mine"], "readOnlyStores": ["open"]}
            | members,
            "other": {"queues": ["other"]} | members,
        },
    }

    def resources(**changes):
        return render_loaded(loaded(**sections | changes)).aws["us-east-1"].resources

    (entry,) = (r.inputs for r in resources() if r.inputs.get("principalArn") == ROLE)
    assert entry["kubernetesGroups"] == ["rayfleet:team:other", "rayfleet:team:research"]
    (policy,) = (r for r in resources() if r.name.endswith("research.team-stores.role.policy"))
    statements = policy.inputs["policy"].data["Statement"]
    writable = [s["Resource"] for s in statements if "s3:PutObject" in s["Action"]]
    assert writable == [["arn:aws:s3:::mine/*"]]
    assert "arn:aws:s3:::open/*" in json.dumps(statements)

    left = resources(teams={}, ray={})
    gone = {r.type.rpartition(":")[2] for r in resources() if r not in left}
    assert gone == {"AccessEntry", "Role", "RolePolicy", "PodIdentityAssociation"}


NFS = {"nfs": {"server": "files"}}
STORES = {"files": NFS, "more": NFS, "bucket": {"s3": {"bucket": "data"}}}
WRONG = {
    "research: {queues: []}": "This is empty",
    "research: {queues: [reserch]}": "Did you mean 'research'?",
    "research: {queues: [org]}": "has children",
    "default: {queues: [research]}": "the cluster's own",
    "volcano-system: {queues: [research]}": "belongs to an operator",
    "{a: {queues: [other]}, b: {queues: [other], namespace: a}}": "belongs to team a",
    "a: {queues: [other], priorityClasses: [system-node-critical]}": "never evicts",
    "a: {queues: [other], members: {groups: ['system:authenticated']}}": "or everyone",
    f"a: {{queues: [other], members: {{users: ['{ROLE}']}}}}": "Move it to roles",
    f"a: {{queues: [other], members: {{roles: ['{ROLE}']}}}}": "known to be on EKS",
    "a: {queues: [other], stores: [bucket]}": "credentials for bucket",
    "a: {queues: [other], stores: [files], readOnlyStores: [files]}": "under stores too",
    "a: {queues: other}": "Expected a list",
    "a: {queues: [{b: c}]}": "Expected text",
    "[a]": "Expected a map",
}


@pytest.mark.parametrize(("teams", "words"), WRONG.items())
def test_an_impossible_team_is_refused(teams, words):
    volcano = "queues: {org: {}, research: {parent: org}, other: {}}"
    (error,) = spec_errors(stack_text(volcano=volcano, storage=STORES, teams=teams))

    assert error.object == "rayfleet:teams"
    assert words in str(error)


def test_a_clusters_admin_cannot_be_a_member():
    teams = {"a": {"queues": ["other"], "members": {"roles": [ADMIN]}}}
    (error,) = spec_errors(stack_text(clusters=ON_EKS, volcano=QUEUES, teams=teams))

    assert "one access entry" in error.message


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"stores": ["more"]}, "has no store more"),
        ({"readOnlyStores": ["more"]}, "has no store more"),
        ({"stores": ["files"]}, "may only read files"),
        ({"schedule": "@daily", "queue": "other"}, "go to its first, 'research'"),
    ],
)
def test_a_workload_in_the_namespace_has_no_more_than_the_team(settings, words):
    teams = "research: {queues: [research, other], readOnlyStores: [files]}"
    ray = {"jobs": {"tune": JOB | settings}}
    (error,) = spec_errors(stack_text(volcano=QUEUES, storage=STORES, teams=teams, ray=ray))

    assert words in error.message


def test_the_rules_refuse_just_what_the_policy_does_on_every_path():
    """tests/e2e/test_teams.py gives the same objects to the API server."""
    review = Review()
    review.rules = [r for r in review.rules if r.id.startswith(("teams/", "ray/cron-job-queue"))]
    subjects = subjects_for(as_yaml(*(body for body, _ in CASES.values())))

    rules = {name: set() for name in CASES}
    for finding in check_manifests(
        subjects, review, beside=stack_cluster(loaded(**PLATFORM), None)
    ):
        assert finding.severity == "error", finding
        rules[finding.object.rpartition("/")[2]].add(finding.rule)

    for name, (_, refusal) in CASES.items():
        assert refusal.rule in rules[name] if refusal else not rules[name], name


def test_a_namespace_becomes_a_teams_in_place_and_then_goes_before_its_volumes():
    sections = {"volcano": data(QUEUES) | {"operator": {"install": False}}, "storage": STORES}
    eks = {key: EKS[key] for key in ("region", "version")} | {"name": "main"}
    sections["clusters"] = {"main": {"existing": {"context": "a", "eks": eks}}}
    job = JOB | {"queue": "research", "stores": ["files", "bucket"]}
    sections["ray"] = {"operator": {"install": False}, "jobs": {"a": job}}
    teams = "research: {queues: [research], stores: [files, bucket]}"
    before = registered_by(lambda: register_stack(loaded(**sections).spec))
    after = registered_by(lambda: register_stack(loaded(**sections, teams=teams).spec))

    assert before.keys() < after.keys()
    edited = {one.type for urn, one in before.items() if one.inputs != after[urn].inputs}
    kinds = {kind.rpartition(":")[2] for kind in edited if "dynamic" not in kind}
    assert kinds == {"Namespace", "ConfigMap"}  # What the platform publishes there.
    kinds = {r.type.rpartition(":")[2]: r for r in after.values() if "kubernetes:" in r.type}
    assert kinds["PersistentVolume"].urn in kinds["Namespace"].dependencies
    assert kinds["PersistentVolumeClaim"].request.deletedWith == kinds["Namespace"].urn
    assert kinds["RoleBinding"].urn in kinds["RayJob"].dependencies


def test_the_component_works_alone_and_twice():
    def program():
        for name in ("a", "b"):
            rayfleet.Team(name, rayfleet.TeamSpec(queues=[name], members={"groups": [name]}))

    made = registered_by(program).values()

    assert {r.inputs["metadata"]["name"] for r in made if r.type.endswith(":Namespace")} == set(
        "ab"
    )


@pytest.mark.parametrize(
    ("name", "spec", "words"),
    [
        ("Research", rayfleet.TeamSpec(queues=["a"]), "team_name"),
        ("kube-system", rayfleet.TeamSpec(queues=["a"]), "the cluster's own"),
        ("a", {"queues": ["a"]}, "takes a TeamSpec"),
    ],
)
def test_the_component_refuses_what_cannot_be_a_team(name, spec, words):
    with pytest.raises(rayfleet.RayfleetError, match=words):
        rayfleet.Team(name, spec)
