"""The main flows on a current Pulumi engine. The other tests use the oldest that is supported.

The engine is built from source. The Go module proxy does not serve its Python language host, so
that is the older one.
"""

import json

import pytest
import yaml

from rayfleet import versions
from rayfleet.cli.main import main
from tests.support.engines import current_engine
from tests.support.preview import offline_project, stack_project
from tests.support.pulumi_cli import PulumiProject
from tests.support.release import deployed_by_release, released_code, running_pods
from tests.support.rules import policy_pack
from tests.support.sandbox import LOCAL_STACK, get_json
from tests.support.stacks import ROOT

pytestmark = pytest.mark.long

CONTEXTS = ["rayfleet-sandbox"]
EXPOSED = "security/exposed-ray-head"
REGISTRY = "production/registry-not-allowed"
ONE_REGISTRY = {REGISTRY: {"allowed": ["registry.example"]}}

# A current engine sends a pack the stack's config in a call, and a current language host puts it in
# the pack's environment. The older host does not, so this stands in for that step.
CONFIG_RELAY = """
import json, os
from pulumi_policy.policy import _PolicyAnalyzerServicer as Servicer

def relay(self, request, context, configure=Servicer.ConfigureStack):
    os.environ["PULUMI_CONFIG"] = json.dumps(dict(request.config))
    return configure(self, request, context)

Servicer.ConfigureStack = relay
"""


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    return current_engine(tmp_path_factory.mktemp("engine"))


@pytest.fixture
def config():
    return yaml.safe_load(LOCAL_STACK.read_text())["config"]


@pytest.fixture
def project(engine, sandbox, tmp_path):
    variables = engine(sandbox.environment()) | {"PULUMI_DEBUG_COMMANDS": "true"}
    project = PulumiProject(tmp_path / "project", variables, stack=tmp_path.name[-20:])
    yield project
    project.destroy()


def written_by(project):
    return project.state()["manifest"]["version"].lstrip("v")


def pack(name, project, **settings):
    """The options that run a pack."""
    program = policy_pack(name, project.folder) / "__main__.py"
    program.write_text(CONFIG_RELAY + program.read_text())
    config = program.with_name("settings.json")
    config.write_text(json.dumps({"settings": settings}))
    return "--policy-pack", program.parent, "--policy-pack-config", config


def waiver(rule):
    return {"rule": rule, "object": "RayCluster/research/train", "reason": "A test."}


def test_up_then_a_diff_from_a_previews_events_then_destroy(project, sandbox, config, capsys):
    project.set_config(config)
    baseline = pack("baseline", project)
    project.run("up", "--yes", *baseline)
    assert written_by(project) == versions.CURRENT_PULUMI
    before = running_pods(sandbox, CONTEXTS)
    assert len(before) == 7
    assert project.changes() == {}

    config["rayfleet:ray"]["clusters"]["train"]["version"] = "2.59.0"
    project.set_config(config)
    events = project.folder / "events.jsonl"
    production = pack("production", project, rules=ONE_REGISTRY)
    project.run("preview", "--event-log", events, *production, succeeds=False)
    # With the same file on both sides, all that the diff knows comes from the events.
    main(["diff", *[str(project.stack_file)] * 2, "--events", str(events), "--format", "json"])
    (report,) = json.loads(capsys.readouterr().out)["stacks"]
    grave = {(i["subject"], i["effect"]) for i in report["impacts"] if i["level"] != "safe"}
    assert grave == {("RayCluster/research/train", "restarts-ray-cluster")}
    assert {step["operation"] for step in report["preview"]["steps"]} == {"update"}
    findings = report["preview"]["policyFindings"]
    assert any(f["mandatory"] and f["pack"] == "rayfleet-production" for f in findings)

    project.up()
    after = running_pods(sandbox, CONTEXTS)
    assert len(after) == 7
    assert not set(after.values()) & set(before.values())

    project.destroy()
    assert not project.state().get("resources")
    assert get_json(sandbox, "namespace/research") is None


def test_a_pack_gets_the_waivers_of_the_stack_file_and_of_its_settings(engine, config, tmp_path):
    project = offline_project(tmp_path)
    project.environment = engine(project.environment)
    head = {"headGroupSpec": {"serviceType": "LoadBalancer"}}
    config["rayfleet:ray"]["clusters"]["train"] |= {"auth": "none", "patch": {"spec": head}}
    project.set_config(config)
    assert f"error [{EXPOSED}]" in project.run("preview", succeeds=False)

    project.set_config(config | {"rayfleet:waivers": {"open": waiver(EXPOSED)}})
    output = project.run("preview", *pack("baseline", project))
    assert "rayfleet-baseline" in output
    assert EXPOSED not in output

    # The head without a token is an error of this pack too, and is not waived.
    waived = pack("production", project, rules=ONE_REGISTRY, waivers={"hub": waiver(REGISTRY)})
    output = project.run("preview", *waived, succeeds=False)
    assert "error [production/" in output
    assert REGISTRY not in output
    assert "waiver/unused" not in output


def test_it_takes_over_the_state_of_the_release_on_the_oldest_engine(engine, sandbox, tmp_path):
    code = released_code(tmp_path / "release")
    with deployed_by_release(sandbox, "local", code, tmp_path / "project") as project:
        if written_by(project) == versions.CURRENT_PULUMI:
            pytest.skip("the pulumi on PATH is the current one, so no older state can be made")
        before = running_pods(sandbox, CONTEXTS)
        project.environment = engine(project.environment)

        assert set(project.changes().values()) <= {"create", "update"}
        project.run("up", "--yes")

        assert written_by(project) == versions.CURRENT_PULUMI
        assert project.changes() == {}
        assert len(before) == 7
        assert running_pods(sandbox, CONTEXTS) == before
    assert get_json(sandbox, "namespace/research") is None


def test_the_prod_fleet_previews_with_both_packs(engine, tmp_path):
    """The AWS plugin and the charts are stand-ins."""
    project = stack_project(ROOT / "stacks" / "Pulumi.prod-fleet.yaml", tmp_path)
    project.environment = engine(project.environment)

    output = project.run("preview", *pack("baseline", project), *pack("production", project))

    assert "rayfleet-baseline" in output
    assert "rayfleet-production" in output
    assert "The rule failed" not in output
    assert "warning [" not in output
