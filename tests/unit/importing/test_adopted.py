"""Adopted objects in a stack: what they render, what the checks say, and what a diff says."""

import json
from itertools import pairwise
from unittest import mock

import pytest

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.cli import diff_live
from rayfleet.cli.main import main
from rayfleet.kubernetes import adoption
from rayfleet.render.adopted.meaning import differences
from rayfleet.report.diff.side import Side
from tests.support.adoption import running_objects
from tests.support.edits import diff_of, edited, said, side, write
from tests.support.stacks import CLUSTERS, bundle_of, config_of, loaded, spec_errors, stack_text

THEIRS = {"main": CLUSTERS["main"] | {"namespaces": {"ml": {"create": False}}}}
OWN = {"version": "2.58.0", "namespace": "ml", "workers": {"w": {"replicas": 1, "bounds": {}}}}
ADOPTED = OWN | {"adopted": True}
SUBJECT = "RayCluster/ml/a"
IN_EVERY_RECORD = {"revision", "fixed"}


def sections(workload, clusters=THEIRS, key="clusters", **others):
    ray = {"operator": {"install": False}, key: {"a": workload} if workload else {}}
    return {"clusters": clusters, "ray": ray, **others}


def config(*arguments, **options):
    return config_of(**sections(*arguments, **options))


def findings(rule, **stack):
    found = check_stack(loaded(**stack), Review())
    return [finding.message for finding in found if finding.rule == rule]


def test_it_renders_only_what_is_written_whatever_the_platform_has():
    mirrored = {"main": THEIRS["main"] | {"imageMirror": {"registry": "mirror.example.com"}}}
    bundle = bundle_of(**sections(ADOPTED, mirrored, monitoring={}, kueue={}))

    def group(name):
        container = {"name": name, "image": "rayproject/ray:2.58.0-py312"}
        return {"template": {"spec": {"containers": [container]}}}

    assert [m.body for m in bundle.manifests if m.origin[:1] == ("ray",)] == [
        {
            "apiVersion": "ray.io/v1",
            "kind": "RayCluster",
            "metadata": {"name": "a", "namespace": "ml"},
            "spec": {
                "rayVersion": "2.58.0",
                "headGroupSpec": group("ray-head"),
                "workerGroupSpecs": [{"groupName": "w", "replicas": 1, **group("ray-worker")}],
            },
        }
    ]


def test_check_lists_the_defaults_that_it_lacks_until_they_are_asked_for():
    rule = "adoption/missing-defaults"
    asked = {"auth": "token", "upgrade": "recreate", "head": {"takesWork": False}}

    (before,) = findings(rule, **sections(ADOPTED))
    (after,) = findings(rule, **sections(ADOPTED | asked))

    for default in ("token authentication", "upgrade: recreate", "takesWork"):
        assert default in before
        assert default not in after
    assert "a network policy" in after
    assert findings(rule, **sections(OWN)) == []


def test_check_warns_of_a_namespace_or_operator_that_the_stack_would_make():
    rule = "adoption/surroundings-claimed"

    namespace, operator = findings(rule, ray={"clusters": {"a": ADOPTED}})

    assert "creates its namespace ml" in namespace
    assert "installs its operator" in operator
    assert findings(rule, **sections(ADOPTED)) == []


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        (ADOPTED | {"network": {"policy": True}}, "network"),
        (ADOPTED | {"podDefaults": 1}, "podDefaults"),
        (ADOPTED | {"upgrade": "sideBySide"}, "upgrade"),
        (OWN | {"omit": ["spec.rayVersion"]}, "omit"),
        (OWN | {"handBack": True, "namespace": "made-here"}, "handBack"),
    ],
)
def test_keys_that_cannot_work_are_refused(keys, path):
    assert [one.path for one in spec_errors(stack_text(**sections(keys)))] == [f"clusters.a.{path}"]


def test_a_workload_is_handed_back_with_all_that_it_needs():
    bundle = bundle_of(**sections(OWN | {"handBack": True}))

    assert bundle.manifests == ()
    assert {one.kind for one in bundle.external} == {"Namespace", "NetworkPolicy", "RayCluster"}


