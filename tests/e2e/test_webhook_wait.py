"""Queues are written only once Volcano's real webhook listens.

The chart is an empty stand-in, so Helm is done at once, as it is with a pod that has no readiness
probe. The webhook is the sandbox's own process, which the test stops and starts.
"""

from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from rayfleet.errors import RayfleetError
from rayfleet.live.admission import dry_run, wait_for_webhook
from rayfleet.render.volcano.webhook import volcano_global_probe
from rayfleet.versions import VOLCANO_CHART
from tests.support.pulumi_cli import PulumiProject
from tests.support.sandbox import eventually, get_json

NAMESPACE = "webhook-wait"


@pytest.fixture
def webhook(sandbox):
    (name,) = (r.name for r in sandbox.processes.records() if "vc-webhook-manager" in r.name)
    yield name
    if name in sandbox.processes.stopped():
        sandbox.processes.resume(name)


@pytest.mark.long
def test_an_install_and_an_upgrade_both_wait(sandbox, webhook, tmp_path):
    chart = tmp_path / "chart"
    chart.mkdir()
    metadata = {"apiVersion": "v2", "name": "volcano", "version": VOLCANO_CHART.version}
    (chart / "Chart.yaml").write_text(yaml.safe_dump(metadata))
    project = PulumiProject(tmp_path / "project", sandbox.environment(), "webhook")
    where = ("--namespace", NAMESPACE)

    def deploy(revision):
        operator = {"namespace": NAMESPACE, "chart": {"path": str(chart)}}
        operator["values"] = {"edit": revision}
        project.configure(volcano={"operator": operator, "queues": {"late": {"weight": revision}}})
        sandbox.processes.stop(webhook)
        installed = f"--selector=owner=helm,status=deployed,version={revision}"
        with ThreadPoolExecutor() as pool:
            up = pool.submit(project.up)
            try:
                eventually(lambda: up.done() or get_json(sandbox, "secrets", *where, installed))
                with pytest.raises(TimeoutError):
                    up.result(timeout=4)
            finally:
                sandbox.processes.resume(webhook)
            up.result()
        assert get_json(sandbox, "queue/late")["spec"]["weight"] == revision

    try:
        deploy(1)
        deploy(2)
        assert project.changes() == {}
    finally:
        project.destroy()


def test_a_denial_is_an_answer_and_a_timeout_names_the_cause(sandbox, webhook):
    kubeconfig = sandbox.environment()["KUBECONFIG"]
    write = dry_run(kubeconfig, "rayfleet-sandbox", volcano_global_probe().body)
    eventually(lambda: write() is None)

    sandbox.processes.stop(webhook)
    with pytest.raises(RayfleetError, match=r"not ready after 0 s: .*failed calling webhook"):
        wait_for_webhook(write, "The webhook", 0)
    sandbox.processes.resume(webhook)
    eventually(lambda: write() is None)
