"""Jobs, services, queues and secrets through the real operators. Ray's dashboard is a stand-in."""

import base64
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from tests.support.pods import bound, uids, workload_pods
from tests.support.pulumi_cli import PulumiProject
from tests.support.ray_dashboard import (
    BROKEN_IMPORT_PATH,
    add_stand_in_endpoint,
    stand_in_dashboard,
)
from tests.support.sandbox import eventually, get_json, kubectl
from tests.support.stacks import EVERYTHING

pytestmark = pytest.mark.usefixtures("strict_creates")

NAMESPACE = "everything"
SECRET = "hub-token-4f1c9a"


@pytest.fixture(scope="module")
def config():
    config = json.loads(json.dumps(yaml.safe_load(EVERYTHING.read_text())["config"]))
    del config["rayfleet:secrets"]
    return config


@pytest.fixture(scope="module")
def dashboard(sandbox):
    with stand_in_dashboard(sandbox) as server:
        yield server


@pytest.fixture(scope="module")
def project(sandbox, dashboard, config, tmp_path_factory):
    project = PulumiProject(
        tmp_path_factory.mktemp("everything"), sandbox.environment(), "workloads"
    )
    project.run("config", "set", "--secret", "--path", "rayfleet:secrets.hubToken", SECRET)
    project.set_config(config)
    try:
        with ThreadPoolExecutor() as pool:
            up = pool.submit(project.run, "up", "--yes", "--diff")
            eventually(
                lambda: up.done() or get_json(sandbox, f"namespace/{NAMESPACE}"), timeout=300
            )
            if not up.done():
                add_stand_in_endpoint(sandbox, "chat", NAMESPACE)
            project.first_output = up.result()
        yield project
    finally:
        project.destroy()
    assert get_json(sandbox, f"namespace/{NAMESPACE}") is None
    assert not {"org", "batch", "serving"} & {
        q["metadata"]["name"] for q in get_json(sandbox, "queues")
    }
    assert "capability" not in get_json(sandbox, "queue/default")["spec"]


def get(sandbox, name):
    return get_json(sandbox, name, "--namespace", NAMESPACE)


def placed(sandbox, workload, count):
    def probe():
        pods = bound(workload_pods(sandbox, NAMESPACE, workload))
        return len(pods) == count and pods

    return eventually(probe)


def test_a_secret_reaches_the_cluster_and_neither_state_nor_output(project, sandbox):
    encoded = base64.b64encode(SECRET.encode()).decode()
    visible = json.dumps(project.state()) + project.first_output + project.stack_file.read_text()

    assert get(sandbox, "secret/shared-raycluster")["data"] == {"hubToken": encoded}
    assert SECRET not in visible
    assert encoded not in visible


def test_a_second_preview_shows_no_change(project):
    assert project.changes() == {}


def test_ray_is_started_with_the_groups_settings(project, sandbox):
    pods = {p["metadata"]["labels"]["ray.io/node-type"]: p for p in placed(sandbox, "shared", 2)}
    head, worker = (pods[role]["spec"]["containers"][0]["args"][0] for role in ("head", "worker"))

    assert "--num-cpus=0 " in head
    for flag in (
        "--num-gpus=1",
        """--resources='{"ssd":2}'""",
        "--labels=disk=nvme",
        "--object-store-memory=1073741824",
        "--temp-dir='/tmp/my ray'",
    ):
        assert f" {flag} " in worker


def test_a_jobs_submitter_is_inside_its_network_policy_and_queue(project, sandbox):
    pods = placed(sandbox, "plain", 4)
    selector = get(sandbox, "networkpolicy/plain-rayjob")["spec"]["podSelector"]["matchLabels"]
    (submitter,) = (pod for pod in pods if "job-name" in pod["metadata"]["labels"])
    command = project.outputs()["ray"]["jobs"]["plain"]["tokenCommand"]

    assert selector.items() <= submitter["metadata"]["labels"].items()
    assert submitter["spec"]["nodeName"].startswith("system-")
    assert get(sandbox, "podgroup/ray-plain-pg")["spec"]["queue"] == "batch"
    assert len(subprocess.check_output(command, shell=True, env=sandbox.environment())) >= 32


