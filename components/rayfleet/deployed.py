"""Keeps a few facts about the last deploy in Pulumi's state, and refuses an unsafe step from it.

The engine hands a resource's old inputs to `check`, also in a preview, and saves the new ones even
where `diff` sees no change. So this never shows as an update.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

import pulumi
from pulumi import dynamic
from pydantic import TypeAdapter

from rayfleet.checks.deletions import deletion_problems
from rayfleet.checks.fixed_fields import fixed_field_problems
from rayfleet.checks.upgrades import carried_over, step_problems
from rayfleet.graph.facts import ClusterFacts, Facts
from rayfleet.graph.inventory import Inventory

_INVENTORY = TypeAdapter(Inventory)
_OVERRIDE = "If that is not what is deployed, add --replace '**rayfleet:Deployed**' once."


class DeployedProvider(dynamic.ResourceProvider):
    """State names this class by its import path: moving it breaks existing stacks."""

    serialize_as_secret_always = False

    def check(self, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.CheckResult:
        old, new = _decoded(_olds.get("facts", "{}")), _decoded(_news["facts"])
        problems = list(step_problems(old, new, old_is_applied=_news["applied"]))
        deletions: list[str] = []
        kept = _news | {"facts": _encoded(carried_over(old, new))}
        if "inventory" in _news:
            was, now = (_INVENTORY.validate_json(p.get("inventory", "{}")) for p in (_olds, _news))
            problems += fixed_field_problems(was, now)
            deletions += deletion_problems(old, new, was, now)
            kept["inventory"] = _INVENTORY.dump_json(now, exclude={"declared", "allowed"}).decode()
        problems += [_OVERRIDE] * bool(problems) + deletions
        failures = [dynamic.CheckFailure("", "\n".join(problems))] if problems else []
        return dynamic.CheckResult(kept, failures)

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        return dynamic.CreateResult("deployed", {})

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return dynamic.DiffResult(False)


class Deployed(dynamic.Resource, module="rayfleet", name="Deployed"):
    """Records what is deployed in state, and refuses an unsafe upgrade or an unasked deletion.

    Guarded resources depend on it, so it runs first. With `after`, it runs once those resources
    are deployed instead. Its record is then known to be true, so it can refuse a downgrade, but it
    stops nothing under `--skip-preview`.
    """

    def __init__(
        self,
        name: str,
        facts: Facts,
        after: Sequence[pulumi.Resource] = (),
        inventory: Inventory | None = None,
    ) -> None:
        props = {"facts": _encoded(facts), "applied": bool(after)}
        if inventory:
            props["inventory"] = _INVENTORY.dump_json(inventory).decode()
        options = pulumi.ResourceOptions(depends_on=list(after))
        super().__init__(DeployedProvider(), name, props, options)


def _encoded(facts: Facts) -> str:
    """As text, because the engine drops nulls from a map."""
    return json.dumps({name: asdict(own) for name, own in facts.items()}, sort_keys=True)


def _decoded(text: str) -> Facts:
    """A later release may have written facts that this one does not know."""
    known = {field.name for field in fields(ClusterFacts)}
    return {
        name: ClusterFacts(**{key: value for key, value in own.items() if key in known})
        for name, own in json.loads(text).items()
    }
