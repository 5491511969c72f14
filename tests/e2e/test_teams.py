"""Two teams on the real API server, KubeRay and Volcano, each with credentials of its own."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import teams
from tests.support.members import member, refusal, refusal_of
from tests.support.pods import bound, live_pods, workload_pods
from tests.support.pulumi_cli import PulumiProject
from tests.support.sandbox import apply, eventually, get_json, kubectl
from tests.support.teams import CASES, PLATFORM, named, on_gpus, ray, volcano

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("strict_creates")]

PATIENCE = 180
OWN_CLUSTERS = "main: {existing: {stack: teams-platform, team: speech}}"


@pytest.fixture(scope="module")
def platform(sandbox, tmp_path_factory):
    folder = tmp_path_factory.mktemp("platform")
    project = PulumiProject(folder, sandbox.environment(), "teams-platform")
    project.configure(**PLATFORM)
    try:
        project.run("up", "--yes")
        for team in PLATFORM["teams"]:
            probe = json.dumps(named("probe", teams.pod(on_gpus()), team))
            dry_run = ("create", "--dry-run=server", "--filename=-")
            eventually(lambda: "Volcano" in refusal(sandbox, *dry_run, stdin=probe))  # noqa: B023
        yield project
    finally:
        project.destroy()


@pytest.fixture(scope="module")
def members(sandbox, platform, tmp_path_factory):
    folder = tmp_path_factory.mktemp("members")
    kubectl(sandbox, "create", "namespace", "speech-people")
    yield {
        "vision": member(sandbox, folder, "default", "vision-member"),
        "speech": member(sandbox, folder, "speech-people", "speech-member"),
    }
    kubectl(sandbox, "delete", "serviceaccount/vision-member", "--namespace=default")
    kubectl(sandbox, "delete", "namespace/speech-people", "--wait=false")


def running(who, team, selector, count):
    def probe():
        pods = [p for p in live_pods(who, team, selector) if p["status"]["phase"] == "Running"]
        return len(pods) == count and pods

    return eventually(probe, timeout=PATIENCE)


def queue_of(who, pod):
    metadata = pod["metadata"]
    group = metadata["annotations"]["scheduling.k8s.io/group-name"]
    return get_json(who, f"podgroup/{group}", "--namespace", metadata["namespace"])["spec"]["queue"]


def clear(who, team):
    kubectl(who, "delete", "rayjobs,vcjob", "--all", "--namespace", team)
    eventually(lambda: not get_json(who, "pods", "--namespace", team), timeout=PATIENCE)


def test_the_policy_refuses_just_what_the_rules_do_on_every_path(sandbox, platform):
    bodies = {"apiVersion": "v1", "kind": "List", "items": [body for body, _ in CASES.values()]}
    arguments = ("create", "--dry-run=server", "--validate=false", "--filename=-", "-oname")
    result = kubectl(sandbox, *arguments, stdin=json.dumps(bodies), check=False)

    admitted = {line.rpartition("/")[2] for line in result.stdout.splitlines()}
    assert admitted == {name for name, (_, why) in CASES.items() if not why}, result.stderr
    for name in CASES.keys() - admitted:
        (line,) = (line for line in result.stderr.splitlines() if f'"{name}"' in line)
        assert CASES[name][1].words in line


def test_each_team_runs_a_ray_job_and_a_volcano_job_in_its_own_queue(members):
    for team, who in members.items():
        apply(
            who, named("tune", ray("RayJob", team), team), named("mpi", volcano(queue=team), team)
        )
    for team, who in members.items():
        pods = running(who, team, "ray.io/is-ray-node=yes", 2)
        pods += running(who, team, "volcano.sh/job-name=mpi", 1)

        assert {queue_of(who, pod) for pod in pods} == {team}
        assert {pod["spec"]["schedulerName"] for pod in pods} == {"volcano"}

    edit = ("label", "rayjob/tune", f"{teams.QUEUE_LABEL}=speech", "--overwrite", "-nvision")
    assert "may not use the queue speech" in refusal(members["vision"], *edit)
    for team, who in members.items():
        clear(who, team)


@pytest.mark.parametrize(("team", "other"), [("vision", "speech"), ("speech", "vision")])
def test_a_team_is_denied_the_others_queue_and_secrets_and_gpus_outside_volcano(
    members, team, other
):
    who = members[team]
    kubectl(members[other], "create", "secret", "generic", "key", "--from-literal=a=b", "-n", other)
    unqueued = volcano(queue=team, schedulerName="default-scheduler")

    for body in (ray("RayJob", other), volcano(queue=other)):
        said = refusal_of(who, named("guest", body, team))
        assert f"Team {team} may not use the queue {other}." in said
    assert "gets GPUs only through its Volcano" in refusal_of(who, named("guest", unqueued, team))
    assert 'cannot get resource "secrets"' in refusal(who, "get", "secret/key", "-n", other)
    assert "cannot create" in refusal_of(who, named("guest", ray("RayJob", other), other))


def test_the_role_gives_nothing_more(members):
    who = members["vision"]
    beyond = (
        "create pods",
        "create deployments.apps",
        "create rolebindings.rbac.authorization.k8s.io",
        "create commands.bus.volcano.sh",
        "patch podgroups.scheduling.volcano.sh",
        "patch queues.scheduling.volcano.sh",
        "patch namespaces/vision",
        "list nodes",
        "list podgroups.scheduling.volcano.sh --all-namespaces",
    )
    for action in beyond:
        answer = kubectl(who, "auth", "can-i", *action.split(), "-nvision", check=False)
        assert answer.stdout.strip() == "no", action
    said = refusal(who, "delete", "networkpolicy/rayfleet-team", "-nvision")
    assert "boundary of team vision" in said


def test_an_idle_teams_gpus_are_lent_and_come_back_when_it_submits(members):
    vision, speech = members["vision"], members["speech"]
    sweep = volcano(task=on_gpus(4), replicas=4, minAvailable=1)
    apply(vision, named("sweep", sweep))
    running(vision, "vision", "volcano.sh/job-name=sweep", 4)  # All 16, with a share of 8.

    apply(speech, named("train", volcano(queue="speech", task=on_gpus(4), replicas=2), "speech"))

    running(speech, "speech", "volcano.sh/job-name=train", 2)
    running(vision, "vision", "volcano.sh/job-name=sweep", 2)
    for team, who in members.items():
        clear(who, team)


def test_a_teams_own_stack_is_checked_and_its_scheduled_job_runs_in_its_queue(
    sandbox, members, tmp_path
):
    who = members["speech"]
    project = PulumiProject(tmp_path, who.environment(), "teams-speech")

    def configure(replicas):
        workers = {"gpu": {"pool": "gpu", "gpu": 1, "replicas": replicas}}
        job = {"version": "2.58.0", "entrypoint": "python main.py", "schedule": "0 3 * * *"}
        nightly = job | {"workers": workers, "stores": ["corpus"]}
        notebook = {"version": "2.58.0", "head": {"pool": "gpu", "gpu": 1, "takesWork": True}}
        ray_section = {"jobs": {"nightly": nightly}, "clusters": {"notebook": notebook}}
        project.configure(clusters=OWN_CLUSTERS, ray=ray_section)

    configure(13)
    assert "capability of queue speech is 12" in project.run("preview", succeeds=False)

    configure(2)
    project.run("up", "--yes")
    yesterday = (datetime.now(UTC) - timedelta(days=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    overdue = json.dumps({"status": {"lastScheduleTime": yesterday}})
    on_status = ("--subresource=status", "--type=merge", "--patch", overdue)
    kubectl(sandbox, "patch", "raycronjob/nightly", "-nspeech", *on_status)

    def gang():
        return bound(live_pods(who, "speech", "rayfleet.io/workload=nightly,ray.io/is-ray-node"))

    eventually(lambda: len(gang()) >= 3, timeout=PATIENCE)
    pods = [*gang(), *workload_pods(who, "speech", "notebook")]
    assert {queue_of(who, pod) for pod in pods} == {"speech"}
    types = {resource["type"] for resource in project.state()["resources"]}
    assert {kind.rpartition(":")[2] for kind in types if kind.startswith("kubernetes:")} == {
        "NetworkPolicy",
        "RayCluster",
        "RayCronJob",
    }


def test_removing_a_team_says_what_goes_and_keeps_its_data(sandbox, platform, members):
    (held,) = get_json(members["speech"], "pvc", "-nspeech")
    volume = {"name": "corpus", "persistentVolumeClaim": {"claimName": held["metadata"]["name"]}}
    left = ray("RayJob", "speech", worker=on_gpus(volumes=[volume]))
    apply(members["speech"], named("left", left, "speech"))
    running(members["speech"], "speech", "ray.io/node-type=worker,!rayfleet.io/workload", 1)
    volumes = {v["spec"]["claimRef"]["namespace"]: v["spec"] for v in get_json(sandbox, "pv")}
    assert {volumes[team]["persistentVolumeReclaimPolicy"] for team in members} == {"Retain"}
    assert ["ro" in volumes[team]["mountOptions"] for team in members] == [True, False]
    platform.configure(**PLATFORM | {"teams": {"vision": PLATFORM["teams"]["vision"]}})

    changes = platform.changes()
    platform.up()

    assert set(changes.values()) == {"delete"}
    assert all("speech" in resource for resource in changes)
    assert any("workloads, Secrets and ConfigMaps" in resource for resource in changes)
    assert get_json(sandbox, "namespace/speech") is None
    assert "Forbidden" in refusal(members["speech"], "get", "queues")
    (claim,) = get_json(members["vision"], "pvc", "-nvision")
    assert claim["status"]["phase"] == "Bound"