def test_shell_syntax_reaches_ray_as_written_and_the_job_tears_down(project, sandbox, dashboard):
    (job,) = eventually(lambda: list(dashboard.jobs.values()))

    assert job["entrypoint"] == """python prepare.py && python main.py --name "$USER's run\""""
    assert job["runtime_env"] == {"env_vars": {"PRICE": "$5 `each`"}}
    assert job["token"].startswith("Bearer ")

    dashboard.job_status = "SUCCEEDED"
    eventually(lambda: not workload_pods(sandbox, NAMESPACE, "chained"))
    assert get(sandbox, "rayjob/chained")["status"]["jobDeploymentStatus"] == "Complete"


def test_the_operator_runs_a_schedule(project, sandbox):
    def reschedule(schedule):
        patch = json.dumps({"spec": {"schedule": schedule}})
        kubectl(
            sandbox, "patch", "raycronjob/nightly", "-n", NAMESPACE, "--type=merge", "-p", patch
        )

    deployed = get(sandbox, "raycronjob/nightly")["spec"]["schedule"]
    reschedule("@every 3s")
    try:
        eventually(lambda: bound(workload_pods(sandbox, NAMESPACE, "nightly")))
    finally:
        reschedule(deployed)
        names = [job["metadata"]["name"] for job in get(sandbox, "rayjobs")]
        runs = [f"rayjob/{name}" for name in names if name.startswith("nightly-")]
        kubectl(sandbox, "delete", *runs, "-n", NAMESPACE, "--cascade=foreground")


def test_a_volcano_job_runs_with_its_plugins_and_restarts_as_a_gang(project, sandbox):
    pods = placed(sandbox, "finetune", 3)
    variables = {v["name"]: v.get("value") for v in pods[0]["spec"]["containers"][0]["env"]}
    assert variables["MASTER_ADDR"] == "finetune-chief-0.finetune"
    assert {pod["spec"]["priority"] for pod in pods} == {1000}

    kubectl(
        sandbox, "annotate", "pod/finetune-chief-0", "-n", NAMESPACE, "rayfleet.sandbox/exit-code=1"
    )
    eventually(lambda: not uids(pods) & uids(placed(sandbox, "finetune", 3)))


def test_edits_land_on_jobs_services_and_priority_classes(project, sandbox, dashboard, config):
    jobs = [get(sandbox, "rayjob/plain"), get(sandbox, "vcjob/finetune")]
    serving = get(sandbox, "rayservice/chat")["status"]["activeServiceStatus"]["rayClusterName"]
    config["rayfleet:ray"]["jobs"]["plain"]["entrypoint"] = "python main.py --epochs=4"
    config["rayfleet:ray"]["services"]["chat"]["workers"]["gpu"]["replicas"] = 2
    config["rayfleet:volcano"]["jobs"]["finetune"]["image"] = "registry.example.com/trainer:1.5.0"
    config["rayfleet:volcano"]["priorityClasses"]["spare"]["value"] = -6
    queues = config["rayfleet:volcano"]["queues"]
    queues["org"]["deserved"]["gpu"], queues["batch"]["deserved"]["gpu"] = 14, 6
    project.set_config(config)

    changes = {k: v for k, v in project.changes().items() if not k.startswith("Revision ")}
    assert changes == {
        "Queue main.org": "update",
        "Queue main.batch": "update",
        "RayJob main.plain.plain": "replace",
        "Job main.finetune.finetune": "replace",
        "PriorityClass main.spare": "replace",
        "RayService main.chat.chat": "update",
        "GroupSizes main.chat": "update",
        "Readiness main.chat.chat": "update",
    }
    project.up()

    assert not uids(jobs) & uids([get(sandbox, "rayjob/plain"), get(sandbox, "vcjob/finetune")])
    active = get(sandbox, "rayservice/chat")["status"]["activeServiceStatus"]
    assert active["rayClusterName"] == serving
    # KubeRay does not rewrite a service's status for a change of its cluster's alone.
    eventually(
        lambda: get(sandbox, f"raycluster/{serving}")["status"]["desiredWorkerReplicas"] == 2
    )
    sent = dashboard.serve_configs[
        f"{active['rayClusterName']}-head-svc.{NAMESPACE}.svc.cluster.local"
    ]
    assert sent["applications"][0]["deployments"][0]["ray_actor_options"]["num_gpus"] == 0.5


def test_an_application_that_fails_to_deploy_fails_up_with_its_message(project, config):
    service = config["rayfleet:ray"]["services"]["chat"]
    service["applications"]["chat"]["importPath"] = BROKEN_IMPORT_PATH
    service["timeoutSeconds"] = 10
    project.set_config(config)

    assert "chat is DEPLOY_FAILED: No module named 'missing'" in project.up(succeeds=False)
