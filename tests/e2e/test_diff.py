"""What `rayfleet diff` says of each edit of a Ray workload, against what the real operator does.

All workloads are deployed, previewed and edited together. Ray's dashboard is a stand-in.
"""

import json
from collections import defaultdict
from dataclasses import dataclass

import pytest

from rayfleet.cli.main import main
from tests.support.edits import RAY_NAMESPACE, ray_config, ray_edits
from tests.support.pods import live_pods
from tests.support.pulumi_cli import PulumiProject
from tests.support.ray_dashboard import add_stand_in_endpoint, stand_in_dashboard
from tests.support.rules import policy_pack
from tests.support.sandbox import apply, eventually, get_json, kubectl

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("strict_creates")]

EDITS = ray_edits()
SERVICES = [edit.name for edit in EDITS if edit.section == "services"]
HERE = ("--namespace", RAY_NAMESPACE)
PATIENCE = 300
FATES = {
    "restarts-ray-cluster": "replaced",
    "reruns-job": "replaced",
    "stops-workload": "gone",
    "removes-pods": "fewer",
    "doubles-gpus": "doubled",
    "no-effect": "kept",
    "in-place": "kept",
}


@dataclass
class Run:
    old_file: object
    new_file: object
    events: object
    before: dict
    after: dict


def pods_by_workload(sandbox):
    """Each Ray pod's uid, with the GPUs that it asks for."""
    found = defaultdict(dict)
    for pod in live_pods(sandbox, RAY_NAMESPACE, "ray.io/is-ray-node=yes"):
        gpus = pod["spec"]["containers"][0]["resources"]["limits"].get("nvidia.com/gpu", 0)
        found[pod["metadata"]["labels"]["rayfleet.io/workload"]][pod["metadata"]["uid"]] = int(gpus)
    return found


def pod_count(workload):
    groups = (workload or {}).get("workers", {}).values()
    return 1 + sum(group.get("replicas", group.get("min")) for group in groups)


def fate(old, new):
    if not new:
        return "gone"
    if not old.keys() & new.keys():
        return "replaced"
    if old.keys() <= new.keys():
        return "doubled" if sum(new.values()) == 2 * sum(old.values()) > 0 else "kept"
    return "fewer" if new.keys() < old.keys() else "mixed"


def serving(sandbox):
    services = get_json(sandbox, "rayservices", *HERE)
    conditions = [c for s in services for c in s.get("status", {}).get("conditions", ())]
    return sum(c["type"] == "Ready" and c["status"] == "True" for c in conditions) == len(SERVICES)


def drain_the_operators_queue(sandbox):
    """It takes clusters in turn, so once this one has a pod, it has seen every earlier edit."""
    spec = get_json(sandbox, "raycluster/annotation", *HERE)["spec"] | {"workerGroupSpecs": []}
    spec["headGroupSpec"]["template"]["metadata"]["labels"]["rayfleet.io/workload"] = "last"
    metadata = {"name": "last", "namespace": RAY_NAMESPACE}
    apply(
        sandbox,
        {"apiVersion": "ray.io/v1", "kind": "RayCluster", "metadata": metadata, "spec": spec},
    )
    eventually(lambda: pods_by_workload(sandbox)["last"], timeout=PATIENCE)
    kubectl(sandbox, "delete", "raycluster/last", *HERE)


def settled_after_the_edit(sandbox, dashboard):
    """Waits for what the new stack file asks for, whatever the diff says of the old pods."""

    def probe():
        pods = pods_by_workload(sandbox)
        for edit in EDITS:
            is_off = edit.new is None or edit.name == "suspended"
            wanted = 0 if is_off else pod_count(edit.new)
            wanted *= 2 if edit.name == "service-variable" else 1
            assert len(pods[edit.name]) == wanted, edit.name
        sent = [
            c for host, c in dashboard.serve_configs.items() if host.startswith("serve-replicas")
        ]
        assert sent[0]["applications"][0]["deployments"][0]["num_replicas"] == 2
        return pods

    drain_the_operators_queue(sandbox)
    return eventually(probe, timeout=PATIENCE)


@pytest.fixture(scope="module")
def run(sandbox, tmp_path_factory):
    folder = tmp_path_factory.mktemp("diff")
    environment = sandbox.environment() | {"PULUMI_DEBUG_COMMANDS": "true"}
    project = PulumiProject(folder / "project", environment, stack="diff")
    old_file, events = folder / "Pulumi.diff.yaml", folder / "events.jsonl"

    def started():
        pods = pods_by_workload(sandbox)
        return all(len(pods[edit.name]) == pod_count(edit.old) for edit in EDITS) and pods

    with stand_in_dashboard(sandbox) as dashboard:
        try:
            project.set_config(ray_config(EDITS, "old"))
            old_file.write_text(project.stack_file.read_text())
            project.up()
            for service in SERVICES:
                add_stand_in_endpoint(sandbox, service, RAY_NAMESPACE)
            eventually(lambda: serving(sandbox), timeout=PATIENCE)
            before = eventually(started, timeout=PATIENCE)

            project.set_config(ray_config(EDITS, "new"))
            pack = policy_pack("production", folder)
            project.run("preview", "--event-log", events, "--policy-pack", pack, succeeds=False)
            project.up()
            after = settled_after_the_edit(sandbox, dashboard)
        finally:
            project.destroy()
    return Run(old_file, project.stack_file, events, before, after)


def report(capsys, *arguments):
    main(["diff", *map(str, arguments), "--format", "json"])
    (stack,) = json.loads(capsys.readouterr().out)["stacks"]
    return stack


def grave(stack):
    return {(i["subject"], i["effect"]) for i in stack["impacts"] if i["level"] != "safe"}


def test_the_operator_does_to_the_pods_what_the_diff_says(run, capsys):
    impacts = report(capsys, run.old_file, run.new_file)["impacts"]
    gravest = {one["subject"]: one["effect"] for one in reversed(impacts)}

    expected = {edit.name: FATES[gravest[edit.subject]] for edit in EDITS}

    assert {e.name: fate(run.before[e.name], run.after[e.name]) for e in EDITS} == expected


def test_the_live_preview_adds_its_steps_and_policy_findings_and_repeats_no_impact(run, capsys):
    stack = report(capsys, run.old_file, run.new_file, "--events", run.events)

    steps = {step["name"]: step["operation"] for step in stack["preview"]["steps"]}
    assert steps["main.image.image"] == "update"
    assert steps["main.entrypoint.entrypoint"] == steps["main.queue.queue"] == "replace"
    assert steps["main.removed.removed"] == "delete"
    findings = stack["preview"]["policyFindings"]
    assert {finding["pack"] for finding in findings} == {"rayfleet-production"}
    assert any(f["mandatory"] and "[production/" in f["message"] for f in findings)
    assert stack["preview"]["failed"]
    assert [one for one in stack["impacts"] if one["onlyInPreview"]] == []


def test_edits_that_were_merged_and_never_deployed_are_judged_from_the_events(run, capsys):
    live = report(capsys, run.new_file, run.new_file, "--events", run.events)

    assert live["changes"] == []
    assert all(one["onlyInPreview"] for one in live["impacts"])
    assert grave(live) == grave(report(capsys, run.old_file, run.new_file))
