"""An edit of every kind of workload is cut short, and a plain `pulumi up` completes it.

Ray's dashboard is a stand-in. The tests follow one another.
"""

import itertools
import json
import re

import pytest
import yaml

from rayfleet.load.stack import load_stack
from rayfleet.sandbox.plan import plan_for
from tests.support import cuts
from tests.support.fleet import LOCAL_FLEET, Site, fleet_config
from tests.support.pulumi_cli import PulumiProject
from tests.support.ray_dashboard import add_stand_in_endpoint, stand_in_dashboard
from tests.support.release import released_code
from tests.support.sandbox import apply, eventually, get_json, kubectl, running_sandbox
from tests.support.stacks import CLUSTERS, ROOT, config_of

NAMESPACE = "interrupted"
KINDS = "rayclusters,rayjobs,raycronjobs,rayservices,jobs.batch.volcano.sh"
editions = itertools.count(1)


def workloads(edition, **extra):
    """Each edition grows a tree of queues, and moves the workloads to a queue that is new."""
    queue = f"cut-{edition}"
    share = {"deserved": {"cpu": edition}}
    queues = {"cut-org": share, "cut-team": share | {"parent": "cut-org"}, queue: {}}
    common = {"namespace": NAMESPACE, "env": {"EDITION": f"edition-{edition}"}, **extra}
    ray = common | {"version": "2.58.0", "head": {"cpu": "100m", "memory": "1Gi"}}
    queued = ray | {"queue": queue}
    service = queued | {"applications": {"app": {"importPath": "serve:app"}}}
    job = {"queue": queue, "image": "busybox:1.37", "tasks": {"a": {"cpu": "100m"}}}
    return {
        "volcano": {
            "operator": {"install": False},
            "queues": queues,
            "jobs": {"batch": common | job},
        },
        "ray": {
            "operator": {"install": False},
            "clusters": {
                "restarted": ray,
                "replaced": queued,
                "beside": queued | {"upgrade": "sideBySide"},
            },
            "jobs": {
                "once": queued | {"entrypoint": "true"},
                "nightly": ray | {"entrypoint": "true", "schedule": "@yearly"},
            },
            "services": {"rolled": service, "recreated": service | {"upgrade": "recreate"}},
        },
    }


def edit(project):
    edition = next(editions)
    cluster = CLUSTERS["main"] | {"namespaces": {NAMESPACE: {"create": False}}}
    project.configure(clusters={"main": cluster}, **workloads(edition))
    return edition


def editions_of(objects):
    own = [o for o in objects if "ownerReferences" not in o["metadata"]]
    return [json.dumps(o["spec"]).partition("edition-")[2].partition('"')[0] for o in own]


def assert_a_plain_up_completes(project, sandbox, edition):
    project.run("up", "--yes")

    assert editions_of(get_json(sandbox, KINDS, f"--namespace={NAMESPACE}")) == [str(edition)] * 8
    assert get_json(sandbox, "queue/cut-team")["spec"]["deserved"] == {"cpu": str(edition)}
    assert get_json(sandbox, f"queue/cut-{edition - 1}") is None


