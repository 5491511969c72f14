"""Reads what waits and what was killed inside Ray, from the dashboard's state API."""

from urllib.parse import quote, urlencode

from rayfleet.live.dashboard import Dashboard
from rayfleet.live.observation import RayState, at
from rayfleet.render.bundle import Data

_MOST_ROWS = 1000


def read_ray_state(dashboard: Dashboard, workload: Data) -> RayState:
    def rows(kind: str, key: str, predicate: str, value: str) -> list[Data]:
        query = {"filter_keys": key, "filter_predicates": predicate, "filter_values": value}
        query |= {"detail": "true", "limit": str(_MOST_ROWS), "timeout": "10"}
        answer = dashboard.get(f"/api/v0/{kind}?{urlencode(query)}")
        return at(answer, "data", "result", "result") or []

    tasks = rows("tasks", "state", "=", "PENDING_NODE_ASSIGNMENT")
    job = None
    if at(workload, "spec", "clusterSelector"):
        submission = at(workload, "status", "jobId")
        job = (submission and dashboard.get(f"/api/jobs/{quote(submission, safe='')}")) or {}
    return RayState(
        job=job,
        tasks=[task for task in tasks if task.get("type") == "NORMAL_TASK"],
        actors=rows("actors", "state", "!=", "DEAD"),
        placement_groups=rows("placement_groups", "state", "!=", "REMOVED"),
        killed_workers=rows("workers", "exit_type", "=", "NODE_OUT_OF_MEMORY"),
    )