def test_diff_follows_an_object_from_adoption_to_hand_back():
    steps = [None, ADOPTED, ADOPTED | {"handBack": True}, None]

    assert [said(diff_of(config(a), config(b))) for a, b in pairwise(steps)] == [
        {f"safe adopts {SUBJECT}"},
        {f"caution hands-back {SUBJECT}"},
        set(),
    ]
    assert said(diff_of(config(steps[2]), config(ADOPTED))) == {f"safe adopts {SUBJECT}"}
    assert said(diff_of(config(ADOPTED), config(None))) == {f"disruptive stops-workload {SUBJECT}"}
    assert f"disruptive refused {SUBJECT}" in said(diff_of(config(OWN), config(ADOPTED)))


def test_diff_says_what_asking_for_the_defaults_does():
    assert said(diff_of(config(ADOPTED), config(OWN))) == {
        f"disruptive restarts-ray-cluster {SUBJECT}",
        "disruptive cuts-access NetworkPolicy/ml/a-raycluster",
    }


def test_an_edit_of_an_adopted_job_reruns_it():
    old = config(ADOPTED | {"entrypoint": "python a.py"}, key="jobs")
    new = edited(old, ray={"jobs": {"a": {"entrypoint": "python b.py"}}})

    assert said(diff_of(old, new)) == {"disruptive reruns-job RayJob/ml/a"}


class Cluster:
    """A stand-in for the API server: a list of objects."""

    def __init__(self, objects):
        self.objects = objects

    def get(self, version, kind, namespace, name):
        named = (one for one in self.objects if one["metadata"]["name"] == name)
        return next((one for one in named if one["kind"] == kind), None)

    def items(self, version, kind, namespace, label_selector):
        label = tuple(label_selector.split("="))
        found = (one for one in self.objects if (one["apiVersion"], one["kind"]) == (version, kind))
        return [one for one in found if label in one["metadata"].get("labels", {}).items()]


def said_of_live(new, *running, old=None):
    with mock.patch.object(diff_live, "connect", return_value=Cluster(running)):
        return said(diff_live.compare_with_live("t", side(old) if old else Side(""), side(new), []))


def bodies(config):
    return [manifest.body for manifest in side(config).bundle.clusters["main"].manifests]


def test_against_a_live_cluster():
    service = OWN | {"applications": {"app": {"importPath": "m:app"}}}
    adopted, own = config(service | ADOPTED, key="services"), config(service, CLUSTERS, "services")
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "ml"}}

    assert said_of_live(own, *bodies(own)) == set()
    assert said_of_live(adopted) == {"safe creates RayService/ml/a"}
    assert said_of_live(adopted, *bodies(adopted)) == {"safe adopts RayService/ml/a"}
    assert said_of_live(own, namespace, *bodies(adopted)) >= {
        "disruptive claims Namespace/ml",
        "disruptive claims RayService/ml/a",
        "disruptive cuts-access NetworkPolicy/ml/a-rayservice",
    }


def test_an_entry_that_was_removed_shows_against_a_live_cluster():
    own, adopted, none = config(OWN), config(ADOPTED), config(None)
    made, kept = bodies(own), bodies(none)
    for body in made:
        body["metadata"]["managedFields"] = [{"manager": "pulumi-kubernetes-1"}]
    handed_back = config(OWN | {"handBack": True})

    assert said_of_live(none, *made) == {f"caution unassessed {SUBJECT}"}
    assert said_of_live(none, *bodies(own)) == said_of_live(handed_back, *made) == set()
    assert said_of_live(none, *made, old=own) == said(diff_of(own, none)) != set()
    assert said_of_live(none, *kept, old=own) == set()
    assert said_of_live(none, *bodies(adopted), old=adopted) == said(diff_of(adopted, none))
    assert said_of_live(adopted, *bodies(adopted), old=adopted) == set()


def test_a_default_that_is_written_is_not_met_by_another_value():
    written, live = (running_objects()["Queue/legacy-batch"] for _ in range(2))
    written["spec"] = {"reclaimable": True, "weight": 1}

    assert differences(written, live) == [("spec", "reclaimable")]


