"""Guesses the keys of a Volcano Job, a queue or a priority class from its object."""

import re
from collections.abc import Mapping
from typing import Any

from rayfleet.importing.pods import hoist, plain, pod_keys
from rayfleet.render.bundle import Data, NodeShape
from rayfleet.render.objects import present
from rayfleet.render.pod_specs import map_at, maps_in
from rayfleet.spec.resources import short_name


def job_keys(body: Data, pools: Mapping[str, NodeShape]) -> Data:
    spec = map_at(body, "spec")
    tasks = {str(task.get("name")): _task(task, pools) for task in maps_in(spec.get("tasks"))}
    topology = map_at(spec, "networkTopology")
    return present(
        queue=spec.get("queue"),
        priorityClass=spec.get("priorityClassName"),
        topology=present(mode=topology.get("mode"), highestTier=topology.get("highestTierAllowed")),
        labels=map_at(body, "metadata", "labels"),
        annotations=map_at(body, "metadata", "annotations"),
        maxRetry=spec.get("maxRetry"),
        policies=_policies(spec),
        plugins=map_at(spec, "plugins"),
        **hoist(list(tasks.values())),
        tasks=tasks,
    )


def _task(task: Data, pools: Mapping[str, NodeShape]) -> Data:
    pod = map_at(task, "template", "spec")
    main = next(iter(maps_in(pod.get("containers"))), {})
    return present(
        replicas=task.get("replicas"),
        minAvailable=task.get("minAvailable"),
        **pod_keys(map_at(task, "template"), str(task.get("name")), pools),
        workingDir=main.get("workingDir"),
        restartPolicy=pod.get("restartPolicy"),
        policies=_policies(task),
    )


def _policies(owner: Data) -> list[Data]:
    return [
        present(
            events=policy.get("events"),
            exitCode=policy.get("exitCode"),
            action=policy.get("action"),
            timeoutSeconds=_seconds(policy.get("timeout")),
        )
        for policy in maps_in(owner.get("policies"))
    ]


def _seconds(duration: Any) -> int | None:
    found = re.fullmatch(r"([0-9]{1,9})s", str(duration))
    return int(found[1]) if found else None


def queue_keys(body: Data) -> Data:
    spec = map_at(body, "spec")
    return present(
        **{key: spec.get(key) for key in ("parent", "weight", "priority", "reclaimable")},
        guarantee=amounts(map_at(spec, "guarantee", "resource")),
        deserved=amounts(map_at(spec, "deserved")),
        capability=amounts(map_at(spec, "capability")),
    )


def amounts(resources: Data) -> Data:
    return {short_name(name): plain(amount) for name, amount in resources.items()}


def priority_class_keys(body: Data) -> Data:
    policy = body.get("preemptionPolicy")
    return present(
        value=body.get("value"),
        preempts=policy and policy != "Never",
        description=body.get("description"),
    )
