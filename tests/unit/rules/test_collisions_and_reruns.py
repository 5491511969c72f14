"""Names that collide, and finished jobs that would run again."""

import pytest

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.load.stack import load_stack
from tests.support.rules import as_yaml, findings_for
from tests.support.stacks import ROOT, loaded, spec_errors, stack_text

EDITS = ROOT / "tests" / "edits"
RULE = "kubernetes/derived-name-collision"
RAY = {"version": "2.58.0"}
RAY_JOB = RAY | {"entrypoint": "true"}
TAIL = "x" * 50


def errors(stack):
    return [f for f in check_stack(stack, Review(("baseline",))) if f.severity == "error"]


def reruns(stack):
    return [f for f in check_stack(stack, Review(("baseline",))) if "runs-again" in f.rule]


def job(*tasks, **settings):
    return {"image": "a:1", "tasks": {task: {} for task in tasks}} | settings


def test_two_jobs_that_need_the_same_pods_are_refused():
    (error,) = errors(load_stack(EDITS / "volcano-pod-names" / "Pulumi.n.yaml"))

    assert (error.rule, error.object) == (RULE, "Job/default/train-gpu")
    assert "pod train-gpu-worker-0, and so does Job/default/train." in error.message


def test_two_stores_that_need_the_same_variable_are_refused():
    text = (EDITS / "store-variable-clash" / "Pulumi.t.yaml").read_text()

    (error,) = spec_errors(text)

    assert "a and a-region would both set STORE_A_REGION" in error.message
    assert spec_errors(text.replace("a-region", "a-regions")) == []


def test_a_volcano_jobs_stores_are_held_to_the_same():
    stores = {
        "a": {"s3": {"bucket": "abc", "region": "us-east-1"}},
        "a-region": {"scratch": {"size": "1Gi"}},
    }
    jobs = {"j": job("t", stores=list(stores))}

    (error,) = spec_errors(stack_text(storage=stores, volcano={"jobs": jobs}))

    assert "STORE_A_REGION" in error.message


@pytest.mark.parametrize(
    ("ray", "jobs", "words"),
    [
        ({"clusters": {f"a{TAIL}": RAY, f"b{TAIL}": RAY}}, {}, f"Secret {TAIL},"),
        (
            {"clusters": {"a": RAY | {"faultTolerance": {}}, "a-gcs": RAY}},
            {},
            "Secret/default/a-gcs",
        ),
        ({"clusters": {"a": RAY | {"faultTolerance": {}}}}, {"a": job("gcs")}, "pod a-gcs-0"),
        (
            {"clusters": {"a": RAY | {"faultTolerance": {}}}},
            {"a-gcs": job("t", plugins={"svc": []})},
            "Service/default/a-gcs",
        ),
        ({"clusters": {"a": RAY}}, {"a-head-svc": job("t", plugins={"svc": []})}, "a-head-svc"),
    ],
)
def test_a_collision_in_a_stack_gives_one_error_and_none_across_namespaces(ray, jobs, words):
    def found():
        sections = {"ray": ray, "volcano": {"jobs": jobs}}
        return [f for f in errors(loaded(**sections)) if f.rule == RULE]

    (error,) = found()
    assert words in error.message

    group = jobs or ray["clusters"]
    last = list(group)[-1]
    group[last] = group[last] | {"namespace": "other"}
    assert found() == []


