"""The Revision provider through several runs, as the engine calls it, on a stand-in cluster."""

import json

import pytest

from rayfleet.kubernetes.revision import RevisionProvider
from rayfleet.live import api
from tests.support.stacks import bundle_of, spec_errors, stack_text

OBJECT = {"object": ["v1", "Kind", "", "a"]}


class Runs:
    def __init__(self, **fixed):
        self.fixed, self.inputs, self.outputs = OBJECT | fixed, {}, {}
        self.live, self.reads = None, 0

    def get(self, *_):
        self.reads += 1
        if isinstance(self.live, Exception):
            raise self.live
        return self.live

    def has(self, revision, phase="Running"):
        metadata = {"annotations": {"rayfleet.io/revision": revision}}
        self.live = {"metadata": metadata, "spec": revision, "status": {"state": {"phase": phase}}}

    def up(self, wanted, **inputs):
        """Whether the resource was updated."""
        provider = RevisionProvider()
        self.inputs = provider.check(self.inputs, self.fixed | {"wanted": wanted} | inputs).inputs
        if changes := provider.diff("", self.outputs, self.inputs).changes:
            self.outputs = provider.update("", self.outputs, self.inputs).outs
        return changes

    @property
    def kept(self):
        return self.outputs["kept"] and json.loads(self.outputs["kept"])["revision"]


@pytest.fixture
def start(monkeypatch):
    def start(**fixed):
        runs = Runs(**fixed)
        monkeypatch.setattr(api, "connect", lambda *_: runs)
        runs.up("a")
        runs.has("a", "Completed")
        return runs

    return start


def test_it_stays_unknown_until_the_object_has_the_edit_and_then_stops_looking(start):
    queue = start()

    assert [queue.up("b"), queue.up("b")] == [True, True]
    queue.has("b")
    assert [queue.up("b"), queue.up("b"), queue.up("b")] == [False] * 3
    assert queue.reads == 2


def test_a_finished_job_is_kept_through_changes_around_it_until_it_is_edited(start):
    job = start(written="1", kept="")

    job.up("b")
    job.up("c")
    assert (job.kept, job.up("c")) == ("a", False)
    job.live = api.UnreachableError("down")
    assert not job.up("c")
    job.up("d", written="2")
    assert job.kept == ""


@pytest.mark.parametrize("live", ["running", "deleted"])
def test_only_a_job_that_is_there_and_over_is_kept(start, live):
    job = start(written="1", kept="")
    job.has("a") if live == "running" else setattr(job, "live", None)

    job.up("b")

    assert job.kept == ""


def test_an_edit_that_was_cut_short_is_not_taken_for_a_change_around_the_job(start):
    job = start(written="1", kept="")

    job.up("b", written="2")
    job.up("c", written="2")

    assert job.kept == ""


def test_what_counts_as_an_edit_of_a_job():
    def written(server="a.example.com", **settings):
        job = {"version": "2.58.0", "entrypoint": "true", "stores": ["data"]} | settings
        bundle = bundle_of(ray={"jobs": {"a": job}}, storage={"data": {"nfs": {"server": server}}})
        (manifest,) = (one for one in bundle.manifests if one.kind == "RayJob")
        return manifest.written

    clients = {"clients": {"notebooks": {"namespace": "jupyter"}}}
    assert written(wait=True, timeoutSeconds=5, network=clients) == written()
    assert len({written(), written(entrypoint="false"), written("b.example.com")}) == 3


@pytest.mark.parametrize("settings", [{"schedule": "@daily"}, {"placement": {}}])
def test_only_a_job_that_runs_once_on_one_cluster_can_be_waited_for(settings):
    job = {"version": "2.58.0", "entrypoint": "true"}
    text = stack_text(ray={"jobs": {"a": job | settings | {"wait": True}}})

    assert any(str(error.path).endswith("a.wait") for error in spec_errors(text))
