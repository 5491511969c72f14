"""Runs mixes side by side through Karpenter, Kueue and the schedulers, and says which started."""

import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from rayfleet.sandbox.karpenter import NODE_CLAIMS
from rayfleet.sandbox.kueue import WORKLOADS
from rayfleet.sandbox.nodes import PODS
from rayfleet.sandbox.plan import CONTEXT, plan_for
from rayfleet.sandbox.simulated_ec2 import SimulatedEc2
from tests.support.sandbox import running_sandbox
from tests.support.side_by_side import Objects, apply_platforms, holds, remove, submit

# Karpenter looks at a waiting pod again every 10 s, and may gather others for 10 s more.
QUIET_SECONDS = 25
SIDE_BY_SIDE = 50
_REFUSALS = {"QuotaReserved": "quota", "PodScheduled": "nodes"}


def plan_of(mix):
    return replace(plan_for(mix.stack.spec)[CONTEXT], karpenter=SimulatedEc2(boot_seconds=1))


def compared(mixes):
    """Each mix with why it did not start, or None."""
    for with_volcano in (True, False):
        if not (alike := [mix for mix in mixes if mix.with_volcano == with_volcano]):
            continue
        with (
            tempfile.TemporaryDirectory() as folder,
            running_sandbox(Path(folder), plan_of(alike[0])) as sandbox,
        ):
            for first in range(0, len(alike), SIDE_BY_SIDE):
                batch = alike[first : first + SIDE_BY_SIDE]
                causes = outcomes(sandbox.cluster(), batch)
                yield from ((mix, causes[mix.seed]) for mix in batch)
                if alike[first + SIDE_BY_SIDE :]:
                    remove(sandbox.cluster(), [Objects(mix.stack, mix.name) for mix in batch])


def outcomes(cluster, mixes):
    """By seed: None if the gang started, otherwise why not. The mixes share one scheduler."""
    stacks = [Objects(mix.stack, mix.name) for mix in mixes]
    # Its configuration has a hierarchy if any mix needs one.
    apply_platforms(cluster, sorted(stacks, key=lambda one: len(one.scheduler_config or "")))
    for objects in stacks:
        submit(cluster, objects.workloads["gang"])
    _wait_until_quiet(cluster.api, mixes)
    pods, workloads = cluster.api.items(PODS), cluster.api.items(WORKLOADS)
    running = _running(pods)
    return {
        mix.seed: None if running[mix.name] >= mix.pods else _cause(mix, pods, workloads)
        for mix in mixes
    }


def _running(pods):
    return Counter(p["metadata"]["namespace"] for p in pods if p["status"]["phase"] == "Running")


def _wait_until_quiet(api, mixes):
    seen, since, deadline = None, 0.0, time.monotonic() + 600
    while time.monotonic() < deadline:
        pods, claims, workloads = map(api.items, (PODS, NODE_CLAIMS, WORKLOADS))
        running = _running(pods)
        if all(running[mix.name] >= mix.pods for mix in mixes):
            return
        ready = sum(holds(claim, "Ready") for claim in claims)
        admitted = sum(holds(workload, "Admitted") for workload in workloads)
        state = running, len(pods), len(claims), ready, len(workloads), admitted
        if state != seen or ready < len(claims):
            seen, since = state, time.monotonic()
        elif time.monotonic() - since > QUIET_SECONDS:
            return
        time.sleep(5)
    raise AssertionError("The mixes never came to rest.")


def _cause(mix, pods, workloads):
    """A gang that neither Kueue nor a scheduler has refused is a fault of the test, or of load."""
    for one in (one for one in workloads + pods if one["metadata"]["namespace"] == mix.name):
        for condition in one.get("status", {}).get("conditions", ()):
            if condition["type"] in _REFUSALS and condition["status"] == "False":
                return f"{_REFUSALS[condition['type']]}: {condition.get('message')}"
    return "undecided"
