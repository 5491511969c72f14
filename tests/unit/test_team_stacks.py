"""A team's own stack and plain YAML, checked against the platform."""

import json
import re

import pytest

from rayfleet.cli.main import main
from rayfleet.graph.loaded import graph_of, render_loaded
from rayfleet.load.stack import load_stack
from rayfleet.register.graph import register_graph
from tests.support import teams
from tests.support.mocks import EchoMocks, registered_by
from tests.support.rules import as_yaml
from tests.support.stacks import POOLS, ROOT, stack_text
from tests.support.teams import PLATFORM

OWN = "Pulumi.own.yaml"
CLUSTERS = "main: {existing: {stack: acme/ml/prod, team: speech}}"
JOB = {"version": "2.58.0", "entrypoint": "true"}
KEYS = {"accessKeyId": {"fromConfig": "id"}, "secretAccessKey": {"fromConfig": "key"}}
WITH_KEYS = PLATFORM | {
    "storage": PLATFORM["storage"]
    | {"cos": {"s3Compatible": {"endpoint": "https://cos.example", "bucket": "data"} | KEYS}},
    "secrets": {"id": {"secure": "cipher-1"}, "key": {"secure": "cipher-2"}},
    "teams": PLATFORM["teams"] | {"speech": {"queues": ["speech"], "stores": ["cos"]}},
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Pulumi.prod.yaml").write_text(stack_text(**WITH_KEYS))
    return tmp_path


def write(folder, job=None, **sections):
    sections = {"clusters": CLUSTERS, "ray": {"jobs": {"tune": JOB | (job or {})}}} | sections
    (folder / OWN).write_text(stack_text(**sections))
    return folder / OWN


def check(capsys, *arguments):
    status = main(["check", *arguments])
    return status, "".join(capsys.readouterr())


def gpus(count):
    return {"workers": {"gpu": {"pool": "gpu", "gpu": 1, "replicas": count}}}


def test_it_renders_only_its_workloads_with_the_teams_namespace_queue_and_keys(folder, capsys):
    bundle = render_loaded(load_stack(write(folder, gpus(12) | {"stores": ["cos"]})))
    (cluster,) = bundle.api_servers()

    assert [(m.kind, m.namespace) for m in cluster.manifests] == [
        ("NetworkPolicy", "speech"),
        ("RayJob", "speech"),
    ]
    job = cluster.manifests[-1].body
    assert job["metadata"]["labels"]["volcano.sh/queue-name"] == "speech"
    assert '{"name": "team-stores", "key": "id"}' in json.dumps(job)
    assert not cluster.charts
    assert check(capsys, OWN)[0] == 0
    delivered = render_loaded(load_stack(folder / "Pulumi.prod.yaml")).clusters["main"].manifests
    (secret,) = (m for m in delivered if m.kind == "Secret")
    assert (secret.namespace, secret.name) == ("speech", "team-stores")
    assert set(secret.body["stringData"]) == {"id", "key"}


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (gpus(13), "capability of queue speech is 12"),
        (gpus(13) | {"schedule": "@daily"}, "capability of queue speech is 12"),
        (
            {"workers": {"a": {"pool": "gpu", "gpu": 5, "replicas": 1}}},
            "fit/pod-larger-than-any-node",
        ),
        ({"head": {"pool": "gpus"}}, "Did you mean 'gpu'?"),
        ({"queue": "vision"}, "Team speech may not use the queue 'vision'"),
        ({"priorityClass": "vision-high"}, "may not use the priority class"),
        ({"stores": ["corpus"]}, "Team speech has no store corpus"),
        ({"namespace": "vision"}, "has only the namespace speech"),
        ({"placement": {}}, "not through Karmada"),
        ({"expose": {"host": "a.example.com"}}, "may not create the Ingresses"),
        ({"cluster": "elsewhere"}, "no such cluster"),
        ({"env": {"KEY": {"fromConfig": "key"}}}, "This stack has no secret 'key'"),
    ],
)
def test_a_workload_is_held_to_the_platforms_pools_queues_and_limits(folder, capsys, job, words):
    write(folder, job)
    status, output = check(capsys, OWN)

    assert status == 1
    assert words in output
    assert all(line.startswith(f"{OWN}:") for line in output.splitlines()[:-1]), output


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({"volcano": "queues: {mine: {}}"}, "cannot set 'queues'"),
        ({"ray": "operator: {install: true}"}, "cannot set 'operator'"),
        ({"ray": [1]}, "Expected a map"),
        ({"teams": "speech: {queues: [vision]}"}, "cannot set 'teams'"),
        ({"clusters": "main: {existing: {stack: prod, team: speech}, nodePools: {}}"}, "nodePools"),
        ({"clusters": "main: {existing: {stack: prod, team: speach}}"}, "Did you mean 'speech'?"),
        ({"clusters": "main: {existing: {stack: prod, team: [a]}}"}, "Expected text"),
        ({"clusters": "main: {existing: {stack: prod, team: null}}"}, "Name the team"),
        ({"clusters": "mian: {existing: {stack: prod, team: speech}}"}, "Did you mean 'main'?"),
        ({"clusters": "main: {existing: {context: a, team: speech}}"}, "Add stack"),
        ({"ray": "clusters: {a: {version: 2.58.0, faultTolerance: {}}}"}, "teams/outside-role"),
    ],
)
def test_it_holds_nothing_of_the_platforms(folder, capsys, sections, words):
    write(folder, **sections)
    status, output = check(capsys, OWN)

    assert status == 1
    assert words in output