def manifest(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def vcjob(name, replicas=2, **spec):
    tasks = [{"name": "w", "replicas": replicas}]
    return manifest("batch.volcano.sh/v1alpha1", "Job", name, spec={"tasks": tasks} | spec)


def ray(kind, **spec):
    return manifest("ray.io/v1", kind, "a", spec=spec)


def core(kind, name, **fields):
    return manifest("v1", kind, name, **fields)


TOKEN = {"authOptions": {"mode": "token"}}
STATEFUL_SET = manifest("apps/v1", "StatefulSet", "a-w")
BATCH_JOB = manifest("batch/v1", "Job", "a")
EXPORTED = BATCH_JOB | {"metadata": {"name": "a", "ownerReferences": [{"kind": "RayJob"}]}}


@pytest.mark.parametrize(
    ("objects", "severity"),
    [
        ([vcjob("a"), STATEFUL_SET], "error"),
        ([vcjob("a", replicas=0), STATEFUL_SET], None),
        ([vcjob("a"), core("Pod", "a-w-1")], "error"),
        ([vcjob("a"), core("Pod", "a-w-2"), core("Pod", "a-w-01")], None),
        ([vcjob("a"), vcjob("a", replicas=3)], None),
        ([vcjob("a", plugins={"mpi": []}), core("Secret", "a-ssh")], "error"),
        ([vcjob("a", plugins={"pytorch": []}), core("ConfigMap", "a-svc")], "error"),
        ([vcjob("a"), core("ConfigMap", "a-svc"), core("Service", "a")], None),
        ([vcjob("a", plugins={"svc": []}), core("Service", "a", spec={"clusterIP": "None"})], None),
        ([vcjob("a", plugins={"ray": []}), ray("RayCluster")], "error"),
        ([ray("RayJob"), BATCH_JOB], "error"),
        ([ray("RayJob"), ray("RayCluster")], "error"),
        ([ray("RayJob"), ray("RayService")], "error"),
        ([ray("RayJob"), EXPORTED], None),
        ([ray("RayJob", submissionMode="HTTPMode"), BATCH_JOB], None),
        ([ray("RayJob", clusterSelector={"ray.io/cluster": "a"}), ray("RayCluster")], None),
        ([ray("RayCluster"), core("Service", "a-head-svc")], "error"),
        ([ray("RayService"), core("Service", "a-serve-svc")], "warning"),
        ([ray("RayCluster", **TOKEN), core("Secret", "a", data={"password": ""})], "error"),
        ([ray("RayCluster", **TOKEN), core("Secret", "a", data={"auth_token": ""})], None),
        ([ray("RayCluster"), core("Secret", "a", data={"password": ""})], None),
    ],
)
def test_collisions_in_anybodys_manifests(objects, severity):
    found = [finding.severity for finding in findings_for(as_yaml(*objects), RULE)]

    assert found == ([severity] if severity else [])


def test_a_volcano_job_that_deletes_itself_gets_a_warning():
    (found,) = reruns(load_stack(EDITS / "ttl-job-reruns" / "Pulumi.s.yaml"))

    assert (found.severity, found.rule, found.path) == (
        "warning",
        "volcano/finished-job-runs-again",
        "spec.ttlSecondsAfterFinished",
    )


def rules_policy(policy):
    rule = {"policy": policy, "condition": {"jobStatus": "SUCCEEDED"}}
    return {"teardown": False, "patch": {"spec": {"deletionStrategy": {"deletionRules": [rule]}}}}


OLDER = {"onSuccess": {"policy": "DeleteCluster"}, "onFailure": {"policy": "DeleteSelf"}}
DELETING = {"values": {"env": [{"name": "DELETE_RAYJOB_CR_AFTER_JOB_FINISHES", "value": "True"}]}}


@pytest.mark.parametrize(
    ("operator", "settings", "warned"),
    [
        ({}, {"teardownAfterSeconds": 60}, False),
        ({}, rules_policy("DeleteSelf"), True),
        ({}, rules_policy("DeleteCluster"), False),
        ({}, rules_policy("DeleteSelf") | {"patch": {"spec": {"deletionStrategy": OLDER}}}, True),
        (DELETING, {}, True),
        (DELETING, {"teardown": False}, False),
        (DELETING, {"schedule": "@daily"}, False),
    ],
)
def test_a_ray_job_that_is_deleted_when_it_ends_gets_a_warning(operator, settings, warned):
    stack = loaded(ray={"operator": operator, "jobs": {"a": RAY_JOB | settings}})

    assert [f.rule for f in reruns(stack)] == ["ray/finished-job-runs-again"] * warned


def test_a_job_that_somebody_applies_once_may_delete_itself():
    strategy = rules_policy("DeleteSelf")["patch"]["spec"]
    text = as_yaml(vcjob("a", ttlSecondsAfterFinished=0), ray("RayJob", **strategy))

    assert [f for f in findings_for(text) if "runs-again" in f.rule] == []
