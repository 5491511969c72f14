"""Jobs on a standing cluster, and the right to read code in a bucket."""

import json

import pytest

from rayfleet.graph.loaded import graph_of
from rayfleet.kubernetes.pod_defaults import PodDefaultsProvider
from tests.support.aws.stacks import eks_clusters
from tests.support.settings import bodies, broken_rules, refusal, templates
from tests.support.stacks import data, loaded


def guest(job="{}", host="{}", **sections):
    cluster = {"version": "2.58.0", "namespace": "ml"} | data(host)
    job = {"rayCluster": "shared", "entrypoint": "echo '$A'"} | data(job)
    return {"ray": {"clusters": {"shared": cluster}, "jobs": {"quick": job}}, **sections}


def test_a_job_on_a_standing_cluster_has_no_pods_and_follows_it():
    sections = guest()
    (job,) = bodies(sections, "RayJob")

    assert job["metadata"]["namespace"] == "ml"
    assert job["spec"] == {
        "entrypoint": "echo '$A'",
        "submissionMode": "HTTPMode",
        "backoffLimit": 0,
        "clusterSelector": {"ray.io/cluster": "shared"},
    }
    assert len(bodies(sections, "NetworkPolicy")) == 1
    assert broken_rules(sections) == []
    nodes = {node.type: node for node in graph_of(loaded(**sections)).nodes}
    assert nodes["RayCluster"] in nodes["RayJob"].depends_on


@pytest.mark.parametrize("job", ["{}", "schedule: '0 * * * *'"])
def test_under_volcano_it_passes_in_a_teams_namespace(job):
    sections = guest(job, volcano={"queues": {"q": {}}}, teams={"ml": {"queues": ["q"]}})
    (body,) = bodies(sections, "RayJob", "RayCronJob")

    assert "rayClusterSpec" in body["spec"].get("jobTemplate", body["spec"])
    assert broken_rules(sections) == []


def test_it_takes_from_the_defaults_only_what_it_can_use():
    defaults = {"env": {"A": "b"}, "namespace": "other", "deadlineSeconds": 60}
    (job,) = bodies(guest(defaults=defaults), "RayJob")

    assert (job["metadata"]["namespace"], job["spec"]["activeDeadlineSeconds"]) == ("ml", 60)


def test_its_demands_are_held_to_the_standing_cluster():
    assert broken_rules(guest("driver: {gpu: 1}", "workers: {w: {gpu: 1}}")) == []
    (rule,) = broken_rules(guest("driver: {gpu: 2}", "workers: {w: {gpu: 1}}"))
    assert rule.startswith("fit/")


@pytest.mark.parametrize(
    ("job", "host", "words"),
    [
        ("rayCluster: sharde", "{}", "Did you mean 'shared'?"),
        ("workers: {w: {}}", "{}", "has none of its own"),
        ("env: {A: b}", "{}", "runtimeEnv.envVars"),
        ("retries: 1", "{}", "only on a new cluster"),
        ("submitFrom: head", "{}", "The operator submits"),
        ("namespace: other", "{}", "shared has ml"),
        ("{}", "upgrade: sideBySide", "keeps changing"),
        ("{}", "{auth: kubernetes, serviceAccount: a}", "no token"),
    ],
)
def test_what_a_standing_cluster_rules_out(job, host, words):
    assert words in refusal(guest(job, host))


def test_a_ray_cluster_under_the_key_cluster_gets_the_right_key():
    sections = guest("cluster: shared")
    del sections["ray"]["jobs"]["quick"]["rayCluster"]

    assert "Write rayCluster: shared." in refusal(sections)


CODE = "runtimeEnv: {workingDir: 's3://code/v1/a*.zip', pyModules: ['https://example.com/b.zip']}"
READ = {
    "Effect": "Allow",
    "Action": ["s3:GetObject"],
    "Resource": ["arn:aws:s3:::code/v1/a${*}.zip"],
}
ON_EKS = {"clusters": eks_clusters(), "storage": {"data": {"s3": {"bucket": "data"}}}}