@pytest.fixture(scope="module")
def project(sandbox, strict_creates, tmp_path_factory):
    project = PulumiProject(tmp_path_factory.mktemp("cuts"), sandbox.environment(), "cuts")
    apply(sandbox, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
    with stand_in_dashboard(sandbox):
        try:
            for service in ("rolled", "recreated"):
                add_stand_in_endpoint(sandbox, service, NAMESPACE)
            edit(project)
            project.up()
            yield project
        finally:
            project.destroy()
            kubectl(sandbox, "delete", f"namespace/{NAMESPACE}", "--wait=false")


def test_a_cut_after_the_revisions(project, sandbox):
    edition = edit(project)
    cuts.after_the_revisions(project)

    assert_a_plain_up_completes(project, sandbox, edition)


def test_a_cut_between_the_deletion_and_the_creation(project, sandbox):
    edition = edit(project)
    cuts.inside_replacements(project, sandbox, NAMESPACE)

    assert_a_plain_up_completes(project, sandbox, edition)
    assert set(project.changes().values()) <= {"read"}


@pytest.mark.long
def test_a_cut_after_each_step(project, sandbox):
    for depth in itertools.count(1):
        edition = edit(project)
        more = cuts.after_depth(project, depth)

        assert_a_plain_up_completes(project, sandbox, edition)
        if not more:
            break
    assert depth >= 4


@pytest.mark.long
def test_a_cut_edit_can_be_reverted_instead(project, sandbox):
    before = project.stack_file.read_text()
    (edition,) = set(editions_of(get_json(sandbox, KINDS, f"--namespace={NAMESPACE}")))
    edit(project)
    cuts.inside_replacements(project, sandbox, NAMESPACE)
    project.stack_file.write_text(before)

    assert_a_plain_up_completes(project, sandbox, int(edition))


@pytest.mark.long
def test_a_stack_that_the_release_left_stuck(sandbox, tmp_path):
    case = ROOT / "tests" / "edits" / "interrupted-job-edit"
    old, new = (yaml.safe_load((case / f"{n}.yaml").read_text())["config"] for n in ("old", "new"))
    for size, config in enumerate((old, new), 1):
        share = {"deserved": {"cpu": size}}
        config["rayfleet:volcano"]["queues"] |= {"org": share, "team": share | {"parent": "org"}}
        config["rayfleet:volcano"]["operator"]["manageConfig"] = False
    today = sandbox.environment()
    released = today | {"PYTHONPATH": str(released_code(tmp_path / "release"))}
    project = PulumiProject(tmp_path / "project", released, "stuck")
    try:
        project.set_config(old)
        project.up()
        project.set_config(new)
        project.up("--target=**rayfleet:Revision::**")
        assert "denied the request" in project.run("preview", succeeds=False)

        project.environment = today
        project.run("up", "--yes")

        (task,) = get_json(sandbox, "vcjob/vj", "--namespace=research")["spec"]["tasks"]
        assert task["template"]["spec"]["containers"][0]["image"] == "r.example.com/t:4"
        assert get_json(sandbox, "queue/team")["spec"]["deserved"] == {"cpu": "2"}
        assert project.changes() == {}
    finally:
        project.destroy()


@pytest.mark.long
def test_every_cut_of_placed_workloads(tmp_path):
    shipped = fleet_config(LOCAL_FLEET)

    def edit_placed():
        edition = next(editions)
        sections = workloads(edition, placement={"prefer": ["east"]})
        del sections["ray"]["clusters"]["beside"], sections["ray"]["services"]["recreated"]
        # With no Ray to answer, a service never becomes ready.
        sections["ray"]["services"]["rolled"]["wait"] = False
        project.set_config(shipped | config_of(clusters=shipped["rayfleet:clusters"], **sections))
        return edition

    def assert_completed(edition):
        project.run("up", "--yes")
        east = Site(fleet, "east", NAMESPACE)
        eventually(lambda: editions_of(east.get(KINDS)) == [str(edition)] * 6)

    with running_sandbox(tmp_path / "sandbox", plan_for(load_stack(LOCAL_FLEET).spec)) as fleet:
        project = PulumiProject(tmp_path / "project", fleet.environment())
        edition = edit_placed()
        # The first deploy is cut short too.
        cuts.after_depth(project, 2)
        assert_completed(edition)

        # So is one whose wait runs out, after it has named the cause on the member.
        config = yaml.safe_load(project.stack_file.read_text())["config"]
        clusters = config["rayfleet:ray"]["clusters"]
        unpulled = {"image": "missing.invalid/ray:1", "timeoutSeconds": 30}
        clusters["unpulled"] = clusters["restarted"] | unpulled
        project.set_config(config)
        output = project.up(succeeds=False)
        assert re.search(r"RayCluster interrupted/unpulled on east .*ImagePullBackOff", output)

        edition = edit_placed()
        cuts.inside_replacements(project, fleet, NAMESPACE)
        assert_completed(edition)

        for depth in itertools.count(1):
            edition = edit_placed()
            more = cuts.after_depth(project, depth)
            assert_completed(edition)
            if not more:
                break
