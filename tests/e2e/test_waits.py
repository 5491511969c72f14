"""What `pulumi up` says while it waits, and when it gives up. Ray's dashboard is a stand-in."""

import os
import re
import signal

import pytest
import yaml

from tests.support.pods import uids, workload_pods
from tests.support.pulumi_cli import PulumiProject
from tests.support.ray_dashboard import stand_in_dashboard
from tests.support.sandbox import apply, eventually, get_json, kubectl
from tests.support.stacks import CLUSTERS, POOLS, ROOT

SMALL = {"version": "2.58.0", "head": {"cpu": "100m", "memory": "1Gi"}}
NOT_INSTALLED = {"operator": {"install": False}}
CHART = {
    "Chart.yaml": "{apiVersion: v2, name: kuberay-operator, version: 1.7.0}",
    "templates/operator.yaml": """
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: too-large}
        spec:
          selector: {matchLabels: {app: too-large}}
          template:
            metadata: {labels: {app: too-large}}
            spec:
              containers: [{name: a, image: "a:1", resources: {requests: {cpu: "900"}}}]
    """,
}


@pytest.fixture
def project(sandbox, tmp_path):
    project = PulumiProject(tmp_path, sandbox.environment(), stack=tmp_path.name[-20:])
    yield project
    project.destroy()


def test_waits_talk_and_end_with_their_causes(project, sandbox):
    case = ROOT / "tests" / "edits" / "gcs-no-storage-class" / "Pulumi.g.yaml"
    config = yaml.safe_load(case.read_text())["config"]
    clusters = config["rayfleet:ray"]["clusters"]
    # More than the four threads that Pulumi's SDK gives to all dynamic resources.
    unpulled = SMALL | {"namespace": "ft", "image": "missing.invalid/ray:1", "timeoutSeconds": 3000}
    clusters |= {f"pull-{n}": unpulled for n in range(5)}
    project.set_config(config)

    with project.start("up", "--yes", "--skip-preview") as up:
        lines = list(up.stdout)
    output = "".join(lines)

    assert up.returncode != 0
    assert "Traceback" not in output
    meanwhile = output[: output.index("has not become ready")]
    assert set(re.findall(r"Waiting for \w+ ft/([\w-]+) \(", meanwhile)) == {
        "ft-gcs",
        *(f"pull-{n}" for n in range(5)),
    }
    assert "StatefulSet ft/ft-gcs has not become ready after 40 s" in output
    assert "PersistentVolumeClaim ft-gcs is Pending: FailedBinding: no persistent volumes" in output
    for n in range(5):
        assert f"RayCluster ft/pull-{n} has not become ready, and waiting will not mend" in output
    assert get_json(sandbox, "raycluster/ft", "--namespace=ft") is None


@pytest.mark.long
def test_naming_a_storage_class_mends_a_pending_claim(project, sandbox):
    def up(server, succeeds=True, **sections):
        cluster = SMALL | {"timeoutSeconds": 20, "faultTolerance": {"server": server}}
        project.configure(ray=NOT_INSTALLED | {"clusters": {"mended": cluster}}, **sections)
        return project.run("up", "--yes", succeeds=succeeds)

    assert "Name a storageClass" in up({}, succeeds=False)
    spec = {
        "storageClassName": "mended",
        "capacity": {"storage": "8Gi"},
        "accessModes": ["ReadWriteOnce"],
        "csi": {"driver": "stand-in", "volumeHandle": "mended"},
    }
    volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "mended"}}
    apply(sandbox, volume | {"spec": spec})
    try:
        refusal = up({"storageClass": "mended"}, succeeds=False)
        up({"storageClass": "mended"}, allowDeletion=re.findall(r"Deletion: \[(.*?)]", refusal)[:1])
        assert len(workload_pods(sandbox, "default", "mended")) == 1
    finally:
        kubectl(sandbox, "delete", "pv/mended", "--wait=false")


def configure_chart(project, namespace, cpu, timeout):
    for name, text in CHART.items():
        path = project.folder / "chart" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump(yaml.safe_load(text.replace("900", cpu))))
    chart = {"path": "chart", "timeoutSeconds": timeout}
    project.configure(ray={"operator": {"namespace": namespace, "chart": chart}})