def job_with(settings):
    job = {"version": "2.58.0", "entrypoint": "true"} | data(CODE) | data(settings)
    return {"ray": {"jobs": {"a": job}}, **ON_EKS}


def grants(sections):
    """The statements of each workload's role, by its ServiceAccount."""
    identities = (node.args.get("identity") for node in graph_of(loaded(**sections)).nodes)
    return {
        one.service_account: one.statements for one in identities if one and "ray" in one.origin
    }


def account_of(sections):
    return templates(sections)[-1]["spec"].get("serviceAccountName")


def test_code_in_a_bucket_gets_a_role_that_reads_only_it():
    assert grants(job_with("{}")) == {"a-rayjob": [READ]}
    assert account_of(job_with("{}")) == "a-rayjob"
    assert READ in grants(job_with("stores: [data]"))["a-rayjob"]


def test_a_services_code_too():
    application = {"importPath": "a:b"} | data(CODE)
    service = {"version": "2.58.0", "applications": {"a": application}}

    assert grants({"ray": {"services": {"a": service}}, **ON_EKS}) == {"a-rayservice": [READ]}


def test_deletion_rules_stand_in_for_the_teardown():
    rules = "deletionRules: [{policy: DeleteCluster, condition: {jobStatus: SUCCEEDED}}]"
    (job,) = bodies(job_with(rules), "RayJob")

    assert job["spec"]["deletionStrategy"] == data(rules)
    assert job["spec"]["shutdownAfterJobFinishes"] is False
    assert "ray/invalid-deletion-strategy" not in broken_rules(job_with(rules))
    assert "ray/invalid-deletion-strategy" in broken_rules(
        job_with("deletionRules: [{policy: DeleteCluster, condition: {}}]")
    )
    assert "either these rules or teardown" in refusal(job_with(f"{{{rules}, teardown: true}}"))


def test_a_models_folder_too():
    service = {"version": "2.58.0", "llm": {"models": {"a": {"source": "s3://weights/qwen"}}}}
    sections = {"ray": {"services": {"a": service | {"workers": {"own": {"gpu": 1}}}}}}

    (granted,) = grants(sections | ON_EKS).values()
    assert [(one["Action"], one["Resource"]) for one in granted] == [
        (["s3:GetObject"], ["arn:aws:s3:::weights/qwen/*"]),
        (["s3:GetBucketLocation", "s3:ListBucket"], ["arn:aws:s3:::weights"]),
    ]
    assert "ray/code-without-credentials" in broken_rules(sections)


@pytest.mark.parametrize(
    "settings",
    ["podDefaults: 1", "serviceAccount: own", "env: {AWS_ACCESS_KEY_ID: {secret: s, key: k}}"],
)
def test_older_pods_and_those_with_credentials_get_no_role(settings):
    assert grants(job_with(settings)) == {}
    assert account_of(job_with(settings)) in (None, "own")


def test_where_rayfleet_can_give_no_role_it_warns():
    assert "ray/code-without-credentials" not in broken_rules(job_with("{}"))
    assert "ray/code-without-credentials" in broken_rules({"ray": job_with("{}")["ray"]})


def test_a_standing_cluster_reads_its_jobs_code_and_is_not_restarted_for_it():
    sections = guest(CODE, "readOnlyStores: [data]", **ON_EKS)

    assert READ in grants(sections)["shared-raycluster"]
    assert "no AWS role" in refusal(guest(CODE, **ON_EKS))


@pytest.mark.parametrize(("old", "edition"), [(["a", "b"], 1), (["a", "b", "b"], 2)])
def test_a_running_workload_gets_the_role_with_an_edit_and_not_with_an_upgrade(old, edition):
    olds = {"edition": 1, "keys": json.dumps({"": old})}
    news = {"keys": json.dumps({"": ["a", "b", "with the role"]})}

    assert PodDefaultsProvider().check(olds, news).inputs["edition"] == edition
