"""The comparison as JSON, for scripts."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from rayfleet.finding import Finding
from rayfleet.report.diff.capacity import ENDS, CostChange
from rayfleet.report.diff.compare import StackDiff
from rayfleet.report.diff.impact import Level
from rayfleet.report.diff.preview import Preview
from rayfleet.report.plan.capacity import PoolCapacity
from rayfleet.report.plan.cost import Cost


def as_json(diffs: Sequence[StackDiff]) -> str:
    return json.dumps({"stacks": [_stack(diff) for diff in diffs]}, indent=2)


def _stack(diff: StackDiff) -> dict[str, Any]:
    capacity = diff.capacity
    return {
        "stack": diff.name,
        "old": diff.old,
        "new": diff.new,
        "status": diff.status,
        "level": str(diff.level),
        "disruptive": diff.level >= Level.DISRUPTIVE,
        "errors": diff.has_errors,
        "impacts": [
            {
                "effect": str(one.effect),
                "level": str(one.level),
                "subject": one.subject,
                "clusters": one.clusters,
                "summary": one.effect.words,
                "detail": one.detail,
                "onlyInPreview": one.live,
            }
            for one in diff.impacts
        ],
        "capacity": [
            {"cluster": p.cluster, "pool": p.pool, "old": _pool(p.old), "new": _pool(p.new)}
            for p in capacity.pools
        ],
        "quotas": [
            {"region": q.region, "name": q.name, "old": q.old._asdict(), "new": q.new._asdict()}
            for q in capacity.quotas
        ],
        "cost": capacity.cost and _cost(capacity.cost),
        "findings": {
            group: [_finding(finding) for finding in findings]
            for group, findings in vars(diff.findings).items()
        },
        "preview": diff.preview and _preview(diff.preview),
        "changes": [
            {
                "cluster": change.cluster,
                "object": change.object,
                "operation": change.operation,
                "fields": [asdict(field) for field in change.fields],
            }
            for change in diff.changes
        ],
    }


def _pool(pool: PoolCapacity | None) -> dict[str, Any] | None:
    if pool is None:
        return None
    return {
        "instanceTypes": pool.instance_types,
        "purchase": pool.purchase,
        "nodes": pool.nodes._asdict(),
        "gpus": pool.gpus._asdict(),
        "allocatable": {
            name: {end: getattr(span, end) / 1000 for end in ENDS}
            for name, span in pool.allocatable.items()
        },
    }


def _cost(cost: CostChange) -> dict[str, Any]:
    return {
        "old": _total(cost.old),
        "new": _total(cost.new),
        "change": {
            end: None if cost.is_uncertain(end) else round(cost.known_difference(end), 2)
            for end in ENDS
        },
        "basis": cost.new.basis,
    }


def _total(cost: Cost) -> dict[str, Any]:
    return {
        "known": {end: round(getattr(cost.known, end), 2) for end in ENDS},
        "unknown": [{"cluster": u.cluster, "kind": u.kind, "item": u.item} for u in cost.unknown],
    }


def _finding(finding: Finding) -> dict[str, Any]:
    location = finding.location
    fields = {key: value for key, value in vars(finding).items() if key != "location"}
    return fields | {"file": location and location.file, "line": location and location.line}


def _preview(preview: Preview) -> dict[str, Any]:
    return {
        "failed": preview.failed,
        "counts": preview.counts,
        "errors": preview.errors,
        "policyFindings": [
            {
                "pack": one.pack,
                "policy": one.policy,
                "mandatory": one.is_mandatory,
                "resource": one.resource,
                "message": one.message,
            }
            for one in preview.violations
        ],
        "steps": [
            {"operation": s.operation, "type": s.type, "name": s.name, "fields": s.fields}
            for s in preview.changes
        ],
    }