@pytest.mark.long
def test_helm_s_wait_has_the_charts_limit_and_a_cause(project):
    configure_chart(project, "slow-chart", "900", 25)

    output = project.up(succeeds=False)

    assert re.search(r"Waiting for Deployment slow-chart/too-large .*Insufficient cpu", output)
    assert "Traceback" not in output
    assert "Task was destroyed" not in output
    configure_chart(project, "slow-chart", "1m", 60)
    project.run("up", "--yes")


@pytest.mark.long
def test_a_plain_up_follows_ctrl_c_inside_a_charts_step(project, sandbox):
    configure_chart(project, "left-chart", "900", 120)
    with project.start("up", "--yes", "--skip-preview", start_new_session=True) as up:
        assert any("Insufficient cpu" in line for line in up.stdout)
        eventually(lambda: up.poll() is not None or os.killpg(up.pid, signal.SIGINT), interval=1)
    configure_chart(project, "left-chart", "1m", 60)

    project.up()

    assert get_json(sandbox, "deploy/too-large", "-n", "left-chart")["status"]["readyReplicas"] == 1


@pytest.mark.long
def test_a_job_that_is_waited_for_fails_up_with_its_exit_code(project, sandbox):
    def volcano_job(code):
        annotations = {"rayfleet.sandbox/exit-code": code, "rayfleet.sandbox/run-for": "2s"}
        patch = {"tasks": [{"name": "a", "template": {"metadata": {"annotations": annotations}}}]}
        job = {"image": "busybox:1.37", "tasks": {"a": {}}, "maxRetry": 1, "wait": True}
        return NOT_INSTALLED | {"jobs": {"awaited": job | {"patch": {"spec": patch}}}}

    def ray_job(entrypoint):
        job = SMALL | {"entrypoint": entrypoint, "submitFrom": "operator", "wait": True}
        return NOT_INSTALLED | {"jobs": {"followed": job}}

    with stand_in_dashboard(sandbox) as dashboard:
        dashboard.job_status = "FAILED"
        project.configure(volcano=volcano_job("7"), ray=ray_job("false"))
        output = project.up(succeeds=False)
        assert "Job default/awaited has not succeeded, and waiting will not mend" in output
        assert "a exited with code 7" in output
        assert "it ended as FAILED" in output

        dashboard.job_status = "SUCCEEDED"
        project.configure(volcano=volcano_job("0"), ray=ray_job("true"))
        project.up()
    assert get_json(sandbox, "rayjob/followed")["status"]["jobStatus"] == "SUCCEEDED"
    assert get_json(sandbox, "vcjob/awaited")["status"]["state"]["phase"] == "Completed"


@pytest.mark.long
def test_a_finished_job_runs_again_only_when_it_is_edited(project, sandbox):
    def configure(taint, command="true"):
        pools = POOLS | {"system": POOLS["system"] | {"taints": [{"key": taint}]}}
        task = {"pool": "system", "cpu": "100m", "command": [command]}
        job = {"image": "busybox:1.37", "tasks": {"a": task}}
        head = SMALL["head"] | {"pool": "system"}
        ray_job = SMALL | {"head": head, "entrypoint": command, "submitFrom": "operator"}
        project.configure(
            clusters={"main": CLUSTERS["main"] | {"nodePools": pools}},
            volcano=NOT_INSTALLED | {"jobs": {"done": job, "busy": job}},
            ray=NOT_INSTALLED | {"jobs": {"over": ray_job | {"wait": True}}},
        )

    def finished():
        return [get_json(sandbox, "vcjob/done"), get_json(sandbox, "rayjob/over")]

    def replaced():
        return {name for name, step in project.changes().items() if step == "replace"}

    with stand_in_dashboard(sandbox) as dashboard:
        dashboard.job_status = "SUCCEEDED"
        configure("first")
        project.up()
        eventually(lambda: workload_pods(sandbox, "default", "done"))
        kubectl(sandbox, "annotate", "pod/done-a-0", "rayfleet.sandbox/exit-code=0")
        eventually(lambda: finished()[0]["status"]["state"]["phase"] == "Completed")
        before = uids(finished())

        configure("second")
        assert replaced() == {"Job main.busy.busy"}
        project.up()
        assert uids(finished()) == before
        assert project.changes() == {}

        configure("second", "sync")
        project.run("up", "--yes")
    assert not uids(finished()) & before
    assert all("second" in str(job["spec"]) for job in finished())
