"""Defaults for workloads in a team's namespace, applied to the sections before validation."""

from collections.abc import Callable
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.spec.problems import Problem
from rayfleet.spec.references import Declared

Raw = dict[str, Any]

WORKLOAD_KEYS = {"ray": ("clusters", "jobs", "services"), "volcano": ("jobs",)}


def raw_map(value: Any) -> Raw:
    """The value if it is a map, else an empty one. Validation reports the wrong type later."""
    return value if isinstance(value, dict) else {}


def with_workloads_edited(sections: Raw, edit: Callable[[FieldPath, Raw], Raw]) -> Raw:
    result = dict(sections)
    for section, keys in WORKLOAD_KEYS.items():
        for key in keys:
            if workloads := raw_map(raw_map(sections.get(section)).get(key)):
                edited = {
                    name: edit((section, key, name), one) if isinstance(one, dict) else one
                    for name, one in workloads.items()
                }
                result[section] = result[section] | {key: edited}
    return result


def with_team_defaults(sections: Raw, problems: list[Problem]) -> Raw:
    """Adds to `problems` the errors that the defaults would hide from validation."""
    teams = {
        str(team.get("namespace") or name): (name, team)
        for name, team in raw_map(sections.get("teams")).items()
        if isinstance(team, dict) and isinstance(team.get("queues"), list) and team["queues"]
    }
    home = raw_map(sections.get(Declared(sections).queue_section))
    existing = home.get("existingQueues")
    queues = ["default", *raw_map(home.get("queues")), *raw_list(existing), *raw_map(existing)]

    def edit(origin: FieldPath, workload: Raw) -> Raw:
        if (namespace := str(workload.get("namespace"))) not in teams or workload.get("adopted"):
            return workload
        name, team = teams[namespace]
        first, workload = team["queues"][0], dict(workload)
        if origin[0] == "ray" and "schedule" in workload:
            # The namespace gives scheduled runs their queue.
            if workload.pop("queue", first) != first:
                problems.append(_scheduled_elsewhere(origin, name, first))
        elif first in queues:
            workload.setdefault("queue", first)
        return workload

    return with_workloads_edited(sections, edit) if teams else sections


def raw_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _scheduled_elsewhere(origin: FieldPath, team: str, first: str) -> Problem:
    return Problem(
        (*origin, "queue"),
        f"KubeRay passes no queue to scheduled runs, so those of team {team} go to its first, "
        f"'{first}'.",
        "Remove queue, or change the order of the team's queues.",
    )
