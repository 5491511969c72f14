"""What the workflows must hold to, beyond what actionlint knows."""

import re

import pytest
import yaml

from rayfleet.render.aws.bootstrap import render_bootstrap
from rayfleet.spec.aws.bootstrap import PREVIEW_ENVIRONMENT, BootstrapSpec
from tests.support.aws.stacks import stack_config
from tests.support.stacks import ROOT

OWN, PACKAGED = ROOT / ".github", ROOT / "components/rayfleet/scaffold/files/.github"
WORKFLOWS = {path.stem: yaml.safe_load(path.read_text()) for path in OWN.glob("workflows/*.yml")}
JOBS = {f"{file}.{name}": job for file, w in WORKFLOWS.items() for name, job in w["jobs"].items()}
SETUP = yaml.safe_load((OWN / "actions/setup/action.yml").read_text())["runs"]
STEPS = [step for job in (*JOBS.values(), SETUP) for step in job.get("steps", ())]


def texts(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


def holding(permission):
    return {name for name, job in JOBS.items() if job["permissions"].get(permission) == "write"}


def test_new_projects_get_the_workflows_that_this_one_has():
    own = texts(OWN)
    del own["workflows/tests.yml"]
    assert own == texts(PACKAGED), f"Edit {PACKAGED}, and copy it over .github."


def test_only_the_commenting_job_can_write_and_it_checks_out_nothing_of_the_pull_request():
    assert all(workflow["permissions"] == {} for workflow in WORKFLOWS.values())
    granted = {key for job in JOBS.values() for key in job["permissions"] if holding(key)}
    assert granted == {"id-token", "pull-requests"}
    assert holding("pull-requests") == {"comment.comment"}
    assert "comment.comment" not in holding("id-token")
    # YAML 1.1 reads the key `on` as true.
    assert list(WORKFLOWS["comment"][True]) == ["workflow_run"]
    assert WORKFLOWS["comment"][True]["workflow_run"]["workflows"] == [WORKFLOWS["preview"]["name"]]
    for checkout in (step for step in STEPS if "actions/checkout@" in step.get("uses", "")):
        assert checkout["with"].keys() <= {"persist-credentials", "fetch-depth"}
        assert checkout["with"]["persist-credentials"] is False
    assert not re.search(r"pull_request_target|secrets\.", "".join(texts(OWN).values()))


def test_no_expression_is_pasted_into_a_script_and_every_action_is_pinned_to_a_commit():
    assert [step["run"] for step in STEPS if "${{" in step.get("run", "")] == []
    used = {step["uses"] for step in STEPS if "uses" in step} - {"./.github/actions/setup"}
    assert all(re.fullmatch(r"[\w/-]+@[0-9a-f]{40}", action) for action in used)
    assert len({action.partition("@")[0] for action in used}) == len(used) == 7


def waits_for(name):
    needs = JOBS[name].get("needs", [])
    direct = {f"deploy.{job}" for job in ([needs] if isinstance(needs, str) else needs)}
    return direct.union(*map(waits_for, direct))


@pytest.mark.parametrize("name", sorted(holding("id-token") - {"pulumi.pulumi"}))
def test_a_job_for_aws_waits_for_its_variable_and_runs_where_its_role_is_trusted(name):
    job = JOBS[name]
    operation, target = job["with"]["operation"], job["with"]["target"]
    conditions = " ".join(JOBS[one].get("if", "") for one in (name, *waits_for(name)))
    assert f"vars.RAYFLEET_{target.upper()} != ''" in conditions
    assert not re.search(r"\|\||always\(|cancelled\(|failure\(", conditions)
    assert job["with"]["settings"] == f"${{{{ vars.RAYFLEET_{target.upper()} }}}}"
    trusted = {"up": target, "preview": PREVIEW_ENVIRONMENT}.get(operation)
    assert job["with"].get("environment") == trusted
    assert (operation == "preview") == ("head.repo.full_name == github.repository" in conditions)


def test_prod_comes_after_staging_its_plan_and_the_check_for_reviewers():
    assert waits_for("deploy.prod") == {
        "deploy.staging",
        "deploy.prod-plan",
        "deploy.prod-has-reviewers",
    }


def test_the_check_for_reviewers_is_left_out_only_in_a_run_that_someone_started():
    job = WORKFLOWS["deploy"]["jobs"]["prod-has-reviewers"]

    assert job["steps"][-1]["if"] == "vars.PROD_APPROVAL != 'dispatch'"
    assert job["if"].endswith(
        "&& !(vars.PROD_APPROVAL == 'dispatch' && github.event_name != 'workflow_dispatch')"
    )


def test_the_bootstrap_stack_gives_what_the_workflows_read():
    spec = BootstrapSpec(**stack_config("bootstrap")["rayfleet:bootstrap"])
    rendered, text = render_bootstrap("bootstrap", spec), "".join(texts(OWN).values())
    read = {*re.findall(r"inputs\.settings\)\.(\w+)", text), *re.findall(r"'(\w+Role)'", text)}
    for variable in set(re.findall(r"vars\.(\w+)", text)) - {"PROD_APPROVAL"}:
        assert set(rendered.outputs[variable].data) == read
    assert WORKFLOWS["deploy"][True]["push"]["branches"] == [spec.github.branch]
    sessions = {r.inputs.get("maxSessionDuration") for r in rendered.resources}
    asked = re.search(r"role-duration-seconds: .* (\d+) \|\| (\d+)", text).groups()
    assert set(map(int, asked)) == sessions - {None}