def test_elsewhere_it_takes_the_platforms_file_or_its_saved_output(folder, capsys):
    (folder / "team").mkdir()
    own = str(write(folder / "team", gpus(13)))
    status, output = check(capsys, own)
    assert status == 2
    assert "pulumi stack output platform --stack acme/ml/prod > platform.prod.json" in output

    given = check(capsys, own, "--stack", "Pulumi.prod.yaml")
    shared = load_stack(folder / "Pulumi.prod.yaml").platform_text()
    (folder / "team" / "platform.prod.json").write_text(shared)

    assert check(capsys, own) == given
    assert "capability of queue speech" in given[1]
    assert "cipher" not in shared


def test_plain_yaml_is_checked_as_the_team_would_apply_it(folder, capsys):
    def judged(body, *arguments):
        (folder / "job.yaml").write_text(as_yaml(body))
        return check(capsys, "job.yaml", "--stack", *arguments)

    def unplaced(body):
        return body | {"metadata": body["metadata"] | {"name": "tune"}}

    as_speech = ("Pulumi.prod.yaml", "--team", "speech")
    own, foreign = (unplaced(teams.volcano(queue=queue)) for queue in ("speech", "vision"))
    assert judged(own, *as_speech)[0] == 0
    assert "teams/foreign-queue" in judged(foreign, *as_speech)[1]
    assert "teams/foreign-queue" in judged(foreign, str(write(folder)))[1]
    assert "teams/foreign-queue" in judged(teams.named("a", own), "Pulumi.prod.yaml")[1]
    assert "check it with --team speech" in judged(own, "Pulumi.prod.yaml")[1]
    assert "only the namespace speech" in judged(teams.named("a", foreign), *as_speech)[1]
    assert "cannot create a Pod" in judged(unplaced(teams.pod(teams.template())), *as_speech)[1]
    assert "Did you mean 'speech'?" in judged(own, "Pulumi.prod.yaml", "--team", "speach")[1]


def test_on_eks_it_takes_the_kubeconfig_from_the_platform_and_makes_nothing_on_aws(folder):
    admin = "arn:aws:iam::111122223333:role/platform"
    eks = {"region": "us-east-1", "version": "1.35", "adminRoles": [admin]}
    platform = PLATFORM | {"clusters": {"main": {"eks": eks, "nodePools": POOLS}}}
    platform["storage"] = {"corpus": {"s3": {"bucket": "corpus", "create": True}}}
    (folder / "Pulumi.prod.yaml").write_text(stack_text(**platform))
    stack = load_stack(write(folder, {"stores": ["corpus"]}))

    class Platform(EchoMocks):
        def new_resource(self, args):
            if args.typ != "pulumi:pulumi:StackReference":
                return super().new_resource(args)
            assert args.inputs["name"] == "acme/ml/prod"
            clusters = {"main": {"kubeconfig": "from-prod", "nodePools": {}}}
            return args.name, {"outputs": {"clusters": clusters}, "secretOutputNames": []}

    made = registered_by(lambda: register_graph(graph_of(stack)), Platform())

    (provider,) = (r for r in made.values() if r.type.startswith("pulumi:providers:"))
    assert "from-prod" in str(provider.inputs["kubeconfig"])
    (job,) = (r.inputs["spec"] for r in made.values() if r.type.endswith("/v1:RayJob"))
    head = job["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]
    assert head["serviceAccountName"] == "team-stores"
    assert not [r.type for r in made.values() if r.type.startswith(("aws:", "kubernetes:helm"))]


def test_the_manuals_two_stacks_go_together(folder, capsys):
    page = (ROOT / "docs" / "teams.md").read_text()
    platform, own = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    (folder / "Pulumi.prod.yaml").write_text(platform)
    (folder / OWN).write_text(own)

    assert "Checked 2 stack files: no errors" in check(capsys, ".")[1]