def test_a_live_object_may_have_more_fields_unless_it_is_rays():
    written, live = running_objects(), running_objects()
    live["Deployment/gateway"]["spec"]["revisionHistoryLimit"] = 10
    live["RayCluster/strict"]["spec"]["workerGroupSpecs"][0] |= {"numOfHosts": 1, "suspend": True}
    live["Queue/legacy-train"]["spec"]["capability"] = {"cpu": "64000m", "nvidia.com/gpu": "9"}

    found = {name: paths for name in live if (paths := differences(written[name], live[name]))}

    assert found == {
        "Queue/legacy-train": [("spec", "capability", "nvidia.com/gpu")],
        "RayCluster/strict": [("spec", "workerGroupSpecs", 0, "suspend")],
    }


def test_the_record_of_an_adoption(monkeypatch):
    job, state = running_objects()["Job/index"], {}

    def deployed(body, live):
        monkeypatch.setattr(adoption, "_live_object", lambda *_: live)
        props = {"__provider": "", "body": json.dumps(body), "fixed": ["spec"], "context": "c"}
        state.update(adoption.AdoptionProvider().check(state, props).inputs)
        return {
            key for key, value in json.loads(state["record"]).items() if value
        } - IN_EVERY_RECORD

    other = job | {"spec": job["spec"] | {"queue": "other"}}
    labelled = job | {"metadata": job["metadata"] | {"labels": {"a": "b"}}}

    assert deployed(job, other) == {"refusal"}
    assert deployed(job, job) == {"untouched"}
    assert deployed(job, other) == {"untouched", "drift"}
    assert deployed(job, None) == {"untouched", "is_gone"}
    assert deployed(labelled, job) == set()
    assert deployed(job, labelled) == set()
    assert deployed(other, job) == deployed(other, job) == {"replaces"}
    # The replacement has not happened, so the next edit still asks for it.
    assert deployed(labelled | {"spec": other["spec"]}, job) == {"replaces"}
    mark = {"rayfleet.io/adopted": json.loads(state["record"])["revision"]}
    assert deployed(other, job | {"metadata": {"annotations": mark}}) == set()
    state.clear()
    assert deployed(job, None) == set()


@pytest.mark.parametrize(
    ("kind", "keys", "said"),
    [
        ("Secret", {"adopted": True, "namespace": "ml"}, "in plain text"),
        ("Namespace", {"adopted": True}, "not adopted"),
        ("ConfigMap", {"handBack": True}, "none is given"),
        ("ConfigMap", {"handBack": True, "namespace": "made-here"}, "owns namespace made-here"),
    ],
)
def test_manifests_that_cannot_change_hands(kind, keys, said):
    entry = keys | {"objects": [{"apiVersion": "v1", "kind": kind, "metadata": {"name": "a"}}]}

    (error,) = spec_errors(stack_text(clusters=THEIRS, manifests={"a": entry}))

    assert said in error.message


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--live"], "Cluster main cannot be read: The kubeconfig"),
        (["--live", "--context", "other=x"], "--context takes CLUSTER=CONTEXT"),
        (["--live", "--events", "x"], "both stand for the cluster"),
        ([], "Give OLD and NEW, or --live"),
    ],
)
def test_a_wrong_call_of_diff(arguments, said, tmp_path, monkeypatch, capsys):
    (kubeconfig := tmp_path / "kubeconfig").write_text("{clusters: [], contexts: [], users: []}")
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    path = write(tmp_path / "Pulumi.prod.yaml", config(ADOPTED))

    assert main(["diff", *arguments, str(path)]) == 2
    assert said in capsys.readouterr().err


def test_a_claim_stays_adopted_since_it_would_be_made_anew():
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "a"}}
    entry = {"namespace": "ml", "objects": [claim | {"spec": {}}]}
    old, new = (config(None, manifests={"a": entry | more}) for more in ({"adopted": True}, {}))

    assert said(diff_of(old, new)) == {"disruptive refused this deploy"}
